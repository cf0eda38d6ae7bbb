//! Runs one task in a new instance.

use super::loaded::Component;

use crate::redaction::SecretRedactor;
use crate::wasm::bindings::{import_fault, import_json, types::FaultInfo, worker};
use crate::wasm::{GuestState, LimitError, LinkedComponent, WasiState};
use crate::wasm::{annotate_invalid_result, is_retryable_allocation_error};
use std::pin::pin;
use std::sync::Arc;
use std::task::Poll;
use std::time::{Duration, Instant};
use wasmtime::Store;
use wend_engine::{NetworkAccess, Task, TaskExecution, TaskExecutor, TaskOutput, limits::LOG_LINES};
use wend_sdk::{Fault, Level};

impl TaskExecutor for Component {
    /// The future first waits for the plugin's limits and for a pool slot.
    fn start_task(self: Arc<Self>, task: Task, network_access: NetworkAccess) -> TaskExecution {
        TaskExecution::Async(Box::pin(async move {
            match self.run_task(&task, network_access).await {
                Ok(output) => output,
                Err(fault) => Err(fault).into(),
            }
        }))
    }
}

impl Component {
    /// Returns `Err` if the task could not be started.
    async fn run_task(&self, task: &Task, network_access: NetworkAccess) -> Result<TaskOutput, Fault> {
        let linked = self.get_linked_component()?;
        let _throttle_permit = self.throttle.acquire_permit().await;
        let _pool_permit = self.runtime.pool.acquire_task_permit(linked.slot_count).await;
        let redactor = Arc::new(self.create_output_redactor()?);
        let mut attempt = 1;
        loop {
            let mut store = self.create_task_store(task, network_access, &redactor)?;
            let result = match self.enforce_time_limits(call_perform(linked, &mut store, task)).await {
                Ok(Ok(json)) => self.import_result(&json, &redactor),
                Ok(Err(fault_info)) => {
                    let mut fault = import_fault(fault_info);
                    redactor.redact_fault(&mut fault);
                    Err(fault)
                }
                Err(error) if is_retryable_allocation_error(&error, attempt) => {
                    attempt += 1;
                    continue;
                }
                Err(error) => Err(store.data().create_trap_fault(&self.name, &error)),
            };
            let state = store.data_mut();
            return Ok(TaskOutput {
                result,
                log_lines: state.wasi.as_deref().map(take_log_lines).unwrap_or_default(),
                blocked_request: state.http_hooks.blocked_request.take(),
            });
        }
    }

    /// Validates and redacts the JSON that a task returned.
    fn import_result(&self, json: &str, redactor: &SecretRedactor) -> Result<String, Fault> {
        let result = import_json(json).and_then(|json| match redactor.redact_json(json.as_bytes()) {
            Some(redacted) => import_json(&String::from_utf8_lossy(&redacted)),
            None => Ok(json),
        });
        result.map_err(|mut fault| {
            redactor.redact_fault(&mut fault);
            annotate_invalid_result(&self.name, fault)
        })
    }

    /// Runs `guest_call` within `task_cpu` and `task_time`. The time spent polling it counts as its CPU time.
    async fn enforce_time_limits<T>(
        &self,
        guest_call: impl Future<Output = wasmtime::Result<T>>,
    ) -> wasmtime::Result<T> {
        let limits = self.limits;
        let started_at = Instant::now();
        let mut guest_call = pin!(guest_call);
        let mut cpu_time = Duration::ZERO;
        // Created lazily, so that a task that completes in its first poll registers no timer.
        let mut timeout = None;
        std::future::poll_fn(|context| {
            let _ticker_guard = self.runtime.ticker.start_epoch_ticks();
            let poll_started_at = Instant::now();
            if let Poll::Ready(result) = guest_call.as_mut().poll(context) {
                return Poll::Ready(result);
            }
            cpu_time += poll_started_at.elapsed();
            if cpu_time > limits.task_cpu {
                return Poll::Ready(Err(LimitError::CpuTime(limits.task_cpu).into()));
            }
            let timeout = timeout.get_or_insert_with(|| {
                let remaining_time = limits.task_time.saturating_sub(started_at.elapsed());
                Box::pin(tokio::time::sleep(remaining_time))
            });
            std::task::ready!(timeout.as_mut().poll(context));
            Poll::Ready(Err(LimitError::WallTime(limits.task_time).into()))
        })
        .await
    }
}

/// Instantiates `linked` and calls `perform`. The generated bindings would look up and type-check every export.
async fn call_perform(
    linked: &LinkedComponent,
    store: &mut Store<GuestState>,
    task: &Task,
) -> wasmtime::Result<Result<String, FaultInfo>> {
    let instance = linked.plugin.instance_pre().instantiate_async(&mut *store).await?;
    let perform = instance.get_typed_func::<(&str, &str, worker::Attempt), (_,)>(&mut *store, linked.perform_export)?;
    let attempt = worker::Attempt {
        idempotency_key: task.attempt.idempotency_key.clone(),
        number: task.attempt.number,
    };
    let (result,) = perform.call_async(store, (&task.name, &task.input, attempt)).await?;
    Ok(result)
}

/// Returns the last `LOG_LINES` lines of stdout followed by stderr.
fn take_log_lines(wasi: &WasiState) -> Vec<(Level, String)> {
    let stdout = wasi.stdout.take_text();
    let stderr = wasi.stderr.take_text();
    let stdout_lines = stdout.lines().map(|line| (Level::Info, line));
    let stderr_lines = stderr.lines().map(|line| (Level::Warn, line));
    let lines: Vec<_> = stdout_lines.chain(stderr_lines).collect();
    let last_lines = &lines[lines.len().saturating_sub(LOG_LINES)..];
    last_lines.iter().map(|&(level, line)| (level, line.into())).collect()
}
