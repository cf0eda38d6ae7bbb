//! An error response of the API.

use crate::exit::OperationError;
use std::fmt;
use wend_server::responses::Problem;

#[derive(Debug)]
pub struct ApiError(pub Problem);

impl ApiError {
    pub fn is_unauthenticated(&self) -> bool {
        self.0.status == 401
    }

    /// Adds an [`OperationError`] as context, unless the status shows that the user's input is invalid.
    pub fn into_command_error(self) -> anyhow::Error {
        let is_invalid_input = matches!(self.0.status, 400 | 401 | 404 | 405 | 413);
        let error = anyhow::Error::new(self);
        if is_invalid_input {
            error
        } else {
            error.context(OperationError("request failed".into()))
        }
    }
}

impl std::error::Error for ApiError {}

impl fmt::Display for ApiError {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Problem { detail, problems, .. } = &self.0;
        if self.is_unauthenticated() {
            formatter.write_str("the server rejected the token; check WEND_TOKEN or --data")
        } else if problems.is_empty() {
            formatter.write_str(detail)
        } else {
            // `detail` is a rendered report, and the caller prints its own "error: " prefix.
            formatter.write_str(detail.trim_prefix("error: "))
        }
    }
}
