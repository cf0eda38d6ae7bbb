use super::network_guard::NetworkGuard;
use crate::context::RuntimeContext;
use futures_util::FutureExt;
use std::sync::Arc;
use wend_engine::{NetworkAccess, Task, TaskExecution};
use wend_sdk::Fault;

/// Counts and publishes the start of `task`, and returns the work that the driver must run.
///
/// With a `network_guard`, the task's HTTP requests are blocked and recorded.
pub fn begin_task(
    runtime: &RuntimeContext,
    instance_id: &Arc<str>,
    task: Task,
    network_guard: Option<&Arc<NetworkGuard>>,
) -> TaskExecution {
    runtime.counters.tasks.increment_count();
    runtime.publish_activity_call(instance_id, &task.step, &task.name, "perform");
    let Some(executor) = task.plugin.clone().into_task_executor() else {
        let plugin_name = &task.plugin.descriptor().name;
        let fault = Fault::permanent("plugin.misuse", format_args!("plugin `{plugin_name}` has no tasks"));
        return TaskExecution::Async(std::future::ready(Err(fault).into()).boxed());
    };
    let Some(guard) = network_guard.cloned() else {
        return executor.start_task(task, NetworkAccess::Granted);
    };
    match executor.start_task(task.clone(), NetworkAccess::Blocked) {
        TaskExecution::Async(future) => TaskExecution::Async(Box::pin(async move {
            let output = future.await;
            if let Some(request) = &output.blocked_request {
                guard.record_blocked_request(&task, request);
            }
            output
        })),
        other => other,
    }
}
