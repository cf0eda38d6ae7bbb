use super::{INVALID, url};
use crate::{Attempt, Duration, Fault};
use base64::{Engine, engine::general_purpose::STANDARD};
use serde::Serialize;
use std::fmt::Display;

/// An HTTP request builder. [`send`](Self::send) executes it.
#[derive(Clone, Debug)]
#[must_use = "a request has no effect until `send` is called"]
pub struct Request {
    /// The method, in upper case.
    pub method: String,
    /// The URL, including its query.
    pub url: String,
    /// The headers, with names in lower case.
    pub headers: Vec<(String, String)>,
    /// The body, or empty if the request has none.
    pub body: Vec<u8>,
    pub(super) timeout: Duration,
    pub(super) redirects: u32,
    pub(super) any_status: bool,
    /// An error from a builder method, which `send` returns.
    pub(super) builder_error: Option<Fault>,
}

/// Creates a request with any `method`.
pub fn request(method: &str, url: impl Into<String>) -> Request {
    Request {
        method: method.to_ascii_uppercase(),
        url: url.into(),
        headers: Vec::new(),
        body: Vec::new(),
        timeout: Duration::from_secs(30),
        redirects: 10,
        any_status: false,
        builder_error: None,
    }
}

/// Creates a `GET` request.
pub fn get(url: impl Into<String>) -> Request {
    request("GET", url)
}

/// Creates a `POST` request.
pub fn post(url: impl Into<String>) -> Request {
    request("POST", url)
}

/// Creates a `PUT` request.
pub fn put(url: impl Into<String>) -> Request {
    request("PUT", url)
}

/// Creates a `PATCH` request.
pub fn patch(url: impl Into<String>) -> Request {
    request("PATCH", url)
}

/// Creates a `DELETE` request.
pub fn delete(url: impl Into<String>) -> Request {
    request("DELETE", url)
}

impl Request {
    /// Appends `segment` to the URL's path, percent-encoded so that it remains one segment.
    pub fn segment(mut self, segment: impl Display) -> Self {
        let segment = segment.to_string();
        if matches!(&*segment, "" | "." | "..") {
            self.builder_error = Some(Fault::permanent(
                INVALID,
                format_args!("{segment:?} would change the URL's path"),
            ));
        }
        let (path, suffix) = self.url.split_at(self.url.find(['?', '#']).unwrap_or(self.url.len()));
        self.url = format!(
            "{}/{}{suffix}",
            path.trim_end_matches('/'),
            url::encode_component(&segment)
        );
        self
    }

    /// Appends the parameter `name` to the URL's query.
    pub fn query(mut self, name: &str, value: impl Display) -> Self {
        let url = url::strip_fragment(&self.url);
        let separator = match url.find('?') {
            None => "?",
            Some(start) if start + 1 == url.len() || url.ends_with('&') => "",
            Some(_) => "&",
        };
        self.url = format!("{url}{separator}{}", url::encode_pair(name, value));
        self
    }

    /// Adds a header. `send` fails if `value` contains a line break.
    pub fn header(mut self, name: &str, value: impl Display) -> Self {
        self.headers.push((name.to_ascii_lowercase(), value.to_string()));
        self
    }

    /// Returns the first value of the header `name`, which is case-insensitive.
    pub fn header_value(&self, name: &str) -> Option<&str> {
        self.headers
            .iter()
            .find(|(header_name, _)| header_name.eq_ignore_ascii_case(name))
            .map(|(_, value)| &**value)
    }

    /// Adds a header, unless the request already has one called `name`.
    pub fn default_header(self, name: &str, value: impl Display) -> Self {
        if self.header_value(name).is_some() {
            self
        } else {
            self.header(name, value)
        }
    }

    /// Sets bearer authentication with `token`.
    pub fn bearer(self, token: &str) -> Self {
        self.header("authorization", format_args!("Bearer {token}"))
    }

    /// Sets basic authentication with `username` and `password`.
    pub fn basic(self, username: &str, password: &str) -> Self {
        self.header(
            "authorization",
            format_args!("Basic {}", STANDARD.encode(format!("{username}:{password}"))),
        )
    }

    /// Sets `Idempotency-Key` to the key of `attempt`, by which a service can detect a repeated request.
    pub fn idempotent(self, attempt: &Attempt) -> Self {
        self.default_header("idempotency-key", &attempt.idempotency_key)
    }

    /// Sets the body to JSON.
    pub fn json(self, body: &impl Serialize) -> Self {
        match crate::raw::to_finite_json(body) {
            Ok(body) => self.bytes("application/json", body),
            Err(fault) => Self {
                builder_error: Some(Fault::permanent(INVALID, &fault.message)),
                ..self
            },
        }
    }

    /// Sets the body to `fields`, encoded as `application/x-www-form-urlencoded`.
    pub fn form(self, fields: impl IntoIterator<Item = (impl AsRef<str>, impl Display)>) -> Self {
        let fields: Vec<_> = fields
            .into_iter()
            .map(|(name, value)| url::encode_pair(name.as_ref(), value))
            .collect();
        self.bytes("application/x-www-form-urlencoded", fields.join("&"))
    }

    /// Sets the body to text.
    pub fn text(self, body: impl Into<String>) -> Self {
        self.bytes("text/plain; charset=utf-8", body.into())
    }

    /// Sets the body. As with the other body methods, an existing `Content-Type` header takes precedence.
    pub fn bytes(self, content_type: &str, body: impl Into<Vec<u8>>) -> Self {
        Self {
            body: body.into(),
            ..self.default_header("content-type", content_type)
        }
    }

    /// Sets the `timeout` of the whole exchange, including redirects. The default is 30 seconds.
    pub fn timeout(self, timeout: Duration) -> Self {
        Self { timeout, ..self }
    }

    /// Sets the maximum number of `redirects` to follow. With 0, a redirect is the response. The default is 10.
    pub fn redirects(self, redirects: u32) -> Self {
        Self { redirects, ..self }
    }

    /// Makes `send` return a response with a status of 400 or more instead of a fault.
    pub fn any_status(self) -> Self {
        Self {
            any_status: true,
            ..self
        }
    }
}
