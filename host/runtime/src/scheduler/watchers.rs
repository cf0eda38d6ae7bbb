//! Clients that wait for an instance to be created, or to settle.

use crate::model::{Error, InstanceInfo, ResourceKind, Result, decode_instance_row, is_storable_name};
use crate::query::Reader;
use crate::scheduler::driver::shared::Scheduler;
use crate::storage::StoreKey;
use parking_lot::Mutex;
use std::collections::HashMap;
use std::sync::{Arc, OnceLock};
use tokio::sync::oneshot;

#[derive(Default)]
pub struct Watchers {
    pub(super) created: WatcherTable<()>,
    pub(super) settled: WatcherTable<InstanceInfo>,
}

impl Watchers {
    /// Ends, without a result, the waits for the instances that are no longer `is_local`.
    pub fn cancel_remote_waits(&self, is_local: impl Fn(&str) -> bool) {
        self.created.senders.lock().retain(|id, _| is_local(id));
        self.settled.senders.lock().retain(|id, _| is_local(id));
    }

    /// Fails every present and future wait with `failure`.
    pub(super) fn fail_waits(&self, failure: Error) {
        self.created.fail_waits(&failure);
        self.settled.fail_waits(&failure);
    }
}

impl Scheduler {
    /// Waits until the instance `id` has ended or faulted. Returns `None` as soon as this host does not run it.
    pub async fn wait_until_settled(&self, id: &str) -> Result<Option<InstanceInfo>> {
        let watch = self.watchers.settled.register_watch(id);
        let is_local = self.state.lock().owns_instance(id);
        let row = self.fetch_committed_row(id).await?;
        let row = row.ok_or_else(|| Error::not_found(ResourceKind::Instance, id))?;
        let (metadata, _) = decode_instance_row(&row)?;
        if metadata.status.is_settled() {
            return Reader::new(self.runtime.clone()).instance(id).map(Some);
        }
        watch.wait_for_event_if_local(is_local).await
    }

    /// Waits until the instance `id` can be read. Returns `None` as soon as this host does not run it.
    pub async fn wait_until_created(&self, id: &str) -> Result<Option<()>> {
        let watch = self.watchers.created.register_watch(id);
        let is_local = self.state.lock().owns_instance(id);
        if self.fetch_committed_row(id).await?.is_some() {
            return Ok(Some(()));
        }
        watch.wait_for_event_if_local(is_local).await
    }

    async fn fetch_committed_row(&self, id: &str) -> Result<Option<Vec<u8>>> {
        if !is_storable_name(id) {
            return Ok(None);
        }
        self.runtime
            .transactions
            .committed
            .fetch_row(StoreKey::Instance(id).encode())
            .await
    }
}

type Senders<T> = Vec<oneshot::Sender<Result<T>>>;

/// The clients that wait for one kind of event, by instance id.
pub(super) struct WatcherTable<T> {
    senders: Mutex<HashMap<Arc<str>, Senders<T>>>,
    failure: OnceLock<Error>,
}

impl<T> Default for WatcherTable<T> {
    fn default() -> Self {
        Self {
            senders: Mutex::default(),
            failure: OnceLock::new(),
        }
    }
}

impl<T: Clone> WatcherTable<T> {
    fn register_watch<'a>(&'a self, id: &'a str) -> Watch<'a, T> {
        let (sender, receiver) = oneshot::channel();
        self.senders.lock().entry(id.into()).or_default().push(sender);
        if let Some(failure) = self.failure.get() {
            self.fail_waits(failure);
        }
        Watch {
            table: self,
            id,
            receiver,
        }
    }

    /// Ends the waits for the instance `id`. `create_result` is called only if there is one.
    pub fn notify_watchers(&self, id: &str, create_result: impl FnOnce() -> Result<T>) {
        let Some(senders) = self.senders.lock().remove(id) else {
            return;
        };
        let results = std::iter::repeat_n(create_result(), senders.len());
        for (sender, result) in senders.into_iter().zip(results) {
            _ = sender.send(result);
        }
    }

    fn fail_waits(&self, failure: &Error) {
        _ = self.failure.set(failure.clone());
        let senders = std::mem::take(&mut *self.senders.lock());
        for sender in senders.into_values().flatten() {
            _ = sender.send(Err(failure.clone()));
        }
    }
}

/// One client's wait. Dropping it removes it from the table.
struct Watch<'a, T> {
    table: &'a WatcherTable<T>,
    id: &'a str,
    receiver: oneshot::Receiver<Result<T>>,
}

impl<T> Watch<'_, T> {
    /// Waits for the event if the instance `is_local`. Returns `None` if it is not, or the wait is cancelled.
    async fn wait_for_event_if_local(mut self, is_local: bool) -> Result<Option<T>> {
        if !is_local {
            return Ok(None);
        }
        (&mut self.receiver).await.ok().transpose()
    }
}

impl<T> Drop for Watch<'_, T> {
    fn drop(&mut self) {
        self.receiver.close();
        let mut table = self.table.senders.lock();
        if let Some(senders) = table.get_mut(self.id) {
            senders.retain(|sender| !sender.is_closed());
            if senders.is_empty() {
                table.remove(self.id);
            }
        }
    }
}
