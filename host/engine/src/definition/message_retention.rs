//! Computes the [`MessageRetention`] of each slot that processes the items of a list.

use super::compile::Compiler;
use super::variables::{Assignment, VariableUse};
use super::{Definition, MessageRetention, SlotRole, StepId};
use std::collections::BTreeSet;

impl Compiler<'_> {
    pub fn compute_message_retention(&mut self, variable_uses: &[VariableUse], assignments: &[Assignment]) {
        for slot in list_collecting_slots(&self.definition, assignments) {
            self.get_step_mut(slot).message_retention = MessageRetention::WithoutRequests;
        }
        for variable_use in variable_uses {
            if let Some(slot) = find_item_provider(&self.definition, variable_use) {
                self.get_step_mut(slot).message_retention = MessageRetention::Always;
            }
        }
    }
}

/// Lists the item slots of loops whose result is assigned and whose steps assign no variable of `vars`.
fn list_collecting_slots(definition: &Definition, assignments: &[Assignment]) -> Vec<StepId> {
    let mut steps_with_shared_writes = BTreeSet::new();
    for assignment in assignments {
        if definition.vars.contains_key(&assignment.name) {
            steps_with_shared_writes.extend(definition.lineage(assignment.step));
        }
    }
    let is_collecting = |&slot: &StepId| {
        let is_assigned = definition[slot]
            .parent
            .is_some_and(|parent| definition[parent].assign.is_some());
        is_item_slot(definition, slot) && is_assigned && !steps_with_shared_writes.contains(&slot)
    };
    definition.iter_step_ids().filter(is_collecting).collect()
}

/// Returns the slot whose item `variable_use` reads, if there is one.
fn find_item_provider(definition: &Definition, variable_use: &VariableUse) -> Option<StepId> {
    let provides_name = |&slot: &StepId| {
        let item_name = definition[slot].sees.first();
        item_name.is_some_and(|name| **name == *variable_use.name)
    };
    let provider = definition.lineage(variable_use.step?).find(provides_name)?;
    is_item_slot(definition, provider).then_some(provider)
}

/// Whether each run of `slot` processes one item of a list.
fn is_item_slot(definition: &Definition, slot: StepId) -> bool {
    let SlotRole::IterationOver(path) = &definition[slot].role else {
        return false;
    };
    let parent_activity = definition[slot].parent.and_then(|parent| definition[parent].uses());
    parent_activity.is_some_and(|activity| activity.items_path.as_ref() == Some(path))
}
