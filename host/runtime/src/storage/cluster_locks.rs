//! The locks that this host holds against the other hosts of a shared store.
//!
//! A grant is reference-counted. The transactions that use it own references, and pass them to their commit group. So
//! the lock is released when everything that was written under it is durable. Until then, later transactions of this
//! host can reuse the grant without a round trip.

use super::committed_store::run_blocking_io;
use super::sync::{Mutex, Stopwatch};
use crate::model::Result;
use std::collections::HashMap;
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, Weak};
use std::time::Duration;
use wend_store::{ClusterSession, Lock, LockId, LockTicket};

/// After this time a grant is not reused, so the next transaction queues behind the other hosts that wait for it.
const MAX_GRANT_REUSE_TIME: Duration = Duration::from_millis(20);

/// One lock that the store has granted to this host. It is released when it is dropped.
pub struct Grant {
    session: Arc<dyn ClusterSession>,
    ticket: LockTicket,
    lock: Lock,
    age: Stopwatch,
    /// Whether this host has read the newest outbox number since the lock was granted.
    pub has_observed_outbox: AtomicBool,
}

impl Drop for Grant {
    fn drop(&mut self) {
        self.session.release_lock(self.ticket, self.lock);
    }
}

/// Acquires the locks of one cluster session.
pub struct ClusterLocks {
    session: Arc<dyn ClusterSession>,
    /// The newest grant of each resource. Released grants are removed when the map is full.
    grants: Mutex<HashMap<LockId, Weak<Grant>>>,
}

impl ClusterLocks {
    pub fn new(session: Arc<dyn ClusterSession>) -> Self {
        Self {
            session,
            grants: Mutex::default(),
        }
    }

    /// Returns grants for all of `locks`, or `None` if another host holds or awaits a conflicting lock.
    pub fn try_acquire_grants(&self, locks: &[Lock]) -> Result<Option<Vec<Arc<Grant>>>> {
        let mut grants = Vec::new();
        let mut missing_locks = Vec::new();
        for &lock in locks {
            match self.find_reusable_grant(lock) {
                Some(grant) => grants.push(grant),
                None => missing_locks.push(lock),
            }
        }
        if missing_locks.is_empty() {
            return Ok(Some(grants));
        }
        let Some(ticket) = run_blocking_io(|| self.session.try_acquire_locks(&missing_locks))? else {
            return Ok(None);
        };
        grants.extend(self.register_grants(ticket, &missing_locks));
        Ok(Some(grants))
    }

    /// Blocks until all of `locks` are granted. The calling thread must not have any grant.
    pub fn acquire_grants(&self, locks: &[Lock]) -> Result<Vec<Arc<Grant>>> {
        if let Some(grants) = self.try_acquire_grants(locks)? {
            return Ok(grants);
        }
        // The whole set is requested again, because waiting while holding a reused grant could deadlock.
        let ticket = run_blocking_io(|| self.session.acquire_locks(locks))?;
        Ok(self.register_grants(ticket, locks))
    }

    fn find_reusable_grant(&self, lock: Lock) -> Option<Arc<Grant>> {
        let grant = self.grants.lock().get(&lock.id)?.upgrade()?;
        if grant.lock.mode < lock.mode || grant.age.has_reached(MAX_GRANT_REUSE_TIME) {
            return None;
        }
        Some(grant)
    }

    fn register_grants(&self, ticket: LockTicket, locks: &[Lock]) -> Vec<Arc<Grant>> {
        let mut grants_by_id = self.grants.lock();
        if grants_by_id.len() + locks.len() > grants_by_id.capacity() {
            grants_by_id.retain(|_, grant| grant.strong_count() > 0);
            // At least half of the capacity is now free, so the cost of the removal is amortized.
            let live_count = grants_by_id.len();
            grants_by_id.reserve(live_count + locks.len());
        }
        let mut new_grants = Vec::new();
        for &lock in locks {
            let grant = Arc::new(Grant {
                session: self.session.clone(),
                ticket,
                lock,
                age: Stopwatch::start(),
                has_observed_outbox: AtomicBool::new(false),
            });
            grants_by_id.insert(lock.id, Arc::downgrade(&grant));
            new_grants.push(grant);
        }
        new_grants
    }
}
