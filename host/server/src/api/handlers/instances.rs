//! Starts, reads, lists and migrates instances, and sends messages to them.

use crate::api::created::CreatedResponse;
use crate::api::extract::authentication::Authenticated;
use crate::api::extract::body::{JsonBody, ObjectBody};
use crate::api::extract::headers::IdempotencyKey;
use crate::api::extract::parameters::{NamePath, NoQuery, Path, Query, get_default_limit};
use crate::api::extract::wait::Wait;
use crate::api::openapi::describe_operation;
use crate::api::problem::Result;
use crate::api::state::SharedState;
use crate::responses::{InstanceCount, List, MigratedInstance, Problem, StartedInstance};
use aide::axum::ApiRouter;
use aide::axum::routing::{get_with, post_with};
use axum::Json;
use schemars::JsonSchema;
use serde::Deserialize;
use wend_host::{Digest, Filter, HistoryEntry, InstanceDetail, InstanceInfo, Page, Start, Status};

pub fn create_routes() -> ApiRouter<SharedState> {
    ApiRouter::new()
        .api_route(
            "/v1/workflows/{name}/instances",
            post_with(
                start_instance,
                describe_operation("start_instance", "Start an instance"),
            ),
        )
        .api_route(
            "/v1/instances",
            get_with(
                list_instances,
                describe_operation("list_instances", "List instances, newest first"),
            ),
        )
        .api_route(
            "/v1/counts",
            get_with(
                count_instances,
                describe_operation("count_instances", "Count instances by workflow and status"),
            ),
        )
        .api_route(
            "/v1/instances/{id}",
            get_with(get_instance, describe_operation("get_instance", "Get an instance")),
        )
        .api_route(
            "/v1/instances/{id}/tree",
            get_with(
                get_tree,
                describe_operation("get_tree", "Get an instance's live steps, variables and queues"),
            ),
        )
        .api_route(
            "/v1/instances/{id}/history",
            get_with(
                get_history,
                describe_operation("get_history", "Get an instance's history, oldest first"),
            ),
        )
        .api_route(
            "/v1/instances/{id}/queues/{queue}",
            post_with(
                send_message,
                describe_operation("send_message", "Send a message to an instance"),
            ),
        )
        .api_route(
            "/v1/instances/{id}/migrate",
            post_with(
                migrate_instance,
                describe_operation("migrate", "Migrate an instance to another version"),
            ),
        )
}

#[derive(Deserialize, JsonSchema)]
pub struct InstancePath {
    /// The instance's id.
    #[schemars(length(min = 1))]
    pub id: String,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "NewInstance")]
struct StartRequest {
    /// The instance's id, of up to 128 bytes. A later request with the same id starts nothing.
    id: Option<String>,
    /// The workflow's input.
    #[serde(default)]
    input: wend_host::Json,
}

/// Derives an instance id from `idempotency_key`. The derivation must not change, or a retry after an upgrade would
/// start a second instance.
fn derive_instance_id(workflow: &str, idempotency_key: &str) -> String {
    let digest = Digest::of(format!("{workflow}\0{idempotency_key}").as_bytes());
    format!("{digest:.32}")
}

async fn start_instance(
    Authenticated(service): Authenticated,
    Path(path): Path<NamePath>,
    wait: Wait,
    IdempotencyKey(idempotency_key): IdempotencyKey,
    body: ObjectBody<StartRequest>,
) -> Result<CreatedResponse<StartedInstance>> {
    let mut start = Start::new().input(body.fields.input);
    if let Some(id) = body.fields.id {
        start = start.id(id);
    } else if let Some(idempotency_key) = idempotency_key {
        start = start.id(derive_instance_id(&path.name, &idempotency_key));
    }
    let started = service.start_instance(&path.name, start).await?;
    drop(body.permit);
    let instance = wait.wait_after_command(&service, started.instance).await?;
    Ok(CreatedResponse {
        is_created: started.created,
        body: StartedInstance {
            instance,
            input_differs: started.input_differs,
        },
    })
}

async fn get_instance(
    Authenticated(service): Authenticated,
    Path(path): Path<InstancePath>,
    wait: Wait,
) -> Result<Json<InstanceInfo>> {
    Ok(Json(wait.wait_for_instance(&service, &path.id).await?))
}

