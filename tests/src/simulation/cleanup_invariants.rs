//! Checks that each `finally` and each `undo` runs exactly once.

use super::final_state::{FinalInstance, FinalState};
use super::harness::ExecutionCounts;
use super::program::{Program, Role, StepFacts};
use anyhow::{Result, bail, ensure};
use wend_host::Status;

pub fn check_cleanup(program: &Program, final_state: &FinalState, execution_counts: &ExecutionCounts) -> Result<()> {
    for (id, instance) in &final_state.instances {
        let get_count = |step: &str| execution_counts.get(&(id.clone(), step.into())).copied().unwrap_or(0);
        for (marker_step, facts) in &program.steps {
            let Role::Finally(try_step) = &facts.role else { continue };
            let try_count = get_count(try_step);
            let finally_count = get_count(marker_step);
            ensure!(
                finally_count == try_count || (finally_count < try_count && instance.status == Status::Terminated),
                "a `finally` has not run exactly once: {id} executed {try_step} {try_count} times, and its `finally` \
                 {finally_count} times"
            );
        }
        UndoModel::new(program).check_history(id, instance)?;
    }
    Ok(())
}

/// A model of an instance's undo log, which is reconstructed from its history.
struct UndoModel<'p> {
    program: &'p Program,
    /// The undos of the completed steps, oldest first.
    pending_undos: Vec<PendingUndo<'p>>,
    undone_steps: Vec<&'p str>,
    /// Whether an operator has retried any step.
    has_operator_retry: bool,
    /// The steps with an undo that have faulted. History does not record when they closed, so the undos that they owned
    /// at that time are unknown.
    faulted_steps: Vec<&'p str>,
    /// The steps with an undo that did not complete and may have aborted a request. Their undo may run instead of the
    /// undos inside them. The payment simulation checks exactly when it must.
    possibly_executed_steps: Vec<&'p str>,
}

#[derive(Clone, Copy, Debug)]
struct PendingUndo<'p> {
    step: &'p str,
    /// The outermost enclosing step that has closed since, or else `step`. A later run of it does not own this undo.
    closed_ancestor: &'p str,
    /// Whether the same work may have been repeated inside a step whose own undo has replaced this one.
    may_be_obsolete: bool,
}

impl<'p> UndoModel<'p> {
    fn new(program: &'p Program) -> Self {
        Self {
            program,
            pending_undos: Vec::new(),
            undone_steps: Vec::new(),
            has_operator_retry: false,
            faulted_steps: Vec::new(),
            possibly_executed_steps: Vec::new(),
        }
    }

    fn may_be_replaced_by_outer_undo(&self, step: &str) -> bool {
        self.possibly_executed_steps
            .iter()
            .any(|outer| *outer == step || self.is_inside(step, outer))
    }

