//! Converts errors to HTTP responses.

use super::openapi::{ResponseList, describe_response};
use crate::responses::{Problem, list_diagnostics};
use aide::OperationOutput;
use aide::generate::GenContext;
use aide::openapi::Operation;
use axum::http::header::{CONTENT_TYPE, RETRY_AFTER, WWW_AUTHENTICATE};
use axum::http::{HeaderValue, StatusCode};
use axum::response::{IntoResponse, Response};
use wend_service::{Error, ErrorKind};

const MEDIA_TYPE: &str = "application/problem+json";

pub type Result<T> = std::result::Result<T, Problem>;

impl Problem {
    pub(crate) fn new(status: StatusCode, detail: impl ToString) -> Self {
        Self {
            title: status.canonical_reason().unwrap_or_default().into(),
            status: status.as_u16(),
            detail: detail.to_string(),
            problems: Vec::new(),
        }
    }

    /// A problem with the status 400.
    pub(crate) fn from_invalid_input(detail: impl ToString) -> Self {
        Self::new(StatusCode::BAD_REQUEST, detail)
    }
}

fn get_status_code(kind: ErrorKind) -> StatusCode {
    match kind {
        ErrorKind::Unauthenticated => StatusCode::UNAUTHORIZED,
        ErrorKind::Forbidden => StatusCode::FORBIDDEN,
        ErrorKind::NotFound => StatusCode::NOT_FOUND,
        ErrorKind::Invalid => StatusCode::BAD_REQUEST,
        ErrorKind::Conflict => StatusCode::CONFLICT,
        ErrorKind::PreconditionFailed => StatusCode::PRECONDITION_FAILED,
        ErrorKind::Overloaded => StatusCode::TOO_MANY_REQUESTS,
        ErrorKind::Unavailable => StatusCode::SERVICE_UNAVAILABLE,
        ErrorKind::Internal => StatusCode::INTERNAL_SERVER_ERROR,
    }
}

impl From<Error> for Problem {
    fn from(error: Error) -> Self {
        let mut problem = Self::new(get_status_code(error.kind()), &error);
        if let Some(report) = error.as_report() {
            problem.problems = list_diagnostics(report);
        }
        problem
    }
}

/// For the errors of the host's parsers, which run before an operation.
impl From<wend_host::Error> for Problem {
    fn from(error: wend_host::Error) -> Self {
        Error::from(error).into()
    }
}

impl IntoResponse for Problem {
    fn into_response(self) -> Response {
        let status = StatusCode::from_u16(self.status).unwrap_or(StatusCode::INTERNAL_SERVER_ERROR);
        let mut response = (status, [(CONTENT_TYPE, MEDIA_TYPE)], axum::Json(self)).into_response();
        let headers = response.headers_mut();
        match status {
            StatusCode::TOO_MANY_REQUESTS | StatusCode::SERVICE_UNAVAILABLE => {
                headers.insert(RETRY_AFTER, HeaderValue::from_static("1"));
            }
            StatusCode::UNAUTHORIZED => {
                headers.insert(WWW_AUTHENTICATE, HeaderValue::from_static("Bearer"));
            }
            _ => {}
        }
        response
    }
}

impl OperationOutput for Problem {
    type Inner = Self;

    fn inferred_responses(context: &mut GenContext, _: &mut Operation) -> ResponseList {
        let description = "An error. After 429 or 503, retry with the same id or idempotency key.";
        let schema = context.schema.subschema_for::<Self>();
        vec![(None, describe_response(description, MEDIA_TYPE, schema))]
    }
}
