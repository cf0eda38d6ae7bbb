//! Checks for workflows that are well formed but would not behave as their author expects.

mod empty_slots;
mod later_reads;
mod names;
mod races;
mod shared_variables;
mod unknown_fields;

pub(super) use empty_slots::check_slot_has_steps;
pub(super) use unknown_fields::find_unknown_fields;
