//! The messages between the state machine and a driver.

use crate::instance::{Input, InstanceEntry, TurnMode};
use futures_util::future::AbortRegistration;
use std::collections::VecDeque;
use std::sync::Arc;
use wend_engine::Task;
use wend_sdk::{Ticket, Timestamp};

/// What a driver must do next.
pub enum Action {
    /// Run the turn, call `finish_execution`, wait until the turn is durable, and call `complete_turn`.
    RunTurn(TurnJob),
    /// Read the instance's row from the shared store into the entry, and call `complete_fetch`. A fetch takes no slot, so
    /// the network's latency does not limit the rate of turns.
    FetchRow(Box<InstanceEntry>),
    /// Run the task, and enqueue its output unless it is aborted.
    StartTask(TaskJob),
    /// Run the job, wait until it is durable, and call `complete_timer_job`.
    RunTimerJob(TimerJob),
    /// Publish that the instance has left memory, and drop it.
    Unload(Box<InstanceEntry>),
    /// Call `begin_wake_poll` again, because its result may have changed.
    PollWakeSources,
    /// A draining host, or a shard that is being handed over, has no more turns or tasks.
    NotifyQuiescent,
}

pub struct TurnJob {
    pub entry: Box<InstanceEntry>,
    pub inputs: Vec<Input>,
    pub mode: TurnMode,
}

pub struct TaskJob {
    pub instance_id: Arc<str>,
    pub task: Task,
    /// The state machine aborts the task through this.
    pub abort_registration: AbortRegistration,
}

/// A due timer that is not an instance's.
pub struct TimerJob {
    pub deadline: Timestamp,
    pub kind: TimerJobKind,
}

pub enum TimerJobKind {
    /// Fires the schedule with this name.
    FireSchedule(String),
    /// Releases the backlog of the workflow with this name.
    ReleaseBacklog(String),
    ExpireEventId([u8; 16]),
}

/// The result of a durable turn.
pub struct TurnReport {
    pub entry: Box<InstanceEntry>,
    pub summary: InstanceSummary,
    pub started_tasks: Vec<Task>,
    pub aborted_tasks: Vec<Ticket>,
    pub unapplied_inputs: VecDeque<Input>,
    /// The instance needs another turn without a further input.
    pub has_more_work: bool,
}

/// The properties of an instance that scheduling depends on. The default describes one that is not live.
#[derive(Clone, Copy, Default)]
pub struct InstanceSummary {
    pub is_running: bool,
    pub has_work: bool,
    pub has_interrupted_tasks: bool,
    /// One of its tasks was running at several consecutive crashes.
    pub is_suspect: bool,
    pub deadline: Option<Timestamp>,
    pub estimated_bytes: usize,
}

impl InstanceSummary {
    pub fn from_entry(entry: &InstanceEntry) -> Self {
        let Some(loaded) = entry.get_loaded_instance() else {
            return Self::default();
        };
        Self {
            is_running: loaded.metadata.is_running() || loaded.instance.has_tasks(),
            has_work: loaded.has_work,
            has_interrupted_tasks: loaded.has_interrupted_tasks,
            is_suspect: loaded.instance.needs_isolation(),
            deadline: loaded.metadata.deadline,
            estimated_bytes: loaded.instance.estimate_memory_size(),
        }
    }
}
