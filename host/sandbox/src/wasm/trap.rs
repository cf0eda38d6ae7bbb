//! Converts a guest's trap to a fault.

use crate::policy::Limits;
use std::time::Duration;
use wasmtime::Trap;
use wend_engine::limits::size;
use wend_sdk::Fault;

/// A limit that a guest has exceeded. The message is a predicate whose subject is the plugin.
#[derive(Debug, thiserror::Error)]
pub enum LimitError {
    #[error("exceeded its CPU limit of {}", wend_sdk::Duration::from(*.0))]
    CpuTime(Duration),
    #[error("exceeded its time limit of {}", wend_sdk::Duration::from(*.0))]
    WallTime(Duration),
    #[error("exceeded its memory limit of {}", size(*.0))]
    Memory(usize),
    #[error("exceeded its table limit of {} entries", Limits::MAX_TABLE_ELEMENTS)]
    TableSize,
    #[error("blocked on a sleep or on I/O, which only a task may do")]
    Blocked,
}

impl LimitError {
    fn get_fault_code(&self) -> &'static str {
        match self {
            Self::CpuTime(_) => "limit.cpu",
            Self::WallTime(_) => "limit.time",
            Self::Memory(_) | Self::TableSize => "limit.memory",
            Self::Blocked => "plugin.blocked",
        }
    }
}

/// Returns the fault for `error`, which ended a call to `plugin_name`. A panic's message is extracted from `stderr`.
pub fn convert_trap(plugin_name: &str, error: &wasmtime::Error, stderr: &str) -> Fault {
    let create_fault =
        |code, cause: &str| Fault::new(code, format_args!("plugin `{plugin_name}` {}", cause.trim_end()));
    if let Some(limit_error) = error.downcast_ref::<LimitError>() {
        return create_fault(limit_error.get_fault_code(), &limit_error.to_string());
    }
    match error.downcast_ref() {
        Some(Trap::StackOverflow) => return create_fault("limit.stack", "overflowed its stack"),
        Some(Trap::MemoryOutOfBounds) => {
            return create_fault(
                "plugin.trap",
                "accessed memory out of bounds, as when its stack overflows",
            );
        }
        _ => {}
    }
    if let Some(panic_offset) = stderr.rfind("panicked at") {
        return create_fault("plugin.panic", &join_lines(&stderr[panic_offset..]));
    }
    let cause = format!("trapped: {} {}", error.root_cause(), join_lines(stderr));
    create_fault("plugin.trap", &cause)
}

/// Joins the lines of `stderr` with spaces, omitting Rust's notes about backtraces.
fn join_lines(stderr: &str) -> String {
    let lines: Vec<_> = stderr.lines().filter(|line| !line.starts_with("note: ")).collect();
    lines.join(" ")
}
