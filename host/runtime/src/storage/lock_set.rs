//! The locks of one attempt at a transaction, on this host and across the cluster.
//!
//! An attempt waits only for its first set of locks: first in the host's lock table, and then in the store. A later
//! lock is acquired only if it is free. Otherwise the attempt is aborted, and the next one waits for all known locks.

use super::cluster_locks::{ClusterLocks, Grant};
use super::committed_store::run_blocking_io;
use super::lock_key::LockKey;
use super::lock_table::{LockGuard, LockTable};
use crate::model::Result;
use std::sync::Arc;
use wend_store::{Lock, LockMode};

pub struct LockSet<'a> {
    table: &'a LockTable,
    /// `None` if no other host can use the store.
    cluster_locks: Option<Arc<ClusterLocks>>,
    /// `None` until the first lock is acquired.
    local_guard: Option<LockGuard<'a>>,
    pub grants: Vec<Arc<Grant>>,
    /// The lock that aborted this attempt.
    conflicting_lock: Option<Lock>,
}

pub enum LockOutcome {
    Acquired,
    /// The attempt must be aborted.
    Conflict,
}

impl<'a> LockSet<'a> {
    pub fn new(table: &'a LockTable, cluster_locks: Option<Arc<ClusterLocks>>) -> Self {
        Self {
            table,
            cluster_locks,
            local_guard: None,
            grants: Vec::new(),
            conflicting_lock: None,
        }
    }

    fn list_held_locks(&self) -> &[Lock] {
        self.local_guard.as_ref().map_or(&[], LockGuard::locks)
    }

    /// Whether the held locks permit everything that `lock` does.
    pub fn is_covered(&self, lock: Lock) -> bool {
        let exclusive_catalog = LockKey::Catalog.to_lock(LockMode::Exclusive);
        let is_sufficient = |held: &Lock| held.id == lock.id && held.mode >= lock.mode;
        let held_locks = self.list_held_locks();
        held_locks.contains(&exclusive_catalog) || held_locks.iter().any(is_sufficient)
    }

    /// Blocks until `locks` and the shared catalog lock are granted. The set must be empty.
    pub fn acquire_first_locks(&mut self, locks: &[Lock]) -> Result<()> {
        let locks = normalize_locks(locks);
        let table = self.table;
        let Some(cluster_locks) = &self.cluster_locks else {
            self.local_guard = Some(table.acquire_locks(&locks));
            return Ok(());
        };
        // The current holder may itself be waiting for the network.
        let local_guard = run_blocking_io(|| table.acquire_locks(&locks));
        self.grants = cluster_locks.acquire_grants(&locks)?;
        self.local_guard = Some(local_guard);
        Ok(())
    }

    pub fn acquire_lock(&mut self, lock: Lock) -> Result<LockOutcome> {
        if self.conflicting_lock.is_some() {
            return Ok(LockOutcome::Conflict);
        }
        if self.is_covered(lock) {
            return Ok(LockOutcome::Acquired);
        }
        let Some(local_guard) = &mut self.local_guard else {
            self.acquire_first_locks(&[lock])?;
            return Ok(LockOutcome::Acquired);
        };
        if !local_guard.try_add_lock(lock) {
            return Ok(self.record_conflict(lock));
        }
        if let Some(cluster_locks) = &self.cluster_locks {
            match cluster_locks.try_acquire_grants(&[lock])? {
                Some(grants) => self.grants.extend(grants),
                None => return Ok(self.record_conflict(lock)),
            }
        }
        Ok(LockOutcome::Acquired)
    }

    fn record_conflict(&mut self, lock: Lock) -> LockOutcome {
        self.conflicting_lock = Some(lock);
        LockOutcome::Conflict
    }

    /// The locks that the next attempt must start with, or `None` if this attempt has had no conflict.
    pub fn list_locks_for_retry(&self) -> Option<Vec<Lock>> {
        let conflicting_lock = self.conflicting_lock?;
        Some([self.list_held_locks(), &[conflicting_lock]].concat())
    }
}

/// Adds the shared catalog lock to `locks`, and keeps only the strongest mode for each resource.
fn normalize_locks(locks: &[Lock]) -> Vec<Lock> {
    let mut locks = [locks, &[LockKey::Catalog.to_lock(LockMode::Shared)]].concat();
    locks.sort_unstable_by_key(|lock| (lock.id, std::cmp::Reverse(lock.mode)));
    locks.dedup_by_key(|lock| lock.id);
    locks
}
