//! The control commands that an instance accepts.

use serde::{Deserialize, Serialize};

/// A control command to an instance, from an operator or from its caller.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Signal {
    /// Unwinds the instance and runs its clean-up. Clean-up that has faulted stays faulted.
    Cancel,
    /// Like `Cancel`, but from the caller. A faulted instance ends as failed, with its fault.
    Abandon,
    /// Ends the instance immediately, with this reason and without clean-up.
    Terminate(String),
    /// Stops the instance's progress until `Resume`, with this reason.
    Suspend(String),
    /// Continues a suspended instance.
    Resume,
    /// Retries every faulted step.
    Retry,
    /// Completes the step that has the oldest fault, with this JSON as its result.
    Skip(String),
    /// Retries the faulted activations of `step`, or all faulted steps. With `new_key`, they get new idempotency keys.
    RetryStep { step: Option<String>, new_key: bool },
    /// Completes the faulted activations of `step`, with the JSON `result`.
    SkipStep { step: String, result: String },
    /// Like `Cancel`, but from a later run of the instance's schedule or trigger under `overlap: replace`.
    Replace,
}

impl Signal {
    /// Completes the faulted activations of `step`, or the step that has the oldest fault, with the JSON `result`.
    pub fn skip(step: Option<String>, result: String) -> Self {
        match step {
            Some(step) => Self::SkipStep { step, result },
            None => Self::Skip(result),
        }
    }
}
