//! An instance's history, which is written for operators. The engine never reads it.

use serde::{Deserialize, Serialize};
use std::sync::Arc;
use wend_sdk::{Duration, Fault, Level, Timestamp};

/// The maximum number of bytes that history stores of an input, a message or a result.
pub const MAX_PREVIEW_SIZE: usize = 256;

/// One history event, with its time and step.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Entry {
    pub timestamp: Timestamp,
    /// The step's id, or its path if it has no id. `None` for an event of the whole instance.
    pub step: Option<Arc<str>>,
    pub event: HistoryEvent,
}

/// The payload of an [`Entry`]. Credentials are redacted. Values are JSON text, and a value over [`MAX_PREVIEW_SIZE`] bytes is
/// truncated and ends in `…`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum HistoryEvent {
    /// The instance started.
    Started { input: Arc<str> },
    /// A step completed.
    Completed { duration: Duration, result: Arc<str> },
    /// A step was cancelled.
    Cancelled { duration: Duration },
    /// A step raised a fault.
    Faulted { duration: Duration, fault: Fault },
    /// A step logged a message.
    Log { level: Level, message: String },
    /// The instance accepted a message.
    Message { queue: Arc<str>, body: Arc<str> },
    /// An action of an operator or of the engine, such as `retry` or `parked`.
    Notice { action: Arc<str>, detail: String },
}

crate::record!(Entry);
