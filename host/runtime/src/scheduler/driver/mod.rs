//! The drivers, which decide only on which thread an action runs and how to wait for it.

mod background;
pub(super) mod inline;
pub(super) mod pooled;
mod pooled_turns;
pub(super) mod shared;
