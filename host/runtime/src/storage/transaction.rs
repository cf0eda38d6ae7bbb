//! One attempt at a transaction: its locks, its reads and its buffered writes.

use super::commit_handle::CommitHandle;
use super::key::{StoreKey, TimerTarget};
use super::lock_key::{LockKey, find_required_lock};
use super::lock_set::{LockOutcome, LockSet};
use super::manager::TransactionManager;
use super::read_rows::ReadRows;
use super::write_buffer::{Changes, UnnumberedMessage, lower_deadline};
use crate::model::{Error, InvalidRequest, OutboxEntry, OutboxMessage, ReplyAddress, Result};
use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;
use wend_engine::codec::{self, Versioned};
use wend_sdk::Timestamp;
use wend_store::{Address, Batch, KEY_LENGTH, Lock, LockMode, Row, Scan};

/// Reads, and writes that are committed atomically.
pub struct Transaction<'a> {
    manager: &'a TransactionManager,
    pub generation: u64,
    /// `None` if the store is not shared.
    writer_id: Option<u8>,
    locks: LockSet<'a>,
    pub writes: Batch,
    /// The changes other than `writes`.
    changes: Changes,
}

impl<'a> Transaction<'a> {
    pub(super) fn begin_transaction(manager: &'a TransactionManager) -> Result<Self> {
        let buffer = manager.buffer.lock();
        buffer.check_failure()?;
        let membership = buffer.membership.as_ref();
        let cluster_locks = membership.map(|membership| membership.locks.clone());
        Ok(Self {
            manager,
            generation: buffer.generation,
            writer_id: membership.map(|membership| membership.writer_id),
            locks: LockSet::new(&manager.lock_table, cluster_locks),
            writes: Batch::new(),
            changes: Changes::default(),
        })
    }

    pub(super) fn begin_with_locks(manager: &'a TransactionManager, locks: &[Lock]) -> Result<Self> {
        let mut transaction = Self::begin_transaction(manager)?;
        let result = transaction.locks.acquire_first_locks(locks);
        result.map_err(|failure| transaction.fail_manager(failure))?;
        Ok(transaction)
    }

    /// Prevents other transactions from locking `key` until this one ends.
    ///
    /// # Errors
    /// The caller must propagate any error. After a lock conflict, the transaction is then restarted.
    pub fn acquire_exclusive_lock(&mut self, key: LockKey) -> Result<()> {
        self.acquire_lock(key.to_lock(LockMode::Exclusive))
    }

    /// As [`acquire_exclusive_lock`](Self::acquire_exclusive_lock), but other transactions may also lock `key` in shared mode.
    pub fn acquire_shared_lock(&mut self, key: LockKey) -> Result<()> {
        self.acquire_lock(key.to_lock(LockMode::Shared))
    }

    fn acquire_lock(&mut self, lock: Lock) -> Result<()> {
        match self.locks.acquire_lock(lock) {
            Ok(LockOutcome::Acquired) => Ok(()),
            // `run_transaction` discards this error and restarts the transaction.
            Ok(LockOutcome::Conflict) => Err(Error::from_system_error(
                "acquire a lock",
                "another transaction holds the lock",
            )),
            Err(failure) => Err(self.fail_manager(failure)),
        }
    }

    /// Ends this generation after a lock request has failed, because the request may still be granted.
    fn fail_manager(&self, failure: Error) -> Error {
        if self.manager.get_generation() == self.generation {
            self.manager.fail_transactions(failure.clone());
        }
        failure
    }

    pub(super) fn list_locks_for_retry(&self) -> Option<Vec<Lock>> {
        self.locks.list_locks_for_retry()
    }

    /// Adds the changes to the open group, and then releases the locks on this host.
    pub(super) fn commit_changes(mut self) -> Result<CommitHandle> {
        self.check_key_lengths()?;
        if cfg!(debug_assertions) {
            self.assert_writes_are_locked();
        }
        self.order_messages_after_previous_holders()?;
        let changes = Changes {
            writes: self.writes,
            ..self.changes
        };
        self.manager
            .join_open_group(self.generation, changes, &mut self.locks.grants)
    }

    /// A key that the store rejects would fail the whole group, and so stop the host.
    fn check_key_lengths(&self) -> Result<()> {
        let count_keys = self.changes.count_deltas.iter().map(|(key, _)| key);
        let Some(key) = self.writes.keys().chain(count_keys).find(|key| key.len() > KEY_LENGTH) else {
            return Ok(());
        };
        Err(InvalidRequest::KeyTooLong {
            key: key.escape_ascii().to_string(),
            max_bytes: KEY_LENGTH,
        }
        .into())
    }

    fn assert_writes_are_locked(&self) {
        for (key, value) in &self.writes {
            if let Ok(key) = StoreKey::decode(key)
                && let Some(lock) = find_required_lock(key, value.as_deref())
            {
                assert!(self.locks.is_covered(lock), "{key:?} was written without its lock");
            }
        }
    }

