//! Path and query parameters.

use crate::api::openapi::describe_parameters;
use crate::api::problem::Result;
use crate::responses::Problem;
use aide::OperationInput;
use aide::generate::GenContext;
use aide::openapi::Operation;
use aide::operation::ParamLocation;
use axum::extract::FromRequestParts;
use axum::http::request::Parts;
use schemars::JsonSchema;
use serde::Deserialize;
use serde::de::DeserializeOwned;

/// The path parameters, which are the fields of `T`.
pub struct Path<T>(pub T);

impl<T: DeserializeOwned + Send, S: Sync + Send> FromRequestParts<S> for Path<T> {
    type Rejection = Problem;

    async fn from_request_parts(request: &mut Parts, state: &S) -> Result<Self> {
        match axum::extract::Path::from_request_parts(request, state).await {
            Ok(path) => Ok(Self(path.0)),
            Err(rejection) => Err(Problem::from_invalid_input(rejection.body_text())),
        }
    }
}

impl<T: JsonSchema> OperationInput for Path<T> {
    fn operation_input(context: &mut GenContext, operation: &mut Operation) {
        let schema = T::json_schema(&mut context.schema);
        describe_parameters(context, operation, ParamLocation::Path, schema);
    }
}

/// The query parameters, which are the fields of `T`.
pub struct Query<T>(pub T);

impl<T: DeserializeOwned, S: Sync> FromRequestParts<S> for Query<T> {
    type Rejection = Problem;

    async fn from_request_parts(request: &mut Parts, _: &S) -> Result<Self> {
        match axum::extract::Query::try_from_uri(&request.uri) {
            Ok(query) => Ok(Self(query.0)),
            Err(rejection) => Err(Problem::from_invalid_input(rejection.body_text())),
        }
    }
}

impl<T: JsonSchema> OperationInput for Query<T> {
    fn operation_input(context: &mut GenContext, operation: &mut Operation) {
        let schema = T::json_schema(&mut context.schema);
        describe_parameters(context, operation, ParamLocation::Query, schema);
    }
}

/// Rejects a request that has a query string. Every `/v1` handler without query parameters takes this argument, because
/// ignoring a parameter such as `dry_run=true` would apply a change that the client did not intend.
pub struct NoQuery;

impl<S: Sync> FromRequestParts<S> for NoQuery {
    type Rejection = Problem;

    async fn from_request_parts(request: &mut Parts, _: &S) -> Result<Self> {
        match request.uri.query() {
            None | Some("") => Ok(Self),
            Some(query) => Err(Problem::from_invalid_input(format!(
                "this route takes no query parameters, but the request has `{query:.100}`"
            ))),
        }
    }
}

impl OperationInput for NoQuery {}

/// The path of a workflow, plugin, schedule or trigger.
#[derive(Deserialize, JsonSchema)]
pub struct NamePath {
    #[schemars(length(min = 1))]
    pub name: String,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct PageQuery {
    /// The `next` cursor of the previous page.
    pub after: Option<String>,
    /// The maximum number of items, up to 1,000.
    #[serde(default = "get_default_limit")]
    pub limit: usize,
}

/// The query of a schedule's or a trigger's log.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct LogQuery {
    /// The maximum number of entries, up to 1,000.
    #[serde(default = "get_default_limit")]
    pub limit: usize,
}

pub fn get_default_limit() -> usize {
    100
}
