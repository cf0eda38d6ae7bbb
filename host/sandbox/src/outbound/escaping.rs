//! Escapes a secret's value for the part of a request that it is inserted into.

use http::{HeaderMap, header};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

/// Every character except the unreserved ones of RFC 3986.
const QUERY_ENCODE_SET: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');
/// Webhook and bot tokens contain `:` and `@`, and their servers expect these unescaped in a path.
const PATH_ENCODE_SET: &AsciiSet = &QUERY_ENCODE_SET.remove(b':').remove(b'@');

#[derive(Clone, Copy)]
pub enum Escaping {
    Verbatim,
    UrlPath,
    UrlQuery,
    JsonString,
    Xml,
}

impl Escaping {
    /// Returns the escaping for a body with the `Content-Type` in `headers`.
    pub fn from_content_type(headers: &HeaderMap) -> Self {
        let content_type = get_content_type(headers);
        let media_type = content_type
            .split_once(';')
            .map_or(content_type, |(media_type, _)| media_type);
        let media_type = media_type.trim().to_ascii_lowercase();
        if media_type.contains("json") {
            Self::JsonString
        } else if media_type.ends_with("xml") {
            Self::Xml
        } else if media_type == "application/x-www-form-urlencoded" {
            Self::UrlQuery
        } else {
            Self::Verbatim
        }
    }

    pub fn escape_value(self, value: &str) -> String {
        match self {
            Self::Verbatim => value.into(),
            Self::UrlPath => utf8_percent_encode(value, PATH_ENCODE_SET).to_string(),
            Self::UrlQuery => utf8_percent_encode(value, QUERY_ENCODE_SET).to_string(),
            Self::JsonString => {
                let quoted = wend_engine::json::quote_string(value);
                quoted[1..quoted.len() - 1].into()
            }
            Self::Xml => value
                .replace('&', "&amp;")
                .replace('<', "&lt;")
                .replace('>', "&gt;")
                .replace('"', "&quot;")
                .replace('\'', "&#39;"),
        }
    }
}

/// Returns the `Content-Type` in `headers`, or an empty string if it is missing or not ASCII.
pub fn get_content_type(headers: &HeaderMap) -> &str {
    let value = headers.get(header::CONTENT_TYPE);
    value.and_then(|value| value.to_str().ok()).unwrap_or_default()
}
