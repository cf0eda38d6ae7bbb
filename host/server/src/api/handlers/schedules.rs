//! Manages and runs schedules.

use crate::api::extract::authentication::Authenticated;
use crate::api::extract::body::{ObjectBody, YamlBody};
use crate::api::extract::parameters::{LogQuery, NamePath, NoQuery, PageQuery, Path, Query};
use crate::api::openapi::describe_operation;
use crate::api::problem::Result;
use crate::api::state::SharedState;
use crate::responses::{List, Problem, StartedInstanceIds};
use aide::axum::ApiRouter;
use aide::axum::routing::{delete_with, get_with, post_with, put_with};
use axum::Json;
use axum::response::NoContent;
use schemars::JsonSchema;
use serde::Deserialize;
use wend_host::{Firing, Page, ScheduleInfo, ScheduleSpec, Timestamp};

pub fn create_routes() -> ApiRouter<SharedState> {
    ApiRouter::new()
        .api_route(
            "/v1/schedules",
            get_with(
                list_schedules,
                describe_operation("list_schedules", "List the schedules"),
            ),
        )
        .api_route(
            "/v1/schedules/{name}",
            get_with(get_schedule, describe_operation("get_schedule", "Get a schedule")),
        )
        .api_route(
            "/v1/schedules/{name}",
            put_with(
                put_schedule,
                describe_operation("put_schedule", "Create or replace a schedule"),
            ),
        )
        .api_route(
            "/v1/schedules/{name}",
            delete_with(
                remove_schedule,
                describe_operation("remove_schedule", "Remove a schedule"),
            ),
        )
        .api_route(
            "/v1/schedules/{name}/log",
            get_with(
                get_schedule_log,
                describe_operation(
                    "get_schedule_log",
                    "Get the outcomes of a schedule's slots, newest first",
                ),
            ),
        )
        .api_route(
            "/v1/schedules/{name}/pause",
            post_with(pause_schedule, describe_operation("pause_schedule", "Pause a schedule")),
        )
        .api_route(
            "/v1/schedules/{name}/resume",
            post_with(
                resume_schedule,
                describe_operation("resume_schedule", "Resume a schedule, skipping the missed slots"),
            ),
        )
        .api_route(
            "/v1/schedules/{name}/run",
            post_with(
                run_schedule,
                describe_operation("run_schedule", "Start a run of a schedule now"),
            ),
        )
        .api_route(
            "/v1/schedules/{name}/backfill",
            post_with(
                backfill_schedule,
                describe_operation("backfill_schedule", "Run the past slots that have not run"),
            ),
        )
}

async fn list_schedules(
    Authenticated(service): Authenticated,
    Query(query): Query<PageQuery>,
) -> Result<Json<Page<ScheduleInfo>>> {
    Ok(Json(service.list_schedules(query.after, query.limit).await?))
}

async fn get_schedule(
    Authenticated(service): Authenticated,
    Path(path): Path<NamePath>,
    _: NoQuery,
) -> Result<Json<ScheduleInfo>> {
    Ok(Json(service.get_schedule(&path.name).await?))
}

async fn get_schedule_log(
    Authenticated(service): Authenticated,
    Path(path): Path<NamePath>,
    Query(query): Query<LogQuery>,
) -> Result<Json<List<Firing>>> {
    let items = service.get_schedule_log(&path.name, query.limit).await?;
    Ok(Json(List { items }))
}

async fn put_schedule(
    Authenticated(service): Authenticated,
    Path(path): Path<NamePath>,
    _: NoQuery,
    YamlBody(spec): YamlBody<ScheduleSpec>,
) -> Result<Json<ScheduleInfo>> {
    Ok(Json(service.put_schedule(&path.name, spec).await?))
}

async fn remove_schedule(
    Authenticated(service): Authenticated,
    Path(path): Path<NamePath>,
    _: NoQuery,
) -> Result<NoContent> {
    service.remove_schedule(&path.name).await?;
    Ok(NoContent)
}

async fn pause_schedule(
    Authenticated(service): Authenticated,
    Path(path): Path<NamePath>,
    _: NoQuery,
) -> Result<Json<ScheduleInfo>> {
    Ok(Json(service.pause_schedule(&path.name).await?))
}

async fn resume_schedule(
    Authenticated(service): Authenticated,
    Path(path): Path<NamePath>,
    _: NoQuery,
) -> Result<Json<ScheduleInfo>> {
    Ok(Json(service.resume_schedule(&path.name).await?))
}

async fn run_schedule(
    Authenticated(service): Authenticated,
    Path(path): Path<NamePath>,
    _: NoQuery,
) -> Result<Json<StartedInstanceIds>> {
    let instances = service.run_schedule(&path.name).await?;
    Ok(Json(StartedInstanceIds { instances }))
}

/// An inclusive range of times, in RFC 3339 format.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "Range")]
struct BackfillRequest {
    #[schemars(extend("format" = "date-time"))]
    from: String,
    /// The default is the current time.
    #[schemars(extend("format" = "date-time"))]
    to: Option<String>,
}

async fn backfill_schedule(
    Authenticated(service): Authenticated,
    Path(path): Path<NamePath>,
    _: NoQuery,
    body: ObjectBody<BackfillRequest>,
) -> Result<Json<StartedInstanceIds>> {
    let parse_time = |text: &str| Timestamp::parse(text).map_err(Problem::from_invalid_input);
    let from = parse_time(&body.fields.from)?;
    let to = body.fields.to.as_deref().map(parse_time).transpose()?;
    let instances = service.backfill_schedule(&path.name, from, to).await?;
    Ok(Json(StartedInstanceIds { instances }))
}
