//! Stops a scenario at the first HTTP request of a task that has no stub.

use std::sync::OnceLock;
use wend_engine::Task;
use wend_sdk::Fault;

/// Holds the fault of the first blocked request. The workflow never sees that fault, so it cannot handle it.
#[derive(Default)]
pub struct NetworkGuard {
    fault: OnceLock<Fault>,
}

impl NetworkGuard {
    /// Records that `task` attempted `request`, such as "a POST request to example.com".
    pub fn record_blocked_request(&self, task: &Task, request: &str) {
        let step = &task.step;
        let has_id = !step.contains('/');
        let is_activity = task
            .plugin
            .descriptor()
            .activities
            .iter()
            .any(|activity| *activity.name == *task.name);
        let remedy = match (has_id, is_activity) {
            (true, _) => format!("add `{step}` under `stand-ins`"),
            (false, true) => format!("add `{}`, or an `id` of that step, under `stand-ins`", task.name),
            (false, false) => "give that step an `id` and add it under `stand-ins`".into(),
        };
        let message =
            format!("step `{step}` has no stub, and attempted {request}; {remedy}, or pass --live to send it");
        self.fault.get_or_init(|| Fault::permanent("test.network", message));
    }

    pub fn get_fault(&self) -> Option<&Fault> {
        self.fault.get()
    }
}
