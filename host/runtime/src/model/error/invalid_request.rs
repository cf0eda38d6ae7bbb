use crate::model::status::Status;
use serde::{Deserialize, Serialize};
use std::fmt;
use wend_engine::InputError;

/// Why a request is invalid. A `cause` is the message of the parser or validator that rejected the value.
#[derive(Clone, Debug, Serialize, Deserialize, thiserror::Error)]
#[non_exhaustive]
pub enum InvalidRequest {
    #[error(
        "{kind} {name:?} is invalid: expected 1 to {max_bytes} bytes and no control characters, and not `.` or `..`"
    )]
    Name {
        kind: NameKind,
        name: String,
        max_bytes: usize,
    },
    #[error("{kind} {name:?} contains the reserved character `{character}`")]
    ReservedCharacter {
        kind: NameKind,
        name: String,
        character: char,
    },
    #[error("the key \"{key}\" exceeds the store's limit of {max_bytes} bytes; use a shorter name")]
    KeyTooLong { key: String, max_bytes: usize },
    /// A JSON value is malformed, or exceeds a limit on size or nesting.
    #[error("the {kind} is invalid: {cause}")]
    Value { kind: ValueKind, cause: String },
    /// The input does not match the workflow's `inputs`.
    #[error("{cause}")]
    WorkflowInput { cause: String },
    /// As [`WorkflowInput`](Self::WorkflowInput), for a callee that is pinned to an outdated version.
    #[error("{cause}; this is the pinned version, and `wend migrate` pins the newest")]
    PinnedCalleeInput { cause: String },
    /// The engine rejected a message or a signal.
    #[error("{0}")]
    Input(InputError),
    #[error("a start has {count} messages, and the limit is {limit}")]
    TooManyMessages { count: usize, limit: usize },
    #[error("the event's subject has {length} bytes, and the limit is {max_bytes} bytes")]
    SubjectTooLong { length: usize, max_bytes: usize },
    #[error("calls are nested past the limit of {limit}")]
    CallTooDeep { limit: u32 },
    #[error("this host has no operation `{name}`")]
    UnknownOperation { name: String },
    #[error("the arguments of operation `{operation}` are invalid: {cause}")]
    OperationArguments { operation: String, cause: String },
    #[error("status {name:?} is unknown: expected one of {}", Status::ALL.map(Status::as_str).join(", "))]
    UnknownStatus { name: String },
    #[error("`after` is {cursor:?}, but must be the `next` of an earlier page")]
    Cursor { cursor: String },
    #[error("the output of instance {id:?} does not match the expected type: {cause}")]
    OutputType { id: String, cause: String },

    #[error("{path}: {cause}")]
    UnreadableFile { path: String, cause: String },
    #[error("{path}: the file is over the size limit of {}", wend_engine::limits::size(*max_bytes))]
    FileTooLarge { path: String, max_bytes: usize },
    #[error("{path}: the file is not UTF-8 ({cause}); save it as UTF-8")]
    FileNotUtf8 { path: String, cause: String },
    #[error("the plugin directory {path} cannot be read: {cause}")]
    UnreadablePluginDirectory { path: String, cause: String },
    #[error("the plugin is rejected: {cause}")]
    Plugin { cause: String },
    #[error("the stored plugin {digest} cannot be loaded: {cause}")]
    StoredPlugin { digest: String, cause: String },

    /// A schedule or trigger in a workflow's file has an unknown key, or a value of the wrong type.
    #[error("{cause}")]
    BindingFields { cause: String },
    #[error("a schedule must have either a `workflow` or a `step`")]
    ScheduleTarget,
    #[error("a schedule must have exactly one of `cron`, `every`, `at` and `script`")]
    ScheduleCadence,
    #[error("{cause}")]
    ScheduleRule { cause: String },
    #[error("no slot up to {last_slot} runs; the last is skipped because {skip_reason}")]
    NoRunnableSlot { last_slot: String, skip_reason: String },
    #[error("the backfill range {from} to {to} is invalid: `from` must not be after `to`, and `to` must have passed")]
    BackfillRange { from: String, to: String },
    #[error("a backfill is limited to {max_slots} slots; use a shorter range")]
    BackfillTooLong { max_slots: usize },
    #[error("`when`: {cause}")]
    Condition { cause: String },
    #[error("a trigger must have a `workflow`")]
    TriggerWithoutWorkflow,
    #[error("`{workflow}` requires the input `{input}`, but an event supplies only `type`, `subject` and `data`")]
    TriggerInput { workflow: String, input: String },
    #[error(
        "the `event` pattern `{pattern}` is invalid: `*` must be the whole pattern or its last segment, as in \
         `order.*`, which also matches `order.item.added`"
    )]
    EventPattern { pattern: String },

    #[error("the file is not a backup that this version of Wend reads")]
    UnknownBackupFormat,
    #[error("the backup is truncated")]
    TruncatedBackup,
    #[error("the backup is corrupt")]
    CorruptBackup,

    #[error("a manual host cannot wait; call `run` instead")]
    ManualHostCannotWait,
    #[error("a host on a shared store cannot be restricted to instance {id:?}")]
    SingleInstanceOnSharedStore { id: String },
    #[error("`{name}` under `stand-ins` is neither a step's id nor an activity in use")]
    UnusedStub { name: String },
    /// A scenario's step that has no stub attempted an HTTP request.
    #[error("{cause}")]
    NetworkBlocked { cause: String },
}

/// What a name identifies.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum NameKind {
    InstanceId,
    /// The `to` of a `send`, which may be the id of a callee.
    RecipientId,
    Workflow,
    Schedule,
    Trigger,
    EventType,
    EventPattern,
    RecordList,
    RecordKey,
}

impl fmt::Display for NameKind {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Self::InstanceId | Self::RecipientId => "instance id",
            Self::Workflow => "workflow name",
            Self::Schedule => "schedule name",
            Self::Trigger => "trigger name",
            Self::EventType => "event type",
            Self::EventPattern => "`event` pattern",
            Self::RecordList => "list name",
            Self::RecordKey => "record key",
        })
    }
}

/// The role of a JSON value in a request.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum ValueKind {
    Input,
    Message,
    Record,
    EventData,
    SkipResult,
    Schedule,
}

impl fmt::Display for ValueKind {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Self::Input => "input",
            Self::Message => "message",
            Self::Record => "record",
            Self::EventData => "event's data",
            Self::SkipResult => "result",
            Self::Schedule => "schedule",
        })
    }
}
