//! The arguments and the implementation of each client command.

pub mod admin;
mod bindings;
pub mod bulk;
pub mod deploy;
pub mod events;
pub mod history;
pub mod list;
pub mod migrate;
pub mod records;
mod schedule_rule;
pub mod schedules;
pub mod show;
pub mod signals;
pub mod start;
pub mod triggers;
pub mod workflows;
