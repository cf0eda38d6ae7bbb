//! Matches the steps of one version of a workflow with their counterparts in another.

use crate::definition::{Action, Definition, Property, Step, StepId};
use std::fmt::Display;
use wend_sdk::Fault;

/// The two definitions of a migration.
#[derive(Clone, Copy)]
pub(super) struct StepMapping<'d> {
    pub old: &'d Definition,
    pub new: &'d Definition,
}

#[derive(PartialEq)]
struct ActivityName<'d> {
    plugin: &'d str,
    activity: &'d str,
}

/// The attributes that distinguish a step from the other steps in its list.
#[derive(PartialEq)]
struct StepSignature<'d> {
    id: Option<&'d str>,
    activity: Option<ActivityName<'d>>,
}

pub(super) fn create_migration_fault(cause: impl Display) -> Fault {
    Fault::permanent("migrate", cause)
}

/// Returns the activity of `step`, or `None` if `step` is a list.
fn get_activity_name<'d>(definition: &'d Definition, step: &Step) -> Option<ActivityName<'d>> {
    let uses = step.uses()?;
    Some(ActivityName {
        plugin: &definition.plugins[uses.plugin].descriptor().name,
        activity: &definition.info(uses).name,
    })
}

fn get_signature(definition: &Definition, step: StepId) -> StepSignature<'_> {
    StepSignature {
        id: definition[step].id.as_deref(),
        activity: get_activity_name(definition, &definition[step]),
    }
}

