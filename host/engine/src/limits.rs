//! The size and count limits that the engine enforces. `docs/limits.md` lists them for users.

use wend_sdk::raw::rules;

const KIB: usize = 1 << 10;
const MIB: usize = 1 << 20;

/// The maximum size of a workflow file, in bytes.
pub const FILE_SIZE: usize = 4 * MIB;
/// The maximum nesting depth of lists and maps in a file or a value.
pub const NESTING: usize = wend_sdk::raw::MAX_NESTING_DEPTH;
/// The maximum size of a file after alias expansion: its bytes of text, plus 16 bytes for each item.
pub(crate) const MAX_EXPANDED_SIZE: usize = 16 * MIB;
/// The maximum number of steps in a workflow.
pub const STEPS: usize = 20_000;
/// The maximum length of one expression, in bytes.
pub const EXPRESSION_LENGTH: usize = 4 * KIB;
/// The maximum nesting depth of operators in one expression.
pub(crate) const MAX_EXPRESSION_DEPTH: usize = 48;
/// The maximum number of bytes that one evaluation may read and allocate.
pub(crate) const MAX_FUEL_BYTES: usize = 512 * MIB;
/// The maximum number of items in a `range()`, or in a list from `values.new-list`.
pub(crate) const MAX_LIST_LENGTH: u64 = rules::MAX_LIST_LENGTH;
/// The maximum size of one value, in bytes of JSON.
pub const VALUE_SIZE: usize = rules::MAX_VALUE_BYTES;
/// The maximum size of a value that is stored inline in the snapshot, in bytes. A larger value has its own rows.
pub const INLINE_SIZE: usize = rules::MAX_INLINE_VALUE_BYTES;
/// The maximum length of the name of a variable, step, queue, task or fault code, in bytes.
pub const NAME_LENGTH: usize = rules::MAX_NAME_BYTES;
/// The maximum number of non-empty queues in one instance.
pub const QUEUES: usize = rules::MAX_QUEUES;
/// The default maximum number of unconsumed messages in one instance.
pub const INBOX: u64 = rules::DEFAULT_INBOX_CAPACITY;
/// The maximum size of one activity's saved state, in bytes.
pub const STATE_SIZE: usize = rules::MAX_STATE_BYTES;
/// The maximum number of log lines from one call.
pub const LOG_LINES: usize = rules::MAX_LOG_LINES_PER_CALL;
/// The length in bytes at which a log line or a fault's message is truncated.
pub(crate) const MAX_TEXT_LENGTH: usize = rules::MAX_TEXT_BYTES;
/// The size in bytes at which a fault's data is truncated.
pub(crate) const MAX_FAULT_DATA_SIZE: usize = 256 * KIB;
/// The maximum length of a fault's `suppressed` list. History records every fault.
pub(crate) const MAX_SUPPRESSED_FAULTS: usize = 16;
/// The maximum number of calls in one turn.
pub const BUDGET: usize = rules::MAX_CALLS_PER_TURN;
/// The maximum time for which a cancelled activity may wait on its own timers and tasks.
pub const CANCEL_GRACE: wend_sdk::Duration = rules::CANCEL_GRACE_PERIOD;
/// The number of consecutive host crashes during one task after which the task runs in isolation.
pub(crate) const ISOLATION_CRASH_THRESHOLD: u32 = 2;
/// The number of consecutive host crashes during one task after which its step faults with `task.poison`.
pub const POISON_AFTER: u32 = 5;

/// Formats `bytes` as a whole number of MiB, or of KiB if it is under 1 MiB.
pub fn size(bytes: usize) -> String {
    if bytes >= MIB {
        format!("{} MiB", bytes / MIB)
    } else {
        format!("{} KiB", bytes / KIB)
    }
}

pub(crate) fn create_value_size_fault() -> wend_sdk::Fault {
    rules::create_value_size_fault()
}
