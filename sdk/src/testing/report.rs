use crate::{Duration, Fault, Json, Level};
use std::collections::BTreeMap;

/// The status of a [`Step`](super::Step) when no further event can occur.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum Ending {
    /// The step completed with this result.
    Completed(Json),
    /// The step raised this fault, or did not handle it for a child.
    Faulted(Fault),
    /// The step closed without a result.
    Cancelled,
    /// The step waits for an event that the test does not provide.
    #[default]
    Waiting,
}

/// The record of a [`Step`](super::Step)'s run. Times are offsets from its start.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Report {
    /// The step's final status.
    pub ending: Ending,
    /// The virtual time from the start to the end of the run.
    pub elapsed: Duration,
    /// Each start of a slot or an undo, in order.
    pub children: Vec<Started>,
    /// Each task that the step started.
    pub tasks: Vec<Asked>,
    /// Each engine operation that the step requested.
    pub requests: Vec<Asked>,
    /// Each message that the step sent. `name` is the queue.
    pub sent: Vec<Asked>,
    /// The variables that the step assigned.
    pub variables: BTreeMap<String, Json>,
    /// The lines that the step logged.
    pub logs: Vec<(Level, String)>,
    /// The step's notes for operators, in order.
    pub notes: Vec<String>,
}

impl Report {
    /// The step's result.
    ///
    /// # Panics
    /// The step did not complete.
    #[track_caller]
    pub fn result(&self) -> Json {
        match &self.ending {
            Ending::Completed(result) => result.clone(),
            other => panic!("the step did not complete: {other:?}"),
        }
    }

    /// The step's fault.
    ///
    /// # Panics
    /// The step did not fault.
    #[track_caller]
    pub fn fault(&self) -> Fault {
        match &self.ending {
            Ending::Faulted(fault) => fault.clone(),
            other => panic!("the step did not fault: {other:?}"),
        }
    }
}

/// One start of a slot.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Started {
    /// The slot's path, such as `do` or `branches/1`, or else `undo`.
    pub slot: String,
    /// The offset at which the child started.
    pub at: Duration,
    /// The occurrence that the child was started with.
    pub occurrence: u64,
    /// An object of the locals that were in scope for the child.
    pub sees: Json,
    /// Whether the child was shielded from cancellation.
    pub shielded: bool,
    /// Whether the child was cancelled.
    pub cancelled: bool,
}

/// A task, a request or a message that a step issued.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Asked {
    /// The name of the task, the operation or the queue.
    pub name: String,
    /// The offset at which the step issued it.
    pub at: Duration,
    /// The input, the arguments or the message.
    pub value: Json,
}
