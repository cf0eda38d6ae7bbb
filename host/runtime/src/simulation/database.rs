//! The shared store, with the semantics that [`Member`](wend_store::Member) documents.

use super::coverage::Coverage;
use super::workload::check_concurrency_limit;
use crate::model::get_shard;
use crate::storage::StoreKey;
use std::collections::BTreeSet;
use std::sync::Arc;
use wend_store::{Address, Batch, Lock, LockTicket, MemoryStore, Peer, SHARD_COUNT, Store};

/// The addresses below this one are shards.
const FIRST_HOST_ADDRESS: i32 = SHARD_COUNT as i32;

/// A deliberate violation of the store's contract, which the invariants must detect.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum StoreBug {
    /// A host can commit after its lease has ended.
    NoFencing,
    /// Published rows are delivered newest first.
    ReversedDelivery,
    /// A host that claims shards gets none of their stored messages.
    LostRecovery,
}

/// A lock that a host holds.
pub struct HeldLock {
    pub host: Address,
    pub ticket: LockTicket,
    pub lock: Lock,
}

pub struct Database {
    pub rows: Arc<MemoryStore>,
    /// The hosts that have a lease, oldest first.
    pub peers: Vec<Peer>,
    pub shard_owners: [Option<Address>; SHARD_COUNT],
    /// The keys of the published rows that have not been received, each with its recipient, in commit order.
    pub published_keys: Vec<(Address, Vec<u8>)>,
    pub locks: Vec<HeldLock>,
    /// The hosts that cannot reach the database.
    pub partitioned_hosts: BTreeSet<Address>,
    /// The hosts whose next commit is applied and then reported as failed.
    pub hosts_losing_acknowledgement: BTreeSet<Address>,
    pub bug: Option<StoreBug>,
    pub coverage: Coverage,
    /// The invariants that commits have broken.
    pub violations: Vec<String>,
    next_number: i32,
}

impl Database {
    pub fn new(bug: Option<StoreBug>) -> Self {
        Self {
            rows: Arc::default(),
            peers: Vec::new(),
            shard_owners: [None; SHARD_COUNT],
            published_keys: Vec::new(),
            locks: Vec::new(),
            partitioned_hosts: BTreeSet::new(),
            hosts_losing_acknowledgement: BTreeSet::new(),
            bug,
            coverage: Coverage::default(),
            violations: Vec::new(),
            next_number: FIRST_HOST_ADDRESS,
        }
    }

    /// A number that is unique among addresses and lock tickets.
    pub fn generate_number(&mut self) -> i32 {
        self.next_number += 1;
        self.next_number
    }

    /// Like PostgreSQL's store, it reuses the lowest free writer id.
    pub fn grant_lease(&mut self) -> Peer {
        let is_free = |writer: &u8| self.peers.iter().all(|peer| peer.writer_id != *writer);
        let writer = (0..=u8::MAX).find(is_free).expect("fewer than 256 hosts have a lease");
        let peer = Peer {
            address: Address(self.generate_number()),
            writer_id: writer,
            accepts_shards: false,
        };
        self.peers.push(peer);
        peer
    }

    pub fn has_lease(&self, host: Address) -> bool {
        self.peers.iter().any(|peer| peer.address == host)
    }

    /// Ends the lease of `host`, which is not notified.
    pub fn end_lease(&mut self, host: Address) {
        self.peers.retain(|peer| peer.address != host);
        self.locks.retain(|held| held.host != host);
        for owner in &mut self.shard_owners {
            owner.take_if(|owner| *owner == host);
        }
    }

    /// Removes and returns the keys that have been published to `shards`.
    pub fn take_published_keys(&mut self, shards: &[u8]) -> Vec<Vec<u8>> {
        let recipients: BTreeSet<_> = shards.iter().map(|&shard| Address::from_shard(shard)).collect();
        let taken = self
            .published_keys
            .extract_if(.., |(recipient, _)| recipients.contains(recipient));
        taken.map(|(_, key)| key).collect()
    }

    pub fn apply_commit(&mut self, host: Address, batch: &Batch) {
        for key in batch.keys() {
            if let Ok(StoreKey::Instance(id)) = StoreKey::decode(key)
                && self.shard_owners[usize::from(get_shard(id))] != Some(host)
            {
                self.violations
                    .push(format!("{host:?} wrote instance {id:?} without owning its shard"));
            }
        }
        self.rows.commit(batch).expect("a memory store does not fail");
        self.violations.extend(check_concurrency_limit(&self.rows).err());
    }
}
