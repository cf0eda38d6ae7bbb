//! Prints errors and maps them to exit statuses.

use crate::terminal;
use std::process::ExitCode;
use wend_host::{Error as HostError, store};
use wend_service::{Error as ServiceError, ErrorKind};

/// Ordered by severity, so `max` combines the statuses of several operations.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum ExitStatus {
    Success = 0,
    /// The workflow, test or operation failed.
    Failure = 1,
    /// An argument, a file or the configuration is invalid.
    InvalidInput = 2,
    Interrupted = 130,
}

impl From<ExitStatus> for ExitCode {
    fn from(status: ExitStatus) -> Self {
        Self::from(status as u8)
    }
}

/// An error that invalid input did not cause. It maps to [`ExitStatus::Failure`].
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct OperationError(pub String);

/// Prints `error` to stderr, and returns its exit status.
pub fn report_error(error: anyhow::Error) -> ExitStatus {
    // A pipeline such as `wend list | head` closes stdout early, which is not a failure.
    let io_error = error.downcast_ref::<std::io::Error>();
    if io_error.is_some_and(|error| error.kind() == std::io::ErrorKind::BrokenPipe) {
        return ExitStatus::Success;
    }
    print_error(&error);
    let is_host_failure = match find_store_error(&error) {
        Some(store_error) => matches!(store_error, store::Error::Damaged(_) | store::Error::Unavailable(_)),
        None => is_internal_error(&error),
    };
    if is_host_failure || error.is::<OperationError>() {
        ExitStatus::Failure
    } else {
        ExitStatus::InvalidInput
    }
}

/// Like [`report_error`], for `wend serve`. A service manager restarts the server after [`ExitStatus::Failure`] but not
/// after [`ExitStatus::InvalidInput`], so the status shows whether a restart can succeed without an operator.
pub fn report_server_error(error: anyhow::Error) -> ExitStatus {
    print_error(&error);
    if is_transient(&error) {
        ExitStatus::Failure
    } else {
        ExitStatus::InvalidInput
    }
}

fn is_transient(error: &anyhow::Error) -> bool {
    if let Some(store_error) = find_store_error(error) {
        return matches!(store_error, store::Error::Unavailable(_) | store::Error::Locked { .. });
    }
    match error.chain().find_map(|cause| cause.downcast_ref::<std::io::Error>()) {
        Some(io_error) => !store::is_configuration_error(io_error),
        None => error.is::<OperationError>() || is_internal_error(error),
    }
}

/// Whether the host failed, as opposed to rejecting a request.
fn is_internal_error(error: &anyhow::Error) -> bool {
    let Some(host_error) = find_host_error(error) else {
        return false;
    };
    if let HostError::Io { cause, .. } = host_error {
        // For example, an argument names a directory where a file is required.
        return !store::is_configuration_error(cause);
    }
    let kind = ServiceError::from(host_error.clone()).kind();
    matches!(kind, ErrorKind::Unavailable | ErrorKind::Internal)
}

fn find_host_error(error: &anyhow::Error) -> Option<&HostError> {
    match error.downcast_ref::<ServiceError>() {
        Some(service_error) => service_error.as_host_error(),
        None => error.downcast_ref(),
    }
}

fn find_store_error(error: &anyhow::Error) -> Option<&store::Error> {
    match find_host_error(error) {
        Some(HostError::Store(store_error)) => Some(store_error),
        _ => error.downcast_ref(),
    }
}

fn print_error(error: &anyhow::Error) {
    match find_host_error(error) {
        Some(HostError::Definition(report)) => eprintln!("{}", report.render(terminal::has_colour())),
        _ => eprintln!("error: {}", terminal::escape_lines(&format!("{error:#}"))),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn store_errors_keep_their_status_inside_a_service_error() {
        let wrap_error = |error: store::Error| anyhow::Error::new(ServiceError::Host(error.into()));
        let outage = || wrap_error(store::Error::Unavailable("connection lost".into()));
        let corruption = || wrap_error(store::Error::Damaged("checksum mismatch".into()));
        assert_eq!(report_error(outage()), ExitStatus::Failure);
        assert_eq!(report_error(corruption()), ExitStatus::Failure);
        assert_eq!(report_server_error(outage()), ExitStatus::Failure);
        assert_eq!(report_server_error(corruption()), ExitStatus::InvalidInput);
    }

    #[test]
    fn io_error_is_invalid_input_only_if_the_path_caused_it() {
        let create_error = |kind: std::io::ErrorKind| {
            anyhow::Error::new(HostError::Io {
                operation: "read the backup",
                cause: std::sync::Arc::new(kind.into()),
            })
        };
        let directory_error = create_error(std::io::ErrorKind::IsADirectory);
        assert_eq!(report_error(directory_error), ExitStatus::InvalidInput);
        let disk_error = create_error(std::io::ErrorKind::StorageFull);
        assert_eq!(report_error(disk_error), ExitStatus::Failure);
    }
}
