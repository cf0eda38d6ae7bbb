//! Manages triggers, and emits the events that they match.

use crate::api::created::CreatedResponse;
use crate::api::extract::authentication::Authenticated;
use crate::api::extract::body::YamlBody;
use crate::api::extract::event::EventRequest;
use crate::api::extract::headers::IdempotencyKey;
use crate::api::extract::parameters::{LogQuery, NamePath, NoQuery, PageQuery, Path, Query};
use crate::api::openapi::describe_operation;
use crate::api::problem::Result;
use crate::api::state::SharedState;
use crate::responses::List;
use aide::axum::ApiRouter;
use aide::axum::routing::{delete_with, get_with, post_with, put_with};
use axum::Json;
use axum::response::NoContent;
use wend_host::{Dispatched, Firing, Page, TriggerInfo, TriggerSpec};

pub fn create_routes() -> ApiRouter<SharedState> {
    ApiRouter::new()
        .api_route(
            "/v1/triggers",
            get_with(list_triggers, describe_operation("list_triggers", "List the triggers")),
        )
        .api_route(
            "/v1/triggers/{name}",
            get_with(get_trigger, describe_operation("get_trigger", "Get a trigger")),
        )
        .api_route(
            "/v1/triggers/{name}",
            put_with(
                put_trigger,
                describe_operation("put_trigger", "Create or replace a trigger"),
            ),
        )
        .api_route(
            "/v1/triggers/{name}",
            delete_with(remove_trigger, describe_operation("remove_trigger", "Remove a trigger")),
        )
        .api_route(
            "/v1/triggers/{name}/log",
            get_with(
                get_trigger_log,
                describe_operation(
                    "get_trigger_log",
                    "Get the outcomes of a trigger's events, newest first",
                ),
            ),
        )
        .api_route(
            "/v1/events",
            post_with(
                emit_event,
                describe_operation("emit_event", "Dispatch an event to the triggers"),
            ),
        )
}

async fn list_triggers(
    Authenticated(service): Authenticated,
    Query(query): Query<PageQuery>,
) -> Result<Json<Page<TriggerInfo>>> {
    Ok(Json(service.list_triggers(query.after, query.limit).await?))
}

async fn get_trigger(
    Authenticated(service): Authenticated,
    Path(path): Path<NamePath>,
    _: NoQuery,
) -> Result<Json<TriggerInfo>> {
    Ok(Json(service.get_trigger(&path.name).await?))
}

async fn get_trigger_log(
    Authenticated(service): Authenticated,
    Path(path): Path<NamePath>,
    Query(query): Query<LogQuery>,
) -> Result<Json<List<Firing>>> {
    let items = service.get_trigger_log(&path.name, query.limit).await?;
    Ok(Json(List { items }))
}

async fn put_trigger(
    Authenticated(service): Authenticated,
    Path(path): Path<NamePath>,
    _: NoQuery,
    YamlBody(spec): YamlBody<TriggerSpec>,
) -> Result<Json<TriggerInfo>> {
    Ok(Json(service.put_trigger(&path.name, spec).await?))
}

async fn remove_trigger(
    Authenticated(service): Authenticated,
    Path(path): Path<NamePath>,
    _: NoQuery,
) -> Result<NoContent> {
    service.remove_trigger(&path.name).await?;
    Ok(NoContent)
}

async fn emit_event(
    Authenticated(service): Authenticated,
    _: NoQuery,
    IdempotencyKey(idempotency_key): IdempotencyKey,
    request: EventRequest,
) -> Result<CreatedResponse<Dispatched>> {
    let mut event = request.event;
    event.id = event.id.or(idempotency_key);
    let dispatched = service.emit_event(event).await?;
    Ok(CreatedResponse {
        is_created: dispatched.is_some(),
        body: dispatched.unwrap_or_default(),
    })
}
