//! The data in one guest's wasmtime store.

use super::host_pointer::HostPointer;
use super::trap::{LimitError, convert_trap};
use super::wasi::WasiState;
use crate::outbound::HttpHooks;
use crate::policy::Limits;
use std::time::Instant;
use wasmtime::{Engine, ResourceLimiter, Store};
use wasmtime_wasi::{WasiCtxView, WasiView};
use wasmtime_wasi_http::{WasiHttpCtxView, WasiHttpView};
use wend_sdk::Fault;

pub struct GuestState {
    pub(super) host_pointer: HostPointer,
    /// Created on first use, because most calls do not use WASI.
    pub wasi: Option<Box<WasiState>>,
    pub http_hooks: HttpHooks,
    pub(super) call_started_at: Instant,
    /// The number of epoch ticks that have interrupted the current call.
    pub(super) call_tick_count: u32,
    /// The total size of the guest's linear memories.
    memory_bytes: usize,
    max_memory_bytes: usize,
}

impl GuestState {
    pub fn create_store(engine: &Engine, limits: Limits) -> Store<Self> {
        let state = Self {
            host_pointer: HostPointer::default(),
            wasi: None,
            http_hooks: HttpHooks::default(),
            call_started_at: Instant::now(),
            call_tick_count: 0,
            memory_bytes: 0,
            max_memory_bytes: limits.memory,
        };
        let mut store = Store::new(engine, state);
        store.limiter(|state| state);
        store.set_epoch_deadline(1);
        store
    }

    /// Returns the fault for the trap `error`. Consumes the guest's stderr, which contains the message of a panic.
    pub fn create_trap_fault(&self, plugin_name: &str, error: &wasmtime::Error) -> Fault {
        let stderr = self.wasi.as_ref().map(|wasi| wasi.stderr.take_text());
        convert_trap(plugin_name, error, &stderr.unwrap_or_default())
    }
}

impl AsMut<HostPointer> for GuestState {
    fn as_mut(&mut self) -> &mut HostPointer {
        &mut self.host_pointer
    }
}

impl ResourceLimiter for GuestState {
    fn memory_growing(&mut self, current: usize, desired: usize, _: Option<usize>) -> wasmtime::Result<bool> {
        self.memory_bytes = self.memory_bytes.saturating_add(desired.saturating_sub(current));
        if self.memory_bytes > self.max_memory_bytes {
            return Err(LimitError::Memory(self.max_memory_bytes).into());
        }
        Ok(true)
    }

    fn table_growing(&mut self, _: usize, desired: usize, _: Option<usize>) -> wasmtime::Result<bool> {
        if desired > Limits::MAX_TABLE_ELEMENTS {
            return Err(LimitError::TableSize.into());
        }
        Ok(true)
    }
}

impl WasiView for GuestState {
    fn ctx(&mut self) -> WasiCtxView<'_> {
        let wasi = self.wasi.get_or_insert_default();
        WasiCtxView {
            ctx: &mut wasi.context,
            table: &mut wasi.resources,
        }
    }
}

impl WasiHttpView for GuestState {
    fn http(&mut self) -> WasiHttpCtxView<'_> {
        let wasi = self.wasi.get_or_insert_default();
        WasiHttpCtxView {
            ctx: &mut wasi.http_context,
            table: &mut wasi.resources,
            hooks: &mut self.http_hooks,
        }
    }
}
