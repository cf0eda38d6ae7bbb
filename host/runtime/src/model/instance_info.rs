//! The summary of an instance that the API returns.

use super::status::Status;
use crate::model::error::conflict::Conflict;
use crate::model::error::host_error::Result;
use crate::model::error::invalid_request::InvalidRequest;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_json::value::RawValue;
use std::{fmt, sync::Arc};

use wend_sdk::{Fault, Json};

/// The status and result of an instance.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct InstanceInfo {
    pub id: Arc<str>,
    pub workflow: Arc<str>,
    pub status: Status,
    /// The output of a completed instance. Lists omit an output of over 1 KiB.
    #[schemars(with = "Option<Json>")]
    pub output: Option<Box<RawValue>>,
    /// The fault that the instance failed with, or its oldest unhandled fault.
    pub fault: Option<Fault>,
    /// Up to 20 steps that are stopped on a fault, oldest first. Lists omit them.
    #[serde(default)]
    pub faulted_steps: Vec<FaultedStep>,
    /// Whether the instance is faulted and another of its branches is still running or waiting.
    #[serde(default)]
    pub has_live_branch: bool,
    /// Up to 20 events that the instance waits for. Lists omit them.
    pub waiting: Vec<Waiting>,
    /// Why the instance was suspended or terminated.
    pub reason: Option<String>,
    /// The digest of the instance's workflow version.
    pub version: Option<String>,
    /// The id of the instance that called this one and awaits it.
    pub caller: Option<Arc<str>>,
    #[schemars(with = "String")]
    pub created_at: jiff::Timestamp,
    #[schemars(with = "String")]
    pub updated_at: jiff::Timestamp,
}

/// A step that is stopped until an operator retries, skips or cancels it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct FaultedStep {
    /// The step's id, or else its path.
    pub step: Arc<str>,
    /// Identifies this activation of the step, for `retry` and `skip`.
    pub activation: String,
    /// The fault's code.
    pub code: String,
}

/// An event that an instance waits for.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "kind", rename_all = "lowercase")]
#[non_exhaustive]
pub enum Waiting {
    Timer {
        step: Arc<str>,
        #[schemars(with = "String")]
        until: jiff::Timestamp,
    },
    Message {
        step: Arc<str>,
        queue: Arc<str>,
    },
    Task {
        step: Arc<str>,
        task: Arc<str>,
        attempt: u32,
    },
    /// The end of an instance that the step has called.
    Instance {
        step: Arc<str>,
        instance: Arc<str>,
    },
    Request {
        step: Arc<str>,
        operation: Arc<str>,
    },
    /// A permit under a workflow's, schedule's or trigger's concurrency limit.
    Turn {
        lane: String,
    },
    /// The end of the earlier run of the same schedule or trigger that holds that permit.
    Blocker {
        instance: Arc<str>,
        status: Status,
    },
}

impl Waiting {
    /// Whether this is the wait for a concurrency permit, which belongs to no step.
    pub fn is_for_permit(&self) -> bool {
        matches!(self, Self::Turn { .. } | Self::Blocker { .. })
    }
}

impl fmt::Display for Waiting {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Timer { until, .. } => write!(f, "a timer, until {until:.0}"),
            Self::Message { queue, .. } => write!(f, "a message on {queue:?}"),
            Self::Task {
                task, attempt: ..=1, ..
            } => write!(f, "the task {task}"),
            Self::Task { task, attempt, .. } => write!(f, "the task {task}, started {attempt} times"),
            Self::Instance { instance, .. } => write!(f, "the instance {instance}"),
            Self::Request { operation, .. } => write!(f, "the response to {operation}"),
            Self::Turn { lane } => write!(f, "a concurrency slot of {lane}"),
            Self::Blocker { instance, status } => write!(f, "the earlier run {instance}, which is {status}"),
        }
    }
}

impl InstanceInfo {
    /// Deserializes the output as a `T`.
    ///
    /// # Errors
    /// The instance has not completed, in which case the error contains its status and fault; or the output is not a `T`.
    pub fn output_as<T: DeserializeOwned>(&self) -> Result<T> {
        if self.status != Status::Completed {
            return Err(Conflict::InstanceNotCompleted {
                id: self.id.to_string(),
                status: self.status,
                fault: self.fault.as_ref().map(Fault::to_string),
            }
            .into());
        }
        let json = self.output.as_deref().map_or("null", RawValue::get);
        serde_json::from_str(json).map_err(|error| {
            InvalidRequest::OutputType {
                id: self.id.to_string(),
                cause: error.to_string(),
            }
            .into()
        })
    }
}
