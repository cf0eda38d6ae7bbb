use crate::model::Result;
use std::sync::{Arc, OnceLock};
use tokio::sync::Notify;

/// The eventual result of committing one group of transactions.
#[derive(Clone, Default)]
pub struct CommitHandle(Arc<CommitState>);

#[derive(Default)]
struct CommitState {
    result: OnceLock<Result<()>>,
    result_set: Notify,
}

impl CommitHandle {
    /// A handle that is already durable, for a transaction that has neither written nor read a pending write.
    pub(super) fn new_durable() -> Self {
        let handle = Self::default();
        handle.set_result(Ok(()));
        handle
    }

    /// Wakes the waiters with `result`. A later call has no effect.
    pub(super) fn set_result(&self, result: Result<()>) {
        _ = self.0.result.set(result);
        self.0.result_set.notify_waiters();
    }

    /// Waits until the group is durable. After an error, the group may or may not have been committed.
    pub async fn wait_until_durable(&self) -> Result<()> {
        loop {
            let notification = self.0.result_set.notified();
            if let Some(result) = self.0.result.get() {
                return result.clone();
            }
            notification.await;
        }
    }
}
