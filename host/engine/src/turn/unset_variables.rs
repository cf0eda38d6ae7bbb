//! Finds the variables that the rest of a live instance would read before any step could assign them.
//!
//! The analysis follows control flow forward from the live steps. A variable counts as set if it has a value now, or
//! if any step that can run before the read assigns it, even conditionally.

use super::driver::Turn;
use super::iteration_source::is_iterated_by_sibling;
use super::step_mapping::create_migration_fault;
use crate::definition::{Action, Definition, SlotRole, StepId, Use};
use crate::expr::Necessity;
use crate::instance::{CloseReason, NO_OWNER, NodeKind, ROOT, RunState};
use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use wend_sdk::descriptor::Look;
use wend_sdk::{Fault, Ticket};

type NameSet<'d> = HashSet<&'d str>;

struct UnsetRead<'d> {
    /// `None` for `output`.
    step: Option<StepId>,
    name: &'d str,
    is_conditional: bool,
}

impl<'a> Turn<'a> {
    /// Returns the variables that are unset because of this instance's data, not because of a migration: those that a
    /// branch which was not taken assigns, and those that the current definition already reads while they are unset.
    pub(super) fn find_conditionally_unset_variables(&self) -> NameSet<'a> {
        let analysis = Analysis::from_turn(self);
        let all_steps = (0..self.definition.steps.len() as u32).map(StepId);
        let passed_steps = all_steps.filter(|step| !analysis.reachable_steps.contains(step));
        let skipped_names = passed_steps.flat_map(|step| get_assigned_names(self.definition, step));
        skipped_names
            .chain(analysis.unset_reads.iter().map(|read| read.name))
            .collect()
    }

    /// Fails if a step or `output` would read a variable that was never set. A conditional read of one of
    /// `conditionally_unset` is accepted, because it presumably has the same condition as the assignment.
    pub(super) fn check_variables_are_set(&self, conditionally_unset: &NameSet) -> Result<(), Fault> {
        let is_unsafe = |read: &UnsetRead| !read.is_conditional || !conditionally_unset.contains(read.name);
        let unset_reads = Analysis::from_turn(self).unset_reads;
        let Some(UnsetRead { step, name, .. }) = unset_reads.into_iter().find(is_unsafe) else {
            return Ok(());
        };
        let reader = step.map_or("`output`".into(), |step| {
            format!("step `{}`", self.definition[step].label())
        });
        let remedy = "declare it under `vars`, assign it after the live step, or read it through `default`";
        Err(create_migration_fault(format_args!(
            "{reader} would read `{name}`, which was never set; {remedy}"
        )))
    }
}

/// The position of the analysis in the live tree.
#[derive(Clone, Copy)]
struct Context {
    /// The nearest live run, whose variables and locals are visible.
    run: Ticket,
    /// Whether the instance may finish without reaching this position.
    is_conditional: bool,
}

impl Context {
    fn to_conditional(self) -> Self {
        Self {
            is_conditional: true,
            ..self
        }
    }
}

struct Analysis<'t, 'd> {
    turn: &'t Turn<'d>,
    definition: &'d Definition,
    child_runs: HashMap<Ticket, Vec<Ticket>>,
    /// During a cancellation or a clean-up, the steps that follow may never run.
    is_unwinding: bool,
    /// Whether the current pass only collects assignments, and checks no reads.
    is_collecting: bool,
    reachable_steps: HashSet<StepId>,
    unset_reads: Vec<UnsetRead<'d>>,
}

impl<'t, 'd> Analysis<'t, 'd> {
    fn from_turn(turn: &'t Turn<'d>) -> Self {
        let mut analysis = Self {
            turn,
            definition: turn.definition,
            child_runs: HashMap::new(),
            is_unwinding: false,
            is_collecting: false,
            reachable_steps: HashSet::new(),
            unset_reads: Vec::new(),
        };
        let tree = &turn.instance.tree;
        for (ticket, node) in tree.iter() {
            let NodeKind::Run(run) = &node.kind else { continue };
            analysis
                .child_runs
                .entry(tree.get_owner(ticket))
                .or_default()
                .push(ticket);
            analysis.is_unwinding |= run.is_shielded || run.is_cancel_requested();
        }
        let mut assigned = turn.definition.vars.keys().map(|name| &**name).collect();
        analysis.visit_run(ROOT, &mut assigned);
        analysis.check_reads(None, analysis.create_context(NO_OWNER), &assigned);
        analysis
    }

