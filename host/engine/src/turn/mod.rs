//! One turn of one instance, which maps inputs to effects. The host commits the effects, and then acts on them.

mod call_context;
mod callees;
mod calls;
mod cancel;
mod commands;
mod compensation;
mod credentials;
mod driver;
mod effects;
mod events;
mod fault_limits;
mod faults;
mod fingerprint;
mod identical_requests;
mod input_error;
mod inputs;
mod interruption;
mod items;
mod keys;
mod migrate;
mod operator;
mod redelivery;
mod requests;
mod reservations;
mod runs;
mod scope;
mod signal;
mod step_mapping;
mod tasks;
mod unset_variables;

pub use callees::{CalleeFaults, CalleeSummary, InheritedKeys};
pub use driver::Turn;
pub use effects::{Effects, Request, Task};
pub use input_error::Refusal;
pub use inputs::check_name;
pub use signal::Signal;
