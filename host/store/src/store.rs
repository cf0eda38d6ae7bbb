//! The interface that every store implements.

use crate::cluster_session::ClusterSession;
use crate::error::Result;
use crate::scan::Scan;
use std::collections::BTreeMap;
use std::sync::Arc;

/// The maximum length of a key in bytes. Every store accepts keys of this length.
pub const KEY_LENGTH: usize = 240;

/// Writes that are applied atomically. A value of `None` deletes its key.
pub type Batch = BTreeMap<Vec<u8>, Option<Vec<u8>>>;

/// A key and its value.
pub type Row = (Vec<u8>, Vec<u8>);

/// An ordered map of bytes with atomic, durable commits.
///
/// A commit is visible to readers only once it is durable. The outcome of a failed commit is unknown: it may or may not
/// be present when the store is next opened.
pub trait Store: Send + Sync + 'static {
    /// Reads the value of `key`.
    fn get(&self, key: &[u8]) -> Result<Option<Vec<u8>>>;

    /// Reads the rows of `scan` in key order. Every row is committed, but the rows need not form a snapshot.
    fn scan(&self, scan: &Scan) -> Result<Vec<Row>>;

    /// Applies `batch` atomically, and returns once it would survive a power failure. Callers serialize their commits.
    fn commit(&self, batch: &Batch) -> Result<()>;

    /// Reads all stored data, and returns an error if any is corrupt.
    fn verify(&self) -> Result<()> {
        Ok(())
    }

    /// Starts a cluster session. Returns `None` if several hosts cannot share this store.
    fn join(&self) -> Result<Option<Arc<dyn ClusterSession>>> {
        Ok(None)
    }

    /// Returns a read-only snapshot, or `None` if no other process can write to this store.
    fn snapshot(&self) -> Result<Option<Box<dyn Store>>> {
        Ok(None)
    }
}

impl<S: Store + ?Sized> Store for Arc<S> {
    fn get(&self, key: &[u8]) -> Result<Option<Vec<u8>>> {
        (**self).get(key)
    }

    fn scan(&self, scan: &Scan) -> Result<Vec<Row>> {
        (**self).scan(scan)
    }

    fn commit(&self, batch: &Batch) -> Result<()> {
        (**self).commit(batch)
    }

    fn verify(&self) -> Result<()> {
        (**self).verify()
    }

    fn join(&self) -> Result<Option<Arc<dyn ClusterSession>>> {
        (**self).join()
    }

    fn snapshot(&self) -> Result<Option<Box<dyn Store>>> {
        (**self).snapshot()
    }
}