    fn create_context(&self, run: Ticket) -> Context {
        Context {
            run,
            is_conditional: self.is_unwinding,
        }
    }

    fn get_step(&self, ticket: Ticket) -> Option<StepId> {
        self.turn.instance.tree.get_run(ticket).map(|run| run.step)
    }

    /// Visits what remains of a live run, and adds the variables that it may assign to `assigned`.
    fn visit_run(&mut self, ticket: Ticket, assigned: &mut NameSet<'d>) {
        let Some(run) = self.turn.instance.tree.get_run(ticket) else {
            return;
        };
        let step = run.step;
        let context = self.create_context(ticket);
        match run.state {
            RunState::Closed(_) => return,
            RunState::Pending | RunState::Faulted | RunState::Draining(CloseReason::Restart) => {
                return self.visit_step(step, context, assigned);
            }
            _ => {}
        }
        self.reachable_steps.insert(step);
        let children = self.child_runs.get(&ticket).cloned().unwrap_or_default();
        let definition = self.definition;
        match &definition[step].action {
            Action::List(steps) => {
                let mut local = None;
                let assigned = if definition[step].scope {
                    local.insert(assigned.clone())
                } else {
                    assigned
                };
                self.visit_runs(&children, assigned);
                let positions = children
                    .iter()
                    .filter_map(|&child| Some(definition[self.get_step(child)?].position));
                let next_index = positions.max().map_or(steps.len(), |position| position as usize + 1);
                for &next in steps.iter().skip(next_index) {
                    self.visit_step(next, context, assigned);
                }
            }
            Action::Activity(uses) => {
                self.visit_live_slots(uses, &children, context, assigned);
                if uses.properties.slots().iter().any(|&slot| self.is_repeated(uses, slot)) {
                    self.check_reads(Some(step), context.to_conditional(), assigned);
                }
                self.complete_step(step, context, assigned);
            }
        }
    }

    fn visit_runs(&mut self, tickets: &[Ticket], assigned: &mut NameSet<'d>) {
        for &ticket in tickets {
            self.visit_run(ticket, assigned);
        }
    }

    fn visit_live_slots(&mut self, uses: &'d Use, children: &[Ticket], context: Context, assigned: &mut NameSet<'d>) {
        let live_slots: HashSet<StepId> = children.iter().filter_map(|&child| self.get_step(child)).collect();
        let mut startable_slots = uses.properties.slots();
        startable_slots.retain(|&slot| self.can_start_slot(uses, slot, &live_slots));
        if live_slots.len() > 1 && !self.is_collecting {
            // Concurrent branches may assign variables for each other, so a first pass only collects assignments.
            self.is_collecting = true;
            self.visit_runs(children, assigned);
            for &slot in startable_slots.iter().filter(|&&slot| self.is_repeated(uses, slot)) {
                collect_assigned_names(self.definition, slot, assigned);
            }
            self.is_collecting = false;
        }
        self.visit_runs(children, assigned);
        self.visit_slots(uses, &startable_slots, context, assigned);
    }

    /// Whether an activity that is running `live_slots` can still start `slot`.
    fn can_start_slot(&self, uses: &Use, slot: StepId, live_slots: &HashSet<StepId>) -> bool {
        if self.is_repeated(uses, slot) {
            return true;
        }
        let definition = self.definition;
        let allows_later_slot = |&live_slot: &StepId| match definition.get_declared_info(uses).shape {
            // The branches have been chosen, except for the one that follows the winner of a race.
            Look::Branches => definition[live_slot].races && !definition[slot].races,
            _ => definition[live_slot].role != SlotRole::Cleanup,
        };
        !live_slots.contains(&slot) && live_slots.iter().all(allows_later_slot)
    }

    /// Whether an activity can start `slot` more than once.
    fn is_repeated(&self, uses: &Use, slot: StepId) -> bool {
        let definition = self.definition;
        let role = &definition[slot].role;
        role.is_iteration()
            || *role == SlotRole::Attempt
            || definition.get_declared_info(uses).shape == Look::States
            || is_iterated_by_sibling(definition, slot)
    }

