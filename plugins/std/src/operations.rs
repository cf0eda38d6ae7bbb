//! Activities that request one engine operation and return its response.

use std::collections::BTreeMap;
use wend_sdk::prelude::*;

/// The request that a step waits for, or `None` once the step has been cancelled.
pub type PendingRequest = Option<Ticket>;

pub fn wait_for_response(request: Ticket) -> Status<PendingRequest> {
    Status::Waiting(Some(request))
}

/// Cancels `pending_request` and keeps waiting: it may already have taken effect, so its response decides the outcome.
pub fn cancel_request(cx: &mut Context, pending_request: PendingRequest) -> Status<PendingRequest> {
    if let Some(request) = pending_request {
        cx.cancel(request);
    }
    Status::Waiting(None)
}

/// Implements an activity whose properties are the arguments of an operation. Those after `?` are optional.
macro_rules! implement_operation {
    ($activity:ident, $name:literal, [$($required:ident),*] ? [$($optional:ident),*]) => {
        impl Activity for $activity {
            type State = PendingRequest;

            fn execute(&self, cx: &mut Context) -> Result<Status<PendingRequest>> {
                let arguments = BTreeMap::from([
                    $((stringify!($required).trim_start_matches("r#"), self.$required.value(cx)?),)*
                    $((stringify!($optional), cx.or_null(&self.$optional)?),)*
                ]);
                Ok(wait_for_response(cx.request($name, &arguments)?))
            }

            fn resume(&self, _: &mut Context, request: PendingRequest, event: Event) -> Result<Status<PendingRequest>> {
                match (event, request) {
                    (Event::Task(_, Outcome::Faulted(fault)), None) if fault.code == "call.cancelled" => {
                        Ok(Status::Cancelled)
                    }
                    (Event::Task(_, outcome), _) => outcome.into(),
                    _ => Ok(Status::Waiting(request)),
                }
            }

            fn cancel(&self, cx: &mut Context, request: Self::State, _: Option<Fault>) -> Result<Status<Self::State>> {
                Ok(cancel_request(cx, request))
            }
        }
    };
}

/// Runs another workflow as a child instance. The result is its output, and its fault is raised here.
///
/// Cancellation propagates to the child. If the child is cancelled or terminated directly, the fault is
/// `call.cancelled` or `call.terminated`.
#[activity(waits, icon = "↳", colour = "#2563eb")]
pub struct Call {
    /// The workflow's name.
    workflow: Expr<String>,
    /// The child's input.
    input: Option<Expr>,
    /// If false, the child is detached, and the result is its id.
    #[property(default = true)]
    wait: Expr<bool>,
    /// `pinned` is the version that was current when the root instance started, and `latest` is the newest. A child
    /// that is not awaited always runs the newest.
    #[property(default = "pinned")]
    version: Expr<CalleeVersion>,
}
implement_operation!(Call, "call", [workflow, wait, version]?[input]);

#[data]
#[serde(rename_all = "lowercase")]
enum CalleeVersion {
    Pinned,
    Latest,
}

/// Emits an event, which triggers can match.
#[activity(icon = "⚡", colour = "#2563eb")]
pub struct Emit {
    /// The event type, such as `order.paid`.
    r#type: Expr<String>,
    /// The entity that the event concerns. A trigger processes the events of one subject sequentially.
    subject: Option<Expr<String>>,
    /// The event's payload.
    data: Option<Expr>,
}
implement_operation!(Emit, "emit", [r#type] ? [subject, data]);

/// Reads a shared record. The result is its value, or null if there is none.
#[activity(icon = "▤", colour = "#2563eb")]
pub struct RecordGet {
    /// The list that contains the record.
    list: Expr<String>,
    /// The record's key.
    key: Expr<String>,
    /// If true, the result is `{value, version}`. A record that does not exist has version 0.
    #[property(default = false)]
    versioned: Expr<bool>,
}
implement_operation!(RecordGet, "record-get", [list, key, versioned] ? []);

/// Writes a shared record, and raises `record.changed`. The result is its new version.
#[activity(icon = "✎", colour = "#2563eb")]
pub struct RecordSet {
    /// The list that contains the record.
    list: Expr<String>,
    /// The record's key.
    key: Expr<String>,
    /// The record's new value.
    value: Expr,
    /// The expected current version, or 0 for a new record. A mismatch raises `record.conflict`, which is retryable.
    version: Option<Expr<u64>>,
}
implement_operation!(RecordSet, "record-set", [list, key, value]?[version]);

/// Suspends the instance until an operator resumes it.
#[activity(waits, icon = "‖", colour = "#64748b")]
pub struct Suspend {
    /// The reason that operators see.
    reason: Option<Expr<String>>,
}
implement_operation!(Suspend, "suspend", []?[reason]);

/// Terminates the instance immediately, with no clean-up.
#[activity(icon = "■", colour = "#dc2626")]
pub struct Terminate {
    /// The reason that operators see.
    reason: Option<Expr<String>>,
}
implement_operation!(Terminate, "terminate", []?[reason]);
