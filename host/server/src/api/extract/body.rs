//! Request bodies. Each kind has a size limit, and reserves memory in the shared budget. `Content-Type` is ignored.

use super::body_budget::BodyPermit;
use crate::api::openapi::{
    BINARY_MEDIA_TYPE, BodyPresence, JSON_MEDIA_TYPE, create_binary_schema, describe_body, register_request_schema,
};
use crate::api::problem::Result;
use crate::api::state::{ApiState, SharedState};
use crate::responses::Problem;
use aide::OperationInput;
use aide::generate::GenContext;
use aide::openapi::Operation;
use axum::body::HttpBody;
use axum::extract::{FromRequest, Request};
use axum::http::StatusCode;
use http_body_util::BodyExt;
use schemars::{JsonSchema, json_schema};
use serde::de::DeserializeOwned;
use serde_json::{Value as Json, json};
use std::io;
use wend_engine::limits::{FILE_SIZE, VALUE_SIZE, size};
use wend_host::sandbox::COMPONENT_SIZE;

/// The memory reserved for each byte of a body while its buffer grows by doubling.
const BUFFER_MEMORY_FACTOR: usize = 2;
/// The memory reserved for each byte of a body that is decoded and copied.
const DECODED_MEMORY_FACTOR: usize = 4;
/// The memory reserved for each JSON value: its parsed form and one copy.
const PARSED_VALUE_BYTES: usize = 160;
/// The length at which a deserialization error, which can quote the body, is truncated.
const MAX_ERROR_LENGTH: usize = 1_000;

/// Reads the body of `request`, which may have up to `max_bytes`.
async fn read_bytes(request: Request, state: &ApiState, max_bytes: usize) -> Result<(Vec<u8>, BodyPermit)> {
    let create_size_problem = || {
        let detail = format!("the request body exceeds the limit of {}", size(max_bytes));
        Problem::new(StatusCode::PAYLOAD_TOO_LARGE, detail)
    };
    let mut body = request.into_body();
    if body.size_hint().lower() > max_bytes as u64 {
        return Err(create_size_problem());
    }
    let mut bytes = Vec::new();
    let mut permit = BodyPermit::new(&state.body_budget)?;
    while let Some(frame) = body.frame().await {
        let chunk = frame.map_err(convert_read_error)?.into_data().unwrap_or_default();
        let total_bytes = bytes.len() + chunk.len();
        if total_bytes > max_bytes {
            return Err(create_size_problem());
        }
        permit.reserve_bytes(BUFFER_MEMORY_FACTOR * total_bytes)?;
        bytes.extend_from_slice(&chunk);
    }
    Ok((bytes, permit))
}

fn convert_read_error(error: axum::Error) -> Problem {
    let error = error.into_inner();
    let status = match error.downcast_ref::<io::Error>().map(io::Error::kind) {
        Some(io::ErrorKind::TimedOut) => StatusCode::REQUEST_TIMEOUT,
        _ => StatusCode::BAD_REQUEST,
    };
    Problem::new(status, error)
}

/// As [`read_bytes`], for UTF-8 text. Also reserves an estimate of the memory that parsing the text needs.
async fn read_text(request: Request, state: &ApiState, max_bytes: usize) -> Result<(String, BodyPermit)> {
    let (bytes, mut permit) = read_bytes(request, state, max_bytes).await?;
    let value_count = bytes.iter().filter(|byte| matches!(byte, b',' | b'[' | b':')).count();
    permit.reserve_bytes(DECODED_MEMORY_FACTOR * bytes.len() + PARSED_VALUE_BYTES * value_count)?;
    match String::from_utf8(bytes) {
        Ok(text) => Ok((text, permit)),
        Err(error) => Err(Problem::from_invalid_input(format!(
            "the request body is not UTF-8: {error}"
        ))),
    }
}

/// Reads a body that is converted to a string value instead of being parsed as JSON.
pub async fn read_raw_value(request: Request, state: &ApiState) -> Result<(Vec<u8>, BodyPermit)> {
    let (bytes, mut permit) = read_bytes(request, state, VALUE_SIZE).await?;
    permit.reserve_bytes(DECODED_MEMORY_FACTOR * bytes.len())?;
    Ok((bytes, permit))
}

fn deserialize_object<T: DeserializeOwned>(json: Json) -> Result<T> {
    if !json.is_object() {
        return Err(Problem::from_invalid_input("the request body must be an object"));
    }
    serde_path_to_error::deserialize(json).map_err(|error| {
        let cause = wend_engine::json::truncate_text(&error.to_string(), MAX_ERROR_LENGTH);
        Problem::from_invalid_input(format!("the request body is invalid: {cause}"))
    })
}

