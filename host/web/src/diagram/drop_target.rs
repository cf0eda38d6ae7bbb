//! The positions in a slot at which the designer can insert a step.

use super::card::{CARD_HALF_WIDTH, CARD_HEIGHT, CARD_WIDTH};
use crate::draft::DropConstraint;
use crate::outline::Slot;
use maud::{Markup, html};

/// Renders the drop target for `index` of `slot`, centered on the origin.
pub fn render_drop_target(slot: &Slot, index: usize) -> Markup {
    let position = if index == slot.steps.len() {
        "at the end".into()
    } else {
        format!("before step {}", index + 1)
    };
    let constraints = DropConstraint::format_attribute(&DropConstraint::list_slot_constraints(slot));
    html! {
        g.drop-target.empty[slot.steps.is_empty()] data-slot=(slot.path) data-index=(index) tabindex="-1" role="button"
            data-constraints=(constraints) aria-label={ "Into " (slot.path) ", " (position) } {
            @if slot.steps.is_empty() {
                rect x=(-CARD_HALF_WIDTH) y=(-CARD_HEIGHT / 2) width=(CARD_WIDTH) height=(CARD_HEIGHT) rx="9" {}
                text y="4" { "Drop an activity here" }
            } @else {
                rect x=(-CARD_HALF_WIDTH) y="-15" width=(CARD_WIDTH) height="30" rx="9" {}
                circle r="8" {}
                path d="M-4 0h8M0 -4v8" {}
            }
        }
    }
}
