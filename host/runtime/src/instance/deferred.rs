//! The outbox messages of an instance that cannot be loaded.
//!
//! The turn that fails moves its messages into rows of that instance, which the scheduler does not deliver. The first
//! turn that loads the instance reads them from there, so each takes effect once and in order.

use super::input::{Command, Input};
use super::turn_context::TurnContext;
use crate::model::{OutboxEntry, OutboxMessage, Result};
use crate::storage::{KeyRange, ReadRows, StoreKey, decode_key_number};

impl TurnContext<'_> {
    /// Reads the outbox messages at `message_keys`, and deletes their rows in this turn.
    pub(super) fn withdraw_messages(&mut self, message_keys: Vec<Vec<u8>>) -> Result<Vec<OutboxMessage>> {
        let mut messages = Vec::new();
        for key in message_keys {
            if let Some(row) = self.runtime.transactions.get(&key)?
                && let Some(entry) = OutboxEntry::decode_row(key, &row)
            {
                self.delete_row(entry.key);
                messages.push(entry.message);
            }
        }
        Ok(messages)
    }

    /// Stores `messages` after those that are already deferred.
    pub(super) fn defer_messages(&mut self, messages: &[OutboxMessage]) -> Result<()> {
        let id = self.id.clone();
        let newest = KeyRange::DeferredMessages(&id).to_scan().reverse().limit(1);
        let last_number = match self.runtime.transactions.scan_rows(&newest)?.first() {
            Some((key, _)) => decode_key_number(key)?,
            None => 0,
        };
        for (message, number) in messages.iter().zip(last_number + 1..) {
            self.put_row(
                StoreKey::DeferredMessage { id: &id, number },
                OutboxEntry::encode_row(&id, message),
            );
        }
        Ok(())
    }

    /// Inserts the deferred messages before the turn's other inputs.
    pub(super) fn load_deferred_messages(&mut self) -> Result<()> {
        let rows = self
            .runtime
            .transactions
            .scan_rows(&KeyRange::DeferredMessages(&self.id).to_scan())?;
        // An operator's retry stays first. After the messages, the instance might have ended and would reject it.
        let operator_signal = self
            .inputs
            .pop_front_if(|input| matches!(input, Input::Command(Command::Signal(_), _)));
        for (key, row) in rows.into_iter().rev() {
            if let Some(entry) = OutboxEntry::decode_row(key, &row) {
                self.inputs.push_front(Input::Message(entry.key, entry.message));
            }
        }
        if let Some(signal) = operator_signal {
            self.inputs.push_front(signal);
        }
        Ok(())
    }

    /// Enqueues again the deferred messages that this turn has not applied, so that their senders get responses.
    pub(super) fn requeue_deferred_messages(&mut self) {
        for input in std::mem::take(&mut self.inputs) {
            match input {
                Input::Message(key, message)
                    if matches!(StoreKey::decode(&key), Ok(StoreKey::DeferredMessage { .. })) =>
                {
                    self.delete_row(key);
                    self.enqueue_message(self.id.clone(), message);
                }
                other => self.inputs.push_back(other),
            }
        }
    }
}
