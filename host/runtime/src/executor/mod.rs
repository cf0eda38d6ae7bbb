//! Starting a task through its plugin's [`TaskExecutor`](wend_engine::TaskExecutor).

mod dispatch;
mod function_plugin;
mod network_guard;

pub(crate) use dispatch::begin_task;
pub(crate) use function_plugin::FunctionPlugin;
pub(crate) use network_guard::NetworkGuard;