    /// Visits a step that has not started.
    fn visit_step(&mut self, step: StepId, context: Context, assigned: &mut NameSet<'d>) {
        self.reachable_steps.insert(step);
        let definition = self.definition;
        match &definition[step].action {
            Action::List(steps) => {
                let mut local = None;
                let assigned = if definition[step].scope {
                    local.insert(assigned.clone())
                } else {
                    assigned
                };
                let locals = definition[step].sees.iter().map(|name| &**name);
                let added_locals: Vec<&str> = locals.filter(|name| !assigned.contains(name)).collect();
                assigned.extend(&added_locals);
                for &next in steps {
                    self.visit_step(next, context, assigned);
                }
                for name in added_locals {
                    assigned.remove(name);
                }
            }
            Action::Activity(uses) => {
                self.visit_slots(uses, &uses.properties.slots(), context, assigned);
                // A property such as `until` is evaluated after the slots.
                self.check_reads(Some(step), context, assigned);
                self.complete_step(step, context, assigned);
            }
        }
    }

    /// Visits slots that may start in any order, or not at all.
    fn visit_slots(&mut self, uses: &Use, slots: &[StepId], context: Context, assigned: &mut NameSet<'d>) {
        let mut assigning_slots: HashMap<&str, Vec<StepId>> = HashMap::new();
        for &slot in slots {
            let mut names = NameSet::new();
            collect_assigned_names(self.definition, slot, &mut names);
            for name in names {
                assigning_slots.entry(name).or_default().push(slot);
            }
        }
        for &slot in slots {
            let is_repeated = self.is_repeated(uses, slot);
            let earlier = assigning_slots
                .iter()
                .filter(|(_, assigning)| is_repeated || **assigning != [slot]);
            let mut visible = earlier.map(|(&name, _)| name).chain(assigned.iter().copied()).collect();
            self.visit_step(slot, context.to_conditional(), &mut visible);
        }
        assigned.extend(assigning_slots.into_keys());
    }

    fn complete_step(&mut self, step: StepId, context: Context, assigned: &mut NameSet<'d>) {
        assigned.extend(get_assigned_names(self.definition, step));
        if let Some(undo) = &self.definition[step].undo {
            self.visit_step(undo.steps, context.to_conditional(), &mut assigned.clone());
        }
    }

    fn check_reads(&mut self, step: Option<StepId>, context: Context, assigned: &NameSet<'d>) {
        if self.is_collecting {
            return;
        }
        let definition = self.definition;
        let targets = step.and_then(|step| definition[step].uses()).map(|uses| &uses.targets);
        for read in definition.variable_reads.get(&step).into_iter().flatten() {
            let name = &*read.name;
            let target_index = targets.and_then(|targets| targets.get_index_of(name));
            let is_set = assigned.contains(name)
                || target_index.is_some_and(|index| index < read.assigned_count)
                || self.turn.resolve_name(context.run, &Arc::from(name)).is_some();
            if is_set || is_guarded(definition, step, name, read.necessity) {
                continue;
            }
            let is_conditional = context.is_conditional || read.necessity == Necessity::Conditional;
            self.unset_reads.push(UnsetRead {
                step,
                name,
                is_conditional,
            });
        }
    }
}

/// Whether `default` or `is defined` guards the read of `name`, in `step` or in the test of an enclosing step.
fn is_guarded(definition: &Definition, step: Option<StepId>, name: &str, necessity: Necessity) -> bool {
    let has_guard = |step: Option<StepId>| {
        let mut reads = definition.variable_reads.get(&step).into_iter().flatten();
        reads.any(|read| read.name == name && read.necessity == Necessity::Optional)
    };
    let mut ancestors = step.into_iter().flat_map(|step| definition.lineage(step).skip(1));
    (necessity != Necessity::Required && has_guard(step)) || ancestors.any(|ancestor| has_guard(Some(ancestor)))
}

/// Returns the variables that `step` itself assigns.
fn get_assigned_names(definition: &Definition, step: StepId) -> impl Iterator<Item = &str> {
    let targets = definition[step].uses().into_iter().flat_map(|uses| &uses.targets);
    targets.chain(&definition[step].assign).map(|name| &**name)
}

/// Adds the variables that `step` and the steps inside it assign in the enclosing scope.
fn collect_assigned_names<'d>(definition: &'d Definition, step: StepId, names: &mut NameSet<'d>) {
    names.extend(get_assigned_names(definition, step));
    if matches!(definition[step].action, Action::List(_)) && definition[step].scope {
        return;
    }
    for child in definition.list_children(step) {
        collect_assigned_names(definition, child, names);
    }
}
