//! Registers and starts undos, and tracks the requests whose outcome is unknown, which count as executed.

use super::driver::Turn;
use crate::definition::StepId;
use crate::environment::ReadError;
use crate::fault_codes::{OUTCOME_UNKNOWN, RequestOutcome};
use crate::instance::{IncompleteUndo, Instance, NO_UNDO, Run, UndoRecord};
use crate::work_key::{WorkKey, labels};
use std::sync::Arc;
use wend_sdk::{Fault, Ticket};

/// The maximum number of unknown outcomes that are tracked for one step. At this limit, a success resolves none.
const MAX_UNKNOWN_OUTCOMES: usize = 64;

impl Turn<'_> {
    /// Returns the nearest run at or above `ticket` whose step has an undo.
    fn find_undoable_run(&self, ticket: Ticket) -> Option<Ticket> {
        let mut lineage = self.instance.tree.iter_lineage_below_undo(ticket);
        lineage
            .find(|(_, run)| self.definition[run.step].undo.is_some())
            .map(|(ticket, _)| ticket)
    }

    /// Adds `base_key` to the unknown outcomes for `owner` if `request_outcome` is `Unknown`, and removes it if
    /// `request_outcome` is `Applied`.
    pub(super) fn track_unknown_outcome(&mut self, owner: Ticket, base_key: WorkKey, request_outcome: RequestOutcome) {
        if !matches!(request_outcome, RequestOutcome::Applied | RequestOutcome::Unknown) {
            return;
        }
        let unknown_outcomes = match self.find_undoable_run(owner) {
            None => &mut self.instance.header.unknown_outcomes,
            Some(undoable) => {
                self.instance.header.may_have_undos = true;
                let Some(run) = self.instance.tree.get_run_mut(undoable) else {
                    return;
                };
                if request_outcome == RequestOutcome::Applied && run.extension.is_none() {
                    return;
                }
                &mut run.get_extension_mut().unknown_outcomes
            }
        };
        if unknown_outcomes.len() >= MAX_UNKNOWN_OUTCOMES {
            return;
        }
        unknown_outcomes.retain(|&key| key != base_key);
        if request_outcome == RequestOutcome::Unknown {
            unknown_outcomes.push(base_key);
        }
    }

    /// Records that the run `ticket` has assigned the variable `name`, for each enclosing undo that requires it.
    pub(super) fn track_assigned_result(&mut self, ticket: Ticket, name: &Arc<str>) {
        let is_awaited = |run: &Run| {
            let is_required = self.definition[run.step]
                .undo
                .as_ref()
                .is_some_and(|undo| undo.required_results.contains(name));
            is_required && !run.get_extension().assigned_results.contains(name)
        };
        for undoable in self.instance.tree.filter_lineage(ticket, is_awaited) {
            if let Some(extension) = self.instance.tree.get_extension_mut(undoable) {
                extension.assigned_results.push(name.clone());
            }
        }
    }

    /// Returns the variables that the undo of `run` reads and that `run` has not assigned.
    fn list_unset_results(&self, run: &Run) -> Vec<Arc<str>> {
        let required = self.definition[run.step]
            .undo
            .iter()
            .flat_map(|undo| &undo.required_results);
        required
            .filter(|name| !run.get_extension().assigned_results.contains(name))
            .cloned()
            .collect()
    }

    /// Returns the variables that compensating the step that encloses `origin` requires, if that step never assigned
    /// them.
    pub(super) fn find_missing_results(&mut self, origin: Ticket) -> Option<Vec<Arc<str>>> {
        let undoable = self.find_undoable_run(origin)?;
        let first_key = self.instance.tree.get_run(undoable)?.first_key?;
        let registered_undo = Self::ignore_read_error(self.open_undo_log().find_registered_undo(first_key));
        let tree = &self.instance.tree;
        if let Some(number) = registered_undo {
            let mut incomplete_undos = tree
                .iter_lineage(undoable)
                .flat_map(|(_, run)| &run.get_extension().incomplete_undos);
            return incomplete_undos
                .find(|undo| undo.number == number)
                .map(|undo| undo.unset_variables.clone());
        }
        let run = tree.get_run(undoable)?;
        if run.get_extension().unknown_outcomes.is_empty() {
            return None;
        }
        let unset_results = self.list_unset_results(run);
        (!unset_results.is_empty()).then_some(unset_results)
    }

    pub(super) fn collects_undos(&self, run: &Run) -> bool {
        self.get_activity_info(run.step).is_some_and(|info| info.collects_undos)
    }

    /// Whether cancelling `ticket` would run an undo in this instance.
    pub(super) fn would_compensate_run(&self, ticket: Ticket) -> bool {
        self.has_pending_undo(ticket, false)
    }

    fn has_pending_undo(&self, ticket: Ticket, is_below_collector: bool) -> bool {
        let tree = &self.instance.tree;
        let Some(run) = tree.get_run(ticket) else { return false };
        if !self.definition[run.step].contains_undo {
            return false;
        }
        let is_collected = is_below_collector || self.collects_undos(run);
        if is_collected {
            let has_registered_undos = run.undo_heap.is_some_and(|root| root != NO_UNDO);
            let may_have_executed = self.definition[run.step].undo.is_some()
                && (!run.get_extension().unknown_outcomes.is_empty() || self.has_effects_in_flight(ticket));
            if has_registered_undos || may_have_executed {
                return true;
            }
        }
        // The newest children are the most likely to have a request in flight.
        tree.iter_children(ticket)
            .rev()
            .any(|child| self.has_pending_undo(child, is_collected))
    }

    /// Whether a call below `ticket`, other than that of `origin`, is running. Its callee may have undos.
    pub(super) fn has_other_callee(&self, ticket: Ticket, origin: Ticket) -> bool {
        let tree = &self.instance.tree;
        if tree.cancellable_requests.is_empty() {
            return false;
        }
        let is_awaited_call = |wait| tree.cancellable_requests.contains(&wait) && self.is_call(wait);
        let is_caller = ticket != origin && tree.iter_waits(ticket).any(is_awaited_call);
        is_caller
            || tree
                .iter_children(ticket)
                .any(|child| self.has_other_callee(child, origin))
    }

    /// Whether cancelling this instance, for a fault at `origin`, might run an undo here or in a callee. It does
    /// not traverse the tree, and may return a false positive.
    pub(super) fn may_compensate_in_call_tree(&self, origin: Ticket) -> bool {
        let Instance { header, tree, .. } = &*self.instance;
        let has_undoable_task = self.definition[StepId::ROOT].contains_undo && !tree.running_tasks.is_empty();
        let is_other_call = |&request: &Ticket| tree.get_owner(request) != origin && self.is_call(request);
        header.may_have_undos || has_undoable_task || tree.cancellable_requests.iter().any(is_other_call)
    }

    /// Merges the undo heap of the closing run `ticket` into that of the nearest collector above it. If the run has its
    /// own undo and may have executed, that undo replaces the heap.
    pub(super) fn propagate_undos(&mut self, ticket: Ticket, is_completed: bool) -> Result<(), Fault> {
        let Some(run) = self.instance.tree.get_run_mut(ticket) else {
            return Ok(());
        };
        let mut heap = run.undo_heap.take().unwrap_or(NO_UNDO);
        let mut incomplete_undos = run.get_extension().incomplete_undos.clone();
        let may_have_executed = is_completed || !run.get_extension().unknown_outcomes.is_empty();
        let has_undo = self.definition[run.step].undo.is_some();
        if is_completed && let Some(undo_target) = run.undo_target {
            self.open_undo_log().increment_undo_count(undo_target)?;
        }
        if has_undo && may_have_executed {
            self.instance.header.may_have_undos = true;
            self.open_undo_log().delete_heap(heap)?;
            incomplete_undos.clear();
            heap = self.register_undo(ticket, is_completed, &mut incomplete_undos)?;
        }
        if heap == NO_UNDO {
            return Ok(());
        }
        let Some((collector, collector_heap)) = self.find_collector(ticket) else {
            return self.open_undo_log().delete_heap(heap);
        };
        let merged_heap = self.open_undo_log().merge_heaps(collector_heap, heap)?;
        self.set_undo_heap(collector, merged_heap);
        if !incomplete_undos.is_empty()
            && let Some(extension) = self.instance.tree.get_extension_mut(collector)
        {
            extension.incomplete_undos.append(&mut incomplete_undos);
        }
        Ok(())
    }

    /// Returns the nearest run at or above `ticket` that has an undo heap, and the root of that heap. The search stops
    /// at an undo, because a saga does not compensate the steps of its own undos.
    fn find_collector(&self, ticket: Ticket) -> Option<(Ticket, u64)> {
        let mut lineage = self.instance.tree.iter_lineage_below_undo(ticket);
        lineage.find_map(|(collector, run)| Some((collector, run.undo_heap?)))
    }

    /// Adds the undo of the closing run `ticket` to the undo log, and returns its number. Returns `NO_UNDO` if the undo
    /// is incomplete and another is already registered for the same work.
    fn register_undo(
        &mut self,
        ticket: Ticket,
        is_completed: bool,
        incomplete_undos: &mut Vec<IncompleteUndo>,
    ) -> Result<u64, Fault> {
        let Some(run) = self.instance.tree.get_run(ticket) else {
            return Ok(NO_UNDO);
        };
        let Some(undo) = &self.definition[run.step].undo else {
            return Ok(NO_UNDO);
        };
        let unset_variables = if is_completed {
            Vec::new()
        } else {
            self.list_unset_results(run)
        };
        let captures = undo.captures.iter().filter(|name| !unset_variables.contains(name));
        let locals = captures
            .filter_map(|name| Some((name.clone(), self.resolve_name(ticket, name)?)))
            .collect();
        let first_key = run.first_key.unwrap_or(run.key);
        let record = UndoRecord {
            step: run.step,
            key: run.key,
            first_key,
            locals,
        };
        if unset_variables.is_empty() {
            return self.open_undo_log().create_heap(record);
        }
        if self.open_undo_log().find_registered_undo(first_key)?.is_some() {
            return Ok(NO_UNDO);
        }
        let number = self.open_undo_log().create_heap(record)?;
        incomplete_undos.push(IncompleteUndo {
            number,
            first_key,
            unset_variables,
        });
        Ok(number)
    }

    pub(super) fn set_undo_heap(&mut self, collector: Ticket, root: u64) {
        if let Some(run) = self.instance.tree.get_run_mut(collector) {
            run.undo_heap = Some(root);
        }
    }

    /// Takes an incomplete undo of `collector` that no later attempt has replaced.
    fn take_incomplete_undo(&mut self, collector: Ticket) -> Result<Option<IncompleteUndo>, Fault> {
        loop {
            let extension = self.instance.tree.get_extension_mut(collector);
            let Some(undo) = extension.and_then(|extension| extension.incomplete_undos.pop()) else {
                return Ok(None);
            };
            if self.open_undo_log().find_registered_undo(undo.first_key)? == Some(undo.number) {
                return Ok(Some(undo));
            }
        }
    }

    /// Starts the newest undo of `collector` as its child `ticket`. Incomplete undos come first, because an operator
    /// must decide about them before anything is compensated.
    pub(super) fn start_undo(&mut self, collector: Ticket, ticket: Ticket) -> Result<(), Fault> {
        let Some(root) = self.instance.tree.get_run(collector).and_then(|run| run.undo_heap) else {
            return Ok(());
        };
        let incomplete = self.take_incomplete_undo(collector)?;
        let record = match &incomplete {
            Some(undo) => self.open_undo_log().extract_undo(undo.number)?,
            None => {
                let (record, new_root) = self.open_undo_log().pop_undo(root)?;
                self.set_undo_heap(collector, new_root);
                record
            }
        };
        let step_index = record.step.0 as usize;
        let Some(undo) = self
            .definition
            .steps
            .get(step_index)
            .and_then(|step| step.undo.as_ref())
        else {
            let cause = format!("a registered undo refers to step {step_index}, which has no `undo`");
            return Err(self.data.record_read_error(ReadError::Corrupt(cause)));
        };
        let mut run = Run {
            is_shielded: true,
            locals: record.locals,
            undo_target: Some(record.first_key),
            ..Run::new(undo.steps, record.key.derive_child(labels::UNDO, 1), self.now)
        };
        if let Some(IncompleteUndo { unset_variables, .. }) = incomplete {
            run.get_extension_mut().unset_variables = unset_variables;
            run.get_extension_mut().needs_confirmation = true;
        }
        if let Some(extension) = self.instance.tree.get_extension_mut(collector) {
            extension.has_compensated = true;
        }
        self.start_run(ticket, collector, run);
        Ok(())
    }

    /// Fails if the run `ticket` is an incomplete undo that is executed for the first time.
    pub(super) fn confirm_undo(&mut self, ticket: Ticket) -> Result<(), Fault> {
        let run = self.instance.tree.get_run_mut(ticket);
        let Some(run) = run.filter(|run| run.get_extension().needs_confirmation) else {
            return Ok(());
        };
        run.get_extension_mut().needs_confirmation = false;
        let names = run.get_extension().unset_variables.join("`, `");
        let message = format_args!(
            "the step that this undoes may have taken effect, but did not set `{names}`, which the undo reads. Undo it \
             by other means and use `wend skip`, or use `wend retry` to run the undo with `{names}` undefined"
        );
        Err(Fault::permanent(OUTCOME_UNKNOWN, message))
    }
}
