//! The scheduler's state machine. It takes inputs and times as arguments, and returns actions.

pub(super) mod action;
mod completion;
mod handover;
mod idle_cache;
mod load;
pub(super) mod machine;
mod mailbox;
pub(super) mod policy;
mod quarantine;
mod shard_table;
#[cfg(test)]
mod tests;
pub(super) mod wake_sources;
mod wakes;
