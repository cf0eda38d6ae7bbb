//! Computes the variables that each `undo` captures, and checks that an enclosing step can run it.

use super::compile::Compiler;
use super::variables::{Assignment, VariableUse, is_builtin_variable};
use super::{Definition, Problem, StepId};

/// An `undo` that contains an expression.
struct EnclosingUndo {
    /// The list of the undo's steps.
    list: StepId,
    undone_step: StepId,
}

impl Compiler<'_> {
    /// Adds the variable of `variable_use` to the `captures` and `required_results` of each enclosing `undo`.
    pub fn record_undo_dependencies(&mut self, variable_use: &VariableUse, assignments: &[Assignment]) {
        let Some(step) = variable_use.step else { return };
        let name = &*variable_use.name;
        for enclosing in list_enclosing_undos(&self.definition, step) {
            let is_captured = is_captured(&self.definition, enclosing.undone_step, name);
            let result_assignment = assignments
                .iter()
                .find(|assignment| *assignment.name == *name && is_result(&self.definition, assignment, &enclosing));
            let Some(undo) = &mut self.get_step_mut(enclosing.undone_step).undo else {
                continue;
            };
            if is_captured && !undo.captures.iter().any(|captured| **captured == *name) {
                undo.captures.push(name.into());
            }
            if let Some(assignment) = result_assignment
                && !undo.required_results.contains(&assignment.name)
            {
                undo.required_results.push(assignment.name.clone());
            }
        }
    }

    /// Rejects each `undo` that no enclosing step collects.
    pub fn check_undos(&mut self) {
        for step in self.definition.iter_step_ids() {
            let Some(undo) = &self.definition[step].undo else {
                continue;
            };
            if !has_undo_collector(&self.definition, step) {
                let problem = Problem::error(&self.definition[undo.steps].span, "no enclosing step runs this `undo`");
                self.report_step_problem(Some(step), problem.help("put its step inside a `saga`".to_owned()));
            }
        }
    }
}

fn list_enclosing_undos(definition: &Definition, step: StepId) -> Vec<EnclosingUndo> {
    let to_undo = |list| {
        let undone_step = definition.find_undone_step(list)?;
        Some(EnclosingUndo { list, undone_step })
    };
    definition.lineage(step).filter_map(to_undo).collect()
}

/// Whether the undo of `undone_step` saves the value of `name` when that step completes. A variable of `vars` is read
/// when the undo runs instead, unless an enclosing step shadows it.
fn is_captured(definition: &Definition, undone_step: StepId, name: &str) -> bool {
    if is_builtin_variable(name) {
        return false;
    }
    let mut ancestors = definition.lineage(undone_step);
    !definition.vars.contains_key(name) || ancestors.any(|ancestor| definition[ancestor].provides_name(name))
}

/// Whether `assignment` is made by the step of `undo` or by a step inside it, and not by the undo itself.
fn is_result(definition: &Definition, assignment: &Assignment, undo: &EnclosingUndo) -> bool {
    let mut ancestors_outside_undo = definition
        .lineage(assignment.step)
        .take_while(|&step| step != undo.list);
    ancestors_outside_undo.any(|step| step == undo.undone_step)
}

/// Whether an ancestor of `step` collects undos. The search ends at an enclosing `undo`.
fn has_undo_collector(definition: &Definition, step: StepId) -> bool {
    let ancestors = definition.lineage(step).skip(1);
    let mut ancestors_inside_undo = ancestors.take_while(|&list| definition.find_undone_step(list).is_none());
    ancestors_inside_undo.any(|ancestor| definition.find_info(ancestor).is_some_and(|info| info.collects_undos))
}
