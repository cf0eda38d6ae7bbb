use crate::context::RuntimeContext;
use crate::model::Result;
use crate::storage::Transaction;
use wend_sdk::Timestamp;

/// A change to shared state that an instance requests, and that commits atomically with the instance's turn.
pub trait ServiceCommand: Send {
    /// Locks the keys that the change depends on, applies it, and enqueues the response if there is one. After a lock
    /// conflict this is called again, so it must have no effect outside `transaction`.
    fn apply_command(&self, transaction: &mut Transaction, runtime: &RuntimeContext, now: Timestamp) -> Result<()>;
}
