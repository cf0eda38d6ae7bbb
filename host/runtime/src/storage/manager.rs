//! The entry point for all reads of pending writes and for all transactions.

use super::commit_handle::CommitHandle;
use super::committed_store::{CommittedStore, StoreBackend};
use super::key::{KeyKind, StoreKey, decode_key_number};
use super::lock_key::LockKey;
use super::lock_table::LockTable;
use super::read_rows::ReadRows;
use super::sync::{Condvar, Mutex};
use super::transaction::Transaction;
use super::write_buffer::WriteBuffer;
use crate::model::{Error, Result};
use std::sync::Arc;
use wend_store::{Batch, ClusterSession, LockMode, Row, Scan, Store};

/// Runs transactions on a store, and commits them in groups.
///
/// A transaction's writes are visible to later transactions of this host immediately. No effect of them may leave the
/// host until their [`CommitHandle`] is durable.
pub struct TransactionManager {
    pub committed: CommittedStore,
    pub(super) buffer: Mutex<WriteBuffer>,
    /// Wakes the commit thread.
    pub(super) group_ready: Condvar,
    /// Held during a flush, so that groups are committed and their actions are performed in order.
    pub(super) flush_mutex: Mutex<()>,
    pub(super) lock_table: LockTable,
}

impl TransactionManager {
    /// Opens a store that no other host uses.
    pub fn open(store: Box<dyn Store>) -> Result<Self> {
        let manager = Self::new(StoreBackend::Exclusive(store), WriteBuffer::new(None));
        manager.observe_stored_messages()?;
        Ok(manager)
    }

    pub fn from_session(session: Arc<dyn ClusterSession>) -> Self {
        Self::new(StoreBackend::Shared(session.clone()), WriteBuffer::new(Some(session)))
    }

    fn new(backend: StoreBackend, buffer: WriteBuffer) -> Self {
        Self {
            committed: CommittedStore::new(backend),
            buffer: Mutex::new(buffer),
            group_ready: Condvar::new(),
            flush_mutex: Mutex::new(()),
            lock_table: LockTable::default(),
        }
    }

    /// Starts a new generation on `session` after a failure. No turn of the previous generation may still be running.
    pub fn reopen_store(&self, session: Arc<dyn ClusterSession>) -> Result<()> {
        let exclusive_catalog = LockKey::Catalog.to_lock(LockMode::Exclusive);
        let _lock_guard = self.lock_table.acquire_locks(&[exclusive_catalog]);
        let _flush_guard = self.flush_mutex.lock();
        self.committed.replace_session(session.clone())?;
        *self.buffer.lock() = WriteBuffer::new(Some(session));
        Ok(())
    }

    /// Rejects further transactions and drops the store, which unlocks its data directory.
    pub fn close_store(&self) {
        self.fail_transactions(Error::Stopped);
        let _flush_guard = self.flush_mutex.lock();
        self.committed.close_store();
        self.buffer.lock().membership = None;
    }

    /// A number that changes whenever pending writes may have been lost. It is unique within the process.
    pub fn get_generation(&self) -> u64 {
        self.buffer.lock().generation
    }

    /// Runs `body` as a transaction. If `body` fails, none of its writes is kept. The returned handle also covers the
    /// pending writes that it has read.
    ///
    /// The transaction starts without locks, and `body` acquires them with [`Transaction::lock_exclusive`] and
    /// [`Transaction::lock_shared`]. After a lock conflict, `body` is called again with a new transaction that holds
    /// all locks that it has requested so far. So until its last lock, `body` must have no other side effects.
    pub fn run_transaction<T>(&self, mut body: impl FnMut(&mut Transaction) -> Result<T>) -> Result<(T, CommitHandle)> {
        let mut transaction = Transaction::begin_transaction(self)?;
        loop {
            let result = body(&mut transaction);
            let Some(known_locks) = transaction.list_locks_for_retry() else {
                return Ok((result?, transaction.commit_changes()?));
            };
            drop(transaction);
            transaction = Transaction::begin_with_locks(self, &known_locks)?;
        }
    }

    /// Runs `body` once, as a transaction that holds [`LockKey::Catalog`] exclusively. It excludes every transaction
    /// that takes any lock, on every host, so it is for deployment, binding changes and garbage collection.
    pub fn run_exclusive_transaction<T>(
        &self,
        body: impl FnOnce(&mut Transaction) -> Result<T>,
    ) -> Result<(T, CommitHandle)> {
        let exclusive_catalog = LockKey::Catalog.to_lock(LockMode::Exclusive);
        let mut transaction = Transaction::begin_with_locks(self, &[exclusive_catalog])?;
        let result = body(&mut transaction)?;
        Ok((result, transaction.commit_changes()?))
    }

    /// Makes this host's later outbox messages sort after the one at `key`, which may have caused them.
    pub fn observe_message_key(&self, key: &[u8]) {
        if let Ok(number) = decode_key_number(key) {
            let mut buffer = self.buffer.lock();
            buffer.last_message_number = buffer.last_message_number.max(number);
        }
    }

    /// Makes this host's later outbox messages sort after all that are in the store.
    pub(super) fn observe_stored_messages(&self) -> Result<()> {
        let number = self.buffer.lock().last_message_number;
        let newest_message = Scan {
            from: StoreKey::OutboxMessage { number, writer: 0 }.encode(),
            ..KeyKind::OutboxMessage.to_scan().reverse().limit(1)
        };
        if let Some((key, _)) = self.committed.scan_rows(&newest_message)?.first() {
            self.observe_message_key(key);
        }
        Ok(())
    }

    /// As [`get`](ReadRows::get), but does not block a thread on a remote store.
    pub async fn fetch_row(&self, key: Vec<u8>) -> Result<Option<Vec<u8>>> {
        let pending_write = self.buffer.lock().get_pending_write(&key).cloned();
        match pending_write {
            Some(value) => Ok(value),
            None => self.committed.fetch_row(key).await,
        }
    }

    /// Reads the rows of `scan`, with the pending writes and then `newest_writes` applied.
    pub(super) fn scan_with_overlay(&self, newest_writes: Option<&Batch>, scan: &Scan) -> Result<Vec<Row>> {
        let buffer = self.buffer.lock();
        let overlay = scan.collect_overlay(newest_writes.into_iter().chain(buffer.iter_layers()));
        drop(buffer);
        self.committed
            .with_store(|store| scan.read_with_overlay(overlay, |scan| store.scan(scan)))
    }
}

impl ReadRows for TransactionManager {
    fn get(&self, key: &[u8]) -> Result<Option<Vec<u8>>> {
        let pending_write = self.buffer.lock().get_pending_write(key).cloned();
        match pending_write {
            Some(value) => Ok(value),
            None => self.committed.get(key),
        }
    }

    fn scan_rows(&self, scan: &Scan) -> Result<Vec<Row>> {
        self.scan_with_overlay(None, scan)
    }
}
