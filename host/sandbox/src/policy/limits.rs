//! The resource limits of a guest.

use std::time::Duration;

/// The resource limits of a guest. Exceeding one faults the guest's step.
///
/// `memory` applies to the guest's linear memory. The engine's limits bound the data that the host stores for a guest.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Limits {
    /// Bytes of linear memory.
    pub memory: usize,
    /// CPU time for one call to an activity. The call's wall time is limited to five times this, plus two seconds.
    pub call_cpu: Duration,
    /// CPU time for one task.
    pub task_cpu: Duration,
    /// Wall time for one task, excluding the time that it is queued.
    pub task_time: Duration,
    /// Bytes in the body of one request or response.
    pub http_body: usize,
}

impl Limits {
    pub(crate) const MAX_TABLE_ELEMENTS: usize = 100_000;
    /// The maximum number of WASI resources, such as streams, that a guest may have open.
    pub(crate) const MAX_OPEN_RESOURCES: usize = 256;

    /// Returns the lower value of each limit in `self` and `other`.
    pub(crate) fn min(self, other: Self) -> Self {
        Self {
            memory: self.memory.min(other.memory),
            call_cpu: self.call_cpu.min(other.call_cpu),
            task_cpu: self.task_cpu.min(other.task_cpu),
            task_time: self.task_time.min(other.task_time),
            http_body: self.http_body.min(other.http_body),
        }
    }
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            memory: 256 << 20,
            call_cpu: Duration::from_secs(1),
            task_cpu: Duration::from_secs(10),
            task_time: Duration::from_secs(300),
            http_body: 16 << 20,
        }
    }
}
