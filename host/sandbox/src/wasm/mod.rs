//! Compiles and runs WebAssembly components with wasmtime.

pub mod bindings;
mod cache;
mod compiler;
mod host_pointer;
mod imports;
mod instance;
mod output;
mod pool;
mod runtime;
mod state;
mod ticker;
mod trap;
mod wasi;

pub use compiler::{Compiler, LinkedComponent};
pub use instance::{GuestInstance, annotate_invalid_result};
pub use pool::{CallPermit, TASK_SLOT_COUNT, is_retryable_allocation_error};
pub use runtime::WasmRuntime;
pub use state::GuestState;
pub use trap::LimitError;
pub use wasi::WasiState;
