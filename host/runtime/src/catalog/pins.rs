//! Protects the versions that hosts have in memory from garbage collection.
//!
//! A host caches which versions the store has, so that a start need not read them. In a shared store it first writes a
//! pin for each, and garbage collection keeps every pinned version.

use super::synchronization::{increment_counter, read_counter};
use super::workflows::{Catalog, evict_unused_versions};
use crate::model::{Conflict, Result};
use crate::storage::{KeyRange, ReadRows, StoreKey, Transaction, TransactionManager, run_blocking_io};
use std::sync::atomic::Ordering::SeqCst;
use wend_engine::Digest;
use wend_store::Peer;

/// While it exists, the catalog evicts no compiled version.
pub struct GcGuard<'a> {
    catalog: &'a Catalog,
    /// The value of [`StoreKey::PinReleaseCount`] when the collection began.
    pin_release_count: u64,
}

impl Catalog {
    /// Evicts the unused versions from the cache, and deletes their pins and those of hosts that have left the cluster.
    pub fn begin_gc(&self, transactions: &TransactionManager) -> Result<GcGuard<'_>> {
        let mut compiled = self.compiled.lock();
        let other_gc_count = self.active_gc_count.fetch_add(1, SeqCst);
        if other_gc_count == 0 {
            evict_unused_versions(&mut compiled);
        }
        drop(compiled);
        let mut guard = GcGuard {
            catalog: self,
            pin_release_count: 0,
        };
        let (pin_release_count, _) = transactions.run_exclusive_transaction(|transaction| {
            let peers = match transactions.committed.get_session() {
                Some(session) => run_blocking_io(|| session.list_peers())?,
                None => Vec::new(),
            };
            self.release_unused_pins(transaction, &peers)?;
            read_counter(transaction, StoreKey::PinReleaseCount)
        })?;
        guard.pin_release_count = pin_release_count;
        Ok(guard)
    }

    fn release_unused_pins(&self, transaction: &mut Transaction, peers: &[Peer]) -> Result<()> {
        let mut has_released_pins = false;
        for (key, _) in transaction.scan_rows(&KeyRange::VersionPins.to_scan())? {
            if let Ok(StoreKey::VersionPin { writer, version }) = StoreKey::decode(&key) {
                let has_lease = peers.iter().any(|peer| peer.writer_id == writer);
                let is_evicted_here = writer == transaction.get_writer() && self.get_cached_version(version).is_none();
                if has_lease && !is_evicted_here {
                    continue;
                }
            }
            transaction.delete_row(key);
            has_released_pins = true;
        }
        if has_released_pins {
            increment_counter(transaction, StoreKey::PinReleaseCount)?;
        }
        Ok(())
    }
}

impl GcGuard<'_> {
    /// The digests of the versions and components that may have come into use since the collection began.
    pub fn list_pinned_digests(&self, transaction: &Transaction) -> Result<Vec<Digest>> {
        if read_counter(transaction, StoreKey::PinReleaseCount)? != self.pin_release_count {
            return Err(Conflict::ConcurrentGc.into());
        }
        let mut digests = Vec::new();
        for (key, _) in transaction.scan_rows(&KeyRange::VersionPins.to_scan())? {
            if let Ok(StoreKey::VersionPin { version, .. }) = StoreKey::decode(&key) {
                digests.push(version);
            }
        }
        for workflow in self.catalog.compiled.lock().values() {
            digests.push(workflow.digest);
            digests.extend_from_slice(&workflow.record.pins);
        }
        Ok(digests)
    }
}

impl Drop for GcGuard<'_> {
    fn drop(&mut self) {
        self.catalog.active_gc_count.fetch_sub(1, SeqCst);
    }
}
