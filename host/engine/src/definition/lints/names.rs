//! Checks that each variable that an expression reads is in scope, and that no assignment is shadowed.

use crate::definition::compile::Compiler;
use crate::definition::variables::{Assignment, VariableUse, is_builtin_variable};
use crate::definition::{Definition, Problem, StepId};
use crate::suggestion::suggest;
use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

const INSTANCE_FIELDS: [&str; 4] = ["id", "workflow", "started_at", "scheduled_at"];

/// The variables that are assigned in each scope, except those in `vars`. The key `None` is the workflow's scope.
type Scopes = HashMap<Option<StepId>, BTreeSet<Arc<str>>>;

impl Compiler<'_> {
    /// Reports shadowed `assignments`, and those of `variable_uses` that do not resolve. Returns the other uses.
    pub fn check_names(&mut self, variable_uses: Vec<VariableUse>, assignments: &[Assignment]) -> Vec<VariableUse> {
        let scopes = collect_scopes(&self.definition, assignments);
        for assignment in assignments {
            if let Some(problem) = check_shadowing(&self.definition, &scopes, assignment) {
                self.report_step_problem(Some(assignment.step), problem);
            }
        }
        let mut accepted_uses = Vec::new();
        for variable_use in variable_uses {
            match check_variable_use(&self.definition, &scopes, &variable_use) {
                // A step that failed to compile may assign any variable, so then only a likely typo is reported.
                Some(problem) if !self.has_invalid_step || problem.has_suggestion() => {
                    self.report_step_problem(variable_use.step, problem);
                }
                _ => accepted_uses.push(variable_use),
            }
        }
        accepted_uses
    }
}

fn collect_scopes(definition: &Definition, assignments: &[Assignment]) -> Scopes {
    let mut scopes = Scopes::new();
    for Assignment { step, name, .. } in assignments {
        if !definition.vars.contains_key(name) {
            let scope = find_scope(definition, *step);
            scopes.entry(scope).or_default().insert(name.clone());
        }
    }
    scopes
}

/// Returns the innermost slot around `step` that has its own variables.
fn find_scope(definition: &Definition, step: StepId) -> Option<StepId> {
    definition.lineage(step).find(|&ancestor| definition[ancestor].scope)
}

/// Rejects an assignment to a name that an enclosing activity provides, and warns of one that shadows an outer variable.
fn check_shadowing(definition: &Definition, scopes: &Scopes, assignment: &Assignment) -> Option<Problem> {
    let Assignment { step, name, span } = assignment;
    let scope = if definition.vars.contains_key(name) {
        None
    } else {
        find_scope(definition, *step)
    };
    let mut ancestors_in_scope = definition
        .lineage(*step)
        .take_while(|&ancestor| Some(ancestor) != scope);
    if ancestors_in_scope.any(|ancestor| definition[ancestor].sees.contains(name)) {
        let message = format!("`{name}` is provided by an enclosing step, and cannot be assigned");
        return Some(Problem::error(span, message).help("choose another name".to_owned()));
    }

    let is_assigned_in = |scope: Option<StepId>| scopes.get(&scope).is_some_and(|names| names.contains(name));
    let mut outer_steps = definition.lineage(scope?).skip(1);
    if !is_assigned_in(None) && !outer_steps.any(|outer_step| is_assigned_in(Some(outer_step))) {
        return None;
    }
    let message = format!("this assigns a new `{name}` that is local to the item, and shadows the outer variable");
    let help = format!("to share `{name}`, declare it under `vars`; otherwise choose another name");
    Some(Problem::warning(span, message).help(help))
}

fn check_variable_use(definition: &Definition, scopes: &Scopes, variable_use: &VariableUse) -> Option<Problem> {
    let VariableUse { span, name, .. } = variable_use;
    if is_builtin_variable(name) {
        return check_builtin_field(definition, variable_use);
    }
    if let Some(declaration_index) = definition.vars.get_index_of(&**name) {
        let is_forward_reference = variable_use
            .initializer_index
            .is_some_and(|initializer_index| declaration_index >= initializer_index);
        return is_forward_reference.then(|| Problem::error(span, format!("`{name}` is read before it is declared")));
    }
    let iter_local_names = || iter_local_names(definition, scopes, variable_use);
    if iter_local_names().any(|local_name| local_name == name) {
        return None;
    }
    let mut inputs = definition.inputs.iter().flatten();
    let help = if scopes.values().any(|names| names.contains(&**name)) {
        Some(format!(
            "`{name}` is set only in another scope; declare it under `vars` to share it"
        ))
    } else if inputs.any(|input| input.name == *name) {
        Some(format!("did you mean `input.{name}`?"))
    } else {
        let declared_names = definition.vars.keys().map(|name| &**name);
        suggest(
            name,
            declared_names.chain(iter_local_names()).chain(["input", "instance"]),
        )
    };
    Some(Problem::error(span, format!("unknown variable `{name}`")).help(help))
}

/// Rejects a field of `input` or `instance` that does not exist.
fn check_builtin_field(definition: &Definition, variable_use: &VariableUse) -> Option<Problem> {
    let VariableUse { span, name, field, .. } = variable_use;
    let field = field.as_deref()?;
    match (&**name, &definition.inputs) {
        ("input", Some(inputs)) if inputs.iter().all(|input| input.name != field) => {
            let input_names = inputs.iter().map(|input| &*input.name);
            Some(Problem::unknown(span, "input", field, input_names))
        }
        ("instance", _) if !INSTANCE_FIELDS.contains(&field) => Some(Problem::unknown(
            span,
            "field of `instance`",
            field,
            INSTANCE_FIELDS.into_iter(),
        )),
        _ => None,
    }
}

/// Iterates over the names that activities provide to `variable_use`, and those that are assigned in its scopes.
fn iter_local_names<'a>(
    definition: &'a Definition,
    scopes: &'a Scopes,
    variable_use: &'a VariableUse,
) -> impl Iterator<Item = &'a str> {
    let iter_ancestors = || variable_use.step.iter().flat_map(|&step| definition.lineage(step));
    let inherited_names = iter_ancestors().flat_map(|ancestor| &definition[ancestor].sees);
    let provided_names = variable_use.provided_names.iter().chain(inherited_names);

    // An initializer in `vars` is evaluated before any step has assigned a variable.
    let workflow_scope = scopes.get(&None).filter(|_| variable_use.initializer_index.is_none());
    let enclosing_scopes = iter_ancestors().filter_map(|ancestor| scopes.get(&Some(ancestor)));
    let assigned_names = enclosing_scopes.chain(workflow_scope).flatten();
    provided_names.chain(assigned_names).map(|name| &**name)
}
