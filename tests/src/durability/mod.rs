//! A load generator that logs acknowledged requests, and verifies after crashes that each took effect exactly once.
//!
//! Call [`AcknowledgementLog::deploy_workload`] once, run [`AcknowledgementLog::generate_load`] while injecting faults,
//! and then call [`AcknowledgementLog::verify_effects`].

mod acknowledgement_log;
mod fault_injection;
mod verification;
mod workload;

pub use acknowledgement_log::AcknowledgementLog;
pub use fault_injection::{
    assert_store_consistent, create_padded_plugin, kill_server_repeatedly, start_server, start_workload, upload_plugin,
};
