use crate::config::RuntimeConfig;
use std::sync::Arc;

/// The settings of a [`SchedulerState`](super::machine::SchedulerState).
pub struct SchedulerPolicy {
    /// The limit of turns that execute at once.
    pub max_running: usize,
    /// Starts are rejected while this many instances are in memory.
    pub max_resident: usize,
    /// The root of the only call tree that may run.
    pub only_instance: Option<String>,
    pub continuation: Continuation,
    /// Whether instances that are suspected of crashing the host restart their tasks one instance at a time.
    pub quarantines_suspects: bool,
}

/// When an instance that has used its turn's budget gets its next turn.
#[derive(Clone, Copy, PartialEq)]
pub enum Continuation {
    /// After the instances that are already queued.
    Immediate,
    /// When the next recovery scan finds it. The order of turns then follows from the stored rows alone, so a restart
    /// does not change it.
    NextRecoveryScan,
}

/// The instances whose turns may run steps. The others only apply their inputs.
#[derive(Clone, PartialEq)]
pub enum RunScope {
    /// Every instance, and also schedules and other timer jobs.
    All,
    /// The instance with this id and its callees.
    CallTree(Arc<str>),
    Nothing,
}

impl SchedulerPolicy {
    /// For a host that serves concurrent clients.
    pub fn for_concurrent_host(config: &RuntimeConfig) -> Self {
        Self {
            max_running: config.max_running,
            max_resident: config.max_resident,
            only_instance: config.only_instance.clone(),
            continuation: Continuation::Immediate,
            quarantines_suspects: true,
        }
    }

    /// For a host whose runs must be reproducible. Its instances cannot finish until the caller runs them, so it
    /// rejects no start.
    pub fn for_reproducible_host(config: &RuntimeConfig) -> Self {
        Self {
            max_resident: usize::MAX,
            continuation: Continuation::NextRecoveryScan,
            quarantines_suspects: false,
            ..Self::for_concurrent_host(config)
        }
    }
}
