//! The message queues of the mock host.

use crate::raw::rules::{DEFAULT_INBOX_CAPACITY, MAX_QUEUES};
use crate::{Fault, Json, Result, Timestamp};
use std::collections::{BTreeMap, VecDeque};

/// A message that the test sends at `arrives_at`.
pub struct ScheduledMessage {
    pub arrives_at: Timestamp,
    pub queue: String,
    pub body: Json,
}

/// A message's position in the order of acceptance.
#[derive(Clone, Copy)]
pub struct MessagePosition {
    pub accepted_at: Timestamp,
    /// Counts the messages of all queues, from 1.
    pub number: u64,
}

pub struct QueuedMessage {
    pub position: MessagePosition,
    pub body: Json,
}

#[derive(Default)]
pub struct Inbox {
    /// Sorted by `arrives_at`.
    scheduled: VecDeque<ScheduledMessage>,
    /// Contains no empty queue.
    queues: BTreeMap<String, VecDeque<QueuedMessage>>,
    accepted_count: u64,
    queued_count: u64,
}

impl Inbox {
    pub fn new(mut scheduled: Vec<ScheduledMessage>) -> Self {
        scheduled.sort_by_key(|message| message.arrives_at);
        Self {
            scheduled: scheduled.into(),
            ..Self::default()
        }
    }

    /// Enqueues the scheduled messages that arrive at or before `now`.
    pub fn accept_due_messages(&mut self, now: Timestamp) {
        while let Some(message) = self.scheduled.pop_front_if(|message| message.arrives_at <= now) {
            self.enqueue_message(message.queue, message.body, message.arrives_at);
        }
    }

    pub fn enqueue_message(&mut self, queue: String, body: Json, accepted_at: Timestamp) {
        self.accepted_count += 1;
        self.queued_count += 1;
        let position = MessagePosition {
            accepted_at,
            number: self.accepted_count,
        };
        self.queues
            .entry(queue)
            .or_default()
            .push_back(QueuedMessage { position, body });
    }

    /// Returns `limit.inbox` if a host would reject another message for `queue`.
    pub fn check_capacity(&self, queue: &str) -> Result<()> {
        let limit = if self.queued_count >= DEFAULT_INBOX_CAPACITY {
            format!("{DEFAULT_INBOX_CAPACITY} messages")
        } else if self.queues.len() >= MAX_QUEUES && !self.queues.contains_key(queue) {
            format!("{MAX_QUEUES} queues")
        } else {
            return Ok(());
        };
        Err(Fault::new(
            "limit.inbox",
            format_args!("the inbox is at its limit of {limit}"),
        ))
    }

    /// Returns the position of the next message of `queue`, which may not have arrived yet.
    pub fn find_next_message(&self, queue: &str) -> Option<MessagePosition> {
        if let Some(messages) = self.queues.get(queue) {
            return messages.front().map(|message| message.position);
        }
        let index = self.scheduled.iter().position(|message| message.queue == queue)?;
        Some(MessagePosition {
            accepted_at: self.scheduled[index].arrives_at,
            number: self.accepted_count + 1 + index as u64,
        })
    }

    pub fn dequeue_message(&mut self, queue: &str) -> Option<QueuedMessage> {
        let messages = self.queues.get_mut(queue)?;
        let message = messages.pop_front()?;
        if messages.is_empty() {
            self.queues.remove(queue);
        }
        self.queued_count -= 1;
        Some(message)
    }
}
