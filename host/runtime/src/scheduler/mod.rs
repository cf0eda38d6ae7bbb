//! Decides which instance runs, and when.
//!
//! `state/` makes every decision, and performs no I/O. `driver/` performs the actions that it returns, on tokio or on
//! the caller's thread.

mod driver;
mod retention;
mod running_task;
mod state;
mod timers;
mod watchers;

pub(crate) use driver::inline::{InlineDriver, StopCondition};
pub(crate) use driver::pooled::PooledDriver;
pub(crate) use driver::shared::{Driver, Scheduler, Submission};
pub(crate) use retention::purge_expired_instances;
pub(crate) use state::policy::RunScope;
pub(crate) use timers::find_call_tree_deadline;

// What the simulation needs to be a third driver.
#[cfg(test)]
pub(crate) use {
    driver::shared::ExecutedTurn,
    state::action::{Action, TaskJob},
    state::machine::SchedulerState,
    state::policy::SchedulerPolicy,
    state::wake_sources::WakeWait,
    timers::execute_timer_job,
};
