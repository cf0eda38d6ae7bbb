//! Migrates a live instance to another definition.

use super::driver::Turn;
use super::step_mapping::{StepMapping, create_migration_fault};
use crate::definition::{Definition, StepId, Use};
use crate::instance::{NO_UNDO, NodeKind, ROOT, StepIdentity};
use crate::plugin::Plugin;
use crate::state_trial::{SavedState, StateTrial};
use std::collections::BTreeMap;
use std::sync::Arc;
use wend_sdk::{Fault, Ticket, Value};

/// Matching steps takes quadratic time. In a workflow with more steps, only the steps with an id keep their keys.
const MAX_STEPS_TO_MAP: usize = 2_000;

impl<'a> Turn<'a> {
    /// Moves every live step and every registered undo to its counterpart in `new`.
    ///
    /// # Errors
    /// Describes the first step or variable that cannot be mapped. The instance is then partly migrated, so call this
    /// on a copy.
    pub fn migrate_instance(&mut self, new: &'a Definition) -> Result<(), String> {
        self.replace_definition(new).map_err(|fault| fault.message.clone())
    }

    fn replace_definition(&mut self, new: &'a Definition) -> Result<(), Fault> {
        let conditionally_unset = self.find_conditionally_unset_variables();
        let old = std::mem::replace(&mut self.definition, new);
        let mapping = StepMapping { old, new };
        self.guests.clear();
        let mut trial = StateTrial::default();
        // Tickets increase monotonically, so each parent precedes its children.
        let runs = self
            .instance
            .tree
            .iter()
            .filter(|(_, node)| matches!(node.kind, NodeKind::Run(_)));
        let tickets: Vec<Ticket> = runs.map(|(ticket, _)| ticket).collect();
        for ticket in tickets {
            self.migrate_run(ticket, mapping, &mut trial)?;
        }

        self.migrate_input()?;
        self.initialize_variables()?;
        self.check_variables_are_set(&conditionally_unset)?;
        if !mapping.has_same_structure() {
            self.instance.header.moved_steps = self.map_step_identities(mapping);
            self.instance.header.structure_version += 1;
        }
        Ok(())
    }

    /// Migrates the run `ticket`, whose parent must already have been migrated.
    fn migrate_run(&mut self, ticket: Ticket, mapping: StepMapping, trial: &mut StateTrial) -> Result<(), Fault> {
        let StepMapping { old, new } = mapping;
        let tree = &mut self.instance.tree;
        let parent_step = tree.get_run(tree.get_owner(ticket)).map(|parent| parent.step);
        let Some(run) = tree.get_run_mut(ticket) else {
            return Ok(());
        };
        let old_step = run.step;
        let label = old[old_step].label();
        run.step = mapping.find_counterpart(old_step)?;
        if run.undo_target.is_none() && new[run.step].parent != parent_step {
            return Err(create_migration_fault(format_args!(
                "the live step `{label}` has moved to another list or parent"
            )));
        }
        if is_task(old, old_step) != is_task(new, run.step) && run.has_live_state() {
            return Err(create_migration_fault(format_args!(
                "the live step `{label}` has changed between a task and an activity"
            )));
        }
        if new[run.step].undo.is_some() {
            run.undo_heap.get_or_insert(NO_UNDO);
        }
        if let Some(root) = run.undo_heap {
            self.open_undo_log().update_records(root, |record| {
                record.step = mapping.find_undoable_counterpart(record.step)?;
                Ok(())
            })?;
        }
        if let (Some(old_uses), Some(new_uses)) = (old[old_step].uses(), self.get_activity_use(ticket)) {
            self.migrate_state(ticket, new_uses, &old.plugins[old_uses.plugin], trial)
                .map_err(|reason| create_migration_fault(format_args!("step `{label}`: {reason}")))?;
        }
        Ok(())
    }

    /// Validates the instance's input against the current definition, and applies that definition's defaults.
    fn migrate_input(&mut self) -> Result<(), Fault> {
        let stored = self.instance.header.input.clone();
        let old_input = serde_json::from_str(&self.open_values().read_json(&stored)?)?;
        let declared_input = self.definition.declared_only(old_input);
        let new_input = self.definition.accept(declared_input).map_err(create_migration_fault)?;
        self.instance.header.input = self.open_values().store_value(Value::from(new_input))?;
        self.collect_password_inputs()
    }

    /// Maps each new step without an id to the identity of its old counterpart, so that work that is repeated after the
    /// migration keeps its keys. A step without a counterpart gets new keys.
    fn map_step_identities(&self, mapping: StepMapping) -> BTreeMap<StepId, StepIdentity> {
        let old = mapping.old;
        let mut identities = BTreeMap::new();
        if self.has_positional_keys() || old.steps.len() > MAX_STEPS_TO_MAP {
            return identities;
        }
        let can_repeat = |step: StepId| {
            let info = old[step].uses().map(|uses| old.info(uses));
            old[step].key.is_some() || info.is_some_and(|info| !info.task && !info.never_repeats)
        };
        let can_recur = |step: StepId| self.has_repeating_ancestor(ROOT) || old.lineage(step).any(can_repeat);
        for old_step in (0..old.steps.len() as u32).map(StepId) {
            if old[old_step].id.is_none()
                && can_recur(old_step)
                && let Ok(new_step) = mapping.find_counterpart(old_step)
            {
                identities.insert(new_step, self.get_step_identity(old, old_step));
            }
        }
        identities
    }

    /// Converts the state that `old_build` saved for the run `ticket`, and checks that the build of `uses` can read it.
    fn migrate_state(
        &mut self,
        ticket: Ticket,
        uses: &Use,
        old_build: &Arc<dyn Plugin>,
        trial: &mut StateTrial,
    ) -> Result<(), String> {
        let info = self.definition.info(uses);
        let new_build = &self.definition.plugins[uses.plugin];
        let old_version = self.instance.tree.get_run(ticket).map(|run| run.state_version);
        self.upgrade_state(ticket, uses)
            .map_err(|fault| fault.message.clone())?;
        let Some(run) = self.instance.tree.get_run(ticket) else {
            return Ok(());
        };
        if !run.has_live_state() || info.task || new_build.digest() == old_build.digest() {
            return Ok(());
        }
        let state = SavedState {
            activity: &info.name,
            version: info.state_version,
            bytes: &run.saved.state,
        };
        trial.check_state_decodes(new_build, state)?;
        // A conversion to a new `state_version` may drop fields intentionally.
        if old_version == Some(info.state_version) {
            trial.check_lossless_round_trip(old_build, new_build, state)?;
        }
        Ok(())
    }
}

fn is_task(definition: &Definition, step: StepId) -> bool {
    definition[step].uses().is_some_and(|uses| definition.info(uses).task)
}
