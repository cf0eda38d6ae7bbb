use std::sync::Arc;
use wend_sdk::Timestamp;

/// An event in the lifecycle of an instance. A change of state is published only once it is durable.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Lifecycle {
    pub instance: Arc<str>,
    pub at: Timestamp,
    pub stage: Stage,
}

/// The kinds of [`Lifecycle`] event.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Stage {
    /// The instance has been created.
    Created,
    /// The instance has run its steps for the first time.
    Started,
    /// A turn has been committed.
    Persisted,
    /// The instance waits for a timer, a message or a concurrency permit.
    Idled,
    /// The instance has been evicted from memory.
    Unloaded,
    /// The instance has been read from the store.
    Loaded,
    Suspended,
    /// The instance continues, after being suspended or faulted.
    Resumed,
    /// A step has stopped on an unhandled fault.
    Faulted,
    Completed,
    Failed,
    Cancelled,
    Terminated,
    /// An activity is about to be called: `execute`, `resume`, `cancel`, `fault` or `perform`.
    /// Only [`Builder::observe`](crate::Builder::observe) sees these.
    Call {
        step: Arc<str>,
        activity: Arc<str>,
        call: &'static str,
    },
}