    fn get_step_properties(&self, step: &str) -> &'p StepFacts {
        &self.program.steps[step]
    }

    fn is_inside(&self, step: &str, outer: &str) -> bool {
        self.get_step_properties(step)
            .ancestors
            .iter()
            .any(|ancestor| ancestor == outer)
    }

    fn find_enclosing_saga(&self, step: &str) -> Option<&'p String> {
        let mut ancestors = self.get_step_properties(step).ancestors.iter();
        ancestors.rfind(|ancestor| self.get_step_properties(ancestor).role == Role::Saga)
    }

    /// Whether history identifies the saga activation that the undo of `step` belongs to.
    fn has_unambiguous_saga(&self, step: &str) -> bool {
        let is_concurrent_collector =
            |facts: &StepFacts| facts.is_concurrent && (facts.has_undo || facts.role == Role::Saga);
        let mut ancestors = self.get_step_properties(step).ancestors.iter();
        !ancestors.any(|ancestor| is_concurrent_collector(self.get_step_properties(ancestor)))
    }

    /// Whether a later completion of `step` may have replaced the undo of an earlier one.
    fn may_replace_undo(&self, step: &str) -> bool {
        self.has_operator_retry || self.get_step_properties(step).is_retried
    }

    /// Removes and returns the undos that the closing run of `outer` owns.
    fn take_owned_undos(&mut self, outer: &str) -> Vec<PendingUndo<'p>> {
        let (owned, remaining) = self
            .pending_undos
            .iter()
            .partition(|undo| self.is_owned_by(undo, outer));
        self.pending_undos = remaining;
        owned
    }

    fn is_owned_by(&self, undo: &PendingUndo, outer: &str) -> bool {
        self.has_unambiguous_saga(undo.step) && self.is_inside(undo.closed_ancestor, outer)
    }

    /// Records that the step `outer` has closed and has passed its undos to its parent.
    fn propagate_undos(&mut self, outer: &'p str) {
        for index in 0..self.pending_undos.len() {
            if self.is_owned_by(&self.pending_undos[index], outer) {
                self.pending_undos[index].closed_ancestor = outer;
            }
        }
    }

    /// Marks the undos inside `outer` that its own undo may have replaced.
    fn mark_replaced_undos(&mut self, outer: &'p str) {
        let has_faulted = self.faulted_steps.contains(&outer);
        for index in 0..self.pending_undos.len() {
            let step = self.pending_undos[index].step;
            if self.is_inside(step, outer) && (has_faulted || self.may_replace_undo(step)) {
                self.pending_undos[index].may_be_obsolete = true;
            }
        }
    }

    fn check_history(mut self, id: &str, instance: &FinalInstance) -> Result<()> {
        for entry in &instance.history {
            self.has_operator_retry |= &*entry.kind == "retry";
            let generated_step = entry
                .step
                .as_deref()
                .and_then(|step| self.program.steps.get_key_value(step));
            let Some((step, facts)) = generated_step else { continue };
            if facts.has_undo && facts.has_request && matches!(&*entry.kind, "faulted" | "cancelled") {
                self.possibly_executed_steps.push(step);
            }
            match (&facts.role, &*entry.kind) {
                (Role::Undo(undone_step), "log") => self.check_undo(id, undone_step)?,
                (Role::Saga, "faulted" | "cancelled") => self.check_saga_is_compensated(id, step)?,
                (_, "completed") => self.record_completion(step),
                (_, "faulted") if facts.has_undo => self.faulted_steps.push(step),
                (_, "cancelled") if facts.has_undo => self.propagate_undos(step),
                _ => {}
            }
        }
        Ok(())
    }

    fn record_completion(&mut self, step: &'p str) {
        let facts = self.get_step_properties(step);
        let is_saga = facts.role == Role::Saga;
        let replaces_inner_undos = facts.has_undo || (is_saga && self.find_enclosing_saga(step).is_none());
        if replaces_inner_undos {
            if !self.faulted_steps.contains(&step) {
                self.take_owned_undos(step);
            }
            self.mark_replaced_undos(step);
        }
        if facts.has_undo || is_saga {
            self.propagate_undos(step);
        }
        if facts.has_undo {
            self.pending_undos.push(PendingUndo {
                step,
                closed_ancestor: step,
                may_be_obsolete: false,
            });
        }
    }

    /// Checks that `saga`, which has faulted or been cancelled, has run every undo that it owned.
    fn check_saga_is_compensated(&mut self, id: &str, saga: &str) -> Result<()> {
        for PendingUndo {
            step, may_be_obsolete, ..
        } in self.take_owned_undos(saga)
        {
            let may_be_skipped = may_be_obsolete
                || self.may_be_replaced_by_outer_undo(step)
                || (self.may_replace_undo(step) && self.undone_steps.contains(&step));
            ensure!(
                may_be_skipped,
                "an `undo` has not run: {id} had not undone {step} when {saga} ended"
            );
        }
        Ok(())
    }

    /// Checks that the undo of `step`, which has just started, was pending and was the newest in its saga.
    fn check_undo(&mut self, id: &str, step: &'p str) -> Result<()> {
        self.undone_steps.push(step);
        if self.possibly_executed_steps.contains(&step) {
            self.pending_undos.retain(|undo| undo.step != step);
            return Ok(());
        }
        let Some(index) = self.pending_undos.iter().rposition(|undo| undo.step == step) else {
            bail!("an `undo` has run that was not registered: {id}: {step}");
        };
        let undo = self.pending_undos.remove(index);
        let Some(saga) = self.find_enclosing_saga(undo.closed_ancestor) else {
            return Ok(());
        };
        if !self.has_unambiguous_saga(step) {
            return Ok(());
        }
        let must_run_first = |newer: &&PendingUndo| {
            self.is_owned_by(newer, saga)
                && !newer.may_be_obsolete
                && !self.may_replace_undo(newer.step)
                && !self.may_be_replaced_by_outer_undo(newer.step)
        };
        if let Some(newer) = self.pending_undos[index..].iter().find(must_run_first) {
            bail!("an `undo` has run out of order: {id} undid {step} before {newer:?}");
        }
        Ok(())
    }
}
