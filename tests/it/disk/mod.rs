//! Corrupt data is detected and never returned, and a backup restores a consistent store.

mod backup;
mod corruption;
mod support;
mod unreadable_instances;

pub use support::{get_iteration_factor, read_files, write_to_temporary_directory};
