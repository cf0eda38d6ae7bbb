use super::action::InstanceSummary;
use super::load::Load;
use super::quarantine::QuarantineStatus;
use crate::instance::{Input, InstanceEntry};
use futures_util::future::{AbortHandle, AbortRegistration};
use std::collections::HashMap;
use std::sync::Arc;
use wend_sdk::Ticket;

/// The scheduler's state for one instance that is in memory.
pub struct Mailbox {
    pub shard: u8,
    pub inputs: Vec<Input>,
    /// `None` during a fetch, and from the start of a turn until that turn is durable.
    pub entry: Option<Box<InstanceEntry>>,
    /// The instance as of its last turn.
    pub summary: InstanceSummary,
    /// Whether the run queue contains the instance.
    pub is_queued: bool,
    /// The admitted wakes that wait for the next turn.
    pub pending_wake_count: usize,
    /// The admitted wakes that the turn in progress serves.
    pub served_wake_count: usize,
    pub tasks: HashMap<Ticket, TaskHandle>,
    pub quarantine: QuarantineStatus,
    /// The instance's position in the idle cache.
    pub idle_cache_key: Option<u64>,
    /// The load that the scheduler's counts include for this instance.
    pub counted_load: Load,
}

impl Mailbox {
    pub fn new(id: Arc<str>, shard: u8) -> Self {
        Self {
            shard,
            inputs: Vec::new(),
            entry: Some(Box::new(InstanceEntry::new(id))),
            summary: InstanceSummary::default(),
            is_queued: false,
            pending_wake_count: 0,
            served_wake_count: 0,
            tasks: HashMap::new(),
            quarantine: QuarantineStatus::Free,
            idle_cache_key: None,
            counted_load: Load::Idle,
        }
    }

    pub fn get_load(&self) -> Load {
        if self.is_queued || self.entry.is_none() {
            Load::Turn
        } else if !self.tasks.is_empty() {
            Load::Tasks
        } else {
            Load::Idle
        }
    }
}

/// Aborts a task when dropped.
pub struct TaskHandle(AbortHandle);

impl TaskHandle {
    pub fn new_pair() -> (Self, AbortRegistration) {
        let (handle, registration) = AbortHandle::new_pair();
        (Self(handle), registration)
    }
}

impl Drop for TaskHandle {
    fn drop(&mut self) {
        self.0.abort();
    }
}
