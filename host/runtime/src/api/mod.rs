//! The public facade: [`Builder`], [`Host`] and [`Manual`]. A method that changes something returns once the change is
//! durable.

mod backend;
mod builder;
mod deployment;
mod events;
mod host;
mod instances;
mod maintenance;
mod manual;
mod records;
mod schedules;
mod start;

pub use builder::Builder;
pub use host::Host;
pub use instances::Migrated;
pub use manual::Manual;
pub use start::{Start, Started};
