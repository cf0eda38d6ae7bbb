//! A new instance of a component, which serves the synchronous calls of one turn.

use super::bindings::{self, export_event, export_fault, import_outcome, import_saved_state, types};
use super::compiler::LinkedComponent;
use super::host_pointer::call_with_host;
use super::pool::{CallPermit, is_retryable_allocation_error};
use super::runtime::WasmRuntime;
use super::state::GuestState;
use super::ticker::TICK_INTERVAL;
use super::trap::LimitError;
use crate::policy::Limits;
use std::sync::Arc;
use std::task::Poll;
use std::time::{Duration, Instant};
use wasmtime::{Store, UpdateDeadline};
use wend_engine::limits::{STATE_SIZE, size};
use wend_sdk::raw::{Call, Guest, Host, Reply};
use wend_sdk::{Fault, Problem};

/// A call's wall time is limited to its CPU limit times this factor, plus `WALL_TIME_MARGIN`.
const WALL_TIME_FACTOR: u32 = 5;
const WALL_TIME_MARGIN: Duration = Duration::from_secs(2);

pub struct GuestInstance {
    store: Store<GuestState>,
    exports: bindings::Plugin,
    runtime: &'static WasmRuntime,
    plugin_name: Arc<str>,
    /// Declared after `store`, so that the slots are free when it is released.
    _permit: CallPermit<'static>,
}

impl GuestInstance {
    pub fn new(
        runtime: &'static WasmRuntime,
        linked: &LinkedComponent,
        plugin_name: Arc<str>,
        limits: Limits,
        permit: CallPermit<'static>,
    ) -> Result<Self, Fault> {
        let mut attempt = 1;
        loop {
            let mut store = create_call_store(runtime, limits);
            let result = run_call(runtime, &mut store, async |store| {
                linked.plugin.instantiate_async(store).await
            });
            match result {
                Ok(exports) => {
                    return Ok(Self {
                        store,
                        exports,
                        runtime,
                        plugin_name,
                        _permit: permit,
                    });
                }
                Err(error) if is_retryable_allocation_error(&error, attempt) => attempt += 1,
                Err(error) => return Err(store.data().create_trap_fault(&plugin_name, &error)),
            }
        }
    }

    /// Returns the plugin's descriptor as JSON text.
    pub fn call_describe(&mut self) -> Result<String, Fault> {
        let activity = self.exports.wend_activity_activity();
        let result = run_call(self.runtime, &mut self.store, async |store| {
            activity.call_describe(store).await
        });
        self.convert_result(result)
    }

    fn convert_result<T>(&self, result: wasmtime::Result<T>) -> Result<T, Fault> {
        result.map_err(|error| self.store.data().create_trap_fault(&self.plugin_name, &error))
    }
}

impl Guest for GuestInstance {
    fn call(&mut self, kind: &str, call: Call<'_>, host: &mut dyn Host) -> Result<Reply, Fault> {
        let activity = self.exports.wend_activity_activity();
        // `None` stands for the verdict `pass`.
        let call_export = async |store: &mut Store<GuestState>| match call {
            Call::Execute => activity.call_execute(store, kind).await.map(Some),
            Call::Resume(state, event) => {
                let event = export_event(event);
                activity.call_resume(store, kind, state, &event).await.map(Some)
            }
            Call::Cancel(state, cause) => {
                let cause = cause.map(export_fault);
                activity.call_cancel(store, kind, state, cause.as_ref()).await.map(Some)
            }
            Call::Fault(state, child, fault) => {
                let fault = export_fault(fault);
                match activity.call_fault(store, kind, state, child.0, &fault).await? {
                    types::Verdict::Pass => Ok(None),
                    types::Verdict::Handle(saved) => Ok(Some(types::Status::Waiting(saved))),
                }
            }
        };
        let result = call_with_host(&mut self.store, host, |store| {
            run_call(self.runtime, store, call_export)
        });
        match self.convert_result(result)? {
            None => Ok(Reply::Pass),
            Some(types::Status::Waiting(saved)) => Ok(Reply::Waiting(import_saved_state(saved))),
            Some(types::Status::Closed(outcome)) => import_outcome(outcome)
                .map(Reply::Closed)
                .map_err(|fault| annotate_invalid_result(&self.plugin_name, fault)),
        }
    }

    fn validate(&mut self, kind: &str, properties: &str) -> Result<Vec<Problem>, Fault> {
        let activity = self.exports.wend_activity_activity();
        let result = run_call(self.runtime, &mut self.store, async |store| {
            activity.call_validate(store, kind, &properties.to_owned()).await
        });
        let problems = self.convert_result(result)?.into_iter();
        Ok(problems
            .map(|problem| Problem::new(problem.path, problem.message))
            .collect())
    }

    fn migrate(&mut self, kind: &str, from_version: u32, state: &[u8]) -> Result<Vec<u8>, Fault> {
        let activity = self.exports.wend_activity_activity();
        let result = run_call(self.runtime, &mut self.store, async |store| {
            activity.call_migrate(store, kind, from_version, state).await
        });
        let cause = match self.convert_result(result)? {
            Ok(new_state) if new_state.len() <= STATE_SIZE => return Ok(new_state),
            Ok(_) => format!("the new state exceeds the size limit of {}", size(STATE_SIZE)),
            Err(cause) => cause,
        };
        let message = format!("plugin `{}` cannot convert its state: {cause}", self.plugin_name);
        Err(Fault::new("plugin.state", message))
    }
}

/// Prefixes the message of `fault`, which rejects a result, with `plugin_name`.
pub fn annotate_invalid_result(plugin_name: &str, mut fault: Fault) -> Fault {
    fault.message = format!("the result of plugin `{plugin_name}` was rejected: {}", fault.message);
    fault
}

/// Creates a store that enforces `limits.call_cpu` on each call.
fn create_call_store(runtime: &WasmRuntime, limits: Limits) -> Store<GuestState> {
    let cpu_limit = limits.call_cpu;
    let wall_time_limit = cpu_limit
        .saturating_mul(WALL_TIME_FACTOR)
        .saturating_add(WALL_TIME_MARGIN);
    let mut store = GuestState::create_store(&runtime.engine, limits);
    // The ticks that pass while the thread is descheduled cause one callback, so they count as one tick of CPU time.
    store.epoch_deadline_callback(move |mut store| {
        let state = store.data_mut();
        state.call_tick_count += 1;
        if TICK_INTERVAL * state.call_tick_count > cpu_limit {
            return Err(LimitError::CpuTime(cpu_limit).into());
        }
        if state.call_started_at.elapsed() > wall_time_limit {
            return Err(LimitError::WallTime(wall_time_limit).into());
        }
        Ok(UpdateDeadline::Continue(1))
    });
    store
}

/// Resets the time accounting in `store`, and runs `call` on this thread. Fails if the guest blocks.
fn run_call<T>(
    runtime: &'static WasmRuntime,
    store: &mut Store<GuestState>,
    call: impl AsyncFnOnce(&mut Store<GuestState>) -> wasmtime::Result<T>,
) -> wasmtime::Result<T> {
    let state = store.data_mut();
    state.call_started_at = Instant::now();
    state.call_tick_count = 0;
    store.set_epoch_deadline(1);
    match runtime.poll_guest_call_once(call(store)) {
        Poll::Ready(result) => result,
        Poll::Pending => Err(LimitError::Blocked.into()),
    }
}
