//! Sends an operator's signals to an instance.

use super::instances::InstancePath;
use crate::api::extract::authentication::Authenticated;
use crate::api::extract::body::ObjectBody;
use crate::api::extract::parameters::Path;
use crate::api::extract::wait::Wait;
use crate::api::openapi::describe_operation;
use crate::api::problem::Result;
use crate::api::state::SharedState;
use aide::axum::ApiRouter;
use aide::axum::routing::post_with;
use axum::Json;
use schemars::JsonSchema;
use serde::Deserialize;
use wend_host::{InstanceInfo, Signal};
use wend_service::Service;

pub fn create_routes() -> ApiRouter<SharedState> {
    ApiRouter::new()
        .api_route(
            "/v1/instances/{id}/cancel",
            post_with(
                cancel_instance,
                describe_operation("cancel", "Cancel an instance, and run its clean-up steps"),
            ),
        )
        .api_route(
            "/v1/instances/{id}/terminate",
            post_with(
                terminate_instance,
                describe_operation("terminate", "End an instance immediately, without clean-up"),
            ),
        )
        .api_route(
            "/v1/instances/{id}/suspend",
            post_with(suspend_instance, describe_operation("suspend", "Suspend an instance")),
        )
        .api_route(
            "/v1/instances/{id}/resume",
            post_with(
                resume_instance,
                describe_operation("resume", "Resume a suspended instance"),
            ),
        )
        .api_route(
            "/v1/instances/{id}/retry",
            post_with(
                retry_steps,
                describe_operation("retry", "Retry an instance's faulted steps"),
            ),
        )
        .api_route(
            "/v1/instances/{id}/skip",
            post_with(
                skip_step,
                describe_operation("skip", "Complete a faulted step with a given result"),
            ),
        )
}

type SignalResponse = Result<Json<InstanceInfo>>;

async fn send_signal(service: &Service, id: &str, signal: Signal, wait: Wait) -> SignalResponse {
    let instance = service.send_signal(id, signal).await?;
    Ok(Json(wait.wait_after_command(service, instance).await?))
}

async fn cancel_instance(
    Authenticated(service): Authenticated,
    Path(path): Path<InstancePath>,
    wait: Wait,
) -> SignalResponse {
    send_signal(&service, &path.id, Signal::Cancel, wait).await
}

async fn resume_instance(
    Authenticated(service): Authenticated,
    Path(path): Path<InstancePath>,
    wait: Wait,
) -> SignalResponse {
    send_signal(&service, &path.id, Signal::Resume, wait).await
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "Reason")]
struct ReasonRequest {
    /// The operator's explanation, which becomes the instance's `reason`.
    #[serde(default)]
    reason: String,
}

async fn terminate_instance(
    Authenticated(service): Authenticated,
    Path(path): Path<InstancePath>,
    wait: Wait,
    body: ObjectBody<ReasonRequest>,
) -> SignalResponse {
    send_signal(&service, &path.id, Signal::Terminate(body.fields.reason), wait).await
}

async fn suspend_instance(
    Authenticated(service): Authenticated,
    Path(path): Path<InstancePath>,
    wait: Wait,
    body: ObjectBody<ReasonRequest>,
) -> SignalResponse {
    send_signal(&service, &path.id, Signal::Suspend(body.fields.reason), wait).await
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "Retry")]
struct RetryRequest {
    /// The id or path of a faulted step, or one `activation` of it. The default is all faulted steps.
    step: Option<String>,
    /// Sends the step's request under a new idempotency key.
    #[serde(default)]
    new_key: bool,
}

async fn retry_steps(
    Authenticated(service): Authenticated,
    Path(path): Path<InstancePath>,
    wait: Wait,
    body: ObjectBody<RetryRequest>,
) -> SignalResponse {
    let RetryRequest { step, new_key } = body.fields;
    send_signal(&service, &path.id, Signal::RetryStep { step, new_key }, wait).await
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "Skip")]
struct SkipRequest {
    /// The result with which the step completes.
    #[serde(default)]
    result: wend_host::Json,
    /// The id or path of a faulted step, or one `activation` of it. The default is the step with the oldest fault.
    step: Option<String>,
}

async fn skip_step(
    Authenticated(service): Authenticated,
    Path(path): Path<InstancePath>,
    wait: Wait,
    body: ObjectBody<SkipRequest>,
) -> SignalResponse {
    let signal = Signal::skip(body.fields.step, body.fields.result.to_string());
    send_signal(&service, &path.id, signal, wait).await
}
