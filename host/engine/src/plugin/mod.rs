//! The providers of activities. Native code and components have the same interface.

mod digest;
mod interface;
mod native;
mod registry;
mod task;

pub use digest::Digest;
pub use interface::Plugin;
pub use native::{Native, catch_panic};
pub use registry::Plugins;
pub use task::{NetworkAccess, Task, TaskExecution, TaskExecutor, TaskOutput};
