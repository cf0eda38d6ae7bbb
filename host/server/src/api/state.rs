//! The state that all requests share.

use std::sync::Arc;
use tokio::sync::{Semaphore, watch};
use wend_service::Authenticator;

pub type SharedState = Arc<ApiState>;

pub struct ApiState {
    pub authenticator: Authenticator,
    /// Becomes `true` when the server starts to drain.
    pub shutdown: watch::Receiver<bool>,
    /// One permit for each KiB of memory that is available to request bodies.
    pub body_budget: Arc<Semaphore>,
}
