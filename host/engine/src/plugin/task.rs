//! The interface through which a host runs tasks. The engine only decides which tasks to start.

use super::interface::Plugin;
use std::pin::Pin;
use std::sync::Arc;
use wend_sdk::{Attempt, Duration, Fault, Level, Ticket};

/// One launch of a task.
#[derive(Clone)]
pub struct Task {
    pub ticket: Ticket,
    pub step: Arc<str>,
    pub plugin: Arc<dyn Plugin>,
    pub name: Arc<str>,
    pub input: Arc<str>,
    pub attempt: Attempt,
    /// The name and the placeholder of each secret that the step refers to.
    pub secrets: Vec<(String, String)>,
}

/// Runs the tasks of one plugin. Each kind of plugin implements it: components, native code, functions and stubs.
pub trait TaskExecutor: Send + Sync {
    /// Returns the work of `task` without performing it, so that the scheduler can choose the thread.
    fn start_task(self: Arc<Self>, task: Task, network_access: NetworkAccess) -> TaskExecution;
}

/// The work of one task.
pub enum TaskExecution {
    /// A future that does not block. Dropping it aborts the task.
    Async(Pin<Box<dyn Future<Output = TaskOutput> + Send>>),
    /// A function that may block its thread.
    Blocking(Box<dyn FnOnce() -> TaskOutput + Send>),
    /// No work. The task ends with `output` after `duration`, which a manual host measures by its own clock.
    Simulated { duration: Duration, output: TaskOutput },
}

/// The result and the log of a task.
pub struct TaskOutput {
    /// The result as JSON text, or the fault.
    pub result: Result<String, Fault>,
    /// The last lines of the task's stdout and stderr.
    pub log_lines: Vec<(Level, String)>,
    /// Describes the first request that [`NetworkAccess::Blocked`] stopped, even if the plugin ignored the error.
    pub blocked_request: Option<String>,
}

impl From<Result<String, Fault>> for TaskOutput {
    fn from(result: Result<String, Fault>) -> Self {
        Self {
            result,
            log_lines: Vec::new(),
            blocked_request: None,
        }
    }
}

/// Whether a task's HTTP requests are sent.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum NetworkAccess {
    /// A request is sent if the plugin's grant allows it.
    #[default]
    Granted,
    /// Every request fails before any name is resolved or any secret is read.
    Blocked,
}
