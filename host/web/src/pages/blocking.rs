//! Moves rendering and editing off the async runtime's worker threads.

use super::error::{RequestError, Result};
use axum::http::StatusCode;

/// Runs the CPU-bound `task` on the blocking pool. A panic in `task` becomes an internal server error.
pub async fn run_blocking_task<T: Send + 'static>(task: impl FnOnce() -> T + Send + 'static) -> Result<T> {
    let result = tokio::task::spawn_blocking(task).await;
    result.map_err(|error| RequestError::new(StatusCode::INTERNAL_SERVER_ERROR, error))
}
