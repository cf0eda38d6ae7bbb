//! Reads a consistent copy of the whole store while transactions continue.

use super::manager::TransactionManager;
use super::read_rows::ReadRows;
use crate::model::{Conflict, Result};
use wend_store::{Batch, Row, Scan, Store};

/// Applying each scanned page, followed by the drained writes, yields the state of the store after one transaction.
pub enum ConsistentScan<'a> {
    /// Only this host writes to the store, and it copies each write until the scan is dropped.
    Writes(&'a TransactionManager),
    Snapshot(Box<dyn Store>),
}

impl TransactionManager {
    pub fn begin_consistent_scan(&self) -> Result<ConsistentScan<'_>> {
        if let Some(snapshot) = self.committed.with_store(|store| store.snapshot())? {
            return Ok(ConsistentScan::Snapshot(snapshot));
        }
        let mut buffer = self.buffer.lock();
        if buffer.captured_writes.is_some() {
            return Err(Conflict::BackupInProgress.into());
        }
        buffer.captured_writes = Some(Batch::new());
        Ok(ConsistentScan::Writes(self))
    }
}

impl ConsistentScan<'_> {
    pub fn scan_rows(&self, scan: &Scan) -> Result<Vec<Row>> {
        match self {
            Self::Writes(manager) => manager.scan_rows(scan),
            Self::Snapshot(snapshot) => Ok(snapshot.scan(scan)?),
        }
    }

    /// Returns the writes since the last call.
    pub fn drain_writes(&self) -> Batch {
        let Self::Writes(manager) = self else {
            return Batch::new();
        };
        let mut buffer = manager.buffer.lock();
        buffer.captured_writes.replace(Batch::new()).unwrap_or_default()
    }
}

impl Drop for ConsistentScan<'_> {
    fn drop(&mut self) {
        if let Self::Writes(manager) = self {
            manager.buffer.lock().captured_writes = None;
        }
    }
}
