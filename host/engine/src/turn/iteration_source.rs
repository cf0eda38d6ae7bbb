//! Finds the slots whose results are the inputs of an iteration, such as the `wait` of a `handle` event.

use crate::definition::{Definition, Property, SlotRole, StepId};

/// Whether a sibling slot iterates over the results of `slot`.
pub(super) fn is_iterated_by_sibling(definition: &Definition, slot: StepId) -> bool {
    let step = &definition[slot];
    let Some(uses) = step.parent.and_then(|parent| definition[parent].uses()) else {
        return false;
    };
    let parent_path = step.slot.rsplit_once('/').map_or("", |(parent_path, _)| parent_path);
    let Some(Property::Map(siblings)) = uses.properties.at(parent_path) else {
        return false;
    };
    siblings.values().any(|sibling| match sibling {
        Property::Steps(sibling) => {
            matches!(&definition[*sibling].role, SlotRole::IterationOver(source_path) if *source_path == step.slot)
        }
        _ => false,
    })
}
