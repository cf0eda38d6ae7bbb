//! Plugins that are linked into the host.

use super::interface::Plugin;
use super::task::{NetworkAccess, Task, TaskExecution, TaskExecutor};
use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use wend_sdk::descriptor::Descriptor;
use wend_sdk::raw::{Call, Guest, Host, Reply};
use wend_sdk::{Fault, Problem};

/// A plugin that is linked into the host, and therefore trusted.
pub struct Native {
    code: wend_sdk::Plugin,
    descriptor: Descriptor,
}

impl Native {
    pub fn new(code: wend_sdk::Plugin) -> Self {
        Self {
            code,
            descriptor: code.describe(),
        }
    }
}

impl Plugin for Native {
    fn descriptor(&self) -> &Descriptor {
        &self.descriptor
    }

    fn guest(self: Arc<Self>) -> Result<Box<dyn Guest>, Fault> {
        Ok(Box::new(NativeGuest(self.code)))
    }

    fn into_task_executor(self: Arc<Self>) -> Option<Arc<dyn TaskExecutor>> {
        Some(self)
    }
}

impl TaskExecutor for Native {
    fn start_task(self: Arc<Self>, task: Task, _: NetworkAccess) -> TaskExecution {
        TaskExecution::Blocking(Box::new(move || {
            catch_panic(self.code.name, || {
                self.code.perform(&task.name, &task.input, &task.attempt)
            })
            .into()
        }))
    }
}

/// Runs `operation`, and converts a panic into the `plugin.panic` fault that a component's panic would produce.
pub fn catch_panic<T>(plugin_name: &str, operation: impl FnOnce() -> Result<T, Fault>) -> Result<T, Fault> {
    std::panic::catch_unwind(AssertUnwindSafe(operation)).unwrap_or_else(|payload| {
        let message = match payload.downcast_ref::<String>() {
            Some(message) => message,
            None => payload.downcast_ref::<&str>().copied().unwrap_or_default(),
        };
        Err(Fault::new(
            "plugin.panic",
            format_args!("plugin `{plugin_name}` panicked: {message}"),
        ))
    })
}

struct NativeGuest(wend_sdk::Plugin);

impl Guest for NativeGuest {
    fn call(&mut self, kind: &str, call: Call<'_>, host: &mut dyn Host) -> Result<Reply, Fault> {
        catch_panic(self.0.name, || self.0.call(kind, call, host))
    }

    fn validate(&mut self, kind: &str, properties: &str) -> Result<Vec<Problem>, Fault> {
        catch_panic(self.0.name, || self.0.validate(kind, properties))
    }

    fn migrate(&mut self, kind: &str, from_version: u32, state: &[u8]) -> Result<Vec<u8>, Fault> {
        catch_panic(self.0.name, || self.0.migrate(kind, from_version, state))
    }
}
