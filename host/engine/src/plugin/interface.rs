//! The engine's interface to a plugin.

use super::digest::Digest;
use super::task::TaskExecutor;
use std::any::Any;
use std::sync::Arc;
use wend_sdk::Fault;
use wend_sdk::descriptor::Descriptor;
use wend_sdk::raw::Guest;

/// A loaded plugin.
pub trait Plugin: Any + Send + Sync {
    fn descriptor(&self) -> &Descriptor;

    /// The component's digest. Native code has none, and so is not pinned.
    fn digest(&self) -> Option<Digest> {
        None
    }

    /// The SHA-256 of the component in hexadecimal, which is the digest that operators see.
    fn sha256(&self) -> Option<&str> {
        None
    }

    /// Whether the plugin is part of the host executable, as native code and the embedded components are.
    fn is_built_in(&self) -> bool {
        self.digest().is_none()
    }

    /// The source from which the plugin was loaded, for error messages.
    fn origin(&self) -> &str {
        "built in"
    }

    /// Fails if the plugin has no grant for `operation`. The fault names the missing grant.
    fn permit(&self, _operation: &str) -> Result<(), Fault> {
        Ok(())
    }

    /// Instantiates a guest with fresh memory, for one turn of one instance.
    fn guest(self: Arc<Self>) -> Result<Box<dyn Guest>, Fault>;

    /// The executor of the plugin's tasks, or `None` if it has no tasks.
    fn into_task_executor(self: Arc<Self>) -> Option<Arc<dyn TaskExecutor>> {
        None
    }
}
