//! Applies the signals that operators and callers send to an instance.

use super::driver::Turn;
use super::fault_limits::add_fault;
use super::input_error::InputError;
use super::inputs::check_value_size;
use super::signal::Signal;
use crate::fault_codes::KEY_CONFLICT;
use crate::instance::{
    CancelMode, CloseReason, FaultClass, FaultTarget, InstanceOutcome, NodeKind, ROOT, Run, UnhandledFault,
};
use crate::json::truncate_text;
use crate::limits::{MAX_TEXT_LENGTH, NAME_LENGTH};
use crate::work_key::labels;
use std::collections::BTreeSet;
use wend_sdk::{Ticket, Value};

/// The maximum number of step names that an error lists.
const MAX_LISTED_STEPS: usize = 10;

/// An unhandled fault that an operator's command applies to.
struct SelectedFault {
    ticket: Ticket,
    origin: Ticket,
    unhandled: UnhandledFault,
    /// The step name to forward to a callee, if the command names one of the callee's steps.
    callee_step: Option<String>,
}

impl Turn<'_> {
    /// Applies `signal`. Run the turn first, so that earlier inputs take effect before the signal does.
    pub fn apply_signal(&mut self, signal: Signal) -> Result<(), InputError> {
        let is_faulted = !self.instance.tree.faults.is_empty();
        let header = &mut self.instance.header;
        match signal {
            Signal::Terminate(reason) => {
                self.effects.outcome = Some(InstanceOutcome::Terminated(truncate_text(&reason, MAX_TEXT_LENGTH)))
            }
            Signal::Suspend(_) if header.suspension_reason.is_some() => {}
            Signal::Suspend(reason) => {
                header.suspension_reason = Some(truncate_text(&reason, MAX_TEXT_LENGTH));
                self.record_notice("suspend", &reason);
            }
            Signal::Resume if header.suspension_reason.is_some() => {
                header.suspension_reason = None;
                self.record_notice("resume", "");
            }
            Signal::Resume if is_faulted => return Err(InputError::FaultedNotSuspended),
            Signal::Resume => {}
            Signal::Cancel | Signal::Abandon | Signal::Replace => self.cancel_instance(&signal),
            Signal::Retry => self.retry_steps(None, false)?,
            Signal::RetryStep { step, new_key } => self.retry_steps(step.as_deref(), new_key)?,
            Signal::Skip(result) => self.skip_steps(None, &result)?,
            Signal::SkipStep { step, result } => self.skip_steps(Some(&step), &result)?,
        }
        Ok(())
    }

    /// Cancels the root run. Faults in clean-up remain, because clean-up cannot be cancelled.
    fn cancel_instance(&mut self, signal: &Signal) {
        let is_from_caller = *signal == Signal::Abandon;
        let detail = match signal {
            Signal::Abandon => "by its caller",
            Signal::Replace => "by a run that replaces it",
            _ => "",
        };
        self.record_notice("cancel", detail);
        self.instance.header.suspension_reason = None;
        self.instance.header.enqueue_cancel(ROOT, CancelMode::Deferrable);
        for selected in self.find_faults(None) {
            let UnhandledFault { fault, class, target } = selected.unhandled;
            let is_callee_cleanup = matches!(target, FaultTarget::Callee(_)) && class == FaultClass::OperatorOnly;
            if is_callee_cleanup || self.instance.tree.is_in_cleanup(selected.origin) {
                continue;
            }
            self.remove_fault(selected.ticket);
            let header = &mut self.instance.header;
            match target {
                FaultTarget::Output if is_from_caller => self.effects.outcome = Some(InstanceOutcome::Failed(fault)),
                FaultTarget::Output => self.effects.outcome = Some(InstanceOutcome::Cancelled(Some(fault))),
                FaultTarget::Callee(request) if !is_from_caller => self.signal_callee(request, Signal::Cancel),
                _ if is_from_caller || header.fatal_fault.is_some() => add_fault(&mut header.fatal_fault, fault),
                _ => add_fault(&mut header.cancellation_fault, fault),
            }
        }
    }

    /// Returns the unhandled faults of the step `name`, or all unhandled faults, oldest first.
    ///
    /// `name` is a step's id or path, `STEP#ACTIVATION`, or the name of a faulted step in a callee.
    fn find_faults(&self, name: Option<&str>) -> Vec<SelectedFault> {
        let tree = &self.instance.tree;
        let select = |&ticket: &Ticket| {
            let unhandled = tree.get_fault(ticket)?;
            let origin = tree.get_owner(ticket);
            let step = &self.definition[tree.get_run(origin)?.step];
            let mut callee_step = None;
            if let Some(name) = name {
                let activation_name = format!("{}#{}", step.label(), origin.0);
                let is_own_step = **step.label() == *name || *step.path == *name || activation_name == name;
                if !is_own_step {
                    if unhandled.fault.step != name {
                        return None;
                    }
                    callee_step = Some(name.to_owned());
                }
            }
            Some(SelectedFault {
                ticket,
                origin,
                unhandled: unhandled.clone(),
                callee_step,
            })
        };
        tree.faults.iter().filter_map(select).collect()
    }

    fn select_faults(&mut self, name: Option<&str>) -> Result<Vec<SelectedFault>, InputError> {
        // A caller that forwarded the command has dropped its copy of these faults, and needs them again.
        self.effects.faults_changed = true;
        let selected = self.find_faults(name);
        if !selected.is_empty() {
            return Ok(selected);
        }
        let faulted_steps = self.instance.iter_faulted_steps().take(MAX_LISTED_STEPS);
        let mut faulted_steps: Vec<String> = faulted_steps
            .map(|faulted| self.definition[faulted.step].label().to_string())
            .collect();
        faulted_steps.dedup();
        match name {
            Some(name) if !faulted_steps.is_empty() => Err(InputError::StepNotFaulted {
                step: truncate_text(name, NAME_LENGTH),
                faulted_steps,
            }),
            _ => Err(InputError::NotFaulted),
        }
    }

    /// Removes the `selected` fault and appends `action` to history.
    fn begin_resolution(&mut self, action: &str, selected: &SelectedFault) {
        let step = self
            .instance
            .tree
            .get_run(selected.origin)
            .map(|run| &self.definition[run.step]);
        let step_name: &str = match step {
            Some(step) if selected.unhandled.target == FaultTarget::Step && step.uses().is_some() => step.label(),
            _ => &selected.unhandled.fault.step,
        };
        self.record_notice(action, step_name);
        self.remove_fault(selected.ticket);
    }

    /// Whether the resolution of an earlier fault has removed the `selected` fault or its run.
    fn is_resolved(&self, selected: &SelectedFault) -> bool {
        let tree = &self.instance.tree;
        tree.get_fault(selected.ticket).is_none() || tree.get_run(selected.origin).is_none()
    }

    fn signal_callee(&mut self, request: Ticket, signal: Signal) {
        let entry = (request, signal);
        if self.effects.signals.last() != Some(&entry) {
            self.effects.signals.push(entry);
        }
        self.instance.tree.update_node(request, |kind| {
            if let NodeKind::Request(node) = kind {
                node.is_callee_idle = false;
            }
        });
    }

    fn retry_steps(&mut self, name: Option<&str>, new_key: bool) -> Result<(), InputError> {
        let selection = self.select_faults(name)?;
        // A new key can execute work twice. If no step is named and some have key conflicts, only those get one.
        let is_conflict = |selected: &SelectedFault| selected.unhandled.fault.code == KEY_CONFLICT;
        let conflicting_origins: BTreeSet<Ticket> = selection
            .iter()
            .filter(|selected| is_conflict(selected))
            .map(|selected| selected.origin)
            .collect();
        let renews_only_conflicts = name.is_none() && !conflicting_origins.is_empty();
        for selected in selection {
            if self.is_resolved(&selected) {
                continue;
            }
            self.begin_resolution("retry", &selected);
            let new_key = new_key && (!renews_only_conflicts || conflicting_origins.contains(&selected.origin));
            match selected.unhandled.target {
                FaultTarget::Callee(request) => {
                    let step = selected.callee_step;
                    self.signal_callee(request, Signal::RetryStep { step, new_key });
                }
                FaultTarget::Output => self.instance.header.work_queue.push_back(ROOT),
                FaultTarget::Step => self.retry_step(selected.origin, selected.unhandled, new_key),
            }
        }
        Ok(())
    }

    fn retry_step(&mut self, origin: Ticket, mut unhandled: UnhandledFault, new_key: bool) {
        let Some(run) = self.instance.tree.get_run(origin) else {
            return;
        };
        // 0.1.0 left a saga faulted after it had compensated. Executing it again would repeat the undone steps.
        let is_compensated_saga = self.has_positional_keys()
            && self.instance.header.has_undone
            && self.collects_undos(run)
            && !run.has_live_state()
            && unhandled.class != FaultClass::OperatorOnly;
        if is_compensated_saga {
            unhandled.fault.compensated = true;
            return self.search_for_handler(origin, unhandled);
        }
        if new_key {
            self.request_new_key(origin);
        }
        let was_interrupted = self.continue_interrupted_run(origin);
        if !was_interrupted {
            self.end_faulted_run(origin, CloseReason::Restart);
        }
    }

    /// Makes the next requests of the run `ticket` use new idempotency keys.
    fn request_new_key(&mut self, ticket: Ticket) {
        let has_slots = self
            .get_activity_use(ticket)
            .is_none_or(|uses| !uses.properties.slots().is_empty());
        let Some(run) = self.instance.tree.get_run_mut(ticket) else {
            return;
        };
        if has_slots && !run.has_live_state() {
            run.key = run.key.derive_child(labels::NEW_KEY, 0);
        } else {
            run.get_extension_mut().needs_new_key = true;
        }
    }

    /// Completes the step `name`, or the step with the oldest fault, with the JSON `result`.
    fn skip_steps(&mut self, name: Option<&str>, result: &str) -> Result<(), InputError> {
        let mut selection = self.select_faults(name)?;
        if name.is_none() {
            selection.truncate(1);
        }
        let is_in_vars =
            |selected: &SelectedFault| selected.origin == ROOT && selected.unhandled.target == FaultTarget::Step;
        if selection.iter().any(is_in_vars) {
            return Err(InputError::FaultInVars);
        }
        check_value_size(result)?;
        let value = self.open_values().store_value(Value::Inline(result.into()));
        let value = value.map_err(|fault| InputError::InvalidSkipResult {
            cause: fault.message.clone(),
        })?;
        for selected in selection {
            if self.is_resolved(&selected) {
                continue;
            }
            self.begin_resolution("skip", &selected);
            match selected.unhandled.target {
                FaultTarget::Callee(request) => {
                    self.signal_callee(request, Signal::skip(selected.callee_step, result.into()))
                }
                FaultTarget::Output => self.effects.outcome = Some(InstanceOutcome::Completed(result.into())),
                FaultTarget::Step => self.end_faulted_run(selected.origin, CloseReason::Completed(value.clone())),
            }
        }
        Ok(())
    }

    fn end_faulted_run(&mut self, origin: Ticket, reason: CloseReason) {
        let is_cancelled = self.instance.tree.get_run(origin).is_some_and(Run::is_cancel_sent);
        self.drain_run(origin, if is_cancelled { CloseReason::Cancelled } else { reason });
    }
}