/// Any JSON value.
pub struct JsonBody {
    /// `None` if the body is empty.
    pub value: Option<Json>,
    pub permit: BodyPermit,
}

impl FromRequest<SharedState> for JsonBody {
    type Rejection = Problem;

    async fn from_request(request: Request, state: &SharedState) -> Result<Self> {
        let (text, permit) = read_text(request, state, VALUE_SIZE).await?;
        if text.trim().is_empty() {
            return Ok(Self { value: None, permit });
        }
        let value = wend_engine::json::parse_value(&text)
            .map_err(|fault| Problem::from_invalid_input(format!("the request body is invalid: {}", fault.message)))?;
        Ok(Self {
            value: Some(value),
            permit,
        })
    }
}

impl OperationInput for JsonBody {
    fn operation_input(context: &mut GenContext, operation: &mut Operation) {
        let content = [(JSON_MEDIA_TYPE, json_schema!({}))];
        describe_body(context, operation, "Any JSON value.", BodyPresence::Optional, content);
    }
}

/// A JSON object that deserializes as `T`. An empty body is equivalent to `{}`.
pub struct ObjectBody<T> {
    pub fields: T,
    pub permit: BodyPermit,
}

impl<T: DeserializeOwned> FromRequest<SharedState> for ObjectBody<T> {
    type Rejection = Problem;

    async fn from_request(request: Request, state: &SharedState) -> Result<Self> {
        let JsonBody { value, permit } = JsonBody::from_request(request, state).await?;
        let fields = deserialize_object(value.unwrap_or_else(|| json!({})))?;
        Ok(Self { fields, permit })
    }
}

impl<T: JsonSchema> OperationInput for ObjectBody<T> {
    fn operation_input(context: &mut GenContext, operation: &mut Operation) {
        let schema = register_request_schema::<T>(context);
        let presence = match context.resolve_schema(&schema).get("required") {
            Some(_) => BodyPresence::Required,
            None => BodyPresence::Optional,
        };
        describe_body(
            context,
            operation,
            "A JSON object.",
            presence,
            [(JSON_MEDIA_TYPE, schema)],
        );
    }
}

/// A source file in YAML or JSON.
pub struct SourceBody {
    pub text: String,
    _permit: BodyPermit,
}

impl FromRequest<SharedState> for SourceBody {
    type Rejection = Problem;

    async fn from_request(request: Request, state: &SharedState) -> Result<Self> {
        let (text, _permit) = read_text(request, state, FILE_SIZE).await?;
        Ok(Self { text, _permit })
    }
}

impl OperationInput for SourceBody {
    fn operation_input(context: &mut GenContext, operation: &mut Operation) {
        // `openapi-python-client` does not support `application/yaml`, so a file is described as bytes.
        let content = [
            (BINARY_MEDIA_TYPE, create_binary_schema()),
            (
                JSON_MEDIA_TYPE,
                json_schema!({"type": "object", "additionalProperties": true}),
            ),
        ];
        let description = "The workflow's source file, in YAML or JSON.";
        describe_body(context, operation, description, BodyPresence::Required, content);
    }
}

/// An object in YAML or JSON that deserializes as `T`.
pub struct YamlBody<T>(pub T);

impl<T: DeserializeOwned> FromRequest<SharedState> for YamlBody<T> {
    type Rejection = Problem;

    async fn from_request(request: Request, state: &SharedState) -> Result<Self> {
        let source = SourceBody::from_request(request, state).await?;
        let json = wend_host::files::parse_yaml("the body", &source.text)?;
        deserialize_object(json).map(Self)
    }
}

impl<T: JsonSchema> OperationInput for YamlBody<T> {
    fn operation_input(context: &mut GenContext, operation: &mut Operation) {
        let content = [(JSON_MEDIA_TYPE, register_request_schema::<T>(context))];
        describe_body(
            context,
            operation,
            "An object in JSON or YAML.",
            BodyPresence::Required,
            content,
        );
    }
}

/// A WebAssembly component.
pub struct ComponentBody {
    pub bytes: Vec<u8>,
    _permit: BodyPermit,
}

impl FromRequest<SharedState> for ComponentBody {
    type Rejection = Problem;

    async fn from_request(request: Request, state: &SharedState) -> Result<Self> {
        let (bytes, _permit) = read_bytes(request, state, COMPONENT_SIZE).await?;
        Ok(Self { bytes, _permit })
    }
}

impl OperationInput for ComponentBody {
    fn operation_input(context: &mut GenContext, operation: &mut Operation) {
        let content = [(BINARY_MEDIA_TYPE, create_binary_schema())];
        describe_body(
            context,
            operation,
            "The plugin's `.wasm` file.",
            BodyPresence::Required,
            content,
        );
    }
}
