//! Builds the URLs of pages.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

/// Every character except the unreserved characters of RFC 3986.
const ENCODED_CHARACTERS: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'~');

/// A kind of resource that has a page for each name or id.
#[derive(Clone, Copy)]
pub enum ResourceKind {
    Instance,
    Workflow,
    Schedule,
    Trigger,
    Plugin,
}

/// The query string of a paginated list.
#[derive(serde::Deserialize)]
pub struct CursorQuery {
    pub after: Option<String>,
}

impl ResourceKind {
    pub fn build_url(self, name: &str) -> String {
        let collection = match self {
            Self::Instance => "instances",
            Self::Workflow => "workflows",
            Self::Schedule => "schedules",
            Self::Trigger => "triggers",
            Self::Plugin => "plugins",
        };
        format!("/{collection}/{}", utf8_percent_encode(name, ENCODED_CHARACTERS))
    }
}

/// Appends `parameters` to `path` as a query string, omitting those with an empty value.
pub fn append_query(path: &str, parameters: &[(&str, &str)]) -> String {
    let mut url = path.to_owned();
    let mut separator = '?';
    for (name, value) in parameters.iter().filter(|(_, value)| !value.is_empty()) {
        url += &format!("{separator}{name}={}", utf8_percent_encode(value, ENCODED_CHARACTERS));
        separator = '&';
    }
    url
}
