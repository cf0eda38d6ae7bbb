use super::BodyFormat;
use crate::raw::{MAX_NESTING_DEPTH, deserialize_json, find_json_violation};
use crate::{Duration, Fault, Json, Result};
use base64::{Engine, engine::general_purpose::STANDARD};
use encoding_rs::{Encoding, UTF_8, WINDOWS_1252};
use serde::{Serialize, Serializer, de::DeserializeOwned, ser::SerializeMap};
use serde_json::value::RawValue;
use std::{borrow::Cow, time::SystemTime};

/// Bytes of a response body that a fault's data includes.
const MAX_FAULT_BODY_BYTES: usize = 32 << 10;

/// A complete HTTP response.
///
/// As a task's result it is `{status, headers, body}`. The body is parsed if it is JSON that a value can represent
/// exactly, and is `null` if it is empty. A binary body is encoded in Base64, and `encoding: "base64"` is added.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Response {
    /// The status code, such as 200.
    pub status: u16,
    /// The headers, with names in lower case.
    pub headers: Vec<(String, String)>,
    /// The content after the host has decoded its `Content-Encoding` and redacted any secret.
    pub body: Vec<u8>,
}

impl Response {
    /// Creates an empty response, for a stub to return.
    pub fn new(status: u16) -> Self {
        Self {
            status,
            headers: Vec::new(),
            body: Vec::new(),
        }
    }

    /// Adds a header.
    pub fn with_header(mut self, name: &str, value: &str) -> Self {
        self.headers.push((name.to_ascii_lowercase(), value.into()));
        self
    }

    /// Sets `body` and its `content_type`.
    pub fn with_body(self, content_type: &str, body: impl Into<Vec<u8>>) -> Self {
        Self {
            body: body.into(),
            ..self.with_header("content-type", content_type)
        }
    }

    /// Sets the body to JSON.
    pub fn with_json(self, body: &Json) -> Self {
        self.with_body("application/json", body.to_string())
    }

    /// Returns the first value of the header `name`, which is case-insensitive.
    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers
            .iter()
            .find(|(header_name, _)| header_name.eq_ignore_ascii_case(name))
            .map(|(_, value)| &**value)
    }

    /// Decodes the body by its byte order mark, else by its declared charset, else as UTF-8 if it is valid UTF-8, else
    /// as Windows-1252.
    pub fn text(&self) -> Cow<'_, str> {
        let detect_encoding = || if self.is_utf8() { UTF_8 } else { WINDOWS_1252 };
        self.find_charset().unwrap_or_else(detect_encoding).decode(&self.body).0
    }

    /// Deserializes the body as JSON, regardless of its `Content-Type`.
    ///
    /// # Errors
    /// `http.body`, if the body is not JSON or not a `T`. The fault's data is the response.
    pub fn json<T: DeserializeOwned>(&self) -> Result<T> {
        deserialize_json(&self.text()).map_err(|cause| {
            let fault = Fault::new(
                "http.body",
                format_args!("the response is not the expected JSON: {cause}"),
            );
            fault.with_data(self.clone().into_fault_data())
        })
    }

    /// Returns the delay in `Retry-After`. A date is relative to the response's `Date` header, if it has one.
    pub fn retry_after(&self) -> Option<Duration> {
        let value = self.header("retry-after")?.trim();
        if let Ok(seconds) = value.parse::<f64>() {
            return seconds.is_finite().then(|| Duration::from_secs_f64(seconds.max(0.0)));
        }
        let parse_date = |text| httpdate::parse_http_date(text).ok();
        let now = self.header("date").and_then(parse_date).unwrap_or_else(SystemTime::now);
        Some(parse_date(value)?.duration_since(now).unwrap_or_default().into())
    }

    /// Converts the response to the fault for its status. `request_line` names the request in the message.
    pub(super) fn into_fault(self, request_line: &str) -> Fault {
        let status = self.status;
        let mut fault = Fault::new(
            format!("http.{status}"),
            format_args!("{request_line} returned status {status}"),
        );
        // Services return 409 for an idempotency key whose first request is still in flight.
        let is_transient_status = matches!(status, 401 | 408 | 409 | 425 | 429 | 500..);
        fault.retryable = is_transient_status || self.header("retry-after").is_some();
        if let Some(delay) = self.retry_after() {
            fault = fault.with_retry_after(delay);
        }
        fault.with_data(self.into_fault_data())
    }

    fn into_fault_data(mut self) -> Json {
        self.body.truncate(MAX_FAULT_BODY_BYTES);
        serde_json::to_value(self).unwrap_or_default()
    }

    fn find_charset(&self) -> Option<&'static Encoding> {
        let mut parameters = self
            .header("content-type")?
            .split(';')
            .filter_map(|part| part.split_once('='));
        let (_, label) = parameters.find(|(name, _)| name.trim().eq_ignore_ascii_case("charset"))?;
        Encoding::for_label_no_replacement(label.trim().trim_matches(['"', '\'']).as_bytes())
    }

    /// Accepts an incomplete last character if the body was truncated for a fault.
    fn is_utf8(&self) -> bool {
        let is_truncated = self.body.len() == MAX_FAULT_BODY_BYTES;
        match str::from_utf8(&self.body) {
            Ok(_) => true,
            Err(error) => is_truncated && error.error_len().is_none(),
        }
    }

    /// Joins repeated headers with commas. `set-cookie` values may contain commas, so they are a list.
    fn build_header_map(&self) -> serde_json::Map<String, Json> {
        let mut map = serde_json::Map::new();
        for (name, value) in &self.headers {
            let initial_value = if name == "set-cookie" {
                crate::json!([])
            } else {
                Json::Null
            };
            match map.entry(name).or_insert(initial_value) {
                Json::Array(values) => values.push(value.as_str().into()),
                Json::String(values) => values.extend([", ", value]),
                first => *first = value.as_str().into(),
            }
        }
        map
    }
}

