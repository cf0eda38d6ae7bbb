//! The interface of a store that several hosts share: leases, shards, locks and messages.

use crate::error::{Error, Result};
use crate::lock::{Lock, LockTicket};
use crate::scan::Scan;
use crate::store::{Batch, Row, Store};
use std::pin::Pin;
use std::time::Duration;

/// The number of shards that the instances are partitioned into. Each shard has at most one owner.
pub const SHARD_COUNT: usize = 256;

/// The time for which a host waits for the response to a request. An older message is discarded undelivered.
pub const RPC_TIMEOUT: Duration = Duration::from_secs(10);

/// The future of an asynchronous read of one key.
pub type ReadFuture = Pin<Box<dyn Future<Output = Result<Option<Vec<u8>>>> + Send>>;

/// The recipient of a message: one host, or the current or next owner of a shard.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Address(pub i32);

impl Address {
    /// The address of the owner of `shard`.
    pub fn from_shard(shard: u8) -> Self {
        Self(shard.into())
    }
}

/// A host that has a lease.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Peer {
    /// Unique among all past and present sessions.
    pub address: Address,
    /// Unique among the current sessions. A later session may reuse it.
    pub writer_id: u8,
    /// Whether the host accepts shards.
    pub accepts_shards: bool,
}

/// A message that a host receives from the store.
#[derive(Debug, PartialEq)]
pub enum ClusterMessage {
    /// The current value of a row that a commit has published to the recipient.
    Row(Row),
    /// A payload that another host has sent.
    Payload(Vec<u8>),
}

/// One host's session on a shared store. It lasts as long as the host's lease, which is renewed in the background.
///
/// A commit takes effect only while the lease is valid. Shards and locks are transferred only when they are released
/// or the lease has ended, so a host cannot commit as the owner of a shard or a lock that another host has acquired.
/// After the lease has ended, every method fails, and the host must [`join`](Store::join) again.
pub trait ClusterSession: Store {
    /// Returns this host as it was when it joined, before it accepted shards.
    fn get_local_peer(&self) -> Peer;

    /// Lists every host that has a lease, including this one, oldest first.
    fn list_peers(&self) -> Result<Vec<Peer>>;

    /// Publishes whether this host accepts shards.
    fn set_accepts_shards(&self, accepts_shards: bool) -> Result<()>;

    /// Acquires up to `max_count` of the shards that have no owner.
    fn claim_shards(&self, max_count: usize) -> Result<Vec<u8>>;

    /// Releases `shards`. Every commit for them must have finished.
    fn release_shards(&self, shards: &[u8]) -> Result<()>;

    /// Reads the value of `key` without blocking a thread.
    fn fetch_value(&self, key: Vec<u8>) -> ReadFuture;

    /// Blocks until all of `locks`, whose ids must be distinct, are granted.
    ///
    /// A request is granted when no earlier request of another host conflicts with it. Requests of one host never
    /// conflict, so the host must exclude its own threads. The locks of one request are queued atomically, so callers
    /// that hold no lock while they wait cannot deadlock. After an error, the session must be closed.
    fn acquire_locks(&self, locks: &[Lock]) -> Result<LockTicket>;

    /// As [`acquire_locks`](Self::acquire_locks), but acquires nothing and returns `None` if it would have to wait.
    fn try_acquire_locks(&self, locks: &[Lock]) -> Result<Option<LockTicket>>;

    /// Releases `lock` of the request `ticket`, without blocking. Every commit that relies on it must have finished.
    fn release_lock(&self, ticket: LockTicket, lock: Lock);

    /// As [`Store::commit`], and atomically publishes the row at each key of `published_rows` to the paired address.
    fn commit_and_publish(&self, batch: &Batch, published_rows: &[(Address, Vec<u8>)]) -> Result<()>;

    /// Sends `payload` to `recipient` without blocking. It is delivered at most once.
    fn send_message(&self, recipient: Address, payload: Vec<u8>);

    /// Removes and returns the messages for this host and for `shards`, in commit order.
    fn receive_messages(&self, shards: &[u8]) -> Result<Vec<ClusterMessage>>;

    /// Reads all rows of `range`, and atomically discards the rows that have been published to `shards`. So each row of
    /// `range` that is published to them is either returned here or received later, and never both.
    fn recover_published_rows(&self, shards: &[u8], range: &Scan) -> Result<Vec<Row>>;

    /// Blocks for up to `timeout`, until messages may have arrived. Returns whether the peers must be listed again,
    /// which is the case after each lease renewal.
    fn wait_for_messages(&self, timeout: Duration) -> Result<bool>;

    /// Makes the current or the next wait for messages return. It does no I/O.
    fn interrupt_wait(&self);

    /// Sends the queued messages and ends the lease, so that the other hosts need not wait for its expiry.
    fn leave_cluster(&self) -> Result<()>;

    /// Aborts the session. Blocked and later calls fail with `cause`.
    fn close(&self, cause: Error);
}
