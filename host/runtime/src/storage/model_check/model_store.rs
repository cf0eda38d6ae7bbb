//! A store for the model checks. Each operation is a scheduling point, and it can serve one host or a cluster.

use super::primitives::{Condvar, Mutex};
use std::sync::Arc;
use std::time::Duration;
use wend_store::{
    Address, Batch, ClusterMessage, ClusterSession, Error, Lock, LockTicket, MemoryStore, Peer, ReadFuture, Result,
    Row, Scan, Store,
};

pub struct ModelDatabase {
    state: Mutex<DatabaseState>,
    locks_changed: Condvar,
}

#[derive(Default)]
struct DatabaseState {
    rows: MemoryStore,
    /// Every committed batch, in order.
    commits: Vec<Batch>,
    /// The index of the commit that fails, if any does.
    failing_commit: Option<usize>,
    /// The lock requests of all hosts, in order.
    lock_queue: Vec<LockEntry>,
    next_ticket: u64,
    expired_hosts: Vec<u8>,
}

struct LockEntry {
    host: u8,
    ticket: LockTicket,
    lock: Lock,
}

impl DatabaseState {
    fn check_lease(&self, host: u8) -> Result<()> {
        if self.expired_hosts.contains(&host) {
            return Err(Error::Unavailable(format!("the lease of host {host} has expired")));
        }
        Ok(())
    }

    fn enqueue_request(&mut self, host: u8, locks: &[Lock]) -> LockTicket {
        let ticket = LockTicket(self.next_ticket);
        self.next_ticket += 1;
        let entries = locks.iter().map(|&lock| LockEntry { host, ticket, lock });
        self.lock_queue.extend(entries);
        ticket
    }

    /// Whether an entry of another host, queued before `ticket`, conflicts with any of `locks`.
    fn is_blocked(&self, host: u8, ticket: LockTicket, locks: &[Lock]) -> bool {
        let is_conflicting = |entry: &LockEntry| locks.iter().any(|lock| lock.conflicts_with(entry.lock));
        self.lock_queue
            .iter()
            .any(|entry| entry.ticket.0 < ticket.0 && entry.host != host && is_conflicting(entry))
    }
}

impl ModelDatabase {
    pub fn new() -> Arc<Self> {
        Arc::new(Self {
            state: Mutex::default(),
            locks_changed: Condvar::new(),
        })
    }

    pub fn connect_host(self: &Arc<Self>, host: u8) -> ModelSession {
        ModelSession {
            database: self.clone(),
            host,
        }
    }

    pub fn set_failing_commit(&self, commit_index: usize) {
        self.state.lock().failing_commit = Some(commit_index);
    }

    /// Ends the lease of `host`, which releases its locks and fences its commits.
    pub fn expire_lease(&self, host: u8) {
        let mut state = self.state.lock();
        state.expired_hosts.push(host);
        state.lock_queue.retain(|entry| entry.host != host);
        self.locks_changed.notify_all();
    }

    pub fn list_commits(&self) -> Vec<Batch> {
        self.state.lock().commits.clone()
    }

    pub fn count_locks(&self) -> usize {
        self.state.lock().lock_queue.len()
    }
}

pub struct ModelSession {
    database: Arc<ModelDatabase>,
    host: u8,
}

impl Store for ModelSession {
    fn get(&self, key: &[u8]) -> Result<Option<Vec<u8>>> {
        self.database.state.lock().rows.get(key)
    }

    fn scan(&self, scan: &Scan) -> Result<Vec<Row>> {
        self.database.state.lock().rows.scan(scan)
    }

    fn commit(&self, batch: &Batch) -> Result<()> {
        let mut state = self.database.state.lock();
        state.check_lease(self.host)?;
        let commit_index = state.commits.len();
        if state.failing_commit.take_if(|index| *index == commit_index).is_some() {
            return Err(Error::Unavailable(format!("injected failure of commit {commit_index}")));
        }
        state.commits.push(batch.clone());
        state.rows.commit(batch)
    }
}

/// Shards and message delivery belong to the cluster layer, which is not part of these models.
fn reject_unmodelled_operation<T>() -> Result<T> {
    Err(Error::Unavailable("the model has no shards or message delivery".into()))
}

impl ClusterSession for ModelSession {
    fn get_local_peer(&self) -> Peer {
        Peer {
            address: Address(256 + i32::from(self.host)),
            writer_id: self.host,
            accepts_shards: false,
        }
    }

    fn acquire_locks(&self, locks: &[Lock]) -> Result<LockTicket> {
        let mut state = self.database.state.lock();
        state.check_lease(self.host)?;
        let ticket = state.enqueue_request(self.host, locks);
        self.database.locks_changed.wait_while(&mut state, |state| {
            state.check_lease(self.host).is_ok() && state.is_blocked(self.host, ticket, locks)
        });
        state.check_lease(self.host)?;
        Ok(ticket)
    }

    fn try_acquire_locks(&self, locks: &[Lock]) -> Result<Option<LockTicket>> {
        let mut state = self.database.state.lock();
        state.check_lease(self.host)?;
        if state.is_blocked(self.host, LockTicket(state.next_ticket), locks) {
            return Ok(None);
        }
        Ok(Some(state.enqueue_request(self.host, locks)))
    }

    fn release_lock(&self, ticket: LockTicket, lock: Lock) {
        let mut state = self.database.state.lock();
        state
            .lock_queue
            .retain(|entry| entry.ticket != ticket || entry.lock != lock);
        self.database.locks_changed.notify_all();
    }

    fn commit_and_publish(&self, batch: &Batch, _: &[(Address, Vec<u8>)]) -> Result<()> {
        self.commit(batch)
    }

    fn fetch_value(&self, key: Vec<u8>) -> ReadFuture {
        Box::pin(std::future::ready(self.get(&key)))
    }

    fn close(&self, _: Error) {
        self.database.expire_lease(self.host);
    }

    fn list_peers(&self) -> Result<Vec<Peer>> {
        reject_unmodelled_operation()
    }

    fn set_accepts_shards(&self, _: bool) -> Result<()> {
        reject_unmodelled_operation()
    }

    fn claim_shards(&self, _: usize) -> Result<Vec<u8>> {
        reject_unmodelled_operation()
    }

    fn release_shards(&self, _: &[u8]) -> Result<()> {
        reject_unmodelled_operation()
    }

    fn send_message(&self, _: Address, _: Vec<u8>) {}

    fn receive_messages(&self, _: &[u8]) -> Result<Vec<ClusterMessage>> {
        reject_unmodelled_operation()
    }

    fn recover_published_rows(&self, _: &[u8], _: &Scan) -> Result<Vec<Row>> {
        reject_unmodelled_operation()
    }

    fn wait_for_messages(&self, _: Duration) -> Result<bool> {
        reject_unmodelled_operation()
    }

    fn interrupt_wait(&self) {}

    fn leave_cluster(&self) -> Result<()> {
        reject_unmodelled_operation()
    }
}