impl Serialize for Response {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let format = BodyFormat::from_content_type(self.header("content-type").unwrap_or_default());
        let is_json = format == BodyFormat::Json;
        // The host removes this header when it decodes the body.
        let is_encoded = self
            .header("content-encoding")
            .is_some_and(|coding| !coding.eq_ignore_ascii_case("identity"));
        let is_text = match format {
            BodyFormat::Json | BodyFormat::Text => true,
            BodyFormat::Binary => false,
            BodyFormat::Unknown => self.is_utf8(),
        };

        let mut map = serializer.serialize_map(None)?;
        map.serialize_entry("status", &self.status)?;
        map.serialize_entry("headers", &self.build_header_map())?;
        if self.body.is_empty() {
            map.serialize_entry("body", &())?;
        } else if is_encoded || !is_text {
            map.serialize_entry("body", &STANDARD.encode(&self.body))?;
            map.serialize_entry("encoding", "base64")?;
        } else {
            let text = self.text();
            match is_json.then(|| serde_json::from_str::<&RawValue>(&text)) {
                Some(Ok(json)) if find_json_violation(json.get(), MAX_NESTING_DEPTH - 1).is_none() => {
                    map.serialize_entry("body", json)?
                }
                _ => map.serialize_entry("body", &text)?,
            }
        }
        map.end()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::json;

