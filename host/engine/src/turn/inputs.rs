//! Accepts messages and results from the host. They are stored on arrival, and delivered later as events.

use super::driver::Turn;
use super::fault_limits::truncate_fault;
use super::input_error::InputError;
use crate::history::HistoryEvent;
use crate::instance::{FaultTarget, NodeKind, PendingResult};
use crate::json::truncate_text;
use crate::limits::{NAME_LENGTH, QUEUES, VALUE_SIZE};
use std::sync::Arc;
use wend_sdk::raw::rules;
use wend_sdk::{Level, Outcome, Ticket, Timestamp};

/// Fails if `name` is not a valid queue name.
pub fn check_queue_name(name: &str) -> Result<(), InputError> {
    rules::check_name("a queue", name).map_err(|_| InputError::InvalidQueueName {
        name: truncate_text(name, NAME_LENGTH),
    })
}

pub(super) fn check_value_size(json: &str) -> Result<(), InputError> {
    if json.len() <= VALUE_SIZE {
        return Ok(());
    }
    Err(InputError::ValueTooLarge {
        size: json.len(),
        limit: VALUE_SIZE,
    })
}

impl Turn<'_> {
    /// Appends `body` to `queue`, unless the inbox already contains `capacity` messages.
    pub fn accept_message(
        &mut self,
        queue: &str,
        body: &Arc<str>,
        accepted_at: Timestamp,
        capacity: u64,
    ) -> Result<(), InputError> {
        check_queue_name(queue)?;
        check_value_size(body)?;
        self.check_inbox_capacity(queue, capacity)?;
        let queue: Arc<str> = queue.into();
        let inbox = &mut self.instance.header.inbox;
        inbox.enqueue_message(&queue, body, accepted_at, &mut self.data);
        let body = self.describe_message(&queue, body);
        self.record_event(None, HistoryEvent::Message { queue, body });
        Ok(())
    }

    pub(super) fn check_inbox_capacity(&self, queue: &str, capacity: u64) -> Result<(), InputError> {
        let inbox = &self.instance.header.inbox;
        if inbox.unconsumed_count >= capacity {
            return Err(InputError::InboxFull { limit: capacity });
        }
        if inbox.would_exceed_queue_limit(queue) {
            return Err(InputError::TooManyQueues { limit: QUEUES });
        }
        Ok(())
    }

    /// Stores the `outcome` of the task or request `ticket`. Ignores it if that wait has been dropped.
    pub fn accept_response(&mut self, ticket: Ticket, mut outcome: Outcome, arrived_at: Timestamp) {
        if !matches!(
            self.instance.tree.get_node(ticket),
            Some(NodeKind::Task(_) | NodeKind::Request(_))
        ) {
            return;
        }
        if let Outcome::Completed(value) = outcome {
            let stored = self.open_values().store_value(value);
            outcome = stored.map_or_else(Outcome::Faulted, Outcome::Completed);
        }
        if let Outcome::Faulted(fault) = &mut outcome {
            truncate_fault(fault);
        }
        self.clear_faults(self.instance.tree.get_owner(ticket), |unhandled| {
            unhandled.target == FaultTarget::Callee(ticket)
        });
        let result = Some((arrived_at, PendingResult::Response(outcome)));
        self.instance
            .tree
            .update_node(ticket, |kind| kind.set_pending_result(result));
    }

    /// Appends a log line that `task` printed to history.
    pub fn record_task_log(&mut self, task: Ticket, level: Level, message: &str) {
        self.record_log(self.instance.tree.get_owner(task), level, message);
    }
}
