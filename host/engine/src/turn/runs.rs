//! The lifecycle of a run: it is started, executed, drained, closed, and reported to its parent.

use super::driver::Turn;
use super::interruption::EventSource;
use crate::definition::Action;
use crate::history::HistoryEvent;
use crate::instance::{
    CloseReason, FaultClass, FaultTarget, InstanceOutcome, NO_OWNER, NO_UNDO, NodeKind, ROOT, Run, RunState,
    UnhandledFault,
};
use std::sync::Arc;
use wend_sdk::raw::{Call, Saved};
use wend_sdk::{Child, Event, Fault, Outcome, Ticket, Value};

impl Turn<'_> {
    pub(super) fn start_run(&mut self, ticket: Ticket, parent: Ticket, run: Run) {
        self.instance
            .tree
            .insert_node(ticket, parent, NodeKind::Run(Box::new(run)));
        self.instance.header.work_queue.push_back(ticket);
    }

    /// Executes or reports the run `ticket`, which has been removed from the work queue.
    pub(super) fn advance_run(&mut self, ticket: Ticket) {
        match self.instance.tree.get_run(ticket).map(|run| &run.state) {
            Some(RunState::Pending) => {
                if let Err(fault) = self.execute_run(ticket) {
                    self.raise_fault(ticket, UnhandledFault::from_host(fault));
                }
            }
            Some(RunState::Closed(outcome)) if ticket == ROOT => self.end_instance(outcome.clone()),
            Some(RunState::Closed(_)) => self.report_to_parent(ticket),
            _ => {}
        }
    }

    fn execute_run(&mut self, ticket: Ticket) -> Result<(), Fault> {
        let Some(run) = self.instance.tree.get_run_mut(ticket) else {
            return Ok(());
        };
        run.state = RunState::Waiting;
        let definition = self.definition;
        let step = &definition[run.step];
        if let Some(uses) = step.uses() {
            run.state_version = definition.info(uses).state_version;
        }
        self.apply_explicit_key(ticket)?;
        match &step.action {
            Action::List(_) => {
                self.confirm_undo(ticket)?;
                if ticket == ROOT {
                    self.initialize_variables()?;
                }
                self.continue_list(ticket, 0, Value::null());
            }
            Action::Activity(uses) if definition.info(uses).task => self.start_plain_task(ticket, uses)?,
            Action::Activity(_) => self.call_and_handle_reply(ticket, |_| Call::Execute),
        }
        Ok(())
    }

    /// Starts the step at `position` of the run `list`, or completes `list` with `last_result` if there is none.
    fn continue_list(&mut self, list: Ticket, position: u32, last_result: Value) {
        let Some(&Run { step, key, .. }) = self.instance.tree.get_run(list) else {
            return;
        };
        let Action::List(steps) = &self.definition[step].action else {
            return;
        };
        let Some(&next) = steps.get(position as usize) else {
            return self.drain_run(list, CloseReason::Completed(last_result));
        };
        let key = self.derive_list_member_key(self.find_message_key(list).unwrap_or(key), next);
        let mut run = Run::new(next, key, self.now);
        let has_undo = self.definition[next].undo.is_some();
        run.undo_heap = has_undo.then_some(NO_UNDO);
        let ticket = self.instance.allocate_ticket();
        self.start_run(ticket, list, run);
        if has_undo {
            self.set_key(ticket, key);
        }
    }

    /// Cancels the children and waits of the run `ticket`, and closes it for `reason` when they have ended.
    pub(super) fn drain_run(&mut self, ticket: Ticket, reason: CloseReason) {
        self.end_interruption(ticket);
        self.clear_faults(ticket, |unhandled| unhandled.target == FaultTarget::Step);
        let Some(run) = self.instance.tree.get_run_mut(ticket) else {
            return;
        };
        run.state = RunState::Draining(reason);
        run.saved = Saved::default();
        self.drop_waits(ticket, |_| true);
        self.cancel_children(ticket);
        self.close_run_if_drained(ticket);
    }

    pub(super) fn close_run_if_drained(&mut self, ticket: Ticket) {
        if !self.instance.tree.is_leaf(ticket) {
            return;
        }
        let Some(run) = self.instance.tree.get_run_mut(ticket) else {
            return;
        };
        let RunState::Draining(reason) = &run.state else { return };
        let is_in_history = match reason {
            CloseReason::Faulted => true,
            CloseReason::Cancelled => run.get_extension().is_fault_recorded,
            CloseReason::Completed(_) | CloseReason::Restart => false,
        };
        let outcome = match reason {
            CloseReason::Completed(value) => Outcome::Completed(value.clone()),
            CloseReason::Cancelled | CloseReason::Faulted => Outcome::Cancelled,
            CloseReason::Restart => return self.restart_run(ticket),
        };
        run.state = RunState::Closed(outcome.clone());
        let step = &self.definition[run.step];
        let duration = self.now - run.started_at;
        self.instance.header.work_queue.push_back(ticket);

        if let (Outcome::Completed(value), Some(name)) = (&outcome, &step.assign) {
            self.assign_variable(ticket, name, value.clone());
        }
        Self::ignore_read_error(self.propagate_state(ticket, matches!(outcome, Outcome::Completed(_))));
        if step.uses().is_some() && !is_in_history {
            let event = match &outcome {
                Outcome::Completed(value) => HistoryEvent::Completed {
                    duration,
                    result: self.describe_result(step, value),
                },
                _ => HistoryEvent::Cancelled { duration },
            };
            self.record_event(Some(ticket), event);
        }
    }

    /// Enqueues the drained run `ticket` to be executed again, with the same keys and messages.
    fn restart_run(&mut self, ticket: Ticket) {
        let Some(run) = self.instance.tree.get_run_mut(ticket) else {
            return;
        };
        run.state = RunState::Pending;
        run.request_count = 0;
        run.started_at = self.now;
        run.note = None;
        self.release_messages(ticket, |_| true);
        self.instance.header.work_queue.push_back(ticket);
    }

    /// Moves the undos, messages and item progress of the closing run `ticket` to its ancestors, and deletes its
    /// ledger.
    fn propagate_state(&mut self, ticket: Ticket, is_completed: bool) -> Result<(), Fault> {
        self.propagate_undos(ticket, is_completed)?;
        self.propagate_messages(ticket, is_completed);
        let Some(extension) = self
            .instance
            .tree
            .get_run(ticket)
            .and_then(|run| run.extension.as_ref())
        else {
            return Ok(());
        };
        let parent = self.instance.tree.get_owner(ticket);
        if extension.has_compensated
            && !is_completed
            && let Some(parent_extension) = self.instance.tree.get_extension_mut(parent)
        {
            parent_extension.has_compensated = true;
        }
        self.close_item(ticket, is_completed)?;
        // The root's ledger is exported to the caller.
        if ticket == ROOT {
            Ok(())
        } else {
            self.open_ledger(ticket).delete_rows()
        }
    }

    /// Removes the closed run `ticket`, and delivers its outcome to its parent.
    fn report_to_parent(&mut self, ticket: Ticket) {
        let parent = self.instance.tree.get_owner(ticket);
        if self.instance.tree.get_run(parent).is_some_and(Run::is_interrupted) {
            return;
        }
        let Some(node) = self.instance.tree.remove_node(ticket) else {
            return;
        };
        let NodeKind::Run(run) = &node.kind else { return };
        let RunState::Closed(outcome) = &run.state else { return };
        let outcome = match &run.unwinding_fault {
            Some(fault) => Outcome::Faulted(fault.clone()),
            None => outcome.clone(),
        };
        let Some(parent_run) = self.instance.tree.get_run(parent) else {
            return;
        };
        if !parent_run.is_waiting() {
            if let Outcome::Faulted(fault) = outcome {
                self.attach_fault(parent, fault);
            }
            return self.close_run_if_drained(parent);
        }
        match (&self.definition[parent_run.step].action, outcome) {
            (Action::List(_), Outcome::Completed(value)) => {
                self.continue_list(parent, self.definition[run.step].position + 1, value);
            }
            (Action::List(_), _) => self.drain_run(parent, CloseReason::Cancelled),
            (Action::Activity(_), outcome) => {
                let event = Event::Child(Child {
                    ticket,
                    occurrence: run.occurrence,
                    outcome,
                });
                self.resume_activity(parent, event, EventSource { ticket, node });
            }
        }
    }

    /// Ends the instance after its root run has closed with `root_outcome`, unless `output` faults.
    fn end_instance(&mut self, root_outcome: Outcome) {
        let header = &mut self.instance.header;
        if let Some(fault) = header.fatal_fault.take() {
            self.effects.outcome = Some(InstanceOutcome::Failed(fault));
            return;
        }
        let Outcome::Completed(last_result) = root_outcome else {
            self.effects.outcome = Some(InstanceOutcome::Cancelled(header.cancellation_fault.take()));
            return;
        };
        match self.evaluate_output(last_result) {
            Ok(output) => self.effects.outcome = Some(InstanceOutcome::Completed(output)),
            Err(mut fault) => {
                fault.step = "output".into();
                let unhandled = UnhandledFault {
                    fault,
                    class: FaultClass::Defect,
                    target: FaultTarget::Output,
                };
                self.stop_step(ROOT, unhandled);
            }
        }
    }

    /// Returns the JSON of the workflow's `output`, or of `last_result` if it declares none.
    fn evaluate_output(&mut self, last_result: Value) -> Result<Arc<str>, Fault> {
        let output = match &self.definition.output {
            Some(template) => self.evaluate_template(NO_OWNER, template, &|_| None)?,
            None => last_result,
        };
        self.open_values().read_json(&output)
    }
}
