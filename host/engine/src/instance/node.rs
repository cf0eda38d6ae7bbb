//! The nodes of an instance's tree. Each has a ticket and belongs to a run.

use super::blob::BlobMetadata;
use super::dequeued_message::DequeuedMessage;
use super::fault::{ClassifiedFault, UnhandledFault};
use super::run::Run;
use crate::work_key::{WorkKey, labels};
use serde::{Deserialize, Serialize};
use std::sync::Arc;
use wend_sdk::{Outcome, Ticket, Timestamp, Value};

/// The owner of the root run and of the workflow's variables.
pub const NO_OWNER: Ticket = Ticket(0);
/// The run of the workflow's `do`.
pub const ROOT: Ticket = Ticket(1);

#[derive(Serialize, Deserialize)]
pub struct Node {
    pub owner: Ticket,
    pub kind: NodeKind,
}

crate::record!(Node, version = 2, 1 => super::v1::Node);

#[derive(Serialize, Deserialize)]
pub enum NodeKind {
    Run(Box<Run>),
    Timer(Timestamp),
    /// The deadline by which a cancelled activity must close.
    CancelDeadline(Timestamp),
    Receive(Arc<str>),
    Task(Box<TaskNode>),
    Request(Box<RequestNode>),
    Variable(Arc<str>, Value),
    Blob(Box<BlobMetadata>),
    /// A request that was not sent, because a deferred cancel is pending.
    SuppressedRequest,
    Fault(Box<UnhandledFault>),
    Dequeued(Box<DequeuedMessage>),
}

#[derive(Serialize, Deserialize)]
pub struct TaskNode {
    pub name: Arc<str>,
    pub input: Value,
    pub key: AssignedKey,
    /// The number of launches.
    pub attempt_count: u32,
    /// The number of launches that ended in neither a result nor a graceful shutdown.
    pub crash_count: u32,
    pub pending_result: Option<(Timestamp, PendingResult)>,
}

#[derive(Serialize, Deserialize)]
pub struct RequestNode {
    pub operation: Arc<str>,
    pub key: AssignedKey,
    /// Whether the response may take indefinitely long, so that a cancelled step cancels the request instead of
    /// awaiting it.
    pub is_cancellable: bool,
    /// Whether the callee is faulted and has no live branch.
    pub is_callee_idle: bool,
    pub pending_result: Option<(Timestamp, PendingResult)>,
}

impl RequestNode {
    /// Whether a successful response awaits delivery.
    pub fn is_completed(&self) -> bool {
        matches!(
            self.pending_result,
            Some((_, PendingResult::Response(Outcome::Completed(_))))
        )
    }
}

/// The idempotency key of a task or a request.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct AssignedKey {
    /// Identifies the work, and its entry in the key ledger.
    pub base: WorkKey,
    /// The number of times that a correction, an undo or `--new-key` has made the work new.
    pub generation: u32,
    /// Whether an earlier request with this key may have taken effect.
    pub was_sent_before: bool,
}

impl AssignedKey {
    pub fn new(base: WorkKey) -> Self {
        Self {
            base,
            generation: 0,
            was_sent_before: false,
        }
    }

    /// Returns the key that is sent with the request.
    pub fn get_effective_key(self) -> WorkKey {
        if self.generation == 0 {
            self.base
        } else {
            self.base.derive_child(labels::GENERATION, self.generation.into())
        }
    }
}

/// A result of a task or a request that has arrived and has not been delivered to its run.
#[derive(Serialize, Deserialize)]
pub enum PendingResult {
    Response(Outcome),
    /// The callee's current unhandled faults.
    CalleeFaults(Vec<ClassifiedFault>),
    /// The task's `crash_count` has reached the poison threshold.
    Poison,
}

impl NodeKind {
    /// Whether the owning activity received the node's ticket, and may therefore cancel it.
    pub fn is_cancellable(&self) -> bool {
        !matches!(
            self,
            Self::CancelDeadline(_) | Self::Variable(..) | Self::Blob(_) | Self::Fault(_) | Self::Dequeued(_)
        )
    }

    pub fn is_cancellable_request(&self) -> bool {
        matches!(self, Self::Request(request) if request.is_cancellable)
    }

    /// Returns the pending result of a task or a request, with its arrival time.
    pub fn get_pending_result(&self) -> Option<&(Timestamp, PendingResult)> {
        match self {
            Self::Task(task) => task.pending_result.as_ref(),
            Self::Request(request) => request.pending_result.as_ref(),
            _ => None,
        }
    }

    /// Replaces the pending result of a task or a request. Other nodes are unchanged.
    pub fn set_pending_result(&mut self, pending_result: Option<(Timestamp, PendingResult)>) {
        match self {
            Self::Task(task) => task.pending_result = pending_result,
            Self::Request(request) => request.pending_result = pending_result,
            _ => {}
        }
    }

    /// Calls `visit` with the id of every blob that this node refers to.
    pub fn visit_blob_ids(&self, mut visit: impl FnMut(u64)) {
        if let Self::Run(run) = self {
            for &id in &run.saved.keeps {
                visit(id);
            }
        }
        let mut visit_value = |value: &Value| {
            if let Value::Held(id) = value {
                visit(*id);
            }
        };
        match self {
            Self::Run(run) => run.iter_values().for_each(&mut visit_value),
            Self::Task(task) => visit_value(&task.input),
            Self::Variable(_, value) => visit_value(value),
            Self::Dequeued(message) => visit_value(&message.body),
            _ => {}
        }
        if let Some((_, PendingResult::Response(Outcome::Completed(value)))) = self.get_pending_result() {
            visit_value(value);
        }
    }
}
