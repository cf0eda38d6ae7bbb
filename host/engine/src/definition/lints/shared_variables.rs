//! Reports data races: variables that concurrent branches assign and read.

use super::later_reads::find_later_read;
use crate::definition::compile::Compiler;
use crate::definition::variables::Assignment;
use crate::definition::{Definition, Problem, Span, StepId};
use std::collections::{BTreeMap, BTreeSet};
use wend_sdk::Json;

#[derive(Clone, Copy, PartialEq)]
enum Access {
    Read,
    Write,
}

/// How one branch uses one variable.
#[derive(Default)]
struct Usage<'a> {
    writes: Vec<&'a Assignment>,
    /// The first write that discards the previous value, unlike `set: {n: "${n + 1}"}`.
    overwrite: Option<&'a Assignment>,
    /// The first read that is not atomic with a write.
    read: Option<&'a Span>,
}

/// The usage of each variable by the concurrent slots of each step.
type Usages<'a> = BTreeMap<(StepId, &'a str), BTreeMap<StepId, Usage<'a>>>;

impl Compiler<'_> {
    /// Reports each variable whose value, where it is read, depends on the order of concurrent branches.
    pub fn check_shared_variables(&mut self, assignments: &[Assignment]) {
        if self.options.stored {
            return;
        }
        let usages = collect_usages(&self.definition, &self.concurrent_slots, assignments);
        let find_problem = |(&(step, _), branches)| {
            let race = find_race(&self.definition, branches);
            race.or_else(|| find_unordered_result(&self.definition, assignments, step, branches))
        };
        let problems: Vec<Problem> = usages.iter().filter_map(find_problem).collect();
        self.definition.report.problems.extend(problems);
    }
}

fn collect_usages<'a>(
    definition: &'a Definition,
    concurrent_slots: &BTreeSet<StepId>,
    assignments: &'a [Assignment],
) -> Usages<'a> {
    // Yields each concurrent slot around `step` in which `name` is the variable that its sibling slots see.
    let find_branches = |step: StepId, name: &'a str, access: Access| {
        let is_declared = definition.vars.contains_key(name);
        let is_shared = move |&slot: &StepId| {
            let is_local = access == Access::Write && !is_declared && definition[slot].scope;
            !is_local && !definition[slot].provides_name(name)
        };
        let slots = definition
            .lineage(step)
            .take_while(is_shared)
            .filter(|slot| concurrent_slots.contains(slot));
        slots.filter_map(move |slot| Some(((definition[slot].parent?, name), slot)))
    };
    let mut usages = Usages::new();
    for assignment in assignments {
        for (variable, branch) in find_branches(assignment.step, &assignment.name, Access::Write) {
            let usage = usages.entry(variable).or_default().entry(branch).or_default();
            usage.writes.push(assignment);
            if usage.overwrite.is_none() && !is_atomic_update(definition, assignment) {
                usage.overwrite = Some(assignment);
            }
        }
    }
    for step in definition.iter_step_ids() {
        let reads = definition.variable_reads.get(&Some(step)).into_iter().flatten();
        for read in reads.filter(|read| !is_atomic_read(definition, step, &read.name)) {
            for (variable, branch) in find_branches(step, &read.name, Access::Read) {
                if let Some(usage) = usages.get_mut(&variable).and_then(|branches| branches.get_mut(&branch)) {
                    usage.read.get_or_insert(&read.span);
                }
            }
        }
    }
    usages
}

/// Whether one callback both reads the variable's previous value and assigns the new one.
fn is_atomic_update(definition: &Definition, Assignment { step, name, .. }: &Assignment) -> bool {
    let target_index = definition[*step]
        .uses()
        .and_then(|uses| uses.targets.get_index_of(name));
    let mut reads = definition.variable_reads.get(&Some(*step)).into_iter().flatten();
    target_index.is_some_and(|index| reads.any(|read| *read.name == **name && read.assigned_count <= index))
}

/// Whether no other branch can run between the assignment of `name` and a read of it by `step`. That holds within one
/// callback, and for an undo, which captures the result of its step.
fn is_atomic_read(definition: &Definition, step: StepId, name: &str) -> bool {
    let assigns_in_callback = |step: StepId| definition[step].uses().is_some_and(|uses| uses.targets.contains(name));
    let mut undone_steps = definition
        .lineage(step)
        .filter_map(|list| definition.find_undone_step(list));
    let is_captured = |undone: StepId| {
        !definition.vars.contains_key(name)
            && (definition[undone].assign.as_deref() == Some(name) || assigns_in_callback(undone))
    };
    assigns_in_callback(step) || undone_steps.any(is_captured)
}

fn get_constant<'a>(definition: &'a Definition, Assignment { step, name, .. }: &Assignment) -> Option<&'a Json> {
    let uses = definition[*step].uses().filter(|uses| uses.targets.contains(name))?;
    uses.written
        .get(&**name)
        .filter(|value| !value.to_string().contains("${"))
}

/// Whether several of `branches` write the variable, other than as a flag that each sets to the value of `overwrite`.
fn has_conflicting_writes<'a>(
    definition: &Definition,
    branches: impl Iterator<Item = &'a Usage<'a>> + Clone,
    overwrite: &Assignment,
) -> bool {
    let constant = get_constant(definition, overwrite);
    let mut writes = branches.clone().flat_map(|usage| &usage.writes);
    let is_flag = constant.is_some() && writes.all(|write| get_constant(definition, write) == constant);
    // Every branch that has a `Usage` writes the variable.
    branches.count() > 1 && !is_flag
}

/// Warns of a variable that several branches of `step` assign, and that is read after they have all ended.
fn find_unordered_result(
    definition: &Definition,
    assignments: &[Assignment],
    step: StepId,
    branches: &BTreeMap<StepId, Usage>,
) -> Option<Problem> {
    // A race cancels its losers, so reading its winner's variable is the intended use.
    let completing_branches = branches
        .iter()
        .filter(|&(&slot, _)| !definition[slot].races)
        .map(|(_, usage)| usage);
    let overwrite = completing_branches.clone().find_map(|usage| usage.overwrite)?;
    if !has_conflicting_writes(definition, completing_branches, overwrite) {
        return None;
    }
    let name = &overwrite.name;
    let read = find_later_read(definition, assignments, step, name)?;
    let message = format!("concurrent branches assign `{name}`, so this reads the value that was assigned last");
    let problem = Problem::warning(read, message).help("give each branch its own variable".to_owned());
    Some(Problem {
        step: Some(definition[step].path.clone()),
        ..problem
    })
}

fn find_race(definition: &Definition, branches: &BTreeMap<StepId, Usage>) -> Option<Problem> {
    let (overwrite, read) = branches.values().find_map(|usage| usage.overwrite.zip(usage.read))?;
    if !has_conflicting_writes(definition, branches.values(), overwrite) {
        return None;
    }
    let name = &overwrite.name;
    let message = format!("concurrent branches assign `{name}`, so this can read the value from another branch");
    let problem = if definition.vars.contains_key(name) {
        // Sharing a declared variable may be intended.
        let help = format!("update `{name}` in a single `set`, or give each branch its own variable");
        Problem::warning(read, message).help(help)
    } else {
        Problem::error(read, message).help("give each branch its own variable".to_owned())
    };
    Some(Problem {
        step: Some(definition[overwrite.step].path.clone()),
        ..problem
    })
}
