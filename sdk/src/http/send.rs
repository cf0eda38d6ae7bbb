//! Sends a request and follows its redirects. Each hop is a separate request, which the host checks.

#[cfg(not(target_arch = "wasm32"))]
use super::stand_in::exchange_request;
#[cfg(target_arch = "wasm32")]
use super::wasi::exchange_request;
use super::{INVALID, PLACEHOLDER, Request, Response, url::Url};
use crate::{Fault, Result};
use std::time::{Duration, Instant};

impl Request {
    /// Sends the request, and waits for the whole response.
    ///
    /// # Errors
    /// A status of 400 or more, or no response at all. The [module](super) lists the codes.
    pub fn send(mut self) -> Result<Response> {
        let original_method = self.method.clone();
        self.follow_redirects().map_err(|mut fault| {
            // A redirect that turns a write into a GET means that the service has executed the write.
            if self.method != original_method && (fault.data.is_null() || fault.data.is_object()) {
                fault.data["request_applied"] = true.into();
            }
            fault
        })
    }

    fn follow_redirects(&mut self) -> Result<Response> {
        self.validate_request()?;
        let mut url = Url::parse(&self.url)?;
        let started_at = Instant::now();
        if let (Some((name, password)), None) = (&url.credentials, self.header_value("authorization")) {
            *self = self.clone().basic(name, password);
        }
        for _ in 0..=self.redirects {
            let remaining_time = Duration::from(self.timeout).saturating_sub(started_at.elapsed());
            let response = exchange_request(self, &url, remaining_time)?.ok_or_else(|| {
                let millis = self.timeout.as_micros() / 1000;
                Fault::new(
                    "http.timeout",
                    format_args!("{} timed out after {millis} ms", self.format_request_line(&url)),
                )
            })?;
            match (response.status, response.header("location")) {
                (301..=303 | 307 | 308, Some(location)) if self.redirects > 0 => {
                    let next = url.resolve_location(location)?;
                    self.apply_redirect(response.status, next.format_origin() == url.format_origin());
                    url = next;
                }
                (400.., _) if !self.any_status => return Err(response.into_fault(&self.format_request_line(&url))),
                _ => return Ok(response),
            }
        }
        let cause = format_args!(
            "exceeded the limit of {} redirects; the next location is {url}",
            self.redirects
        );
        Err(Fault::permanent("http.redirects", cause))
    }

    fn validate_request(&mut self) -> Result<()> {
        let has_control_character = |value: &str| value.bytes().any(|byte| byte.is_ascii_control() && byte != b'\t');
        if let Some((name, _)) = self.headers.iter().find(|(_, value)| has_control_character(value)) {
            let cause = format_args!("the header {name:?} contains a line break or another control character");
            return Err(Fault::permanent(INVALID, cause));
        }
        self.builder_error.take().map_or(Ok(()), Err)
    }

    /// Formats the request for a message, without the query, which may contain private data.
    fn format_request_line(&self, url: &Url) -> String {
        format!("{} {}{}", self.method, url.format_origin(), url.path())
    }

    /// Updates the method, body and headers as the Fetch standard does. Credentials are not sent to another origin.
    fn apply_redirect(&mut self, status: u16, is_same_origin: bool) {
        if matches!((status, &*self.method), (301 | 302, "POST")) || (status == 303 && self.method != "HEAD") {
            self.method = "GET".into();
            self.body = Vec::new();
            self.headers.retain(|(name, _)| !name.starts_with("content-"));
        }
        let is_credential =
            |name: &str, value: &str| matches!(name, "authorization" | "cookie") || value.contains(PLACEHOLDER);
        self.headers
            .retain(|(name, value)| is_same_origin || !is_credential(name, value));
    }
}

#[cfg(test)]
mod tests {
    use crate::http::{Response, get, post, stand_in};

    #[test]
    fn builder_escapes_segments_and_rejects_injection() {
        let server = stand_in(|_| Ok(Response::new(204)));
        get("http://a.test/users/?v=1#top")
            .segment("a/../b")
            .query("q&", "x=y #")
            .send()
            .unwrap();
        assert_eq!(
            server.requests()[0].url,
            "http://a.test/users/a%2F..%2Fb?v=1&q%26=x%3Dy%20%23"
        );
        for invalid_request in [
            get("http://a.test").segment(".."),
            get("http://a.test").header("x", "a\r\ny: b"),
        ] {
            assert_eq!(invalid_request.send().unwrap_err().code, "http.invalid");
        }
        assert_eq!(server.requests().len(), 1);
    }

    #[test]
    fn only_transient_statuses_are_retryable() {
        for (status, retryable) in [
            (400, false),
            (401, true),
            (404, false),
            (408, true),
            (429, true),
            (503, true),
        ] {
            let _server = stand_in(move |_| Ok(Response::new(status)));
            let fault = get("http://a.test").send().unwrap_err();
            assert_eq!((&fault.code, fault.retryable), (&format!("http.{status}"), retryable));
            assert_eq!(get("http://a.test").any_status().send().unwrap().status, status);
        }
    }

    #[test]
    fn redirect_follows_fetch_rules_for_method_and_credentials() {
        let server = stand_in(|request| {
            Ok(match &*request.url {
                "http://a.test/1" => Response::new(307).with_header("location", "2"),
                "http://a.test/2" => Response::new(302).with_header("location", "http://b.test/3"),
                _ => Response::new(200),
            })
        });
        post("http://me:pw@a.test/1")
            .header("x-key", "wend-secret-0")
            .header("x-trace", 1)
            .text("hi")
            .send()
            .unwrap();
        let [_, same, other] = &server.requests()[..] else {
            panic!("expected three requests")
        };
        assert_eq!((&*same.method, &*same.body), ("POST", &b"hi"[..]));
        assert_eq!(same.header_value("Authorization"), Some("Basic bWU6cHc="));
        assert_eq!((&*other.method, other.body.len()), ("GET", 0));
        assert_eq!(other.headers, [("x-trace".to_owned(), "1".to_owned())]);
    }

    #[test]
    fn fault_after_redirected_write_sets_request_applied() {
        let _server = stand_in(|request| match &*request.method {
            "POST" => Ok(Response::new(303).with_header("location", "/receipt")),
            _ => Ok(Response::new(404)),
        });
        assert_eq!(
            post("http://a.test/pay").send().unwrap_err().data["request_applied"],
            true
        );
        assert!(get("http://a.test/pay").send().unwrap_err().data["request_applied"].is_null());
    }

    #[test]
    fn native_request_fails_without_stub() {
        drop(stand_in(|_| Ok(Response::new(200))));
        assert!(get("http://a.test").send().unwrap_err().message.contains("stand_in"));
    }
}
