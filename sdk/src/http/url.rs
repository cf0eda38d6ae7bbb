//! Minimal URL handling for the guest. The host parses the URL fully before it sends the request.

use super::{INVALID, PLACEHOLDER};
use crate::{Fault, Result};
use percent_encoding::{AsciiSet, CONTROLS, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use std::fmt::{self, Display};

const COMPONENT_ESCAPE_SET: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');
/// The characters that must be percent-encoded in a path or a query.
const TARGET_ESCAPE_SET: &AsciiSet = &CONTROLS.add(b' ').add(b'"').add(b'<').add(b'>').add(b'\\').add(b'`');

pub fn encode_component(data: &str) -> impl Display {
    utf8_percent_encode(data, COMPONENT_ESCAPE_SET)
}

pub fn encode_pair(name: &str, value: impl Display) -> String {
    format!("{}={}", encode_component(name), encode_component(&value.to_string()))
}

pub fn strip_fragment(url: &str) -> &str {
    url.split_once('#').map_or(url, |(url, _)| url).trim()
}

#[derive(Clone, Debug)]
pub struct Url {
    pub https: bool,
    /// The host and port, or the placeholder of a secret that holds the start of the URL.
    pub authority: String,
    /// The path and query.
    pub target: String,
    pub credentials: Option<(String, String)>,
}

impl Url {
    pub fn parse(text: &str) -> Result<Self> {
        let text = strip_fragment(text);
        let create_fault = |cause| Fault::permanent(INVALID, format_args!("the URL {text:?} {cause}"));
        let (https, rest) = match text.split_once("://") {
            _ if text.starts_with(PLACEHOLDER) => (true, text),
            Some((scheme, rest)) if scheme.eq_ignore_ascii_case("https") => (true, rest),
            Some((scheme, rest)) if scheme.eq_ignore_ascii_case("http") => (false, rest),
            _ => return Err(create_fault("must start with https:// or http://")),
        };
        let (authority, target) = rest.split_at(rest.find(['/', '?']).unwrap_or(rest.len()));
        let (user, authority) = authority
            .rsplit_once('@')
            .map_or((None, authority), |(user, host)| (Some(user), host));
        if !authority.is_ascii() {
            return Err(create_fault("must have its host in ASCII, as in xn--bcher-kva.example"));
        }
        let is_host_character = |character: char| character.is_ascii_alphanumeric() || "-._:[]".contains(character);
        if authority.is_empty() || !authority.chars().all(is_host_character) {
            return Err(create_fault("has no valid host"));
        }
        let decode = |text| percent_decode_str(text).decode_utf8_lossy().into_owned();
        let credentials = user.map(|user| user.split_once(':').unwrap_or((user, "")));
        Ok(Self {
            https,
            authority: authority.to_ascii_lowercase(),
            target: format!("/{}", utf8_percent_encode(target.trim_prefix('/'), TARGET_ESCAPE_SET)),
            credentials: credentials.map(|(name, password)| (decode(name), decode(password))),
        })
    }

    /// Resolves the `location` of a redirect against this URL. The host resolves `.` and `..`.
    pub fn resolve_location(&self, location: &str) -> Result<Self> {
        let location = strip_fragment(location);
        let origin = self.format_origin();
        let path = self.path();
        let has_scheme = location
            .find([':', '/', '?'])
            .is_some_and(|end| location[end..].starts_with(':'));
        Self::parse(&match location.as_bytes() {
            _ if has_scheme => location.into(),
            [b'/', b'/', ..] => format!("{}:{location}", self.scheme()),
            _ if self.authority.starts_with(PLACEHOLDER) => {
                return Err(Fault::permanent(
                    "http.redirects",
                    "a relative redirect cannot be resolved against a secret URL",
                ));
            }
            [] => self.to_string(),
            [b'/', ..] => format!("{origin}{location}"),
            [b'?', ..] => format!("{origin}{path}{location}"),
            _ => format!(
                "{origin}{}/{location}",
                path.rsplit_once('/').map_or("", |(directory, _)| directory)
            ),
        })
    }

    pub fn format_origin(&self) -> String {
        let default_port = if self.https { ":443" } else { ":80" };
        format!(
            "{}://{}",
            self.scheme(),
            self.authority.strip_suffix(default_port).unwrap_or(&self.authority)
        )
    }

    pub fn path(&self) -> &str {
        self.target.split_once('?').map_or(&self.target, |(path, _)| path)
    }

    fn scheme(&self) -> &'static str {
        if self.https { "https" } else { "http" }
    }
}

impl Display for Url {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", self.format_origin(), self.target)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn parse_normalizes_valid_urls_and_rejects_invalid_ones() {
        for (input, expected) in [
            (" HTTPS://Example.com:443 ", "https://example.com/"),
            ("http://[::1]:8080?a=b#c", "http://[::1]:8080/?a=b"),
            (
                "http://me:p%40ss@a.test/x y/é%20?q=\"",
                "http://a.test/x%20y/%C3%A9%20?q=%22",
            ),
        ] {
            assert_eq!(Url::parse(input).unwrap().to_string(), expected);
        }
        for invalid_url in [
            "example.com/x",
            "ftp://a.test",
            "http://",
            "http://a b/",
            "http://a%2Fb.test",
            "http://bücher.test",
        ] {
            assert_eq!(Url::parse(invalid_url).unwrap_err().code, INVALID, "{invalid_url}");
        }
    }

    #[test]
    fn location_is_resolved_against_request_url() {
        let base = Url::parse("https://a.test/b/c?d=/e").unwrap();
        for (location, expected) in [
            ("http://z.test", "http://z.test/"),
            ("//z.test/y", "https://z.test/y"),
            ("/y?to=http://x", "https://a.test/y?to=http://x"),
            ("?y", "https://a.test/b/c?y"),
            ("y#z", "https://a.test/b/y"),
            ("../y", "https://a.test/b/../y"),
        ] {
            assert_eq!(base.resolve_location(location).unwrap().to_string(), expected);
        }
        assert!(base.resolve_location("file:///x").is_err());
    }
}
