//! Workflow definitions and the turn function. This crate has no I/O, no clock and no threads, and matches no
//! activity by name. It is an internal part of `wend-host`, which applications should depend on instead.

pub mod codec;
mod credentials;
mod decimal;
pub mod definition;
mod environment;
mod expr;
mod fault_codes;
pub mod history;
mod instance;
pub mod json;
pub mod limits;
mod plugin;
mod state_trial;
mod suggestion;
mod turn;
mod work_key;

pub use credentials::CredentialSet;
pub use definition::Definition;
pub use environment::{OperationKind, ReadError, TurnEnvironment};
pub use expr::Condition;
pub use instance::{
    ClassifiedFault, FaultClass, FaultedStep, Instance, InstanceOutcome, InstanceView, LiveStep, Phase, RowWrites,
    Snapshot, Wait, WaitingFor,
};
pub use plugin::{
    Digest, Native, NetworkAccess, Plugin, Plugins, Task, TaskExecution, TaskExecutor, TaskOutput, catch_panic,
};
pub use turn::{
    CalleeFaults, CalleeSummary, CancelledRequest, Effects, InheritedKeys, InputError, InputErrorKind, Request, Signal,
    Turn, check_queue_name,
};
pub use work_key::WorkKey;
