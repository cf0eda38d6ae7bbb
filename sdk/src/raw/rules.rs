//! The limits and checks that apply to an activity's callbacks. The engine and the test kit both call these.

use super::Saved;
use crate::{Duration, Fault, Result, Ticket};
use std::fmt;

const KIB: usize = 1 << 10;
const MIB: usize = 1 << 20;

/// Bytes of JSON in one value.
pub const MAX_VALUE_BYTES: usize = 32 * MIB;
/// A host passes a larger value by reference.
pub const MAX_INLINE_VALUE_BYTES: usize = KIB;
/// Items in a list from `values.new-list`.
pub const MAX_LIST_LENGTH: u64 = 2_000_000;
/// Bytes in a note, or in the name of a variable, step, queue, task, operation or fault code.
pub const MAX_NAME_BYTES: usize = 128;
/// Bytes of a log line or of a fault's message that a host stores.
pub const MAX_TEXT_BYTES: usize = 8 * KIB;
/// Live steps, waits, variables and held values in one instance.
pub const MAX_LIVE_NODES: usize = 1_000_000;
/// Non-empty queues in one instance.
pub const MAX_QUEUES: usize = 10_000;
/// Undelivered messages in one instance, unless the host configures another capacity.
pub const DEFAULT_INBOX_CAPACITY: u64 = 250_000;
/// Bytes of one activity's saved state, including 8 for each held value that the state references.
pub const MAX_STATE_BYTES: usize = MIB;
/// Commands that one callback may issue, and waits that one activity may have.
pub const MAX_COMMANDS_PER_CALL: usize = 25_000;
/// Bytes of values that one callback may create.
pub const MAX_VALUE_BYTES_PER_CALL: usize = 128 * MIB;
/// Bytes that each held value counts towards [`MAX_VALUE_BYTES_PER_CALL`], in addition to its size.
pub const HELD_VALUE_OVERHEAD_BYTES: usize = MAX_VALUE_BYTES_PER_CALL / MAX_COMMANDS_PER_CALL;
/// Log lines from one callback.
pub const MAX_LOG_LINES_PER_CALL: usize = 100;
/// Callbacks in one turn, after which a pending event is delivered even if other work is ready.
pub const MAX_CALLS_PER_TURN: usize = 10_000;
/// The time that a cancelled activity may wait on its own timers and tasks once it has no children.
pub const CANCEL_GRACE_PERIOD: Duration = Duration::from_secs(60);

/// The programming and configuration errors that a host raises, and the HTTP statuses for invalid credentials.
const DEFECT_CODES: &[&str] = &[
    "expression",
    "grant.folder",
    "grant.missing",
    "http.401",
    "http.403",
    "limit.asks",
    "limit.cpu",
    "limit.fuel",
    "limit.inbox",
    "limit.live",
    "limit.log",
    "limit.memory",
    "limit.nesting",
    "limit.stack",
    "limit.state",
    "limit.value",
    "plugin.blocked",
    "plugin.cancel",
    "plugin.load",
    "plugin.misuse",
    "plugin.panic",
    "plugin.state",
    "plugin.stuck",
    "plugin.trap",
    "secret.missing",
    "task.key-conflict",
    "task.outcome-unknown",
    "task.poison",
    "value.index",
    "value.json",
    "value.name",
    "value.result",
    "value.type",
];

