//! The errors of operations, and their classification.

use crate::authorization::{Action, Principal};
use wend_host::definition::Report;
use wend_host::{Digest, store};

/// A result whose error is this crate's.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// The failure of an operation. Front ends derive their status codes from [`kind`](Self::kind).
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The token, session or login code is wrong or has expired.
    #[error("the credential is invalid or has expired")]
    Unauthenticated,
    /// The authorization policy denies the operation.
    #[error("{principal} has no {action:?} permission on {resource}")]
    Forbidden {
        principal: Principal,
        action: Action,
        resource: String,
    },
    /// A source file declares another name than the one that it is deployed under.
    #[error("the file's `name` is {declared:?}, but the path has {expected:?}")]
    WorkflowNameMismatch { declared: String, expected: String },
    /// A version belongs to another workflow.
    #[error("workflow {workflow:?} has no version {version}")]
    VersionNotFound { workflow: String, version: Digest },
    /// A record is not at the version that a write expects.
    #[error(transparent)]
    PreconditionFailed(wend_host::Error),
    /// The host failed or rejected the operation.
    #[error(transparent)]
    Host(#[from] wend_host::Error),
}

/// The class of an [`Error`], which tells a client whether to retry.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ErrorKind {
    /// The credential is missing, wrong or expired.
    Unauthenticated,
    /// The principal lacks the permission.
    Forbidden,
    /// The resource does not exist.
    NotFound,
    /// The request is invalid, and a retry fails in the same way.
    Invalid,
    /// The request conflicts with the state of its target.
    Conflict,
    /// The target is not at the version that the request expects.
    PreconditionFailed,
    /// The host or an inbox is full. Nothing was changed; retry later.
    Overloaded,
    /// The store is unreachable or the host is stopping. A write may have been applied; retry with the same id or key.
    Unavailable,
    /// Stored data is corrupt, or Wend has a bug.
    Internal,
}

impl Error {
    pub fn kind(&self) -> ErrorKind {
        match self {
            Self::Unauthenticated => ErrorKind::Unauthenticated,
            Self::Forbidden { .. } => ErrorKind::Forbidden,
            Self::WorkflowNameMismatch { .. } => ErrorKind::Invalid,
            Self::VersionNotFound { .. } => ErrorKind::NotFound,
            Self::PreconditionFailed(_) => ErrorKind::PreconditionFailed,
            Self::Host(error) => classify_host_error(error),
        }
    }

    /// The host's error, if the host rejected the operation.
    pub fn as_host_error(&self) -> Option<&wend_host::Error> {
        match self {
            Self::Host(error) | Self::PreconditionFailed(error) => Some(error),
            _ => None,
        }
    }

    /// The diagnostics, if the cause is an invalid source file.
    pub fn as_report(&self) -> Option<&Report> {
        match self {
            Self::Host(wend_host::Error::Definition(report)) => Some(report),
            _ => None,
        }
    }
}

fn classify_host_error(error: &wend_host::Error) -> ErrorKind {
    use wend_host::Error as HostError;
    match error {
        HostError::NotFound { .. } => ErrorKind::NotFound,
        HostError::Invalid { .. } | HostError::Definition { .. } => ErrorKind::Invalid,
        HostError::Conflict { .. } => ErrorKind::Conflict,
        HostError::Overloaded { .. } => ErrorKind::Overloaded,
        HostError::Store(store::Error::Unavailable { .. }) | HostError::Stopped => ErrorKind::Unavailable,
        _ => ErrorKind::Internal,
    }
}
