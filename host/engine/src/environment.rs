//! The interface through which a turn reads from its host.

use crate::{codec, limits};
use std::sync::Arc;

/// A row's key and value.
pub type Row = (Vec<u8>, Vec<u8>);

/// The host interface of one turn of one instance.
pub trait TurnEnvironment {
    /// Reads the instance's data row `key`, as earlier turns wrote it.
    fn get_row(&self, key: &[u8]) -> Result<Option<Vec<u8>>, ReadError>;

    /// Reads every data row of the instance whose key starts with `prefix`.
    fn scan_rows(&self, prefix: &[u8]) -> Result<Vec<Row>, ReadError>;

    /// Returns how the engine must treat a request for `operation`. The result for a name must never change, because
    /// requests outlive the host process.
    fn get_operation_kind(&self, _operation: &str) -> OperationKind {
        OperationKind::Immediate
    }

    /// Returns the JSON value of the name `instance` in expressions.
    fn get_instance_json(&self) -> String {
        "{}".into()
    }

    /// Returns the maximum number of unconsumed messages in the instance.
    fn get_inbox_capacity(&self) -> u64 {
        limits::INBOX
    }

    /// Whether the turn must yield its thread, even if it has not used its call budget.
    fn is_time_slice_expired(&self) -> bool {
        false
    }

    /// Called immediately before the engine invokes the callback `callback` of `activity` for `step`.
    fn notify_activity_call(&self, _step: &Arc<str>, _activity: &str, _callback: &'static str) {}

    /// For tests: whether to serialize and reload the instance, and drop its guests, after every call.
    fn should_reload_between_calls(&self) -> bool {
        false
    }
}

/// The properties of an operation that the engine depends on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OperationKind {
    /// The host responds without waiting for an external event. A cancelled step waits for that response.
    Immediate,
    /// The host may wait indefinitely before it responds, as for a lock. When the step no longer needs the response,
    /// the engine lists the request in `Effects::cancelled_requests`. The host must still respond exactly once.
    Cancellable,
    /// The host starts a callee, whose keys derive from the request's key. Unless the argument `wait` is `false`, the
    /// response is the callee's outcome, and the engine cancels the request by signalling the callee.
    Call,
    /// The engine terminates the instance, with the argument `reason`. The host receives no request.
    Terminate,
    /// The engine suspends the instance, with the argument `reason`. The host receives no request.
    Suspend,
}

/// A failure to read an instance's rows. The host must discard the turn in which it occurred.
#[derive(Debug, thiserror::Error)]
pub enum ReadError {
    /// This instance's stored data is corrupt.
    #[error("a stored record of this instance cannot be read: {0}")]
    Corrupt(String),
    /// The store is unavailable to every instance.
    #[error("{0}")]
    Unavailable(String),
}

impl From<codec::Error> for ReadError {
    fn from(error: codec::Error) -> Self {
        Self::Corrupt(error.to_string())
    }
}
