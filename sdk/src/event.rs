use crate::{Fault, Timestamp, Value};
use serde::{Deserialize, Serialize};

/// Identifies one child, timer, receive, task or request of an activity.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, schemars::JsonSchema)]
pub struct Ticket(pub u64);

/// The outcome of a step, task or request.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, schemars::JsonSchema)]
pub enum Outcome {
    /// Completed with this result.
    Completed(Value),
    /// Cancelled before it had a result.
    Cancelled,
    /// Failed with this fault. An activity receives this for a child only after returning
    /// [`Verdict::Handle`](crate::Verdict).
    Faulted(Fault),
}

/// The end of one of an activity's children or waits.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Event {
    /// A child has closed.
    Child(Child),
    /// A timer has fired.
    Timer(Ticket),
    /// A message has arrived.
    Message(Message),
    /// A task or a request has ended.
    Task(Ticket, Outcome),
}

/// A closed child: one start of a slot.
#[derive(Clone, Debug, PartialEq)]
pub struct Child {
    /// The ticket that starting the child returned.
    pub ticket: Ticket,
    /// The occurrence that the child was started with.
    pub occurrence: u64,
    /// The child's outcome.
    pub outcome: Outcome,
}

/// A dequeued message.
#[derive(Clone, Debug, PartialEq)]
pub struct Message {
    /// The ticket that [`Context::receive`](crate::Context::receive) returned.
    pub ticket: Ticket,
    /// Counts the messages of one instance, from 1.
    pub number: u64,
    /// The time at which the engine accepted the message.
    pub accepted_at: Timestamp,
    /// The message's payload.
    pub body: Value,
}

/// One execution of a task. A task receives it through an argument of type `&Attempt`.
///
/// ```
/// # use wend_sdk::{prelude::*, testing::*};
/// #[task]
/// fn reference(attempt: &Attempt) -> Result<String> {
///     Ok(format!("order-{}", attempt.idempotency_key))
/// }
/// # plugin!(reference);
/// assert_eq!(Step::new(plugin(), "reference", json!({})).run().result(), "order-test-key-1");
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Attempt {
    /// Identical for every attempt at this unit of work. Pass it to the service that the task calls.
    pub idempotency_key: String,
    /// Counts from 1. It is higher if a crash interrupted earlier attempts.
    pub number: u32,
}
