//! Cross-site request protection and security headers, applied to every route.

use axum::extract::Request;
use axum::http::{HeaderMap, HeaderName, HeaderValue, StatusCode};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};

/// Added to every response that does not already have the header.
const DEFAULT_HEADERS: [(&str, &str); 6] = [
    (
        "content-security-policy",
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; \
         form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    ),
    ("cross-origin-opener-policy", "same-origin"),
    ("cross-origin-resource-policy", "same-origin"),
    ("referrer-policy", "same-origin"),
    ("x-content-type-options", "nosniff"),
    ("cache-control", "no-store"),
];

/// Middleware that rejects cross-origin requests and adds [`DEFAULT_HEADERS`].
pub async fn enforce_security_policy(request: Request, next: Next) -> Response {
    let mut response = if is_allowed_origin(&request) {
        next.run(request).await
    } else {
        let message = format!(
            "Cross-origin request rejected: {} {} must originate from a page of this server.",
            request.method(),
            request.uri().path()
        );
        (StatusCode::FORBIDDEN, message).into_response()
    };
    for (name, value) in DEFAULT_HEADERS {
        let entry = response.headers_mut().entry(HeaderName::from_static(name));
        entry.or_insert(HeaderValue::from_static(value));
    }
    response
}

/// Whether `request` is same-origin, a top-level navigation with a safe method, or not from a browser. Another port of
/// the same host is another origin.
fn is_allowed_origin(request: &Request) -> bool {
    let headers = request.headers();
    let is_safe_method = request.method().is_safe();
    if let Some(fetch_site) = get_header(headers, "sec-fetch-site") {
        let is_navigation = is_safe_method && get_header(headers, "sec-fetch-dest") == Some("document");
        return matches!(fetch_site, "same-origin" | "none") || is_navigation;
    }
    // Browsers send `Sec-Fetch-Site` only to HTTPS and localhost, but send `Origin` with every POST.
    if let Some(origin) = get_header(headers, "origin") {
        let Some((_, authority)) = origin.split_once("://") else {
            return false;
        };
        return Some(authority) == get_header(headers, "host");
    }
    is_safe_method || !headers.contains_key("cookie")
}

/// Returns the value of the header `name`. A value that is not visible ASCII is returned as an empty string.
fn get_header<'h>(headers: &'h HeaderMap, name: &str) -> Option<&'h str> {
    headers.get(name).map(|value| value.to_str().unwrap_or_default())
}
