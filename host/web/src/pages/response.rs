//! Successful responses: entity tags, conditional requests and the results of form actions.

use axum::body::{Body, Bytes};
use axum::extract::Request;
use axum::http::StatusCode;
use axum::http::header::{CONTENT_LENGTH, CONTENT_TYPE, ETAG, IF_NONE_MATCH};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use serde_json::json;

/// The response to a successful form action, which `forms.js` interprets.
pub enum ActionResponse {
    RefreshPage,
    NavigateTo(String),
}

impl IntoResponse for ActionResponse {
    fn into_response(self) -> Response {
        let location = match self {
            Self::RefreshPage => None,
            Self::NavigateTo(url) => Some(url),
        };
        axum::Json(json!({"location": location})).into_response()
    }
}

/// Creates a response whose `ETag` is a hash of `body`.
pub fn create_etag_response(content_type: &'static str, body: impl Into<Bytes>) -> Response {
    let body = body.into();
    let etag = format!("\"{:.24}\"", blake3::hash(&body).to_hex().as_str());
    ([(CONTENT_TYPE, content_type.to_owned()), (ETAG, etag)], body).into_response()
}

/// Middleware that replaces a successful response with `304 Not Modified` if its `ETag` equals `If-None-Match`.
pub async fn handle_conditional_request(request: Request, next: Next) -> Response {
    let cached_etag = request.headers().get(IF_NONE_MATCH).cloned();
    let mut response = next.run(request).await;
    let is_unchanged = cached_etag.is_some_and(|etag| response.headers().get(ETAG) == Some(&etag));
    if response.status().is_success() && is_unchanged {
        *response.status_mut() = StatusCode::NOT_MODIFIED;
        *response.body_mut() = Body::empty();
        response.headers_mut().remove(CONTENT_LENGTH);
    }
    response
}