/// A broken rule that faults the step, even if the activity ignores the error from the import.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Violation<'a> {
    /// `evaluate` got a path that is not a value property.
    UnknownProperty(&'a str),
    /// `start` got a path that is not a slot.
    UnknownSlot(&'a str),
    /// `assign` got a name that the step does not declare as a target.
    UndeclaredVariable(&'a str),
    /// The id of a held value that the activity neither received in this callback nor listed in `keeps`.
    UnknownValue(u64),
    /// `cancel` got a ticket that belongs to no child or wait of the activity.
    ForeignTicket(Ticket),
    /// `start_next_undo` was called after it had started an undo in the same callback.
    SecondUndo,
    /// `receive` was called after the activity's `cancel`.
    ReceiveAfterCancel,
    /// See [`MAX_COMMANDS_PER_CALL`].
    TooManyCommands,
    /// See [`MAX_VALUE_BYTES_PER_CALL`].
    TooManyValueBytes,
    /// See [`MAX_LIVE_NODES`].
    TooManyLiveNodes,
    /// See [`MAX_LOG_LINES_PER_CALL`].
    TooManyLogLines,
    /// See [`MAX_STATE_BYTES`].
    StateTooLarge,
    /// The activity returned `waiting` with no child or wait.
    Stuck,
    /// See [`CANCEL_GRACE_PERIOD`].
    CancelTimeout,
}

impl Violation<'_> {
    /// Converts the violation to a fault whose message names `plugin_name`.
    pub fn to_fault(self, plugin_name: &str) -> Fault {
        let code = match self {
            Self::UnknownProperty(_)
            | Self::UnknownSlot(_)
            | Self::UndeclaredVariable(_)
            | Self::UnknownValue(_)
            | Self::ForeignTicket(_)
            | Self::SecondUndo
            | Self::ReceiveAfterCancel => "plugin.misuse",
            Self::TooManyCommands | Self::TooManyValueBytes => "limit.asks",
            Self::TooManyLiveNodes => "limit.live",
            Self::TooManyLogLines => "limit.log",
            Self::StateTooLarge => "limit.state",
            Self::Stuck => "plugin.stuck",
            Self::CancelTimeout => "plugin.cancel",
        };
        Fault::new(code, format_args!("plugin `{plugin_name}` {self}"))
    }
}

/// Writes a predicate whose subject is the plugin.
impl fmt::Display for Violation<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let truncate_name = |name| truncate_text(name, MAX_NAME_BYTES);
        match *self {
            Self::UnknownProperty(path) => write!(
                f,
                "evaluated `{}`, which is not a value property of this step",
                truncate_name(path)
            ),
            Self::UnknownSlot(path) => write!(f, "started `{}`, which is not a slot of this step", truncate_name(path)),
            Self::UndeclaredVariable(name) => write!(
                f,
                "assigned the variable `{}`, which its step does not declare",
                truncate_name(name)
            ),
            Self::UnknownValue(id) => write!(f, "referenced held value {id}, which it was not given"),
            Self::ForeignTicket(ticket) => write!(f, "cancelled ticket {}, which it does not own", ticket.0),
            Self::SecondUndo => f.write_str("started two undos in one call"),
            Self::ReceiveAfterCancel => f.write_str("called `receive` after its step was cancelled"),
            Self::TooManyCommands => write!(
                f,
                "exceeded the limit of {MAX_COMMANDS_PER_CALL} commands per call or waits per activity"
            ),
            Self::TooManyValueBytes => write!(
                f,
                "exceeded the limit of {} MiB of values per call",
                MAX_VALUE_BYTES_PER_CALL / MIB
            ),
            Self::TooManyLiveNodes => write!(f, "exceeded the limit of {MAX_LIVE_NODES} live activities and waits"),
            Self::TooManyLogLines => write!(
                f,
                "logged more than the limit of {MAX_LOG_LINES_PER_CALL} lines in one call"
            ),
            Self::StateTooLarge => write!(f, "exceeded the limit of {} MiB of saved state", MAX_STATE_BYTES / MIB),
            Self::Stuck => {
                f.write_str("is waiting, but has nothing to wait for: no child step, timer, receive, task or request")
            }
            Self::CancelTimeout => write!(
                f,
                "did not close within {} s of being cancelled",
                CANCEL_GRACE_PERIOD.as_secs_f64()
            ),
        }
    }
}

/// Checks that a callback that has issued `command_count` commands may issue another.
///
/// `wait_count` is the activity's waits, including any that the new command adds. `node_count` is the instance's live
/// nodes.
pub fn check_command(command_count: usize, wait_count: usize, node_count: usize) -> Result<(), Violation<'static>> {
    if command_count >= MAX_COMMANDS_PER_CALL || wait_count > MAX_COMMANDS_PER_CALL {
        return Err(Violation::TooManyCommands);
    }
    if node_count + command_count >= MAX_LIVE_NODES {
        return Err(Violation::TooManyLiveNodes);
    }
    Ok(())
}

/// Checks `saved` against [`MAX_STATE_BYTES`].
pub fn check_state_size(saved: &Saved) -> Result<(), Violation<'static>> {
    if saved.state.len() + size_of::<u64>() * saved.keeps.len() > MAX_STATE_BYTES {
        return Err(Violation::StateTooLarge);
    }
    Ok(())
}

/// Checks the length and the characters of `name`. `kind` is a noun with its article, such as `a queue`.
///
/// # Errors
/// `value.name`.
pub fn check_name(kind: &str, name: &str) -> Result<()> {
    if (1..=MAX_NAME_BYTES).contains(&name.len()) && !name.contains(char::is_control) {
        return Ok(());
    }
    let name = truncate_text(name, MAX_NAME_BYTES);
    let message =
        format!("the name of {kind} must have 1 to {MAX_NAME_BYTES} bytes and no control characters, got {name:?}");
    Err(Fault::new("value.name", message))
}

/// Checks that a value of `byte_count` bytes is within [`MAX_VALUE_BYTES`].
///
/// # Errors
/// `limit.value`.
pub fn check_value_size(byte_count: usize) -> Result<()> {
    if byte_count > MAX_VALUE_BYTES {
        return Err(create_value_size_fault());
    }
    Ok(())
}

/// Creates the fault for a value that exceeds [`MAX_VALUE_BYTES`].
pub fn create_value_size_fault() -> Fault {
    let message = format!("a value is over the size limit of {} MiB", MAX_VALUE_BYTES / MIB);
    Fault::new("limit.value", message)
}

/// Checks that a list of `list_bytes` bytes may get an item of `item_bytes` bytes at `index`.
///
/// # Errors
/// `limit.value`.
pub fn check_list_item(index: u64, list_bytes: usize, item_bytes: usize) -> Result<()> {
    if index >= MAX_LIST_LENGTH {
        let message = format!("list index {index} is over the limit of {MAX_LIST_LENGTH} items");
        return Err(Fault::new("limit.value", message));
    }
    // One byte is the separator.
    check_value_size(list_bytes + item_bytes + 1)
}

/// Whether `fault` has the code of a programming or configuration error.
pub fn is_defect(fault: &Fault) -> bool {
    DEFECT_CODES.contains(&&*fault.code)
}

/// Returns at most `max_bytes` bytes of `text`, followed by `…` if it was truncated.
pub fn truncate_text(text: &str, max_bytes: usize) -> String {
    if text.len() <= max_bytes {
        return text.to_owned();
    }
    format!("{}…", &text[..text.floor_char_boundary(max_bytes)])
}
