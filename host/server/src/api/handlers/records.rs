//! Reads and writes shared records. The body is a record's value, and the entity tag is its version.

use crate::api::extract::authentication::Authenticated;
use crate::api::extract::body::JsonBody;
use crate::api::extract::headers::ExpectedVersion;
use crate::api::extract::parameters::{NoQuery, PageQuery, Path, Query};
use crate::api::openapi::{ResponseList, describe_json_response, describe_operation};
use crate::api::problem::Result;
use crate::api::state::SharedState;
use crate::responses::{Problem, RecordVersion};
use aide::OperationOutput;
use aide::axum::ApiRouter;
use aide::axum::routing::{delete_with, get_with, put_with};
use aide::generate::GenContext;
use aide::openapi::Operation;
use aide::openapi::StatusCode::Code;
use axum::Json;
use axum::http::header::ETAG;
use axum::response::{IntoResponse, NoContent, Response};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use wend_host::{Page, Record};

pub fn create_routes() -> ApiRouter<SharedState> {
    ApiRouter::new()
        .api_route(
            "/v1/records/{list}",
            get_with(list_records, describe_operation("list_records", "List records, by key")),
        )
        .api_route(
            "/v1/records/{list}/{key}",
            get_with(get_record, describe_operation("get_record", "Get a record's value")),
        )
        .api_route(
            "/v1/records/{list}/{key}",
            put_with(
                put_record,
                describe_operation("put_record", "Write a record, and emit `record.changed`"),
            ),
        )
        .api_route(
            "/v1/records/{list}/{key}",
            delete_with(
                delete_record,
                describe_operation("delete_record", "Delete a record, and emit `record.changed`"),
            ),
        )
}

#[derive(Deserialize, JsonSchema)]
struct RecordListPath {
    /// The list's name.
    #[schemars(length(min = 1))]
    list: String,
}

#[derive(Deserialize, JsonSchema)]
struct RecordPath {
    /// The list's name.
    #[schemars(length(min = 1))]
    list: String,
    /// The record's key.
    #[schemars(length(min = 1))]
    key: String,
}

/// A JSON response whose `ETag` is `version`.
struct VersionedResponse<T> {
    version: u64,
    body: T,
}

impl<T: Serialize> IntoResponse for VersionedResponse<T> {
    fn into_response(self) -> Response {
        let entity_tag = format!("\"{}\"", self.version);
        ([(ETAG, entity_tag)], Json(self.body)).into_response()
    }
}

impl<T: JsonSchema> OperationOutput for VersionedResponse<T> {
    type Inner = T;

    fn inferred_responses(context: &mut GenContext, _: &mut Operation) -> ResponseList {
        let response = describe_json_response::<T>(context, "The `ETag` header is the record's version.");
        vec![(Some(Code(200)), response)]
    }
}

/// Any JSON value.
#[derive(Serialize, JsonSchema)]
struct RecordValue(#[schemars(with = "wend_host::Json")] Box<RawValue>);

async fn list_records(
    Authenticated(service): Authenticated,
    Path(path): Path<RecordListPath>,
    Query(query): Query<PageQuery>,
) -> Result<Json<Page<Record>>> {
    Ok(Json(service.list_records(&path.list, query.after, query.limit).await?))
}

async fn get_record(
    Authenticated(service): Authenticated,
    Path(path): Path<RecordPath>,
    _: NoQuery,
) -> Result<VersionedResponse<RecordValue>> {
    let record = service.get_record(&path.list, &path.key).await?;
    Ok(VersionedResponse {
        version: record.version,
        body: RecordValue(record.value),
    })
}

async fn put_record(
    Authenticated(service): Authenticated,
    Path(path): Path<RecordPath>,
    _: NoQuery,
    ExpectedVersion(expected_version): ExpectedVersion,
    body: JsonBody,
) -> Result<VersionedResponse<RecordVersion>> {
    let Some(value) = &body.value else {
        return Err(Problem::from_invalid_input(
            "the request body is empty; send the record's value as JSON",
        ));
    };
    let version = service
        .put_record(&path.list, &path.key, value, expected_version)
        .await?;
    Ok(VersionedResponse {
        version,
        body: RecordVersion { version },
    })
}

async fn delete_record(
    Authenticated(service): Authenticated,
    Path(path): Path<RecordPath>,
    _: NoQuery,
    ExpectedVersion(expected_version): ExpectedVersion,
) -> Result<NoContent> {
    service.delete_record(&path.list, &path.key, expected_version).await?;
    Ok(NoContent)
}
