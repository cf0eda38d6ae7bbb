//! One host's session on the simulated database.

use super::coverage::Situation;
use super::database::{Database, HeldLock, StoreBug};
use parking_lot::{Mutex, MutexGuard};
use std::sync::{Arc, OnceLock};
use std::time::Duration;
use wend_store::Store;
use wend_store::{
    Address, Batch, ClusterMessage, ClusterSession, Error, Lock, LockTicket, Peer, ReadFuture, Result, Row, Scan,
};

/// Makes the host at an address commit its open group, if it is able to run.
pub type FlushHost = Arc<dyn Fn(Address) + Send + Sync>;

pub struct SimulatedSession {
    database: Arc<Mutex<Database>>,
    peer: Peer,
    flush_host: FlushHost,
    close_cause: OnceLock<Error>,
}

impl SimulatedSession {
    pub fn join_database(database: &Arc<Mutex<Database>>, flush_host: FlushHost) -> Arc<dyn ClusterSession> {
        let peer = database.lock().grant_lease();
        Arc::new(Self {
            database: database.clone(),
            peer,
            flush_host,
            close_cause: OnceLock::new(),
        })
    }

    /// Reads succeed after the lease has ended, which is weaker than PostgreSQL's store, and so a harder test.
    fn connect_to_database(&self) -> Result<MutexGuard<'_, Database>> {
        if let Some(cause) = self.close_cause.get() {
            return Err(cause.clone());
        }
        let mut database = self.database.lock();
        if database.partitioned_hosts.contains(&self.peer.address) {
            database.coverage.record_situation(Situation::PartitionedRequest);
            return Err(Error::Unavailable("the database is unreachable".into()));
        }
        Ok(database)
    }

    fn connect_with_lease(&self) -> Result<MutexGuard<'_, Database>> {
        let database = self.connect_to_database()?;
        if !database.has_lease(self.peer.address) {
            return Err(create_lease_error());
        }
        Ok(database)
    }

    /// Another host that holds a lock which conflicts with one of `locks`.
    fn find_blocking_host(&self, database: &Database, locks: &[Lock]) -> Option<Address> {
        let is_blocking = |held: &&HeldLock| {
            held.host != self.peer.address && locks.iter().any(|lock| lock.conflicts_with(held.lock))
        };
        database.locks.iter().find(is_blocking).map(|held| held.host)
    }
}

fn create_lease_error() -> Error {
    Error::Unavailable("the lease has ended".into())
}

impl Store for SimulatedSession {
    fn get(&self, key: &[u8]) -> Result<Option<Vec<u8>>> {
        self.connect_to_database()?.rows.get(key)
    }

    fn scan(&self, scan: &Scan) -> Result<Vec<Row>> {
        self.connect_to_database()?.rows.scan(scan)
    }

    fn commit(&self, batch: &Batch) -> Result<()> {
        self.commit_and_publish(batch, &[])
    }
}

impl ClusterSession for SimulatedSession {
    fn get_local_peer(&self) -> Peer {
        self.peer
    }

    fn list_peers(&self) -> Result<Vec<Peer>> {
        Ok(self.connect_with_lease()?.peers.clone())
    }

    fn set_accepts_shards(&self, accepts_shards: bool) -> Result<()> {
        for peer in &mut self.connect_with_lease()?.peers {
            if peer.address == self.peer.address {
                peer.accepts_shards = accepts_shards;
            }
        }
        Ok(())
    }

    fn claim_shards(&self, max_count: usize) -> Result<Vec<u8>> {
        let mut database = self.connect_with_lease()?;
        let free_shards = (0..=u8::MAX).filter(|&shard| database.shard_owners[usize::from(shard)].is_none());
        let shards: Vec<_> = free_shards.take(max_count).collect();
        for &shard in &shards {
            database.shard_owners[usize::from(shard)] = Some(self.peer.address);
        }
        Ok(shards)
    }

    fn release_shards(&self, shards: &[u8]) -> Result<()> {
        let mut database = self.connect_with_lease()?;
        database.coverage.record_situation(Situation::ShardRelease);
        for &shard in shards {
            database.shard_owners[usize::from(shard)] = None;
        }
        Ok(())
    }

