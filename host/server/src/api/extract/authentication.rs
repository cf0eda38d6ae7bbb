//! Authenticates a request by its bearer token.

use crate::api::openapi::SECURITY_SCHEME;
use crate::api::problem::Result;
use crate::api::state::SharedState;
use crate::responses::Problem;
use aide::OperationInput;
use aide::generate::GenContext;
use aide::openapi::Operation;
use aide::transform::TransformOperation;
use axum::extract::FromRequestParts;
use axum::http::StatusCode;
use axum::http::header::AUTHORIZATION;
use axum::http::request::Parts;
use wend_service::Service;

/// The service handle of the request's principal. This is a handler's first argument, so that the body of an
/// unauthenticated request is never read.
pub struct Authenticated(pub Service);

impl FromRequestParts<SharedState> for Authenticated {
    type Rejection = Problem;

    async fn from_request_parts(request: &mut Parts, state: &SharedState) -> Result<Self> {
        if let Some(header) = request.headers.get(AUTHORIZATION)
            && let Ok(credentials) = header.to_str()
            && let Ok(service) = state.authenticator.authenticate_bearer(credentials)
        {
            return Ok(Self(service));
        }
        let detail = "the token is missing or invalid; send `Authorization: Bearer TOKEN`, with the server's \
                      WEND_TOKEN or the file `token` in its data directory";
        Err(Problem::new(StatusCode::UNAUTHORIZED, detail))
    }
}

impl OperationInput for Authenticated {
    fn operation_input(_: &mut GenContext, operation: &mut Operation) {
        _ = TransformOperation::new(operation).security_requirement(SECURITY_SCHEME);
    }
}
