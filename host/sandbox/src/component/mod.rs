//! A loaded plugin: its calls, its tasks, and the checks of its grant.

mod granted_secrets;
mod loaded;
mod plugin;
mod preflight;
mod summary;
mod task;
mod task_store;
mod throttle;

pub use loaded::{Build, Component};

pub use throttle::Throttle;
