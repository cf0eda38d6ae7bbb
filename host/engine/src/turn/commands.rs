//! Applies the commands that a callback buffered. A callback that faults has none of its commands applied.

use super::call_context::{CallResult, GuestCommand};
use super::driver::Turn;
use super::reservations::KeyPlan;
use crate::definition::SlotRole;
use crate::instance::{CancelMode, NO_UNDO, NodeKind, Run};
use std::collections::VecDeque;
use wend_sdk::raw::Reply;
use wend_sdk::{Fault, Outcome, Ticket};

impl Turn<'_> {
    /// Saves the state and applies the commands in `result` for the run `ticket`, unless the callback faulted or
    /// passed.
    pub(super) fn apply_call(&mut self, ticket: Ticket, result: CallResult) -> Result<Reply, Fault> {
        if matches!(result.reply, Reply::Pass | Reply::Closed(Outcome::Faulted(_))) {
            return Ok(result.reply);
        }
        let mut key_plans = self.plan_keys(ticket, &result)?;
        for command in result.commands {
            self.apply_command(ticket, command, &mut key_plans)?;
        }
        if let (Reply::Waiting(saved), Some(run)) = (&result.reply, self.instance.tree.get_run_mut(ticket)) {
            run.saved = saved.clone();
        }
        Ok(result.reply)
    }

    /// Plans the key of every task and request in `result`, so that a key conflict fails the call before any is
    /// started.
    fn plan_keys(&mut self, owner: Ticket, result: &CallResult) -> Result<VecDeque<KeyPlan>, Fault> {
        let mut plans = VecDeque::new();
        let volatile_properties = &result.volatile_properties;
        for command in &result.commands {
            let plan = match command {
                GuestCommand::StartTask { name, input, .. } => {
                    let base = self.get_request_key(owner, plans.len() as u64);
                    self.plan_task_key(owner, base, name, input, volatile_properties)?
                }
                GuestCommand::SendRequest {
                    operation, arguments, ..
                } if !self.has_deferred_cancel(owner) => {
                    let base = self.get_request_key(owner, plans.len() as u64);
                    self.plan_request_key(owner, base, operation, arguments, volatile_properties)?
                }
                _ => continue,
            };
            plans.push_back(plan);
        }
        Ok(plans)
    }

    /// Starts `child`, a run of one of the slots of `owner`, with the key of its work.
    fn start_slot(&mut self, ticket: Ticket, owner: Ticket, mut child: Run) -> Result<(), Fault> {
        let slot = child.step;
        self.prepare_repeat(owner, slot, child.occurrence);
        match self.definition[slot].role {
            SlotRole::IterationOver(_) => self.identify_item(owner, &mut child)?,
            SlotRole::Plain | SlotRole::Cleanup => {
                child.key = self.find_slot_message_key(owner, &child).unwrap_or(child.key);
            }
            _ => {}
        }
        let Some(parent) = self.instance.tree.get_run_mut(owner) else {
            return Ok(());
        };
        if parent.get_extension().has_compensated && !child.is_shielded {
            parent.get_extension_mut().has_compensated = false;
        }
        if parent.is_cancel_sent() {
            self.instance.header.enqueue_cancel(ticket, CancelMode::Deferrable);
        }
        self.start_run(ticket, owner, child);
        self.adopt_messages(owner, ticket, slot);
        Ok(())
    }

    fn apply_command(
        &mut self,
        owner: Ticket,
        command: GuestCommand,
        key_plans: &mut VecDeque<KeyPlan>,
    ) -> Result<(), Fault> {
        match command {
            GuestCommand::Assign { name, value } => self.assign_variable(owner, &name, value),
            GuestCommand::SetNote(text) => {
                if let Some(run) = self.instance.tree.get_run_mut(owner) {
                    run.note = Some(text.into());
                }
            }
            GuestCommand::StartRun { ticket, run } => self.start_slot(ticket, owner, *run)?,
            GuestCommand::BeginItemLoop(items) => self.begin_item_loop(owner, items)?,
            GuestCommand::Cancel(ticket) if self.is_processing_dequeued_input(ticket) => {}
            GuestCommand::Cancel(ticket) if self.instance.tree.get_run(ticket).is_some() => {
                self.instance.header.enqueue_cancel(ticket, CancelMode::Deferrable);
            }
            GuestCommand::Cancel(ticket) => self.drop_wait(ticket),
            GuestCommand::CancelChildren => self.cancel_children(owner),
            GuestCommand::CollectUndos => {
                if let Some(run) = self.instance.tree.get_run_mut(owner) {
                    run.undo_heap.get_or_insert(NO_UNDO);
                }
            }
            GuestCommand::StartUndo(ticket) => self.start_undo(owner, ticket)?,
            GuestCommand::Receive { ticket, queue } => {
                self.instance.header.inbox.add_candidate(&queue);
                self.instance.tree.insert_node(ticket, owner, NodeKind::Receive(queue));
            }
            GuestCommand::Send { queue, body } => {
                let inbox = &mut self.instance.header.inbox;
                inbox.enqueue_message(&queue, &body, self.now, &mut self.data);
            }
            GuestCommand::SetTimer { ticket, deadline } => {
                // By default, a past `deadline` does not order the timer before events that have already arrived.
                let deadline = if self.backdates_timers(owner) {
                    deadline
                } else {
                    deadline.max(self.now)
                };
                self.instance.tree.insert_node(ticket, owner, NodeKind::Timer(deadline));
            }
            GuestCommand::StartTask { ticket, name, input } => {
                let Some(plan) = key_plans.pop_front() else {
                    return Ok(());
                };
                let key = self.assign_key(owner, plan)?;
                self.add_task(ticket, owner, name, input, key);
            }
            GuestCommand::SendRequest { ticket, .. } if self.has_deferred_cancel(owner) => {
                self.instance
                    .tree
                    .insert_node(ticket, owner, NodeKind::SuppressedRequest);
            }
            GuestCommand::SendRequest {
                ticket,
                operation,
                arguments,
            } => {
                let Some(plan) = key_plans.pop_front() else {
                    return Ok(());
                };
                let key = self.assign_key(owner, plan)?;
                self.add_request(ticket, owner, operation, arguments, key)?;
            }
        }
        Ok(())
    }

    pub(super) fn backdates_timers(&self, owner: Ticket) -> bool {
        self.get_activity_use(owner)
            .is_some_and(|uses| self.definition.info(uses).backdates_timers)
    }
}
