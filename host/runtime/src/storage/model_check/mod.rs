//! Model checks of group commit and locking. Shuttle runs the production code under many thread interleavings, and
//! reports a failed assertion or a deadlock, which is how a lost wake-up appears.

mod cluster_tests;
mod group_commit_tests;
mod harness;
mod lock_tests;
mod model_store;
pub mod primitives;
