//! One turn of one instance: loading it, applying its inputs, running the engine and writing the result.

mod callee_pins;
mod commands;
mod commit;
mod creation;
mod deferred;
mod describe;
mod effects;
mod entry;
mod environment;
mod execution;
mod input;
mod migration;
mod operations;
mod permits;
mod stages;
mod termination;
mod turn;
mod turn_context;
mod unreadable;

pub(crate) use callee_pins::is_instance_live;
pub(crate) use describe::{describe_instance, describe_wait, summarize_instance};
pub(crate) use entry::{InstanceEntry, LoadedInstance};
pub(crate) use environment::scan_instance_data;
pub(crate) use input::{
    ClientMessage, Command, CommandOutcome, FinishedTask, Input, MigrateCommand, Reply, StartCommand,
};
pub(crate) use turn_context::{TurnBudget, TurnMode, TurnOutcome};
