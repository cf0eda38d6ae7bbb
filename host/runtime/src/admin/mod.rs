//! Operations on the whole store: backup, restore, verification and garbage collection.

mod backup;
mod gc;
mod restore;
mod verify;

pub(crate) use backup::write_backup_rows;
pub use gc::Collected;
pub(crate) use gc::collect_unused_versions;
pub use restore::restore;
pub use verify::{Verified, verify};
