//! The locks between the transactions of one host.
//!
//! Each resource has a FIFO queue, and a lock is granted when no earlier entry of another owner conflicts with it. An
//! owner waits only for its first set of locks, which is queued atomically. So it waits only for owners that queued
//! before it, and there can be no cycle.

use super::sync::{Condvar, Mutex};
use std::collections::HashMap;
use std::sync::Arc;
use wend_store::{Lock, LockId, LockMode};

#[derive(Default)]
pub struct LockTable {
    state: Mutex<TableState>,
}

#[derive(Default)]
struct TableState {
    /// No queue is empty.
    queues: HashMap<LockId, Vec<QueueEntry>>,
    next_owner: u64,
}

struct QueueEntry {
    owner: u64,
    mode: LockMode,
    /// The condition variable that the owner waits on, if the entry was not granted immediately.
    waiter: Option<Arc<Condvar>>,
}

/// The locks of one owner, which are released when it is dropped.
pub struct LockGuard<'a> {
    table: &'a LockTable,
    owner: u64,
    locks: Vec<Lock>,
}

impl LockTable {
    /// Blocks until all of `locks` are granted. The calling thread must not have another guard.
    pub fn acquire_locks(&self, locks: &[Lock]) -> LockGuard<'_> {
        let mut state = self.state.lock();
        let owner = state.next_owner;
        state.next_owner += 1;
        let waiter = if state.can_grant_locks(owner, locks) {
            None
        } else {
            Some(Arc::new(Condvar::new()))
        };
        for &lock in locks {
            state.enqueue_lock(owner, lock, waiter.clone());
        }
        if let Some(waiter) = waiter {
            waiter.wait_while(&mut state, |state| !state.can_grant_locks(owner, locks));
        }
        LockGuard {
            table: self,
            owner,
            locks: locks.to_vec(),
        }
    }

    #[cfg(test)]
    pub fn is_empty(&self) -> bool {
        self.state.lock().queues.is_empty()
    }
}

impl TableState {
    /// Whether no entry of another owner blocks any of `locks`. A lock that is not queued yet follows every entry.
    fn can_grant_locks(&self, owner: u64, locks: &[Lock]) -> bool {
        locks.iter().all(|&lock| !self.is_blocked(owner, lock))
    }

    fn is_blocked(&self, owner: u64, lock: Lock) -> bool {
        for entry in self.queues.get(&lock.id).into_iter().flatten() {
            if entry.owner == owner && entry.mode >= lock.mode {
                return false;
            }
            if entry.owner != owner && entry.mode.conflicts_with(lock.mode) {
                return true;
            }
        }
        false
    }

    fn enqueue_lock(&mut self, owner: u64, lock: Lock, waiter: Option<Arc<Condvar>>) {
        let entry = QueueEntry {
            owner,
            mode: lock.mode,
            waiter,
        };
        self.queues.entry(lock.id).or_default().push(entry);
    }

    /// Removes the entries of `owner` from the queue of `lock`, and wakes the owners that `lock` may have blocked.
    fn release_lock(&mut self, owner: u64, lock: Lock) {
        let Some(queue) = self.queues.get_mut(&lock.id) else {
            return;
        };
        queue.retain(|entry| entry.owner != owner);
        let Some(first_entry) = queue.first() else {
            self.queues.remove(&lock.id);
            return;
        };
        let granted_count = match first_entry.mode {
            LockMode::Exclusive => 1,
            LockMode::Shared => queue.iter().take_while(|entry| entry.mode == LockMode::Shared).count(),
        };
        for entry in &queue[..granted_count] {
            if let Some(waiter) = &entry.waiter
                && entry.mode.conflicts_with(lock.mode)
            {
                waiter.notify_one();
            }
        }
    }
}

impl LockGuard<'_> {
    pub fn locks(&self) -> &[Lock] {
        &self.locks
    }

    /// Adds `lock` if it can be granted immediately, and returns whether it was added.
    pub fn try_add_lock(&mut self, lock: Lock) -> bool {
        let mut state = self.table.state.lock();
        if state.is_blocked(self.owner, lock) {
            return false;
        }
        state.enqueue_lock(self.owner, lock, None);
        self.locks.push(lock);
        true
    }
}

impl Drop for LockGuard<'_> {
    fn drop(&mut self) {
        let mut state = self.table.state.lock();
        for &lock in &self.locks {
            state.release_lock(self.owner, lock);
        }
    }
}
