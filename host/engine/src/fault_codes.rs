//! Classifies faults by code: whether a fault is a defect, and whether the faulted request took effect.

use wend_sdk::Fault;
pub use wend_sdk::raw::rules::is_defect;

pub const KEY_CONFLICT: &str = "task.key-conflict";
pub const OUTCOME_UNKNOWN: &str = "task.outcome-unknown";

/// Faults that leave the request's effect unknown, or that lose the result of a successful request.
const UNKNOWN_OUTCOME_CODES: &[&str] = &[
    "http.502",
    "http.504",
    "http.body",
    "http.protocol",
    "http.timeout",
    "limit.time",
    "value.result",
];

/// Faults that are raised before a request is sent.
const UNSENT_CODES: &[&str] = &[
    "grant.folder",
    "grant.missing",
    "http.connect",
    "http.invalid",
    "http.tls",
    "plugin.load",
    "secret.missing",
    "value.type",
];

/// Faults that are not retryable, although the service may have processed the request.
const INCONCLUSIVE_CODES: &[&str] = &["http.409", "http.redirects", "plugin.misuse"];

/// What is known about a task's external side effect.
#[derive(Clone, Copy, PartialEq)]
pub enum RequestOutcome {
    Applied,
    /// The request was never sent, or was definitely rejected.
    NotApplied,
    /// The service reported a failure, but may have recorded the request under its key.
    Failed,
    /// No response arrived. The task counts as executed.
    Unknown,
}

/// Returns what is known about the side effect of a task that ended in `fault`.
pub fn get_request_outcome(fault: &Fault) -> RequestOutcome {
    let code = &*fault.code;
    if UNKNOWN_OUTCOME_CODES.contains(&code) || fault.data["request_applied"] == true {
        return RequestOutcome::Unknown;
    }
    if INCONCLUSIVE_CODES.contains(&code) {
        return RequestOutcome::Failed;
    }
    let is_client_error = code
        .strip_prefix("http.")
        .and_then(|status| status.parse::<u16>().ok())
        .is_some_and(|status| (400..500).contains(&status));
    if UNSENT_CODES.contains(&code) || is_client_error || !fault.retryable {
        RequestOutcome::NotApplied
    } else {
        RequestOutcome::Failed
    }
}
