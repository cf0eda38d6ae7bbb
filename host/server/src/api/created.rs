//! The response to an idempotent creation.

use super::openapi::{ResponseList, describe_json_response};
use aide::OperationOutput;
use aide::generate::GenContext;
use aide::openapi::{Operation, StatusCode::Code};
use axum::Json;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use schemars::JsonSchema;
use serde::Serialize;

/// Has the status 201 if `is_created`, or 200 for a duplicate request.
pub struct CreatedResponse<T> {
    pub is_created: bool,
    pub body: T,
}

impl<T: Serialize> IntoResponse for CreatedResponse<T> {
    fn into_response(self) -> Response {
        let status = if self.is_created {
            StatusCode::CREATED
        } else {
            StatusCode::OK
        };
        (status, Json(self.body)).into_response()
    }
}

impl<T: JsonSchema> OperationOutput for CreatedResponse<T> {
    type Inner = T;

    fn inferred_responses(context: &mut GenContext, _: &mut Operation) -> ResponseList {
        let created = describe_json_response::<T>(context, "The request was applied.");
        let duplicate = describe_json_response::<T>(context, "The request is a duplicate, and changed nothing.");
        vec![(Some(Code(201)), created), (Some(Code(200)), duplicate)]
    }
}
