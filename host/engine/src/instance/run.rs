//! One activation of a step.

use super::fault::UnhandledFault;
use super::ledger::Ledger;
use crate::definition::StepId;
use crate::work_key::WorkKey;
use serde::{Deserialize, Serialize};
use std::sync::Arc;
use wend_sdk::raw::Saved;
use wend_sdk::{Fault, Outcome, Ticket, Timestamp, Value};

#[derive(Serialize, Deserialize)]
pub struct Run {
    pub step: StepId,
    pub key: WorkKey,
    pub occurrence: u64,
    pub started_at: Timestamp,
    pub state: RunState,
    pub cancel_state: CancelState,
    /// Whether the run ignores cancellation, as clean-up does.
    pub is_shielded: bool,
    /// The names and values that the parent provides.
    pub locals: Vec<(Arc<str>, Value)>,
    pub saved: Saved,
    pub state_version: u32,
    /// The number of tasks and requests that the run has started. Their keys derive from this counter.
    pub request_count: u64,
    /// The fault that the parent handles, and receives when this run closes.
    pub unwinding_fault: Option<Fault>,
    /// If the run collects undos, the root of its undo heap, which is `NO_UNDO` while the heap is empty.
    pub undo_heap: Option<u64>,
    /// If the run is an undo, the `first_key` of the step that it undoes.
    pub undo_target: Option<WorkKey>,
    /// If the step has an undo, the key that the run would have if its work had never been undone.
    pub first_key: Option<WorkKey>,
    pub note: Option<Box<str>>,
    /// Allocated on the first write. Read it with [`Run::get_extension`].
    pub extension: Option<Box<RunExtension>>,
}

/// The state that only some runs have.
#[derive(Default, Serialize, Deserialize)]
pub struct RunExtension {
    /// The descendant requests whose keys can recur, if this is the outermost run that can repeat them.
    pub ledger: Ledger,
    /// Whether an operator has requested a new key for the run's next request.
    pub needs_new_key: bool,
    /// The hash of the value of the step's `key`, once that has been evaluated.
    pub explicit_key_hash: Option<WorkKey>,
    /// Whether the step's `key` reads `attempt` or `now()`, which makes each attempt new work.
    pub has_volatile_key: bool,
    /// Whether the activity has received a message, so that executing it again would lose state. For the source slot
    /// of an iteration, whether a descendant has received one.
    pub has_received_message: bool,
    /// Whether history contains the run's fault, in which case its cancellation is not recorded.
    pub is_fault_recorded: bool,
    /// Whether an undo has run at or below this run since it last started a slot.
    pub has_compensated: bool,
    /// The list that the run iterates over, if its items are identified by value.
    pub item_list: Option<ItemList>,
    /// The item that the run processes, if that item is identified by value.
    pub item: Option<Item>,
    /// If the step has an undo, the base keys of the descendant requests whose outcome is unknown.
    pub unknown_outcomes: Vec<WorkKey>,
    /// If the step has an undo, the variables that the undo requires and that the run has assigned.
    pub assigned_results: Vec<Arc<str>>,
    /// If the run collects undos, the undos that lack a result of their step.
    pub incomplete_undos: Vec<IncompleteUndo>,
    /// If the run is an undo, the required variables that the undone step did not assign.
    pub unset_variables: Vec<Arc<str>>,
    /// Whether the run is an incomplete undo, which faults before its first step so that an operator decides.
    pub needs_confirmation: bool,
}

static EMPTY_EXTENSION: std::sync::LazyLock<RunExtension> = std::sync::LazyLock::new(RunExtension::default);

