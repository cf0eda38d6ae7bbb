//! Rules on which steps a slot accepts. A drop is rejected if the step violates a constraint of the slot.

use super::error::{EditError, Result};
use crate::outline::{Slot, Step, contains_steps};
use wend_sdk::descriptor::ActivityInfo;

#[derive(Clone, Copy, PartialEq)]
pub enum DropConstraint {
    /// The first step of a racing slot must not complete immediately.
    MustWait,
    /// A step outside an activity that collects undos must not have an `undo`.
    NoUndo,
}

impl DropConstraint {
    pub fn list_slot_constraints(slot: &Slot) -> Vec<Self> {
        let mut constraints = Vec::new();
        if slot.is_racing && slot.steps.is_empty() {
            constraints.push(Self::MustWait);
        }
        if !slot.is_undoable {
            constraints.push(Self::NoUndo);
        }
        constraints
    }

    pub fn list_violated_by_step(step: &Step) -> Vec<Self> {
        let mut violations = step.activity.map(Self::list_violated_by_activity).unwrap_or_default();
        if step.has_uncollected_undo() {
            violations.push(Self::NoUndo);
        }
        violations
    }

    /// Returns the constraints that a new step of `activity` violates.
    pub fn list_violated_by_activity(activity: &ActivityInfo) -> Vec<Self> {
        let can_wait = activity.waits || activity.consumes || activity.task || contains_steps(&activity.properties);
        if can_wait { Vec::new() } else { vec![Self::MustWait] }
    }

    /// Formats `constraints` as the space-separated attribute value that `drag_drop.js` reads.
    pub fn format_attribute(constraints: &[Self]) -> String {
        let names: Vec<&str> = constraints.iter().map(|constraint| constraint.as_str()).collect();
        names.join(" ")
    }

    /// Returns an error for the first constraint of `slot` that is in `violations`.
    pub fn check_drop(violations: &[Self], slot: &Slot) -> Result<()> {
        let constraints = Self::list_slot_constraints(slot);
        let slot = slot.path.clone();
        match constraints.iter().find(|constraint| violations.contains(constraint)) {
            Some(Self::MustWait) => Err(EditError::StepDoesNotWait { slot }),
            Some(Self::NoUndo) => Err(EditError::UndoNotCollected { slot }),
            None => Ok(()),
        }
    }

    fn as_str(self) -> &'static str {
        match self {
            Self::MustWait => "must-wait",
            Self::NoUndo => "no-undo",
        }
    }
}
