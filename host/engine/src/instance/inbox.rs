//! An instance's message queues. The snapshot stores the index range of each queue, and each message is a data row.

use super::data_overlay::{DataKey, DataOverlay};
use super::tree::Tree;
use crate::environment::ReadError;
use crate::limits::QUEUES;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::sync::Arc;
use wend_sdk::{Fault, Ticket, Timestamp};

#[derive(Default, Serialize, Deserialize)]
pub struct Inbox {
    /// The non-empty queues, by name.
    queues: BTreeMap<Arc<str>, Queue>,
    /// The total number of messages accepted, which is also the number of the newest message.
    pub accepted_count: u64,
    pub unconsumed_count: u64,
    /// The queues that may have both a message and a receiver, by the number of their first message.
    #[serde(skip)]
    candidates: BTreeMap<u64, Arc<str>>,
}

#[derive(Serialize, Deserialize)]
struct Queue {
    id: u64,
    first_index: u64,
    next_index: u64,
    /// The header of the message at `first_index`.
    first_header: MessageHeader,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct MessageHeader {
    pub number: u64,
    pub accepted_at: Timestamp,
}

crate::record!(MessageHeader);

/// The first message of a queue that has a receiver.
pub struct DeliverableMessage {
    pub queue: Arc<str>,
    pub header: MessageHeader,
    pub receiver: Ticket,
}

impl Queue {
    fn get_message_key(&self, index: u64) -> DataKey {
        DataKey::Message {
            queue_id: self.id,
            index,
        }
    }
}

impl Inbox {
    /// Whether a message for the queue `name` would raise the number of queues over [`QUEUES`].
    pub fn would_exceed_queue_limit(&self, name: &str) -> bool {
        self.queues.len() >= QUEUES && !self.queues.contains_key(name)
    }

    pub fn enqueue_message(&mut self, name: &Arc<str>, body: &str, accepted_at: Timestamp, data: &mut DataOverlay) {
        self.accepted_count += 1;
        self.unconsumed_count += 1;
        let header = MessageHeader {
            number: self.accepted_count,
            accepted_at,
        };
        let queue = self.queues.entry(name.clone()).or_insert(Queue {
            id: header.number,
            first_index: 0,
            next_index: 0,
            first_header: header,
        });
        data.put_record(queue.get_message_key(queue.next_index), &(header, body));
        queue.next_index += 1;
        self.add_candidate(name);
    }

    /// Marks the queue `name` as one that may have a deliverable message.
    pub fn add_candidate(&mut self, name: &Arc<str>) {
        if let Some(queue) = self.queues.get(name) {
            self.candidates.insert(queue.first_header.number, name.clone());
        }
    }

    /// Marks every non-empty queue as one that may have a deliverable message.
    pub fn rebuild_candidates(&mut self) {
        self.candidates = self
            .queues
            .iter()
            .map(|(name, queue)| (queue.first_header.number, name.clone()))
            .collect();
    }

    /// Returns the oldest message that has a receiver in `tree`.
    pub fn find_deliverable_message(&mut self, tree: &Tree) -> Option<DeliverableMessage> {
        while let Some(candidate) = self.candidates.first_entry() {
            let name = candidate.get();
            if let Some(queue) = self.queues.get(name)
                && let Some(receiver) = tree.iter_receivers(name).next()
            {
                return Some(DeliverableMessage {
                    queue: name.clone(),
                    header: queue.first_header,
                    receiver,
                });
            }
            candidate.remove();
        }
        None
    }

    /// Returns the body of the first message in the queue `name`.
    pub fn peek_body(&self, name: &str, data: &mut DataOverlay) -> Result<Arc<str>, Fault> {
        let Some(queue) = self.queues.get(name) else {
            return Err(data.record_read_error(ReadError::Corrupt(format!("queue {name:?} is missing"))));
        };
        let (_, body): (MessageHeader, Arc<str>) = data.get_record(queue.get_message_key(queue.first_index))?;
        Ok(body)
    }

    /// Deletes the first message in the queue `name`.
    pub fn consume_message(&mut self, name: &Arc<str>, data: &mut DataOverlay) {
        let Some(queue) = self.queues.get_mut(name) else { return };
        data.discard_record(queue.get_message_key(queue.first_index));
        self.candidates.remove(&queue.first_header.number);
        self.unconsumed_count -= 1;
        queue.first_index += 1;
        if queue.first_index == queue.next_index {
            self.queues.remove(name);
            return;
        }
        if let Ok(header) = data.get_record(queue.get_message_key(queue.first_index)) {
            queue.first_header = header;
            self.add_candidate(name);
        }
    }

    /// Iterates over the name and the message count of each non-empty queue.
    pub fn iter_queue_lengths(&self) -> impl Iterator<Item = (Arc<str>, u64)> {
        self.queues
            .iter()
            .map(|(name, queue)| (name.clone(), queue.next_index - queue.first_index))
    }
}