    /// Makes this transaction's outbox messages sort after those that other hosts committed under the same locks.
    fn order_messages_after_previous_holders(&self) -> Result<()> {
        let grants = &self.locks.grants;
        let is_ordered = grants.iter().all(|grant| grant.has_observed_outbox.load(SeqCst));
        if is_ordered || self.changes.messages.is_empty() {
            return Ok(());
        }
        self.manager.observe_stored_messages()?;
        for grant in grants {
            grant.has_observed_outbox.store(true, SeqCst);
        }
        Ok(())
    }

    /// The id that distinguishes this host's outbox messages and counts from those of other hosts.
    pub fn get_writer(&self) -> u8 {
        self.writer_id.unwrap_or(0)
    }

    /// Whether other hosts may be using the store.
    pub fn is_shared(&self) -> bool {
        self.writer_id.is_some()
    }

    /// Whether `key` has been written by this transaction, or by one that is not durable yet.
    pub fn is_pending(&self, key: &[u8]) -> bool {
        self.writes.contains_key(key) || self.manager.buffer.lock().get_pending_write(key).is_some()
    }

    pub fn put_record<T: Versioned + ?Sized>(&mut self, key: impl Into<Vec<u8>>, record: &T) {
        self.writes.insert(key.into(), Some(codec::encode_record(record)));
    }

    /// Writes a row with an empty value.
    pub fn put_marker(&mut self, key: impl Into<Vec<u8>>) {
        self.writes.insert(key.into(), Some(Vec::new()));
    }

    pub fn delete_row(&mut self, key: impl Into<Vec<u8>>) {
        self.writes.insert(key.into(), None);
    }

    /// Adds `delta` to the count at `count_key`, without a lock. Only this host may write that row, and only this way.
    pub fn add_to_count(&mut self, count_key: StoreKey, delta: i64) -> Result<()> {
        let key = count_key.encode();
        let is_cached = self.manager.buffer.lock().counts.contains_key(&key);
        if !is_cached {
            let stored_count = self.manager.read_record(count_key)?.unwrap_or(0);
            let mut buffer = self.manager.buffer.lock();
            if buffer.generation == self.generation {
                buffer.counts.entry(key.clone()).or_insert(stored_count);
            }
        }
        self.changes.count_deltas.push((key, delta));
        Ok(())
    }

    /// Raises the high-water mark at `key` to at least `minimum`, without a lock. `minimum` must exceed the value that
    /// this transaction has read there. Only this host may write that row, and only this way.
    pub fn raise_high_water_mark(&mut self, key: StoreKey, minimum: u64) {
        self.put_record(key, &minimum);
        self.changes.high_water_marks.push((key.encode(), minimum));
    }

    /// Changes the timer of `target`. A deadline of `None` means that there is no timer.
    pub fn move_timer(
        &mut self,
        target: TimerTarget,
        old_deadline: Option<Timestamp>,
        new_deadline: Option<Timestamp>,
    ) {
        if old_deadline == new_deadline {
            return;
        }
        if let Some(deadline) = old_deadline {
            self.delete_row(StoreKey::Timer(deadline, target));
        }
        let Some(deadline) = new_deadline else {
            return;
        };
        let key = StoreKey::Timer(deadline, target);
        self.put_marker(key);
        lower_deadline(&mut self.changes.earliest_deadline, deadline);
        // An instance's timer is set only by the host that fires it.
        if self.is_shared() && !matches!(target, TimerTarget::Instance(_)) {
            let owner = Address::from_shard(target.get_shard());
            self.changes.published_rows.push((owner, key.encode()));
        }
    }

    /// Completes the request at `address` with `outcome`.
    pub fn enqueue_response(&mut self, address: &ReplyAddress, outcome: wend_sdk::Outcome, now: Timestamp) {
        self.enqueue_message(address.instance.clone(), address.create_response(outcome, now));
    }

    /// Adds `message` to the outbox. Its row remains until the turn of `recipient` that consumes it is committed.
    pub fn enqueue_message(&mut self, recipient: Arc<str>, message: OutboxMessage) {
        let row = OutboxEntry::encode_row(&recipient, &message);
        self.changes.messages.push(UnnumberedMessage {
            recipient,
            message,
            row,
        });
    }
}

impl ReadRows for Transaction<'_> {
    fn get(&self, key: &[u8]) -> Result<Option<Vec<u8>>> {
        match self.writes.get(key) {
            Some(value) => Ok(value.clone()),
            None => self.manager.get(key),
        }
    }

    fn scan_rows(&self, scan: &Scan) -> Result<Vec<Row>> {
        self.manager.scan_with_overlay(Some(&self.writes), scan)
    }
}
