//! Delivers messages, results and expired timers to runs, one at a time and oldest first.

use super::driver::Turn;
use super::interruption::EventSource;
use crate::environment::ReadError;
use crate::instance::{
    CloseReason, DequeuedMessage, FaultClass, FaultTarget, MessageProgress, MessageState, Node, NodeKind,
    PendingResult, Redelivery, Run, UnhandledFault,
};
use crate::limits::POISON_AFTER;
use std::sync::Arc;
use wend_sdk::raw::rules::Violation;
use wend_sdk::raw::{Call, Reply};
use wend_sdk::{Event, Fault, Message, Outcome, Ticket, Timestamp, Value};

pub(super) enum NextEvent {
    Message(PendingMessage),
    /// An expired timer, or a task or a request that has a pending result.
    Wait(Ticket),
}

/// A message with a receiver that can accept it.
pub(super) struct PendingMessage {
    pub source: MessageSource,
    pub accepted_at: Timestamp,
    pub receiver: Ticket,
}

pub(super) enum MessageSource {
    /// The first message of `queue`.
    Inbox { queue: Arc<str>, number: u64 },
    /// A dequeued message that is delivered again.
    Redelivery(Ticket),
}

impl Turn<'_> {
    /// Returns the oldest deliverable event. At equal times, a message precedes a result, which precedes a timer.
    pub(super) fn find_next_event(&mut self) -> Option<NextEvent> {
        let message = self.find_redelivery().or_else(|| self.find_inbox_message());
        let tree = &self.instance.tree;
        let expired_timer = tree.timers.first().filter(|(deadline, _)| *deadline <= self.now);
        let waits = [tree.pending_results.first(), expired_timer].into_iter().flatten();
        let oldest_wait = waits.min_by_key(|(time, _)| *time);
        match message {
            Some(message) if oldest_wait.is_none_or(|(time, _)| message.accepted_at <= *time) => {
                Some(NextEvent::Message(message))
            }
            _ => oldest_wait.map(|&(_, ticket)| NextEvent::Wait(ticket)),
        }
    }

    fn find_inbox_message(&mut self) -> Option<PendingMessage> {
        let message = self
            .instance
            .header
            .inbox
            .find_deliverable_message(&self.instance.tree)?;
        Some(PendingMessage {
            source: MessageSource::Inbox {
                queue: message.queue,
                number: message.header.number,
            },
            accepted_at: message.header.accepted_at,
            receiver: message.receiver,
        })
    }

    /// Whether `event` is a backdated timer of an activity that has a queued run in one of its racing slots. That run
    /// may be about to receive a message that is older than the timer.
    pub(super) fn is_backdated_timer_before_pending_run(&self, event: &NextEvent) -> bool {
        let &NextEvent::Wait(wait) = event else {
            return false;
        };
        let tree = &self.instance.tree;
        let owner = tree.get_owner(wait);
        let is_expired_timer = matches!(tree.get_node(wait), Some(NodeKind::Timer(deadline)) if *deadline <= self.now);
        if !is_expired_timer || !self.backdates_timers(owner) {
            return false;
        }
        let is_racing_slot =
            |(ticket, run): (Ticket, &Run)| tree.get_owner(ticket) == owner && self.definition[run.step].races;
        let mut queued_runs = self.instance.header.work_queue.iter();
        queued_runs.any(|&queued| tree.iter_lineage(queued).any(is_racing_slot))
    }

    pub(super) fn deliver_event(&mut self, event: NextEvent) {
        match event {
            NextEvent::Wait(ticket) => self.deliver_wait(ticket),
            NextEvent::Message(message) => self.deliver_message(message),
        }
        self.count_call();
    }

    /// Reads the `pending` message without removing it from its source.
    fn peek_message(&mut self, pending: &PendingMessage) -> Result<DequeuedMessage, Fault> {
        let (queue, number, body) = match &pending.source {
            MessageSource::Inbox { queue, number } => {
                let json = self.instance.header.inbox.peek_body(queue, &mut self.data)?;
                (
                    queue.clone(),
                    *number,
                    self.open_values().store_value(Value::Inline(json))?,
                )
            }
            MessageSource::Redelivery(ticket) => {
                let Some(NodeKind::Dequeued(message)) = self.instance.tree.get_node(*ticket) else {
                    let cause = format!("dequeued message {} is missing", ticket.0);
                    return Err(self.data.record_read_error(ReadError::Corrupt(cause)));
                };
                (message.queue.clone(), message.number, message.body.clone())
            }
        };
        Ok(DequeuedMessage {
            queue,
            number,
            accepted_at: pending.accepted_at,
            body,
            state: MessageState::InProgress,
            progress: MessageProgress::Unfinished,
            item_key: None,
        })
    }

    fn deliver_message(&mut self, pending: PendingMessage) {
        let ticket = pending.receiver;
        let Some(node) = self.remove_wait(ticket) else { return };
        let owner = node.owner;
        let message = match self.peek_message(&pending) {
            Ok(message) => message,
            Err(fault) => return self.raise_fault(owner, UnhandledFault::from_host(fault)),
        };
        let event = Event::Message(Message {
            ticket,
            number: message.number,
            accepted_at: message.accepted_at,
            body: message.body.clone(),
        });
        let reply = self.call_activity(owner, |state| Call::Resume(state, event));
        // If the callback trapped, the message remains at its source.
        if let Ok(reply) = &reply {
            self.dequeue_message(owner, &pending.source, message, reply);
        }
        self.apply_resume_reply(owner, reply, None, EventSource { ticket, node });
    }

    /// Removes `message` from `source` after the run `owner` has received it and returned `reply`. The run retains the
    /// message if it may have to be redelivered.
    fn dequeue_message(&mut self, owner: Ticket, source: &MessageSource, mut message: DequeuedMessage, reply: &Reply) {
        match source {
            MessageSource::Inbox { queue, .. } => self.instance.header.inbox.consume_message(queue, &mut self.data),
            MessageSource::Redelivery(ticket) => {
                self.instance.tree.remove_node(*ticket);
            }
        }
        let is_rejected = matches!(reply, Reply::Closed(Outcome::Faulted(_)));
        if (is_rejected || matches!(reply, Reply::Waiting(_)))
            && let Some(extension) = self.instance.tree.get_extension_mut(owner)
        {
            extension.has_received_message = true;
        }
        self.mark_iteration_sources(owner);
        if is_rejected {
            message.state = MessageState::Rejected;
        }
        if is_rejected || self.has_repeating_ancestor(owner) {
            self.retain_message(owner, message);
        }
    }

    fn deliver_wait(&mut self, ticket: Ticket) {
        let owner = self.instance.tree.get_owner(ticket);
        let is_plain_task = self.is_plain_task(owner);
        match self
            .instance
            .tree
            .get_node(ticket)
            .and_then(NodeKind::get_pending_result)
        {
            Some((_, PendingResult::CalleeFaults(faults))) => {
                let faults = faults.clone();
                self.instance
                    .tree
                    .update_node(ticket, |kind| kind.set_pending_result(None));
                return self.deliver_callee_faults(ticket, faults);
            }
            Some((_, PendingResult::Response(Outcome::Faulted(_)) | PendingResult::Poison)) if is_plain_task => {
                Self::ignore_read_error(self.reserve_faulted_task(owner, ticket));
            }
            _ => {}
        }
        let Some(node) = self.remove_wait(ticket) else { return };
        if let NodeKind::Task(task) = &node.kind {
            Self::ignore_read_error(self.record_request_outcome(owner, task.key, task.get_request_outcome()));
        }
        self.track_cancelled_request(owner, &node.kind);
        if !self.instance.tree.get_run(owner).is_some_and(Run::is_waiting) {
            return self.close_run_if_drained(owner);
        }
        let event = match node.kind.get_pending_result() {
            Some((_, PendingResult::Response(outcome))) => Event::Task(ticket, outcome.clone()),
            Some(_) => return self.raise_poison_fault(EventSource { ticket, node }),
            None if matches!(node.kind, NodeKind::CancelDeadline(_)) => {
                let fault = self.create_violation_fault(owner, Violation::CancelTimeout);
                return self.raise_fault(owner, UnhandledFault::from_host(fault));
            }
            None => Event::Timer(ticket),
        };
        if !is_plain_task {
            return self.resume_activity(owner, event, EventSource { ticket, node });
        }
        match event {
            Event::Task(_, Outcome::Completed(value)) => self.drain_run(owner, CloseReason::Completed(value)),
            Event::Task(_, Outcome::Faulted(fault)) => self.raise_fault(owner, UnhandledFault::from_host(fault)),
            _ => self.drain_run(owner, CloseReason::Cancelled),
        }
    }

    /// Whether the run `ticket` consists of one task, and has no callbacks.
    fn is_plain_task(&self, ticket: Ticket) -> bool {
        self.get_activity_use(ticket)
            .is_some_and(|uses| self.definition.info(uses).task)
    }

    /// Raises `task.poison` for the task in `source`, which repeatedly crashes the host. A composite retains its state,
    /// and a retry launches the task again.
    fn raise_poison_fault(&mut self, source: EventSource) {
        let Node { owner, mut kind } = source.node;
        let description = format_args!("was running this step's task at {POISON_AFTER} crashes of the host in a row");
        let raised = UnhandledFault {
            fault: self.create_plugin_fault(owner, "task.poison", description),
            class: FaultClass::OperatorOnly,
            target: FaultTarget::Step,
        };
        let is_cancelled = self.instance.tree.get_run(owner).is_some_and(Run::is_cancel_requested);
        if self.is_plain_task(owner) || is_cancelled {
            return self.raise_fault(owner, raised);
        }
        if let NodeKind::Task(task) = &mut kind {
            task.reset_launches();
        }
        self.instance.tree.insert_node(source.ticket, owner, kind);
        self.interrupt_run(owner, raised, Redelivery::OldestEvent);
    }
}
