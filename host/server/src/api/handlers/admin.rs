//! The health check and garbage collection.

use crate::api::extract::authentication::Authenticated;
use crate::api::extract::parameters::NoQuery;
use crate::api::openapi::describe_operation;
use crate::api::problem::Result;
use crate::api::state::SharedState;
use crate::responses::Problem;
use aide::axum::ApiRouter;
use aide::axum::routing::{get_with, post_with};
use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use schemars::JsonSchema;
use serde::Serialize;
use wend_host::Collected;

pub fn create_routes() -> ApiRouter<SharedState> {
    ApiRouter::new()
        .api_route(
            "/v1/gc",
            post_with(
                collect_garbage,
                describe_operation("collect_garbage", "Delete expired instances and unused versions"),
            ),
        )
        .api_route(
            "/healthz",
            get_with(
                check_health,
                describe_operation("health", "Check whether the host accepts requests"),
            ),
        )
}

/// The host accepts requests.
#[derive(Serialize, JsonSchema)]
struct Health {
    /// Always `ok`.
    status: &'static str,
}

async fn check_health(State(state): State<SharedState>) -> Result<Json<Health>> {
    if !state.authenticator.is_healthy() {
        return Err(Problem::new(
            StatusCode::SERVICE_UNAVAILABLE,
            "the host is not accepting requests",
        ));
    }
    Ok(Json(Health { status: "ok" }))
}

async fn collect_garbage(Authenticated(service): Authenticated, _: NoQuery) -> Result<Json<Collected>> {
    Ok(Json(service.collect_garbage().await?))
}
