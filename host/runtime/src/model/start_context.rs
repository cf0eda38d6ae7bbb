//! An instance's relations to its caller, to the schedule or trigger that started it, and to concurrency limits.

use super::outbox::ReplyAddress;
use serde::{Deserialize, Serialize};
use std::sync::Arc;

/// An instance that a client started, of a workflow with no `concurrency`, has none.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct StartContext {
    /// The request that awaits the instance's outcome.
    pub caller: Option<ReplyAddress>,
    /// The number of awaited calls between the instance and its topmost caller.
    pub call_depth: u32,
    /// The ancestor whose pinned versions the instance's awaited calls run. `None` if the instance has its own pins.
    pub pin_scope: Option<Arc<str>>,
    /// The slot that the instance runs for, formatted in its schedule's time zone.
    pub scheduled_at: Option<Arc<str>>,
    /// The names of the triggers that caused the instance, directly or indirectly.
    pub causes: Vec<String>,
    /// The semaphores whose permits the instance must acquire, in order, before it runs.
    pub semaphores: Vec<SemaphoreRef>,
    /// How many of `semaphores` have granted their permit.
    pub granted_count: usize,
    /// How many of `semaphores` have a request from the instance: `granted_count`, or one more.
    pub requested_count: usize,
    /// The semaphores of the instances that await this one, topmost first, each with the owner of the permit.
    pub ancestor_semaphores: Vec<SemaphoreRef>,
    /// The instance has been cancelled, and runs its clean-up without the permits that it lacks.
    pub bypasses_semaphores: bool,
    /// Release 0.1.0 dropped the semaphore of the instance's schedule or trigger when the instance faulted.
    pub has_lost_overlap_semaphore: bool,
}

impl StartContext {
    /// The semaphore whose permit the instance must acquire next, if it may not run yet.
    pub fn get_pending_semaphore(&self) -> Option<&SemaphoreRef> {
        if self.bypasses_semaphores {
            return None;
        }
        self.semaphores.get(self.granted_count)
    }
}

/// A reference to a durable semaphore.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct SemaphoreRef {
    pub id: [u8; 16],
    pub permit_count: u32,
    /// Names the workflow, schedule or trigger that the semaphore limits, for operators.
    pub label: String,
    pub kind: SemaphoreKind,
    /// The ancestor whose permit the instance shares. `None` if the instance has its own.
    pub owner: Option<Arc<str>>,
}

/// The rule that a semaphore enforces.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum SemaphoreKind {
    /// A workflow's `concurrency`.
    Workflow,
    /// The `overlap` or `concurrency` of a schedule or a trigger.
    Overlap,
    /// The order of a trigger's events for one subject. Only this permit is kept by an instance that has faulted.
    Subject,
}
