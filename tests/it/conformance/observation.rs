//! The comparable result of a run.

use wend_sdk::{Duration, Json};

#[derive(Debug, PartialEq)]
pub enum StepStatus {
    Completed(Json),
    Faulted { code: String, is_compensated: bool },
    Cancelled,
    Waiting { note: Option<String> },
}

#[derive(Debug, PartialEq)]
pub struct Observation {
    pub status: StepStatus,
    /// The time to the step's end or to its unhandled fault.
    pub elapsed: Duration,
    /// The step's log lines. A `scripted` step logs each callback.
    pub log_lines: Vec<String>,
    /// The offset and the slot of each child, in order.
    pub started_children: Vec<(Duration, String)>,
    /// The slots of the cancelled children, sorted.
    pub cancelled_children: Vec<String>,
    /// The variables of the `set` property after the step has completed.
    pub variables: Json,
}

impl Observation {
    /// Returns the log lines without the timestamps that `scripted` prepends.
    pub fn list_callbacks(&self) -> Vec<&str> {
        let split_lines = self.log_lines.iter().filter_map(|line| line.split_once("Z "));
        split_lines.map(|(_, callback)| callback).collect()
    }
}
