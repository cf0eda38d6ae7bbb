//! Deterministic simulation. A seed generates workflows and events. They run once without crashes, with the invariants
//! checked throughout, and again on a store that fails. Both runs must reach the same final state.

mod case;
mod choices;
mod cleanup_invariants;
mod coverage;
mod delivery_invariants;
mod event_generator;
mod failure;
mod faulty_store;
mod final_state;
mod harness;
mod idle_state;
mod payments;
mod program;
mod runner;
mod shrink;

pub use coverage::CoverageCounts;
pub use failure::Failure;
pub use faulty_store::StoreBug;
pub use runner::{SEEDS_PER_CASE, Simulation};
