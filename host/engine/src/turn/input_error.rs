//! The errors with which a turn rejects a message or a signal.

use crate::limits::{self, NAME_LENGTH};
use serde::{Deserialize, Serialize};

/// The reason that an instance rejected a message or a signal. The instance is unchanged.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
#[non_exhaustive]
pub enum InputError {
    /// The queue name is empty, too long, or contains a control character.
    #[error("the name of a queue must have 1 to {NAME_LENGTH} bytes and no control characters, got {name:?}")]
    InvalidQueueName {
        /// The name, truncated if it is too long.
        name: String,
    },
    /// The message's body or the skipped step's result is too large.
    #[error("a value of {size} bytes is over the size limit of {}", limits::size(*limit))]
    ValueTooLarge {
        /// The size of the value's JSON text, in bytes.
        size: usize,
        /// The maximum size, in bytes.
        limit: usize,
    },
    /// The result for a skipped step is not valid JSON.
    #[error("the result for the skipped step is invalid: {cause}")]
    InvalidSkipResult {
        /// The parser's error message.
        cause: String,
    },
    /// The instance has the maximum number of unconsumed messages.
    #[error("the inbox is at its limit of {limit} messages")]
    InboxFull {
        /// The maximum number of messages.
        limit: u64,
    },
    /// The message is for an empty queue, and the instance has the maximum number of non-empty queues.
    #[error("the inbox is at its limit of {limit} queues")]
    TooManyQueues {
        /// The maximum number of non-empty queues.
        limit: usize,
    },
    /// A resume was sent to an instance that is faulted and not suspended.
    #[error("the instance is faulted, not suspended; retry, skip or cancel it")]
    FaultedNotSuspended,
    /// A retry or a skip was sent to an instance that has no faulted step.
    #[error("the instance is not faulted")]
    NotFaulted,
    /// A retry or a skip named a step that is not among the faulted steps.
    #[error("step `{step}` is not faulted; the faulted steps are `{}`", faulted_steps.join("`, `"))]
    StepNotFaulted {
        /// The name in the signal, truncated if it is too long.
        step: String,
        /// The ids or paths of the steps with the oldest faults.
        faulted_steps: Vec<String>,
    },
    /// A skip selected a fault in the workflow's `vars`.
    #[error("the instance's fault is in `vars`, which cannot be skipped; migrate it to a corrected workflow and retry")]
    FaultInVars,
}

/// The category of an [`InputError`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum InputErrorKind {
    /// The input is invalid in every state of the instance.
    Invalid,
    /// The inbox is full. The same input can succeed after the instance has consumed messages.
    Full,
    /// The input does not apply to the instance's current state.
    Conflict,
}

impl InputError {
    /// Returns the category of this error.
    pub fn kind(&self) -> InputErrorKind {
        match self {
            Self::InvalidQueueName { .. } | Self::ValueTooLarge { .. } | Self::InvalidSkipResult { .. } => {
                InputErrorKind::Invalid
            }
            Self::InboxFull { .. } | Self::TooManyQueues { .. } => InputErrorKind::Full,
            Self::FaultedNotSuspended | Self::NotFaulted | Self::StepNotFaulted { .. } | Self::FaultInVars => {
                InputErrorKind::Conflict
            }
        }
    }
}
