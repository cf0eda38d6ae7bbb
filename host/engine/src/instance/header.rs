//! The instance-wide fields of a snapshot.

use super::credentials::CredentialHeader;
use super::inbox::Inbox;
use super::node::ROOT;
use crate::definition::StepId;
use crate::work_key::WorkKey;
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, VecDeque};
use wend_sdk::{Fault, Ticket, Value};

#[derive(Serialize, Deserialize)]
pub(crate) struct SnapshotHeader {
    /// The key from which every other key of the instance derives.
    pub nonce: WorkKey,
    pub(super) last_ticket: u64,
    pub input: Value,
    /// The runs to cancel. This queue has the highest priority.
    pub cancel_queue: VecDeque<(Ticket, CancelMode)>,
    /// The pending runs to execute, and the closed runs to report to their parents.
    pub work_queue: VecDeque<Ticket>,
    /// The runs whose deferred cancel is checked again when the other two queues are empty.
    pub deferred_cancels: VecDeque<Ticket>,
    pub inbox: Inbox,
    pub suspension_reason: Option<String>,
    /// The unhandled fault with which the instance fails once it has unwound.
    pub fatal_fault: Option<Fault>,
    /// The first fault that was raised while the instance was being cancelled.
    pub cancellation_fault: Option<Fault>,
    /// Whether any undo has completed, which may have changed keys.
    pub has_undone: bool,
    /// The number of migrations that moved steps. After each, a position no longer identifies the same work.
    pub structure_version: u64,
    /// The number of random numbers generated.
    pub random_counter: u64,
    /// The size in KiB of the blobs created since the last sweep.
    pub unswept_kib: usize,
    /// Whether the instance has ever written a data row.
    pub has_data_rows: bool,
    pub key_scheme: KeyScheme,
    /// The base keys of requests with an unknown outcome that no step with an undo encloses.
    pub unknown_outcomes: Vec<WorkKey>,
    /// Whether a step with an undo has ever executed, or may have.
    pub may_have_undos: bool,
    /// The steps without an id that a migration has moved, with the identity that their keys still derive from.
    pub moved_steps: BTreeMap<StepId, StepIdentity>,
    pub credentials: CredentialHeader,
}

/// Whether a cancel may be deferred. The variants encode as the booleans `false` and `true` that 0.1.0 stored.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) enum CancelMode {
    /// A step with an undo first waits for the results of its running tasks.
    Deferrable,
    Immediate,
}

/// How an instance derives idempotency keys.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(crate) enum KeyScheme {
    /// By position in the tree alone, as 0.1.0 did. Requests are not compared, and messages are not redelivered.
    Positional,
    /// By the identity of the work.
    ByWork,
    /// Like `ByWork`, in a callee that its caller may call again, so that any of its keys can recur.
    ByWorkInRepeatableCall,
}

/// The inputs from which the keys of a step without an id derive.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) struct StepIdentity {
    /// Identifies the step within its list.
    pub position: u64,
    /// Identifies the step within the workflow.
    pub path_hash: WorkKey,
}

impl SnapshotHeader {
    pub(super) fn new(nonce: WorkKey) -> Self {
        Self {
            nonce,
            last_ticket: ROOT.0,
            input: Value::null(),
            cancel_queue: VecDeque::new(),
            work_queue: VecDeque::new(),
            deferred_cancels: VecDeque::new(),
            inbox: Inbox::default(),
            suspension_reason: None,
            fatal_fault: None,
            cancellation_fault: None,
            has_undone: false,
            structure_version: 0,
            random_counter: 0,
            unswept_kib: 0,
            has_data_rows: false,
            key_scheme: KeyScheme::ByWork,
            unknown_outcomes: Vec::new(),
            may_have_undos: false,
            moved_steps: BTreeMap::new(),
            credentials: CredentialHeader::default(),
        }
    }

    /// Whether a run is queued to be cancelled, executed or reported to its parent.
    pub fn has_work(&self) -> bool {
        !(self.cancel_queue.is_empty() && self.work_queue.is_empty() && self.deferred_cancels.is_empty())
    }

    pub fn enqueue_cancel(&mut self, run: Ticket, mode: CancelMode) {
        self.cancel_queue.push_back((run, mode));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn cancel_mode_encodes_as_boolean() {
        // A pair has the version of its second element, so `()` makes any value encodable.
        let modes = [CancelMode::Deferrable, CancelMode::Immediate];
        assert_eq!(
            crate::codec::encode_record(&(modes, ())),
            crate::codec::encode_record(&([false, true], ()))
        );
    }
}
