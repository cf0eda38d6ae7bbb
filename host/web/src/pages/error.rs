//! Error responses: plain text for requests from scripts, and HTML for navigations.

use super::components::render_empty_state;
use super::layout::Page;
use axum::http::{StatusCode, Uri};
use axum::response::{IntoResponse, Response};
use maud::html;
use wend_service::ErrorKind;

/// A failed request. The response body is `message`, which the calling script displays unchanged.
pub struct RequestError {
    status: StatusCode,
    message: String,
}

/// A [`RequestError`] that is rendered as an HTML page.
pub struct ErrorPage(RequestError);

pub type Result<T, E = RequestError> = std::result::Result<T, E>;
pub type PageResult = Result<Page, ErrorPage>;

impl RequestError {
    pub fn new(status: StatusCode, message: impl ToString) -> Self {
        Self {
            status,
            message: message.to_string(),
        }
    }

    pub fn new_bad_request(message: impl ToString) -> Self {
        Self::new(StatusCode::BAD_REQUEST, message)
    }

    pub fn new_not_found(message: impl ToString) -> Self {
        Self::new(StatusCode::NOT_FOUND, message)
    }
}

impl From<wend_service::Error> for RequestError {
    fn from(error: wend_service::Error) -> Self {
        let status = match error.kind() {
            ErrorKind::Unauthenticated => StatusCode::UNAUTHORIZED,
            ErrorKind::Forbidden => StatusCode::FORBIDDEN,
            ErrorKind::NotFound => StatusCode::NOT_FOUND,
            ErrorKind::Invalid => StatusCode::BAD_REQUEST,
            ErrorKind::Conflict => StatusCode::CONFLICT,
            ErrorKind::PreconditionFailed => StatusCode::PRECONDITION_FAILED,
            ErrorKind::Overloaded | ErrorKind::Unavailable => StatusCode::SERVICE_UNAVAILABLE,
            ErrorKind::Internal => StatusCode::INTERNAL_SERVER_ERROR,
        };
        Self::new(status, error)
    }
}

impl From<wend_host::Error> for RequestError {
    fn from(error: wend_host::Error) -> Self {
        wend_service::Error::from(error).into()
    }
}

impl IntoResponse for RequestError {
    fn into_response(self) -> Response {
        (self.status, self.message).into_response()
    }
}

impl<E: Into<RequestError>> From<E> for ErrorPage {
    fn from(error: E) -> Self {
        Self(error.into())
    }
}

impl IntoResponse for ErrorPage {
    fn into_response(self) -> Response {
        let RequestError { status, message } = self.0;
        let title = status.canonical_reason().unwrap_or("Error");
        let details = html! { p.capitalized { (message) } a.button href="/" { "List instances" } };
        (status, Page::new(None, title, render_empty_state(title, details))).into_response()
    }
}

pub async fn show_not_found_page(uri: Uri) -> ErrorPage {
    RequestError::new_not_found(format!("no page has the path {}", uri.path())).into()
}
