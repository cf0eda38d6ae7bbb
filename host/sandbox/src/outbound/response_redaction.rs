//! Redacts secrets from a response's headers and body.

use super::body_budget::{BodyBudget, BodyKind};
use super::escaping::get_content_type;
use super::secret_injection::SecretInjector;
use crate::redaction::ShortSecrets;
use bytes::Bytes;
use http::{HeaderMap, HeaderName, HeaderValue, Response, header};
use wend_sdk::Fault;

/// Headers that describe the message. A short secret such as `json` or `120` occurs in them only by coincidence.
const PROTOCOL_HEADERS: [HeaderName; 11] = [
    header::AGE,
    header::CACHE_CONTROL,
    header::CONTENT_ENCODING,
    header::CONTENT_LENGTH,
    header::CONTENT_RANGE,
    header::CONTENT_TYPE,
    header::DATE,
    header::ETAG,
    header::EXPIRES,
    header::LAST_MODIFIED,
    header::RETRY_AFTER,
];

pub fn redact_response(
    mut response: Response<Bytes>,
    injector: &SecretInjector<'_>,
    budget: &BodyBudget,
) -> Result<Response<Bytes>, Fault> {
    if injector.redactor.is_empty() {
        return Ok(response);
    }
    let content_type = match response.headers().get(header::CONTENT_ENCODING) {
        // The body could not be decoded, so it is binary regardless of its `Content-Type`.
        Some(coding) if coding != "identity" => "application/gzip",
        _ => get_content_type(response.headers()),
    };
    if let Some(redacted) = injector.redactor.redact_body(content_type, response.body()) {
        let mut body = budget.create_buffer(BodyKind::Response);
        body.append_bytes(&redacted)?;
        response
            .headers_mut()
            .insert(header::CONTENT_LENGTH, redacted.len().into());
        *response.body_mut() = body.into_bytes();
    }
    redact_headers(response.headers_mut(), injector);
    Ok(response)
}

fn redact_headers(headers: &mut HeaderMap, injector: &SecretInjector<'_>) {
    let contains_secret = |name: &&HeaderName| {
        injector
            .redactor
            .redact_text(name.as_ref(), ShortSecrets::Ignore)
            .is_some()
    };
    let names_with_secrets: Vec<_> = headers.keys().filter(contains_secret).cloned().collect();
    for name in names_with_secrets {
        headers.remove(name);
    }
    for (name, value) in headers.iter_mut() {
        let redacted = if name == header::LOCATION {
            injector.redact_location(value.as_bytes())
        } else if PROTOCOL_HEADERS.contains(name) {
            injector.redactor.redact_text(value.as_bytes(), ShortSecrets::Ignore)
        } else {
            injector
                .redactor
                .redact_text(value.as_bytes(), ShortSecrets::MatchWholeWords)
        };
        if let Some(redacted) = redacted {
            *value = HeaderValue::from_bytes(&redacted).unwrap_or(HeaderValue::from_static(""));
        }
    }
}
