//! The outputs of a turn.

use super::callees::{CalleeSummary, InheritedKeys};
use super::signal::Signal;
use crate::history::Entry;
use crate::instance::{InstanceOutcome, RowWrites};
use crate::plugin::{Plugin, Task};
use crate::work_key::WorkKey;
use std::sync::Arc;
use wend_sdk::Ticket;

/// The outputs of a turn. The host may act on them only after it has committed them with the snapshot.
#[derive(Default)]
pub struct Effects {
    pub writes: RowWrites,
    pub history: Vec<Entry>,
    /// The tasks to launch. The host passes each result to a later turn.
    pub tasks: Vec<Task>,
    /// The running tasks to abort.
    pub aborted_tasks: Vec<Ticket>,
    /// The requests to execute. The host must respond to each exactly once.
    pub requests: Vec<Request>,
    /// The `OperationKind::Cancellable` requests to cancel, after `requests`. A request can be listed more than once.
    pub cancelled_requests: Vec<CancelledRequest>,
    /// The signals to send to callees, each with the ticket of its call. The host sends them after `requests`.
    pub signals: Vec<(Ticket, Signal)>,
    /// The plugin of the faulted step, for each fault raised.
    pub faulted_plugins: Vec<Arc<dyn Plugin>>,
    /// Whether the instance's unhandled faults may have changed.
    pub faults_changed: bool,
    /// Whether a step stopped on an unhandled fault in this turn, and is still stopped.
    pub has_new_fault: bool,
    /// Whether another turn can make progress without any new input.
    pub has_more_work: bool,
    /// The instance's final result, if it ended in this turn.
    pub outcome: Option<InstanceOutcome>,
    /// If the instance has ended, the data that its caller needs in addition to the outcome.
    pub summary: CalleeSummary,
}

/// A request for a host operation.
pub struct Request {
    pub ticket: Ticket,
    /// The idempotency key, which is equal for every attempt at the same work.
    pub key: WorkKey,
    /// The keys that the callee inherits, if the operation starts one.
    pub inherited_keys: InheritedKeys,
    pub operation: Arc<str>,
    pub arguments: Arc<str>,
}

/// A request whose response the instance no longer needs.
#[derive(Debug, PartialEq)]
pub struct CancelledRequest {
    pub ticket: Ticket,
    pub operation: Arc<str>,
}