    #[test]
    fn body_serialization_follows_content_type() {
        let cases: [(&str, &[u8], Json); 16] = [
            (
                "application/json",
                br#"{"b": 18446744073709551615, "a": 1}"#,
                json!({"b": u64::MAX, "a": 1}),
            ),
            (
                "Application/Problem+JSON; charset=UTF-8",
                b"\xef\xbb\xbf[1]",
                json!([1]),
            ),
            ("application/json", b"\xff\xfe[\x001\x00]\x00", json!([1])),
            ("application/json", b"<h1>Oops</h1>", json!("<h1>Oops</h1>")),
            ("application/json", b"[-1e999]", json!("[-1e999]")),
            ("application/json", b"[1e999]", json!("[1e999]")),
            ("application/json", br#""\ud83d""#, json!(r#""\ud83d""#)),
            (
                "application/json",
                br#"["\"123456789012345678901234"]"#,
                json!(["\"123456789012345678901234"]),
            ),
            ("application/json", b"", json!(null)),
            ("text/plain", b"[1]", json!("[1]")),
            ("text/plain", "café".as_bytes(), json!("café")),
            ("text/plain", b"caf\xe9", json!("café")),
            ("text/html;charset=\"ISO-8859-1\"", b"\x80 \xe9", json!("€ é")),
            (
                "text/csv; header=present; Charset=Shift_JIS",
                b"\x93\xfa\x96\x7b",
                json!("日本"),
            ),
            ("text/plain; charset=nonsense", "café".as_bytes(), json!("café")),
            ("image/png", b"\x89PNG", json!("iVBORw==")),
        ];
        for (kind, body, expected) in cases {
            let result = json!(Response::new(200).with_body(kind, body));
            assert_eq!(result["body"], expected, "{kind}");
            assert_eq!(result.get("encoding").is_some(), kind == "image/png");
        }
    }

    #[test]
    fn charset_parameter_does_not_make_a_binary_type_text() {
        let binary_cases: [(&str, &[u8]); 7] = [
            ("image/png; charset=utf-8", b"\x89PNG"),
            ("image/gif; charset=utf-8", b"GIF89a"),
            ("application/pdf;charset=ISO-8859-1", b"%PDF-\xe2\xe3"),
            ("application/x-protobuf; charset=utf-8", b"\x08\x01"),
            ("application/octet-stream; charset=utf-8", b"\xff\x00"),
            ("application/vnd.ms-excel; charset=windows-1252", b"\xd0\xcf\x11\xe0"),
            ("application/vnd.wap.wbxml", b"\x03\xff"),
        ];
        for (content_type, body) in binary_cases {
            let result = json!(Response::new(200).with_body(content_type, body));
            assert_eq!(result["body"], STANDARD.encode(body), "{content_type}");
            assert_eq!(result["encoding"], "base64", "{content_type}");
        }
        let text_cases: [(&str, &[u8]); 3] = [
            ("image/svg+xml; charset=ISO-8859-1", b"caf\xe9"),
            ("application/javascript; charset=ISO-8859-1", b"caf\xe9"),
            ("application/octet-stream", "café".as_bytes()),
        ];
        for (content_type, body) in text_cases {
            assert_eq!(
                json!(Response::new(200).with_body(content_type, body))["body"],
                "café",
                "{content_type}"
            );
        }
    }

    #[test]
    fn conflict_and_retry_after_are_retryable() {
        assert!(Response::new(409).into_fault("POST").retryable);
        for status in [400, 403, 413, 423] {
            assert!(!Response::new(status).into_fault("POST").retryable, "{status}");
            let fault = Response::new(status).with_header("Retry-After", "7").into_fault("POST");
            assert!(fault.retryable, "{status}");
            assert_eq!(fault.retry_after, Some(7.0));
        }
        assert!(
            Response::new(403)
                .with_header("Retry-After", "later")
                .into_fault("POST")
                .retryable
        );
    }

    #[test]
    fn retry_after_accepts_seconds_or_date() {
        let response = Response::new(503).with_header("Date", "Sun, 06 Nov 1994 08:49:37 GMT");
        let after = |text| {
            response
                .clone()
                .with_header("Retry-After", text)
                .retry_after()
                .map(Duration::as_secs_f64)
        };
        assert_eq!(after("120"), Some(120.0));
        assert_eq!(after("Sun, 06 Nov 1994 08:50:00 GMT"), Some(23.0));
        assert_eq!(after("Sunday, 06-Nov-94 08:00:00 GMT"), Some(0.0));
        assert_eq!((after("soon"), after("NaN")), (None, None));
    }

    #[test]
    fn fault_truncates_long_body_as_text() {
        let fault = Response::new(500)
            .with_body("text/plain", "日".repeat(20_000))
            .into_fault("GET");
        assert!(fault.data["body"].as_str().unwrap().starts_with(&"日".repeat(10_000)));
    }
}
