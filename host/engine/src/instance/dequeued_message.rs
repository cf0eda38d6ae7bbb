//! Messages that are retained for redelivery.

use crate::work_key::WorkKey;
use serde::{Deserialize, Serialize};
use std::sync::Arc;
use wend_sdk::{Timestamp, Value};

/// A message that was removed from its queue and may have to be delivered again.
#[derive(Clone, Serialize, Deserialize)]
pub struct DequeuedMessage {
    pub queue: Arc<str>,
    pub number: u64,
    pub accepted_at: Timestamp,
    pub body: Value,
    pub state: MessageState,
    pub progress: MessageProgress,
    /// If set, only a receiver in the item run with this key may receive the message again.
    pub item_key: Option<WorkKey>,
}

/// Whether a step that runs again needs a dequeued message again.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum MessageProgress {
    Unfinished,
    /// An item completed with the message, and needs it if that item runs again.
    RetainedForItem,
    /// An iteration completed with the message, and has registered undos.
    FinishedUnlessCompensated,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub enum MessageState {
    /// The owning run is processing the message.
    InProgress,
    /// The owning run's activity raised a fault when it received the message.
    Rejected,
    /// A child of the owning run dequeued the message, and has closed.
    FromChild {
        slot: Arc<str>,
        occurrence: u64,
        is_completed: bool,
    },
    /// The message is delivered to the next receiver at or below the owning run.
    Redeliverable,
}

impl DequeuedMessage {
    /// Whether the message was delivered successfully before the steps that its owning run starts next.
    pub fn is_delivered_input(&self) -> bool {
        let is_delivered = matches!(
            self.state,
            MessageState::InProgress | MessageState::FromChild { is_completed: true, .. }
        );
        is_delivered && self.progress != MessageProgress::FinishedUnlessCompensated
    }
}
