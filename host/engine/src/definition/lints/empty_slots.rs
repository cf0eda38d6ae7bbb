//! Rejects an empty slot whose activity declares `nonempty`.

use crate::definition::Problem;
use crate::definition::yaml::{Data, Node};
use wend_sdk::descriptor::Field;

/// Returns an error if `slot`, the value of `field`, has no steps but needs one. `properties` are all of the step's.
pub fn check_slot_has_steps(activity_name: &str, field: &Field, slot: &Node, properties: &Node) -> Option<Problem> {
    let is_exempt = field
        .nonempty_unless
        .as_ref()
        .is_some_and(|property| properties.get(property).is_some());
    if !field.nonempty || is_exempt || has_steps(slot) {
        return None;
    }
    let help = if field.races {
        "it would complete immediately; add a step that waits, such as `receive` or `delay`"
    } else {
        "add the steps, or remove this activity"
    };
    let message = format!("`{}` of `{activity_name}` has no steps", field.name);
    Some(Problem::error(&slot.span, message).help(help.to_owned()))
}

fn has_steps(slot: &Node) -> bool {
    match &slot.data {
        Data::List(items) => items.iter().any(has_steps),
        _ => true,
    }
}
