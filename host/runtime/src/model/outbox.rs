//! The transactional outbox: stored messages to instances, from other instances and from services.

use super::start_request::StartRequest;
use serde::{Deserialize, Serialize};
use std::sync::Arc;
use wend_engine::{CalleeFaults, CalleeSummary, Signal, codec};
use wend_sdk::{Outcome, Ticket, Timestamp};

/// The operation that starts another instance.
pub const CALL_OPERATION: &str = "call";

/// A message takes effect exactly once, because the turn that applies it also deletes its row.
#[derive(Clone, Serialize, Deserialize)]
pub enum OutboxMessage {
    Start(StartRequest),
    /// The payload of a `send`.
    Message {
        queue: String,
        body: Arc<str>,
        at: Timestamp,
        from: ReplyAddress,
    },
    Signal(Signal),
    /// The outcome of the request `ticket`. `summary` is empty unless the request was a call.
    Response {
        ticket: Ticket,
        outcome: Outcome,
        at: Timestamp,
        summary: CalleeSummary,
    },
    /// The current unhandled faults of the callee of a request.
    CalleeFaults(Ticket, CalleeFaults),
    /// The semaphore with this id has granted the recipient's permit.
    PermitGranted([u8; 16]),
    /// The credentials that occur in the next message from the same instance.
    Credentials(Vec<Arc<str>>),
}

/// A message with its recipient and the key of its row.
pub struct OutboxEntry {
    pub key: Vec<u8>,
    pub recipient: Arc<str>,
    pub message: OutboxMessage,
}

impl OutboxEntry {
    pub fn encode_row(recipient: &Arc<str>, message: &OutboxMessage) -> Vec<u8> {
        codec::encode_record(&(recipient, message))
    }

    /// Logs a corrupt `row` and returns `None`. That row stays in the store, and blocks no other message.
    pub fn decode_row(key: Vec<u8>, row: &[u8]) -> Option<Self> {
        match codec::decode_record(row) {
            Ok((recipient, message)) => Some(Self {
                key,
                recipient,
                message,
            }),
            Err(error) => {
                tracing::error!("outbox message \"{}\" is skipped: {error}", key.escape_ascii());
                None
            }
        }
    }
}

/// The instance and the request that a response is for.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct ReplyAddress {
    pub instance: Arc<str>,
    pub ticket: Ticket,
}

impl ReplyAddress {
    /// The message that completes the request with `outcome`.
    pub fn create_response(&self, outcome: Outcome, at: Timestamp) -> OutboxMessage {
        OutboxMessage::Response {
            ticket: self.ticket,
            outcome,
            at,
            summary: CalleeSummary::default(),
        }
    }
}

wend_engine::record!(OutboxMessage, version = 2, 1 => super::v1::OutboxMessageV1);
