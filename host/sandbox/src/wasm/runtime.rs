//! The state that all sandboxes in the process share: wasmtime's engine and linker, the pool and the epoch ticker.

use super::bindings;
use super::pool::GuestPool;
use super::state::GuestState;
use super::ticker::EpochTicker;
use std::pin::pin;
use std::sync::LazyLock;
use std::task::{Context, Poll, Waker};
use wasmtime::component::{HasSelf, Linker};
use wasmtime::{Config, Engine};

pub struct WasmRuntime {
    pub engine: Engine,
    pub linker: Linker<GuestState>,
    pub pool: GuestPool,
    pub ticker: EpochTicker,
    /// WASI requires a tokio context even in a call that may not block. This runtime provides one, and is never run.
    idle_tokio_runtime: tokio::runtime::Runtime,
}

static GLOBAL_RUNTIME: LazyLock<Result<WasmRuntime, String>> =
    LazyLock::new(|| WasmRuntime::new().map_err(|error| format!("{error:#}")));

impl WasmRuntime {
    /// Returns the process's runtime, or the message of the error that prevented its initialization.
    pub fn get_global() -> Result<&'static Self, &'static str> {
        GLOBAL_RUNTIME.as_ref().map_err(String::as_str)
    }

    fn new() -> wasmtime::Result<Self> {
        let cpu_count = std::thread::available_parallelism().map_or(1, usize::from);
        let pool = GuestPool::new(cpu_count.clamp(8, 256) as u32);
        let mut config = Config::new();
        config
            .allocation_strategy(pool.create_allocation_config())
            .epoch_interruption(true)
            .wasm_backtrace_max_frames(None)
            .concurrency_support(false);
        let engine = Engine::new(&config)?;

        let mut linker = Linker::new(&engine);
        wasmtime_wasi::p2::add_to_linker_async(&mut linker)?;
        wasmtime_wasi_http::p2::add_only_http_to_linker_async(&mut linker)?;
        bindings::Plugin::add_to_linker::<_, HasSelf<_>>(&mut linker, |state| state)?;
        Ok(Self {
            ticker: EpochTicker::new(engine.clone()),
            engine,
            linker,
            pool,
            idle_tokio_runtime: tokio::runtime::Builder::new_current_thread().enable_all().build()?,
        })
    }

    /// Polls `guest_call` once, on this thread. `Pending` means that the guest blocked.
    pub fn poll_guest_call_once<T>(&'static self, guest_call: impl Future<Output = T>) -> Poll<T> {
        let _ticker_guard = self.ticker.start_epoch_ticks();
        let _tokio_guard = self.idle_tokio_runtime.enter();
        pin!(guest_call).poll(&mut Context::from_waker(Waker::noop()))
    }
}
