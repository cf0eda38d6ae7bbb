//! The patterns of hosts in a plugin's needs, in a grant, and in a secret's binding.

use std::{fmt, net::IpAddr, str::FromStr};
use url::{Host, Url};

/// `HOST`, `*.DOMAIN` or `*`, with an optional `:PORT`. A pattern without a port matches every port.
///
/// ```
/// # use wend_sandbox::HostPattern;
/// assert_eq!("API.example.com:443".parse::<HostPattern>().unwrap().to_string(), "api.example.com:443");
/// assert!("https://api.example.com/v1".parse::<HostPattern>().is_err());
/// ```
#[derive(Clone, Debug, PartialEq, Eq, serde::Deserialize)]
#[serde(try_from = "String")]
pub struct HostPattern {
    hosts: HostSet,
    port: Option<u16>,
}

/// The reason that a string is not a [`HostPattern`].
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum HostPatternError {
    /// `suggestion` is the URL's `HOST:PORT`. The URL itself is omitted, as it may contain credentials.
    #[error("expected a host, not a URL; write {suggestion}")]
    Url { suggestion: String },
    #[error("{text:?} is not a host; write it like api.example.com, 127.0.0.1:8080, [::1], *.example.com or *")]
    Malformed { text: String },
}

#[derive(Clone, Debug, PartialEq, Eq)]
enum HostSet {
    Any,
    /// Every domain that ends with this suffix, which starts with a dot.
    Subdomains(String),
    Exact(Host),
}

/// The host and port of one request.
pub struct Destination {
    pub host: Host,
    pub port: u16,
}

impl HostPattern {
    pub(crate) fn matches_destination(&self, destination: &Destination) -> bool {
        let is_port_matched = self.port.is_none_or(|port| port == destination.port);
        is_port_matched && self.hosts.is_superset(&HostSet::Exact(destination.host.clone()))
    }

    /// Whether some destination matches both this pattern and one of `patterns`.
    pub(crate) fn overlaps_any_pattern(&self, patterns: &[Self]) -> bool {
        patterns.iter().any(|other| {
            let has_common_port = self.port.is_none() || other.port.is_none() || self.port == other.port;
            let has_common_host = self.hosts.is_superset(&other.hosts) || other.hosts.is_superset(&self.hosts);
            has_common_port && has_common_host
        })
    }

    pub(crate) fn is_wildcard(&self) -> bool {
        !matches!(self.hosts, HostSet::Exact(_))
    }
}

impl HostSet {
    fn is_superset(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Any, _) => true,
            (Self::Subdomains(suffix), Self::Subdomains(name) | Self::Exact(Host::Domain(name))) => {
                name.ends_with(suffix)
            }
            _ => self == other,
        }
    }
}

impl Destination {
    pub fn from_url(url: &Url) -> Option<Self> {
        Some(Self {
            host: strip_trailing_dot(url.host()?.to_owned()),
            port: url.port_or_known_default()?,
        })
    }

    /// Returns the host if it is an IP literal.
    pub fn get_ip_address(&self) -> Option<IpAddr> {
        match self.host {
            Host::Domain(_) => None,
            Host::Ipv4(address) => Some(address.into()),
            Host::Ipv6(address) => Some(address.into()),
        }
    }
}

/// Normalizes the fully qualified `example.com.` to `example.com`.
fn strip_trailing_dot(host: Host) -> Host {
    match host {
        Host::Domain(name) => Host::Domain(name.strip_suffix('.').unwrap_or(&name).into()),
        address => address,
    }
}

fn parse_pattern(text: &str) -> Option<HostPattern> {
    let (host_text, port) = match text.rsplit_once(':') {
        Some((host_text, port_text)) if !text.ends_with(']') => (host_text, Some(port_text.parse().ok()?)),
        _ => (text, None),
    };
    let hosts = if host_text == "*" {
        HostSet::Any
    } else if let Some(domain_text) = host_text.strip_prefix("*.") {
        let Host::Domain(domain) = parse_host(domain_text)? else {
            return None;
        };
        HostSet::Subdomains(format!(".{domain}"))
    } else {
        HostSet::Exact(parse_host(host_text)?)
    };
    Some(HostPattern { hosts, port })
}

fn parse_host(text: &str) -> Option<Host> {
    if text.contains(['*', ',', ';']) || text.starts_with('.') {
        return None;
    }
    Host::parse(text).ok().map(strip_trailing_dot)
}

impl FromStr for HostPattern {
    type Err = HostPatternError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let text = text.trim();
        if text.contains("://")
            && let Ok(url) = text.parse()
            && let Some(destination) = Destination::from_url(&url)
        {
            let suggestion = destination.to_string();
            return Err(HostPatternError::Url { suggestion });
        }
        parse_pattern(text).ok_or_else(|| HostPatternError::Malformed { text: text.into() })
    }
}

impl TryFrom<String> for HostPattern {
    type Error = HostPatternError;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        text.parse()
    }
}

/// Lets `?` propagate the error from a parser whose error type is `String`.
impl From<HostPatternError> for String {
    fn from(error: HostPatternError) -> Self {
        error.to_string()
    }
}

impl fmt::Display for HostPattern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.hosts {
            HostSet::Any => f.write_str("*")?,
            HostSet::Subdomains(suffix) => write!(f, "*{suffix}")?,
            HostSet::Exact(host) => write!(f, "{host}")?,
        }
        if let Some(port) = self.port {
            write!(f, ":{port}")?;
        }
        Ok(())
    }
}

impl fmt::Display for Destination {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.host, self.port)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pattern_matches_only_its_hosts_and_port() {
        for (pattern_text, url, expected) in [
            ("a.test", "https://A.test.:8443/", true),
            ("a.test", "https://b.a.test/", false),
            ("a.test", "https://a.test@b.test/", false),
            ("a.test:443", "https://a.test/", true),
            ("a.test:443", "http://a.test/", false),
            ("*.a.test", "https://c.b.a.test/", true),
            ("*.a.test", "https://a.test/", false),
            ("*.a.test", "https://nota.test/", false),
            ("*.a.test", "https://b.a.test.other.test/", false),
            ("*:443", "https://b.test/", true),
            ("bücher.test", "https://xn--bcher-kva.test/", true),
            ("127.0.0.1", "http://0x7f.1/", true),
            ("127.0.0.1", "http://localhost/", false),
            ("[::1]:80", "http://[0::1]/", true),
        ] {
            let pattern: HostPattern = pattern_text.parse().unwrap();
            let destination = Destination::from_url(&url.parse().unwrap()).unwrap();
            assert_eq!(pattern.matches_destination(&destination), expected, "{pattern} {url}");
        }
    }

    #[test]
    fn parser_rejects_malformed_patterns() {
        for text in [
            "",
            "a.test/v1",
            "a.test:http",
            "a.test:70000",
            "a*.test",
            "*.",
            ".a.test",
            "a,b",
            "::1",
            "*.1.2",
        ] {
            let expected = HostPatternError::Malformed { text: text.into() };
            assert_eq!(text.parse::<HostPattern>(), Err(expected));
        }
    }

    #[test]
    fn parser_rejects_url_and_suggests_its_host() {
        let suggestion = "a.test:443".into();
        let result = "https://a.test/v1".parse::<HostPattern>();
        assert_eq!(result, Err(HostPatternError::Url { suggestion }));
    }
}
