use super::conflict::Conflict;
use super::invalid_request::InvalidRequest;
use serde::{Deserialize, Serialize};
use std::{fmt, sync::Arc};
use wend_engine::{InputError, InputErrorKind, ReadError, codec, definition::Report, json::truncate_text};

/// The longest name that an error quotes in full.
const MAX_QUOTED_NAME_BYTES: usize = 160;

/// A result whose error is this crate's.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// The failure of a request to a host. Each message names the cause.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The instance, workflow, schedule or other resource does not exist.
    #[error(transparent)]
    NotFound(#[from] NotFound),
    /// The request is invalid, and a retry fails in the same way.
    #[error(transparent)]
    Invalid(#[from] InvalidRequest),
    /// A workflow's file has errors.
    #[error("{0}")]
    Definition(Box<Report>),
    /// The request conflicts with the state of its target.
    #[error(transparent)]
    Conflict(#[from] Conflict),
    /// The host or an inbox is at capacity. Nothing was changed, so the request can be retried later.
    #[error(transparent)]
    Overloaded(#[from] Overload),
    /// The store is unusable. A write that fails with this error may have been applied, so retry it with the same id
    /// or key.
    #[error(transparent)]
    Store(#[from] wend_store::Error),
    /// The host has been shut down, or is shutting down. A write may have been applied, as for [`Store`](Self::Store).
    #[error("the host has stopped")]
    Stopped,
    /// A reader or writer that the caller supplied has failed.
    #[error("cannot {operation}: {cause}")]
    Io {
        /// What the host was doing, such as "write the backup".
        operation: &'static str,
        cause: Arc<std::io::Error>,
    },
    /// Wend, or code that the embedder supplied, has a bug, or the operating system denied a resource.
    #[error(transparent)]
    Internal(#[from] InternalError),
}

/// The resource that a request names and that does not exist.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, thiserror::Error)]
#[error("there is no {kind} {name:?}")]
#[non_exhaustive]
pub struct NotFound {
    pub kind: ResourceKind,
    /// The name or id, truncated to 160 bytes.
    pub name: String,
}

/// The kinds of resource that a request can name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum ResourceKind {
    Instance,
    Workflow,
    WorkflowVersion,
    UploadedPlugin,
    Schedule,
    Trigger,
    Record,
}

impl fmt::Display for ResourceKind {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Self::Instance => "instance",
            Self::Workflow => "workflow",
            Self::WorkflowVersion => "workflow version",
            Self::UploadedPlugin => "uploaded plugin",
            Self::Schedule => "schedule",
            Self::Trigger => "trigger",
            Self::Record => "record",
        })
    }
}

/// The capacity that a request would exceed.
#[derive(Clone, Debug, Serialize, Deserialize, thiserror::Error)]
#[non_exhaustive]
pub enum Overload {
    #[error("the host has reached its limit of {limit} instances in memory; retry shortly")]
    ResidentInstances { limit: usize },
    #[error("the host has reached its limit of {limit_mib} MiB of pending requests; retry shortly")]
    PendingRequests { limit_mib: usize },
    /// The instance's inbox is full.
    #[error("{0}")]
    Input(InputError),
}

/// A failure that neither the request nor the store caused.
#[derive(Clone, Debug, Serialize, Deserialize, thiserror::Error)]
#[non_exhaustive]
pub enum InternalError {
    /// The engine panicked during a turn. The instance is faulted, and the host continues.
    #[error("internal error: the engine panicked in a turn of instance {id:?}")]
    TurnPanicked { id: String },
    /// A part of the host panicked, such as an embedder's clock or store.
    #[error("internal error: {component} panicked")]
    Panicked { component: String },
    /// The operating system denied a thread, random bytes or another resource.
    #[error("internal error: cannot {operation}: {cause}")]
    System { operation: String, cause: String },
}

impl Error {
    pub(crate) fn not_found(kind: ResourceKind, name: &str) -> Self {
        let name = truncate_text(name, MAX_QUOTED_NAME_BYTES).to_string();
        NotFound { kind, name }.into()
    }

    pub(crate) fn from_panic(component: &str) -> Self {
        InternalError::Panicked {
            component: component.into(),
        }
        .into()
    }

    pub(crate) fn from_system_error(operation: &str, cause: impl fmt::Display) -> Self {
        InternalError::System {
            operation: operation.into(),
            cause: cause.to_string(),
        }
        .into()
    }

    /// The error for stored data that cannot be decoded or is inconsistent.
    pub(crate) fn from_corruption(cause: impl ToString) -> Self {
        wend_store::Error::Damaged(cause.to_string()).into()
    }

    /// Whether the error affects every instance, and not only one whose rows are corrupt.
    pub(crate) fn is_outage(&self) -> bool {
        matches!(self, Self::Store(wend_store::Error::Unavailable(_)) | Self::Stopped)
            || matches!(
                self,
                Self::Internal(InternalError::Panicked { .. } | InternalError::System { .. })
            )
    }
}

impl From<Report> for Error {
    fn from(report: Report) -> Self {
        Self::Definition(Box::new(report))
    }
}

impl From<codec::Error> for Error {
    fn from(error: codec::Error) -> Self {
        match error {
            codec::Error::Newer(format) => wend_store::Error::Newer(format.into()).into(),
            malformed => Self::from_corruption(malformed),
        }
    }
}

impl From<InputError> for Error {
    fn from(error: InputError) -> Self {
        match error.kind() {
            InputErrorKind::Invalid => InvalidRequest::Input(error).into(),
            InputErrorKind::Full => Overload::Input(error).into(),
            InputErrorKind::Conflict => Conflict::Input(error).into(),
        }
    }
}

impl From<ReadError> for Error {
    fn from(error: ReadError) -> Self {
        match error {
            ReadError::Corrupt(cause) => Self::from_corruption(cause),
            ReadError::Unavailable(cause) => wend_store::Error::Unavailable(cause).into(),
        }
    }
}

impl From<Error> for ReadError {
    fn from(error: Error) -> Self {
        match error {
            Error::Store(wend_store::Error::Unavailable(cause)) => Self::Unavailable(cause),
            Error::Store(wend_store::Error::Damaged(cause)) => Self::Corrupt(cause),
            outage if outage.is_outage() => Self::Unavailable(outage.to_string()),
            other => Self::Corrupt(other.to_string()),
        }
    }
}
