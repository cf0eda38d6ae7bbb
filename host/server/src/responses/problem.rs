//! The body of an error response, in the format of RFC 9457.

use super::diagnostic::Diagnostic;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// The body of every error response.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Problem {
    /// The reason phrase of `status`.
    pub title: String,
    /// The HTTP status code.
    pub status: u16,
    /// The cause, and the remedy if there is one.
    pub detail: String,
    /// The diagnostics, if the cause is an invalid source file.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub problems: Vec<Diagnostic>,
}
