//! The durable rows, without the writes that await their commit.

use super::read_rows::ReadRows;
use crate::model::{Error, Result};
use parking_lot::RecursiveRwLock;
use std::sync::Arc;
use tokio::runtime::{Handle, RuntimeFlavor};
use wend_store::{ClusterSession, Row, Scan, Store};

/// The host's store, which is dropped when the host stops.
pub struct CommittedStore(RecursiveRwLock<StoreBackend>);

pub(super) enum StoreBackend {
    Exclusive(Box<dyn Store>),
    /// A remote store that other hosts also use.
    Shared(Arc<dyn ClusterSession>),
    Closed,
}

impl CommittedStore {
    pub(super) fn new(backend: StoreBackend) -> Self {
        Self(RecursiveRwLock::new(backend))
    }

    /// Calls `operation` with the store, unless the store is closed.
    pub fn with_store<T>(&self, operation: impl FnOnce(&dyn Store) -> wend_store::Result<T>) -> Result<T> {
        match &*self.0.read() {
            StoreBackend::Exclusive(store) => Ok(operation(&**store)?),
            StoreBackend::Shared(session) => Ok(run_blocking_io(|| operation(&**session))?),
            StoreBackend::Closed => Err(Error::Stopped),
        }
    }

    /// The cluster session, if the store is shared.
    pub fn get_session(&self) -> Option<Arc<dyn ClusterSession>> {
        match &*self.0.read() {
            StoreBackend::Shared(session) => Some(session.clone()),
            StoreBackend::Exclusive(_) | StoreBackend::Closed => None,
        }
    }

    /// Replaces the cluster session, unless the store is closed.
    pub(super) fn replace_session(&self, session: Arc<dyn ClusterSession>) -> Result<()> {
        let mut backend = self.0.write();
        if matches!(*backend, StoreBackend::Closed) {
            return Err(Error::Stopped);
        }
        *backend = StoreBackend::Shared(session);
        Ok(())
    }

    /// Waits for the current readers, and drops the store.
    pub(super) fn close_store(&self) {
        let backend = std::mem::replace(&mut *self.0.write(), StoreBackend::Closed);
        drop(backend);
    }

    /// As [`get`](ReadRows::get), but does not block a thread on a remote store.
    pub async fn fetch_row(&self, key: Vec<u8>) -> Result<Option<Vec<u8>>> {
        match self.get_session() {
            Some(session) => Ok(session.fetch_value(key).await?),
            None => self.get(&key),
        }
    }
}

impl ReadRows for CommittedStore {
    fn get(&self, key: &[u8]) -> Result<Option<Vec<u8>>> {
        self.with_store(|store| store.get(key))
    }

    fn scan_rows(&self, scan: &Scan) -> Result<Vec<Row>> {
        self.with_store(|store| store.scan(scan))
    }
}

/// Runs `operation`, which blocks on the network. On a tokio worker, the worker's other tasks move to another thread.
pub fn run_blocking_io<T>(operation: impl FnOnce() -> T) -> T {
    match Handle::try_current().map(|runtime| runtime.runtime_flavor()) {
        Ok(RuntimeFlavor::MultiThread) => tokio::task::block_in_place(operation),
        _ => operation(),
    }
}