async fn get_tree(
    Authenticated(service): Authenticated,
    Path(path): Path<InstancePath>,
    _: NoQuery,
) -> Result<Json<InstanceDetail>> {
    Ok(Json(service.inspect_instance(&path.id).await?))
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct HistoryQuery {
    /// Selects the entries whose `number` is greater than this.
    #[serde(default)]
    after: u64,
    /// The maximum number of entries, up to 1,000.
    #[serde(default = "get_default_limit")]
    limit: usize,
}

async fn get_history(
    Authenticated(service): Authenticated,
    Path(path): Path<InstancePath>,
    Query(query): Query<HistoryQuery>,
) -> Result<Json<Page<HistoryEntry>>> {
    Ok(Json(service.get_history(&path.id, query.after, query.limit).await?))
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct InstanceQuery {
    /// Selects the instances of the workflow with this name.
    workflow: Option<String>,
    /// Selects the instances with this status.
    #[schemars(with = "Option<Status>")]
    status: Option<String>,
    /// Selects the instances whose id has this prefix, and sorts them by id.
    prefix: Option<String>,
    /// The `next` cursor of the previous page.
    after: Option<String>,
    /// The maximum number of instances, up to 1,000.
    #[serde(default = "get_default_limit")]
    limit: usize,
}

/// Treats an empty `parameter` as absent, because an HTML form also submits its blank fields.
fn ignore_empty_parameter(parameter: Option<String>) -> Option<String> {
    parameter.filter(|text| !text.is_empty())
}

async fn list_instances(
    Authenticated(service): Authenticated,
    Query(query): Query<InstanceQuery>,
) -> Result<Json<Page<InstanceInfo>>> {
    let status = match ignore_empty_parameter(query.status) {
        Some(text) => Some(text.parse()?),
        None => None,
    };
    let filter = Filter {
        workflow: ignore_empty_parameter(query.workflow),
        status,
        prefix: ignore_empty_parameter(query.prefix),
    };
    let page = service
        .list_instances(filter, ignore_empty_parameter(query.after), query.limit)
        .await?;
    Ok(Json(page))
}

async fn count_instances(Authenticated(service): Authenticated, _: NoQuery) -> Result<Json<List<InstanceCount>>> {
    let mut items = Vec::new();
    for ((workflow, status), count) in service.count_instances().await? {
        items.push(InstanceCount {
            workflow,
            status,
            count,
        });
    }
    Ok(Json(List { items }))
}

#[derive(Deserialize, JsonSchema)]
struct QueuePath {
    /// The instance's id.
    #[schemars(length(min = 1))]
    id: String,
    /// The queue's name.
    #[schemars(length(min = 1))]
    queue: String,
}

async fn send_message(
    Authenticated(service): Authenticated,
    Path(path): Path<QueuePath>,
    wait: Wait,
    IdempotencyKey(idempotency_key): IdempotencyKey,
    body: JsonBody,
) -> Result<Json<InstanceInfo>> {
    let message = body.value.unwrap_or_default();
    let instance = service
        .send_message(&path.id, &path.queue, &message, idempotency_key.as_deref())
        .await?;
    drop(message);
    drop(body.permit);
    Ok(Json(wait.wait_after_command(&service, instance).await?))
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "Migration")]
struct MigrateRequest {
    /// The target version. The default is the current version, linked to the installed plugins.
    version: Option<String>,
    /// Checks that the migration is possible without applying it.
    #[serde(default)]
    dry_run: bool,
}

async fn migrate_instance(
    Authenticated(service): Authenticated,
    Path(path): Path<InstancePath>,
    _: NoQuery,
    body: ObjectBody<MigrateRequest>,
) -> Result<Json<MigratedInstance>> {
    let version = match &body.fields.version {
        Some(text) => Some(text.parse().map_err(Problem::from_invalid_input)?),
        None => None,
    };
    let migrated = service.migrate_instance(&path.id, version, body.fields.dry_run).await?;
    Ok(Json(MigratedInstance {
        instance: migrated.instance,
        moved: migrated.moved,
    }))
}