    fn fetch_value(&self, key: Vec<u8>) -> ReadFuture {
        Box::pin(std::future::ready(self.get(&key)))
    }

    /// One thread cannot wait, so it makes each blocking host commit. If that host keeps its lock, as a paused one does,
    /// the wait lasts until that host's lease expires.
    fn acquire_locks(&self, locks: &[Lock]) -> Result<LockTicket> {
        let mut flushed_hosts = Vec::new();
        loop {
            if let Some(ticket) = self.try_acquire_locks(locks)? {
                return Ok(ticket);
            }
            let blocking_host = self
                .find_blocking_host(&self.database.lock(), locks)
                .expect("a lock conflicts");
            if flushed_hosts.contains(&blocking_host) {
                self.database.lock().end_lease(blocking_host);
            } else {
                flushed_hosts.push(blocking_host);
                (self.flush_host)(blocking_host);
            }
        }
    }

    fn try_acquire_locks(&self, locks: &[Lock]) -> Result<Option<LockTicket>> {
        let mut database = self.connect_with_lease()?;
        if self.find_blocking_host(&database, locks).is_some() {
            return Ok(None);
        }
        let host = self.peer.address;
        let ticket = LockTicket(database.generate_number() as u64);
        database
            .locks
            .extend(locks.iter().map(|&lock| HeldLock { host, ticket, lock }));
        Ok(Some(ticket))
    }

    fn release_lock(&self, ticket: LockTicket, lock: Lock) {
        if let Ok(mut database) = self.connect_to_database() {
            database.locks.retain(|held| (held.ticket, held.lock) != (ticket, lock));
        }
    }

    fn commit_and_publish(&self, batch: &Batch, published_rows: &[(Address, Vec<u8>)]) -> Result<()> {
        let host = self.peer.address;
        let mut database = self.connect_to_database()?;
        if !database.has_lease(host) && database.bug != Some(StoreBug::NoFencing) {
            database.coverage.record_situation(Situation::FencedCommit);
            return Err(create_lease_error());
        }
        database.apply_commit(host, batch);
        database.published_keys.extend_from_slice(published_rows);
        if database.hosts_losing_acknowledgement.remove(&host) {
            database.coverage.record_situation(Situation::LostAcknowledgement);
            return Err(Error::Unavailable("the connection closed during a commit".into()));
        }
        Ok(())
    }

    /// The simulation has no RPC.
    fn send_message(&self, recipient: Address, _: Vec<u8>) {
        panic!("unexpected RPC message for {recipient:?}");
    }

    fn receive_messages(&self, shards: &[u8]) -> Result<Vec<ClusterMessage>> {
        let mut database = self.connect_with_lease()?;
        let mut keys = database.take_published_keys(shards);
        if database.bug == Some(StoreBug::ReversedDelivery) {
            keys.reverse();
        }
        let mut messages = Vec::new();
        for key in keys {
            if let Some(value) = database.rows.get(&key)? {
                messages.push(ClusterMessage::Row((key, value)));
            }
        }
        Ok(messages)
    }

    fn recover_published_rows(&self, shards: &[u8], range: &Scan) -> Result<Vec<Row>> {
        let mut database = self.connect_with_lease()?;
        database.take_published_keys(shards);
        if database.bug == Some(StoreBug::LostRecovery) {
            return Ok(Vec::new());
        }
        database.rows.scan(range)
    }

    /// The simulation decides when a coordinator runs.
    fn wait_for_messages(&self, _: Duration) -> Result<bool> {
        Ok(true)
    }

    fn interrupt_wait(&self) {}

    fn leave_cluster(&self) -> Result<()> {
        self.connect_with_lease()?.end_lease(self.peer.address);
        Ok(())
    }

    /// The lease lasts until the simulation expires it, as it does when the database cannot see the connection close.
    fn close(&self, cause: Error) {
        _ = self.close_cause.set(cause);
    }
}
