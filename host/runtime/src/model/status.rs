use crate::model::error::host_error::{Error, Result};
use crate::model::error::invalid_request::InvalidRequest;
use serde::{Deserialize, Serialize};
use std::{fmt, str::FromStr};

/// The status of an instance.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    /// The instance has a runnable step or a task in progress.
    Running,
    /// The instance waits for a timer, a message, another instance or a concurrency permit.
    Waiting,
    /// The instance runs nothing until it is resumed.
    Suspended,
    /// A fault has stopped a step until an operator retries, skips or cancels. Other branches continue.
    Faulted,
    Completed,
    Failed,
    Cancelled,
    Terminated,
}

impl Status {
    /// Every status, in the order of its stored discriminant.
    pub const ALL: [Self; 8] = [
        Self::Running,
        Self::Waiting,
        Self::Suspended,
        Self::Faulted,
        Self::Completed,
        Self::Failed,
        Self::Cancelled,
        Self::Terminated,
    ];

    /// Whether the instance has ended.
    pub fn is_final(self) -> bool {
        matches!(
            self,
            Self::Completed | Self::Failed | Self::Cancelled | Self::Terminated
        )
    }

    /// Whether the instance has ended or faulted. [`Host::wait`](crate::Host::wait) returns at such a status.
    pub fn is_settled(self) -> bool {
        self == Self::Faulted || self.is_final()
    }

    /// The name of the status in the HTTP API.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Running => "running",
            Self::Waiting => "waiting",
            Self::Suspended => "suspended",
            Self::Faulted => "faulted",
            Self::Completed => "completed",
            Self::Failed => "failed",
            Self::Cancelled => "cancelled",
            Self::Terminated => "terminated",
        }
    }
}

impl fmt::Display for Status {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(self.as_str())
    }
}

impl FromStr for Status {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        let status = Self::ALL.into_iter().find(|status| status.as_str() == name);
        status.ok_or_else(|| InvalidRequest::UnknownStatus { name: name.into() }.into())
    }
}
