//! Request headers that make a write idempotent or conditional.

use crate::api::openapi::describe_parameters;
use crate::api::problem::Result;
use crate::responses::Problem;
use aide::OperationInput;
use aide::generate::GenContext;
use aide::openapi::Operation;
use aide::operation::ParamLocation;
use axum::extract::FromRequestParts;
use axum::http::request::Parts;
use schemars::json_schema;

/// Returns the value of the header `name`, which must be UTF-8 if it is present.
fn read_header<'a>(request: &'a Parts, name: &str) -> Result<Option<&'a str>> {
    let Some(value) = request.headers.get(name) else {
        return Ok(None);
    };
    match str::from_utf8(value.as_bytes()) {
        Ok(text) => Ok(Some(text)),
        Err(_) => Err(Problem::from_invalid_input(format!("the header {name} is not UTF-8"))),
    }
}

/// The header `Idempotency-Key`.
pub struct IdempotencyKey(pub Option<String>);

impl<S: Sync> FromRequestParts<S> for IdempotencyKey {
    type Rejection = Problem;

    async fn from_request_parts(request: &mut Parts, _: &S) -> Result<Self> {
        match read_header(request, "idempotency-key")? {
            // If a client's key variable is unset, accepting the empty key would deduplicate all of its requests.
            Some("") => Err(Problem::from_invalid_input("the header Idempotency-Key is empty")),
            key => Ok(Self(key.map(String::from))),
        }
    }
}

impl OperationInput for IdempotencyKey {
    fn operation_input(context: &mut GenContext, operation: &mut Operation) {
        let schema = json_schema!({"properties": {
            "Idempotency-Key": {"type": "string", "description": "A later request with the same key has no effect."},
        }});
        describe_parameters(context, operation, ParamLocation::Header, schema);
    }
}

/// The record version that `If-Match` or `If-None-Match` requires. An absent record is at version 0.
pub struct ExpectedVersion(pub Option<u64>);

impl<S: Sync> FromRequestParts<S> for ExpectedVersion {
    type Rejection = Problem;

    async fn from_request_parts(request: &mut Parts, _: &S) -> Result<Self> {
        let if_match = read_header(request, "if-match")?;
        let if_none_match = read_header(request, "if-none-match")?;
        let cause = match (if_match, if_none_match) {
            (None, None) => return Ok(Self(None)),
            (None, Some("*")) => return Ok(Self(Some(0))),
            (Some(entity_tag), None) => match entity_tag.trim_matches('"').parse() {
                Ok(version) => return Ok(Self(Some(version))),
                Err(_) => format!("the If-Match value `{entity_tag:.100}` is not a record version"),
            },
            (None, Some(entity_tag)) => format!("the If-None-Match value `{entity_tag:.100}` is not `*`"),
            (Some(_), Some(_)) => "the request has both If-Match and If-None-Match".into(),
        };
        Err(Problem::from_invalid_input(format!(
            "{cause}; send either `If-Match` with the record's ETag, or `If-None-Match: *` for a new record"
        )))
    }
}

impl OperationInput for ExpectedVersion {
    fn operation_input(context: &mut GenContext, operation: &mut Operation) {
        let schema = json_schema!({"properties": {
            "If-Match": {
                "type": "string",
                "pattern": "^\"[0-9]+\"$",
                "description": "The record's expected ETag. A mismatch results in 412.",
            },
            "If-None-Match": {
                "type": "string",
                "pattern": "^\\*$",
                "description": "`*` requires that the record does not exist. An existing record results in 412.",
            },
        }});
        describe_parameters(context, operation, ParamLocation::Header, schema);
    }
}
