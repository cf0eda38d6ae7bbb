//! One host's cluster session on PostgreSQL, from joining until its lease ends.

use super::blocking::block_on_future;
use super::connection_set::ConnectionSet;
use super::database::Database;
use super::lease::{self, create_lease_error};
use super::locks::{self, ConflictPolicy, LockCommand, LockRequest, LockResponse};
use super::messages::{self, SendCommand, WakeReason};
use super::rows::{self, CommitOutcome, Fence, ReadRequest};
use super::shards;
use super::snapshot::Snapshot;
use crate::cluster_session::{Address, ClusterMessage, ClusterSession, Peer, ReadFuture};
use crate::error::{Error, Result};
use crate::lock::{Lock, LockTicket};
use crate::scan::Scan;
use crate::store::{Batch, Row, Store};
use std::collections::BTreeSet;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;
use tokio::sync::{mpsc, oneshot};

pub struct PostgresSession {
    connections: Arc<ConnectionSet>,
    read_requests: mpsc::UnboundedSender<ReadRequest>,
    send_commands: mpsc::UnboundedSender<SendCommand>,
    lock_commands: mpsc::UnboundedSender<LockCommand>,
    next_ticket: AtomicU64,
    database: Arc<Database>,
}

impl PostgresSession {
    pub fn open(database: Arc<Database>) -> Result<Self> {
        let connections = Arc::new(ConnectionSet::open(&database)?);
        let (read_requests, read_queue) = mpsc::unbounded_channel();
        let (send_commands, send_queue) = mpsc::unbounded_channel();
        let (lock_commands, lock_queue) = mpsc::unbounded_channel();
        let runtime = &database.runtime;
        runtime.spawn(rows::run_read_loop(connections.reads.clone(), read_queue));
        runtime.spawn(run_session_loops(connections.clone(), send_queue, lock_queue));
        Ok(Self {
            connections,
            read_requests,
            send_commands,
            lock_commands,
            next_ticket: AtomicU64::new(0),
            database,
        })
    }

    /// Runs `operation` unless the session is closed. If the session closes meanwhile, the error is its cause.
    fn run_operation<T>(&self, operation: impl FnOnce(&ConnectionSet) -> Result<T>) -> Result<T> {
        self.connections.check_connections_open()?;
        let result = operation(&self.connections);
        if result.is_err() {
            self.connections.check_connections_open()?;
        }
        result
    }

    fn get_local_address(&self) -> Address {
        self.connections.get_local_address()
    }

    fn allocate_ticket(&self) -> LockTicket {
        LockTicket(self.next_ticket.fetch_add(1, Relaxed))
    }

    fn request_locks(&self, ticket: LockTicket, locks: &[Lock], on_conflict: ConflictPolicy) -> Result<LockResponse> {
        self.run_operation(|_| {
            let (response, response_receiver) = oneshot::channel();
            _ = self.lock_commands.send(LockCommand::Acquire(LockRequest {
                ticket,
                locks: locks.to_vec(),
                on_conflict,
                response,
            }));
            block_on_future(async { response_receiver.await.map_err(|_| create_lease_error()) })
        })
    }
}

/// Runs the background loops of a session, and closes `connections` when one of the loops fails.
async fn run_session_loops(
    connections: Arc<ConnectionSet>,
    send_queue: mpsc::UnboundedReceiver<SendCommand>,
    lock_queue: mpsc::UnboundedReceiver<LockCommand>,
) {
    let host = connections.get_local_address();
    let result = tokio::try_join!(
        connections.run_renewal_loop(),
        messages::run_send_loop(&connections.messages, send_queue),
        locks::run_lock_loop(&connections.locks, host, lock_queue, &connections.lock_released),
    );
    if let Err(cause) = result {
        connections.close_connections(cause);
    }
}

impl Drop for PostgresSession {
    fn drop(&mut self) {
        self.connections.close_connections(create_lease_error());
    }
}

impl Store for PostgresSession {
    fn get(&self, key: &[u8]) -> Result<Option<Vec<u8>>> {
        block_on_future(self.fetch_value(key.into()))
    }

    fn scan(&self, scan: &Scan) -> Result<Vec<Row>> {
        self.run_operation(|connections| rows::scan_rows(&connections.reads, scan))
    }

    fn commit(&self, batch: &Batch) -> Result<()> {
        self.commit_and_publish(batch, &[])
    }

    fn snapshot(&self) -> Result<Option<Box<dyn Store>>> {
        let snapshot = self.run_operation(|_| Snapshot::open(self.database.clone()))?;
        Ok(Some(Box::new(snapshot)))
    }
}

