//! `wend run`: executes one instance in this process.

mod args;
mod execute;
mod outcome;
mod progress;
mod request;
mod stop_condition;

pub use args::RunArgs;
pub use execute::run_workflow;