impl StepMapping<'_> {
    /// Whether both definitions have the same activities at the same paths.
    pub fn has_same_structure(self) -> bool {
        let Self { old, new } = self;
        let is_unchanged = |(old_step, new_step): (&Step, &Step)| {
            old_step.path == new_step.path && get_activity_name(old, old_step) == get_activity_name(new, new_step)
        };
        old.steps.len() == new.steps.len() && old.steps.iter().zip(&new.steps).all(is_unchanged)
    }

    /// Returns the new step that corresponds to `old_step`: by id, or else by position where that is unambiguous.
    pub fn find_counterpart(self, old_step: StepId) -> Result<StepId, Fault> {
        let Self { old, new } = self;
        let step = &old[old_step];
        let Some(old_parent) = step.parent else {
            return Ok(StepId::ROOT);
        };
        let label = step.label();
        let new_step = if step.id.is_some() {
            let Some(index) = new.steps.iter().position(|candidate| candidate.id == step.id) else {
                return Err(create_migration_fault(format_args!(
                    "the new version has no step with the id `{label}`"
                )));
            };
            StepId(index as u32)
        } else {
            let new_parent = self.find_counterpart(old_parent)?;
            let Some(new_step) = self.find_child(old_step, old_parent, new_parent) else {
                return Err(create_migration_fault(format_args!(
                    "step `{label}` has no id, and its parent or siblings have changed"
                )));
            };
            new_step
        };
        if get_activity_name(old, step) != get_activity_name(new, &new[new_step]) {
            return Err(create_migration_fault(format_args!(
                "step `{label}` uses a different activity in the new version"
            )));
        }
        Ok(new_step)
    }

    /// Returns the child of `new_parent` that corresponds to `old_step`, a child of `old_parent` that has no id.
    fn find_child(self, old_step: StepId, old_parent: StepId, new_parent: StepId) -> Option<StepId> {
        let Self { old, new } = self;
        let is_undo = old[old_parent].undo.as_ref().is_some_and(|undo| undo.steps == old_step);
        match (&old[old_parent].action, &new[new_parent].action) {
            (Action::List(old_list), Action::List(new_list)) => self.find_list_member(old_step, old_list, new_list),
            _ if is_undo => new[new_parent].undo.as_ref().map(|undo| undo.steps),
            (_, Action::Activity(uses)) => match uses.properties.at(&old[old_step].slot) {
                Some(&Property::Steps(new_slot)) if self.is_same_branch(old_step, new_slot) => Some(new_slot),
                _ => None,
            },
            _ => None,
        }
    }

    /// Returns the member of `new_list` that corresponds to `old_step`, a member of `old_list`.
    fn find_list_member(self, old_step: StepId, old_list: &[StepId], new_list: &[StepId]) -> Option<StepId> {
        let Self { old, new } = self;
        let signature = get_signature(old, old_step);
        let list_candidates = |definition: &Definition, list: &[StepId]| -> Vec<StepId> {
            let has_signature = |&step: &StepId| get_signature(definition, step) == signature;
            list.iter().copied().filter(has_signature).collect()
        };
        let old_candidates = list_candidates(old, old_list);
        let new_candidates = list_candidates(new, new_list);
        if let ([_], [only_candidate]) = (&old_candidates[..], &new_candidates[..]) {
            return Some(*only_candidate);
        }
        if self.are_equivalent_lists(&old_candidates, &new_candidates) {
            let index = old_candidates.iter().position(|&candidate| candidate == old_step)?;
            return Some(new_candidates[index]);
        }
        let old_signatures = old_list.iter().map(|&step| get_signature(old, step));
        let new_signatures = new_list.iter().map(|&step| get_signature(new, step));
        if old_signatures.eq(new_signatures) {
            return new_list.get(old[old_step].position as usize).copied();
        }
        None
    }

    /// Whether `new_slot`, which has the path of `old_slot`, is the same branch and not another that now has its index.
    fn is_same_branch(self, old_slot: StepId, new_slot: StepId) -> bool {
        let Self { old, new } = self;
        let is_indexed = old[old_slot]
            .slot
            .split('/')
            .any(|segment| segment.parse::<usize>().is_ok());
        if !is_indexed || self.is_equivalent(old_slot, new_slot) {
            return true;
        }
        let new_ids = list_child_ids(new, new_slot);
        if list_child_ids(old, old_slot).iter().any(|id| new_ids.contains(id)) {
            return true;
        }
        let list_siblings =
            |definition: &Definition, slot: StepId| definition.list_children(definition[slot].parent.unwrap_or(slot));
        let old_siblings = list_siblings(old, old_slot);
        let new_siblings = list_siblings(new, new_slot);
        let identity_mapping = StepMapping { old, new: old };
        let has_moved_to = |(&old_sibling, &new_sibling)| {
            self.is_equivalent(old_slot, new_sibling) && !identity_mapping.is_equivalent(old_slot, old_sibling)
        };
        old_siblings.len() == new_siblings.len() && !old_siblings.iter().zip(&new_siblings).any(has_moved_to)
    }

    /// Whether the two steps have the same id. If `old_step` has none, whether their activities, properties and
    /// children are equal.
    fn is_equivalent(self, old_step: StepId, new_step: StepId) -> bool {
        let Self { old, new } = self;
        if old[old_step].id.is_some() {
            return old[old_step].id == new[new_step].id;
        }
        let old_properties = old[old_step].uses().map(|uses| &uses.written);
        let new_properties = new[new_step].uses().map(|uses| &uses.written);
        get_activity_name(old, &old[old_step]) == get_activity_name(new, &new[new_step])
            && old_properties == new_properties
            && self.are_equivalent_lists(&old.list_children(old_step), &new.list_children(new_step))
    }

    fn are_equivalent_lists(self, old_steps: &[StepId], new_steps: &[StepId]) -> bool {
        let mut pairs = old_steps.iter().zip(new_steps);
        old_steps.len() == new_steps.len() && pairs.all(|(&old_step, &new_step)| self.is_equivalent(old_step, new_step))
    }

    /// Returns the counterpart of the completed step `old_step`, if the new undo reads only variables that the old undo
    /// captured.
    pub fn find_undoable_counterpart(self, old_step: StepId) -> Result<StepId, Fault> {
        let Self { old, new } = self;
        let new_step = self.find_counterpart(old_step)?;
        let label = old[old_step].label();
        let (Some(old_undo), Some(new_undo)) = (&old[old_step].undo, &new[new_step].undo) else {
            return Err(create_migration_fault(format_args!(
                "step `{label}` has completed, and no longer has an undo"
            )));
        };
        if let Some(name) = new_undo.captures.iter().find(|name| !old_undo.captures.contains(name)) {
            return Err(create_migration_fault(format_args!(
                "the undo of `{label}` now reads `{name}`, which was not captured when the step completed"
            )));
        }
        Ok(new_step)
    }
}

fn list_child_ids(definition: &Definition, list: StepId) -> Vec<&str> {
    let children = definition.list_children(list).into_iter();
    children.filter_map(|step| definition[step].id.as_deref()).collect()
}