impl ClusterSession for PostgresSession {
    fn get_local_peer(&self) -> Peer {
        self.connections.local_peer
    }

    fn list_peers(&self) -> Result<Vec<Peer>> {
        self.run_operation(|connections| lease::list_peers(&connections.lease))
    }

    fn set_accepts_shards(&self, accepts_shards: bool) -> Result<()> {
        let host = self.get_local_address();
        self.run_operation(|connections| shards::set_accepts_shards(&connections.lease, host, accepts_shards))
    }

    fn claim_shards(&self, max_count: usize) -> Result<Vec<u8>> {
        let host = self.get_local_address();
        self.run_operation(|connections| shards::claim_shards(&connections.lease, host, max_count))
    }

    fn release_shards(&self, shards: &[u8]) -> Result<()> {
        let host = self.get_local_address();
        self.run_operation(|connections| shards::release_shards(&connections.lease, host, shards))
    }

    fn fetch_value(&self, key: Vec<u8>) -> ReadFuture {
        let (response, response_receiver) = oneshot::channel();
        let submission = self.run_operation(|_| {
            let result = self.read_requests.send(ReadRequest { key, response });
            result.map_err(|_| create_lease_error())
        });
        Box::pin(async move {
            submission?;
            response_receiver.await.map_err(|_| create_lease_error())?
        })
    }

    fn acquire_locks(&self, locks: &[Lock]) -> Result<LockTicket> {
        let ticket = self.allocate_ticket();
        self.request_locks(ticket, locks, ConflictPolicy::Wait)?;
        Ok(ticket)
    }

    fn try_acquire_locks(&self, locks: &[Lock]) -> Result<Option<LockTicket>> {
        let ticket = self.allocate_ticket();
        if self.request_locks(ticket, locks, ConflictPolicy::Report)? == LockResponse::Granted {
            return Ok(Some(ticket));
        }
        for &lock in locks {
            self.release_lock(ticket, lock);
        }
        Ok(None)
    }

    fn release_lock(&self, ticket: LockTicket, lock: Lock) {
        // A closed session may have a commit in flight. Its eviction releases its locks after that commit has ended.
        if self.connections.check_connections_open().is_ok() {
            _ = self.lock_commands.send(LockCommand::Release(ticket, lock));
        }
    }

    fn commit_and_publish(&self, batch: &Batch, published_rows: &[(Address, Vec<u8>)]) -> Result<()> {
        let fence = Fence::Lease(self.get_local_address());
        self.run_operation(|connections| {
            match rows::commit_batch(&connections.commits, fence, batch, published_rows)? {
                CommitOutcome::Committed => Ok(()),
                CommitOutcome::Fenced => Err(create_lease_error()),
            }
        })?;
        let listener = &self.connections.listener;
        let recipients: BTreeSet<Address> = published_rows.iter().map(|(address, _)| *address).collect();
        for recipient in recipients {
            if listener.is_subscribed(recipient) {
                listener.wake_receiver(WakeReason::Messages);
            } else {
                _ = self.send_commands.send(SendCommand::Notify(recipient));
            }
        }
        Ok(())
    }

    fn send_message(&self, recipient: Address, payload: Vec<u8>) {
        _ = self.send_commands.send(SendCommand::Message { recipient, payload });
    }

    fn receive_messages(&self, shards: &[u8]) -> Result<Vec<ClusterMessage>> {
        let host = self.get_local_address();
        self.run_operation(|connections| {
            messages::receive_messages(&connections.messages, &connections.listener, host, shards)
        })
    }

    fn recover_published_rows(&self, shards: &[u8], range: &Scan) -> Result<Vec<Row>> {
        let host = self.get_local_address();
        self.run_operation(|connections| messages::recover_published_rows(&connections.messages, host, shards, range))
    }

    fn wait_for_messages(&self, timeout: Duration) -> Result<bool> {
        self.connections.check_connections_open()?;
        Ok(self.connections.listener.wait_for_wake(timeout) == Some(WakeReason::LeaseRenewed))
    }

    fn interrupt_wait(&self) {
        self.connections.listener.wake_receiver(WakeReason::Messages);
    }

    fn leave_cluster(&self) -> Result<()> {
        let (response, response_receiver) = oneshot::channel();
        _ = self.send_commands.send(SendCommand::Flush(response));
        block_on_future(async { response_receiver.await.map_err(|_| create_lease_error()) })?;
        let host = self.get_local_address();
        self.run_operation(|connections| lease::release_lease(&connections.lease, host))
    }

    fn close(&self, cause: Error) {
        self.connections.close_connections(cause);
    }
}
