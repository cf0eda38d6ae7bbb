//! The limits on one execution of a script.

use std::time::{Duration, Instant};

pub(super) const MAX_HEAP_BYTES: usize = 8 << 20;
pub(super) const MAX_STACK_BYTES: usize = 256 << 10;
pub(super) const EXECUTION_TIMEOUT: Duration = Duration::from_secs(1);

/// QuickJS calls its interrupt handler once in this many calls and branches.
const STEPS_PER_POLL: u32 = 10_000;
/// Unlike the timeout, this stops a loop at the same point on every machine.
const MAX_POLL_COUNT: u32 = 500;

/// The time and the steps that an execution has used.
#[derive(Clone, Copy)]
pub(super) struct ExecutionBudget {
    started_at: Instant,
    poll_count: u32,
}

impl ExecutionBudget {
    pub(super) fn new() -> Self {
        Self {
            started_at: Instant::now(),
            poll_count: 0,
        }
    }

    /// Returns this budget after one more call of the interrupt handler.
    pub(super) fn record_poll(self) -> Self {
        Self {
            poll_count: self.poll_count.saturating_add(1),
            ..self
        }
    }

    pub(super) fn is_exhausted(self) -> bool {
        self.poll_count > MAX_POLL_COUNT || self.started_at.elapsed() > EXECUTION_TIMEOUT
    }
}

pub(super) fn describe_timeout() -> String {
    let million_steps = MAX_POLL_COUNT * STEPS_PER_POLL / 1_000_000;
    format!("execution timed out: the limit is {million_steps} million steps or {EXECUTION_TIMEOUT:?}")
}

pub(super) fn describe_out_of_memory() -> String {
    format!("out of memory: the heap limit is {} MiB", MAX_HEAP_BYTES >> 20)
}

pub(super) fn describe_stack_overflow() -> String {
    format!("stack overflow: the stack limit is {} KiB", MAX_STACK_BYTES >> 10)
}
