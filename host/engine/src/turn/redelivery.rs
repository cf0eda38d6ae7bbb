//! Retains dequeued messages while the step that dequeued them may run again, and redelivers them when it does.
//!
//! A message moves to the parent when its run closes, until an iteration completes with it or no ancestor can repeat.

use super::driver::Turn;
use super::events::{MessageSource, PendingMessage};
use super::iteration_source::is_iterated_by_sibling;
use crate::definition::{MessageRetention, Property, SlotRole, StepId};
use crate::instance::{DequeuedMessage, MessageProgress, MessageState, NO_OWNER, NodeKind, Run};
use wend_sdk::Ticket;

impl Turn<'_> {
    pub(super) fn retain_message(&mut self, owner: Ticket, message: DequeuedMessage) {
        let ticket = self.instance.allocate_ticket();
        self.instance
            .tree
            .insert_node(ticket, owner, NodeKind::Dequeued(Box::new(message)));
    }

    pub(super) fn take_message(&mut self, ticket: Ticket) -> Option<DequeuedMessage> {
        match self.instance.tree.remove_node(ticket)?.kind {
            NodeKind::Dequeued(message) => Some(*message),
            _ => None,
        }
    }

    /// Returns the ticket and the state of each message of `run` that a repeat needs.
    fn list_messages(&self, run: Ticket) -> Vec<(Ticket, MessageState)> {
        let messages = self.instance.tree.iter_dequeued_messages(run);
        let needed = messages.filter(|(_, message)| message.progress != MessageProgress::FinishedUnlessCompensated);
        needed
            .map(|(ticket, message)| (ticket, message.state.clone()))
            .collect()
    }

    fn move_message(&mut self, ticket: Ticket, new_owner: Ticket, state: MessageState) {
        if let Some(message) = self.take_message(ticket) {
            self.retain_message(new_owner, DequeuedMessage { state, ..message });
        }
    }

    /// Returns the oldest redeliverable message that has a receiver.
    pub(super) fn find_redelivery(&self) -> Option<PendingMessage> {
        let tree = &self.instance.tree;
        tree.redeliverable.iter().find_map(|&(_, ticket)| {
            let NodeKind::Dequeued(message) = tree.get_node(ticket)? else {
                return None;
            };
            let scope = tree.get_owner(ticket);
            let mut receivers = tree.iter_receivers(&message.queue);
            let is_eligible = |&receiver: &Ticket| {
                let run = tree.get_owner(receiver);
                let is_in_item = |item_key| tree.iter_lineage(run).any(|(_, run)| run.key == item_key);
                tree.is_within(run, scope) && message.item_key.is_none_or(is_in_item)
            };
            let receiver = receivers.find(is_eligible)?;
            Some(PendingMessage {
                source: MessageSource::Redelivery(ticket),
                accepted_at: message.accepted_at,
                receiver,
            })
        })
    }

    /// Whether `run` processes an item that needs its messages again if it is repeated.
    fn retains_messages_for_item(&self, run: &Run) -> bool {
        let Some(item) = run.get_extension().item else {
            return false;
        };
        match self.definition[run.step].message_retention {
            MessageRetention::Never => false,
            MessageRetention::WithoutRequests => !item.has_effects,
            MessageRetention::Always => true,
        }
    }

    /// Drops a `message` that the run `ticket` has fully processed, unless a repeatable saga may undo that work.
    fn finish_message(&mut self, ticket: Ticket, message: DequeuedMessage) {
        let tree = &self.instance.tree;
        let contains_undo = tree
            .get_run(ticket)
            .is_some_and(|run| self.definition[run.step].contains_undo);
        if !contains_undo {
            return;
        }
        let collector = tree
            .iter_lineage(ticket)
            .skip(1)
            .find(|(_, run)| self.collects_undos(run));
        if let Some((collector, _)) = collector
            && self.has_repeating_ancestor(collector)
        {
            let progress = MessageProgress::FinishedUnlessCompensated;
            self.retain_message(collector, DequeuedMessage { progress, ..message });
        }
    }

    /// Moves the messages of the closing run `ticket` to its parent, unless no repeat can need them.
    pub(super) fn propagate_messages(&mut self, ticket: Ticket, is_completed: bool) {
        let tree = &self.instance.tree;
        let messages: Vec<Ticket> = tree
            .iter_dequeued_messages(ticket)
            .map(|(message, _)| message)
            .collect();
        let parent = tree.get_owner(ticket);
        if messages.is_empty() || parent == NO_OWNER {
            return;
        }
        let Some(run) = tree.get_run(ticket) else {
            return;
        };
        let step = &self.definition[run.step];
        let state = MessageState::FromChild {
            slot: step.slot.clone(),
            occurrence: run.occurrence,
            is_completed,
        };
        let item_key = self.retains_messages_for_item(run).then_some(run.key);
        let is_finished_iteration = is_completed && step.role.is_iteration() && item_key.is_none();
        let is_compensated = !is_completed && run.get_extension().has_compensated;
        let can_repeat = self.has_repeating_ancestor(ticket);

        for message in messages {
            let Some(mut message) = self.take_message(message) else {
                continue;
            };
            if message.progress == MessageProgress::FinishedUnlessCompensated && is_compensated {
                message.progress = MessageProgress::Unfinished;
            }
            if message.state == MessageState::Redeliverable && message.progress == MessageProgress::Unfinished {
                // The attempt that the message was released for did not receive it, so any later receiver may.
                message.item_key = None;
                self.retain_message(parent, message);
            } else if is_finished_iteration || message.progress == MessageProgress::FinishedUnlessCompensated {
                self.finish_message(ticket, message);
            } else if can_repeat {
                message.state = state.clone();
                message.item_key = message.item_key.or(item_key);
                if is_completed && item_key.is_some() {
                    message.progress = MessageProgress::RetainedForItem;
                }
                self.retain_message(parent, message);
            }
        }
    }

    /// Makes the messages that `run` owns redeliverable, if `is_selected` accepts their state.
    pub(super) fn release_messages(&mut self, run: Ticket, is_selected: impl Fn(MessageState) -> bool) {
        for (message, state) in self.list_messages(run) {
            if is_selected(state) {
                self.move_message(message, run, MessageState::Redeliverable);
            }
        }
    }

    /// Releases the messages of the earlier runs of `slot` that `parent` is about to repeat as `new_occurrence`.
    pub(super) fn prepare_repeat(&mut self, parent: Ticket, slot: StepId, new_occurrence: u64) {
        let Some(run) = self.instance.tree.get_run(parent) else {
            return;
        };
        if self.is_state_machine(run) {
            return self.finish_cycle(parent, slot);
        }
        if !self.may_repeat_run(run) {
            return;
        }
        let is_attempt = self.definition[slot].role == SlotRole::Attempt;
        for (message, state) in self.list_messages(parent) {
            let MessageState::FromChild {
                slot: earlier_slot,
                occurrence,
                is_completed,
            } = state
            else {
                continue;
            };
            if earlier_slot != self.definition[slot].slot {
                continue;
            }
            if occurrence == new_occurrence || (is_attempt && !is_completed) {
                self.move_message(message, parent, MessageState::Redeliverable);
            } else if is_attempt {
                // The earlier attempt completed, so the next poll receives a new message.
                self.instance.tree.remove_node(message);
            }
        }
    }

    /// Finishes the messages of a cycle, when the state machine `parent` returns to the wait `slot`. The remaining
    /// messages drive a repeat from the first state to the current one.
    fn finish_cycle(&mut self, parent: Ticket, slot: StepId) {
        let slot_name = &self.definition[slot].slot;
        let is_from_slot =
            |state: &MessageState| matches!(state, MessageState::FromChild { slot, .. } if slot == slot_name);
        if !self.definition[slot].races {
            return;
        }
        let messages = self.list_messages(parent).into_iter();
        for (ticket, state) in messages.skip_while(|(_, state)| !is_from_slot(state)) {
            if state != MessageState::Redeliverable
                && let Some(message) = self.take_message(ticket)
            {
                self.finish_message(parent, message);
            }
        }
    }

    /// Whether `slot` is a cancellable wait, each run of which produces the input of an iteration.
    fn is_iteration_source(&self, slot: StepId) -> bool {
        self.definition[slot].races && is_iterated_by_sibling(self.definition, slot)
    }

    /// Records in each iteration source that encloses `receiver` that `receiver` has dequeued a message.
    pub(super) fn mark_iteration_sources(&mut self, receiver: Ticket) {
        let sources = self
            .instance
            .tree
            .filter_lineage(receiver, |run| self.is_iteration_source(run.step));
        for source in sources {
            if let Some(extension) = self.instance.tree.get_extension_mut(source) {
                extension.has_received_message = true;
            }
        }
    }

    /// Whether `ticket` is an iteration source that has dequeued a message and is not waiting for another. Its parent
    /// cannot cancel it, because that would lose the message.
    pub(super) fn is_processing_dequeued_input(&self, ticket: Ticket) -> bool {
        let run = self.instance.tree.get_run(ticket);
        let has_input =
            run.is_some_and(|run| run.get_extension().has_received_message && self.is_iteration_source(run.step));
        has_input && !self.is_waiting_for_message(ticket)
    }

    fn is_waiting_for_message(&self, ticket: Ticket) -> bool {
        let tree = &self.instance.tree;
        let is_receiving = tree.has_wait(ticket, |wait| matches!(wait, NodeKind::Receive(_)));
        is_receiving
            || tree
                .iter_children(ticket)
                .any(|child| self.is_waiting_for_message(child))
    }

    /// Moves to the new iteration `child` the messages that the source slot of `slot` dequeued for it.
    pub(super) fn adopt_messages(&mut self, parent: Ticket, child: Ticket, slot: StepId) {
        let SlotRole::IterationOver(source_path) = &self.definition[slot].role else {
            return;
        };
        let source = self
            .get_activity_use(parent)
            .and_then(|uses| uses.properties.at(source_path));
        if !matches!(source, Some(Property::Steps(_))) {
            return;
        }
        for (message, state) in self.list_messages(parent) {
            if matches!(state, MessageState::FromChild { slot, is_completed: true, .. } if slot == *source_path) {
                self.move_message(message, child, MessageState::InProgress);
            }
        }
    }
}
