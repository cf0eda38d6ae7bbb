//! Long polling with `?wait`.

use super::parameters::Query;
use crate::api::problem::Result;
use crate::api::state::SharedState;
use crate::responses::Problem;
use aide::OperationInput;
use aide::generate::GenContext;
use aide::openapi::Operation;
use axum::extract::FromRequestParts;
use axum::http::request::Parts;
use schemars::JsonSchema;
use serde::de::Error as _;
use serde::{Deserialize, Deserializer};
use tokio::sync::watch;
use wend_host::{Duration, InstanceInfo};
use wend_service::Service;

const MAX_WAIT_TIMEOUT: Duration = Duration::from_secs(3_600);

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct WaitQuery {
    /// Delays the response until the instance has ended or faulted, for at most this duration, such as `30s`. The
    /// maximum is `1h`.
    #[serde(default, deserialize_with = "deserialize_timeout")]
    #[schemars(with = "String", skip_serializing_if = "Option::is_none", example = &"1ms")]
    wait: Option<Duration>,
}

fn deserialize_timeout<'de, D: Deserializer<'de>>(deserializer: D) -> std::result::Result<Option<Duration>, D::Error> {
    let text = String::deserialize(deserializer)?;
    let timeout = Duration::parse(&text).map_err(D::Error::custom)?;
    if timeout > MAX_WAIT_TIMEOUT {
        return Err(D::Error::custom(format!(
            "the timeout {timeout} exceeds the limit of {MAX_WAIT_TIMEOUT}"
        )));
    }
    Ok(Some(timeout))
}

/// How long a request waits for its instance to end or fault.
pub enum Wait {
    Disabled,
    Enabled {
        timeout: Duration,
        /// Ends the wait early when it becomes `true`.
        shutdown: watch::Receiver<bool>,
    },
}

impl Wait {
    /// Returns instance `id` when it has ended or faulted, when the timeout expires, or when the server starts to drain.
    pub async fn wait_for_instance(self, service: &Service, id: &str) -> Result<InstanceInfo> {
        if let Self::Enabled { timeout, mut shutdown } = self {
            tokio::select! {
                biased;
                settled = service.wait_for_instance(id) => return Ok(settled?),
                () = tokio::time::sleep(timeout.into()) => {}
                _ = shutdown.wait_for(|is_draining| *is_draining) => {}
            }
        }
        Ok(service.get_instance(id).await?)
    }

    /// As [`wait_for_instance`](Self::wait_for_instance), after a command that returned `instance`. Skips the read if
    /// there is nothing to wait for.
    pub async fn wait_after_command(self, service: &Service, instance: InstanceInfo) -> Result<InstanceInfo> {
        if matches!(self, Self::Disabled) || instance.status.is_settled() {
            return Ok(instance);
        }
        self.wait_for_instance(service, &instance.id).await
    }
}

impl FromRequestParts<SharedState> for Wait {
    type Rejection = Problem;

    async fn from_request_parts(request: &mut Parts, state: &SharedState) -> Result<Self> {
        let Query(query) = Query::<WaitQuery>::from_request_parts(request, state).await?;
        let Some(timeout) = query.wait else {
            return Ok(Self::Disabled);
        };
        let shutdown = state.shutdown.clone();
        Ok(Self::Enabled { timeout, shutdown })
    }
}

impl OperationInput for Wait {
    fn operation_input(context: &mut GenContext, operation: &mut Operation) {
        Query::<WaitQuery>::operation_input(context, operation);
    }
}