#[derive(Clone, Serialize, Deserialize)]
pub struct ItemList {
    pub items: Value,
    /// For each item, its index among the items with an equal value. `None` if all values are distinct.
    pub duplicate_indexes: Option<Value>,
    /// Whether an earlier attempt has run this loop.
    pub is_repeat: bool,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Item {
    pub value_hash: WorkKey,
    /// The item's index among the items with an equal value.
    pub duplicate_index: u64,
    /// Whether a request for this item may have taken effect.
    pub has_effects: bool,
}

/// A registered undo whose step has an unknown outcome and did not assign a variable that the undo reads.
#[derive(Clone, Serialize, Deserialize)]
pub struct IncompleteUndo {
    /// The undo's number in the undo log.
    pub number: u64,
    pub first_key: WorkKey,
    pub unset_variables: Vec<Arc<str>>,
}

#[derive(Serialize, Deserialize)]
pub enum RunState {
    /// The run is in the work queue, and has not been executed.
    Pending,
    Waiting,
    /// The run has raised a fault and has no waits. A retry executes it again.
    Faulted,
    /// The run has ended, and closes when its children and requests have ended.
    Draining(CloseReason),
    /// The run is in the work queue, so that its parent is notified.
    Closed(Outcome),
    /// A callback has faulted. The run retains its state, waits and children, and receives no events until a retry.
    Interrupted(Redelivery),
}

/// The first event that an interrupted run receives when it continues.
#[derive(Clone, Serialize, Deserialize)]
pub enum Redelivery {
    /// The run's oldest undelivered timer, message or result.
    OldestEvent,
    /// The outcome of this closed child.
    Child(Ticket),
    /// The fault that this descendant raised.
    Fault(Ticket, Box<UnhandledFault>),
}

#[derive(Clone, Serialize, Deserialize)]
pub enum CloseReason {
    Completed(Value),
    Cancelled,
    /// An operator has retried the run, which returns to [`RunState::Pending`] instead of closing.
    Restart,
    /// The run raised a fault, which history already records, and is being unwound.
    Faulted,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum CancelState {
    NotRequested,
    /// The step has an undo, so the cancel is deferred until the descendant tasks have returned their results.
    Deferred,
    Sent,
}

impl Run {
    pub fn new(step: StepId, key: WorkKey, started_at: Timestamp) -> Self {
        Self {
            step,
            key,
            occurrence: 0,
            started_at,
            state: RunState::Pending,
            cancel_state: CancelState::NotRequested,
            is_shielded: false,
            locals: Vec::new(),
            saved: Saved::default(),
            state_version: 0,
            request_count: 0,
            unwinding_fault: None,
            undo_heap: None,
            undo_target: None,
            first_key: None,
            note: None,
            extension: None,
        }
    }

    pub fn get_extension(&self) -> &RunExtension {
        self.extension.as_deref().unwrap_or_else(|| &EMPTY_EXTENSION)
    }

    pub fn get_extension_mut(&mut self) -> &mut RunExtension {
        self.extension.get_or_insert_default()
    }

    pub fn is_interrupted(&self) -> bool {
        matches!(self.state, RunState::Interrupted(_))
    }

    pub fn is_waiting(&self) -> bool {
        matches!(self.state, RunState::Waiting)
    }

    /// Whether a cancel has been deferred or sent.
    pub fn is_cancel_requested(&self) -> bool {
        self.cancel_state != CancelState::NotRequested
    }

    pub fn is_cancel_sent(&self) -> bool {
        self.cancel_state == CancelState::Sent
    }

    /// Whether the run's activity is consulted about the faults of its descendants.
    pub fn can_handle_faults(&self) -> bool {
        self.is_waiting() && !self.is_cancel_requested()
    }

    /// Whether the activity has saved state that a later callback will read.
    pub fn has_live_state(&self) -> bool {
        matches!(self.state, RunState::Waiting | RunState::Interrupted(_))
    }

    /// Iterates over the values that the run refers to, except those in its activity's saved state.
    pub(super) fn iter_values(&self) -> impl Iterator<Item = &Value> {
        let result = match &self.state {
            RunState::Draining(CloseReason::Completed(value)) | RunState::Closed(Outcome::Completed(value)) => {
                Some(value)
            }
            _ => None,
        };
        let item_list = self.get_extension().item_list.iter();
        let item_values = item_list.flat_map(|list| [&list.items].into_iter().chain(&list.duplicate_indexes));
        let local_values = self.locals.iter().map(|(_, value)| value);
        local_values.chain(result).chain(item_values)
    }
}
