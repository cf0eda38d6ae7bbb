//! The writes that are not durable yet: the open group, which transactions join, and the sealed group, which is being
//! committed. This module only holds the state. `group_commit` synchronizes the threads that use it.

use super::cluster_locks::{ClusterLocks, Grant};
use super::commit_handle::CommitHandle;
use super::key::StoreKey;
use super::sync::ThreadId;
use crate::model::{Error, OutboxEntry, OutboxMessage, Result, get_shard};
use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};
use wend_engine::codec;
use wend_sdk::Timestamp;
use wend_store::{Address, Batch, ClusterSession};

/// Numbers the generations of all transaction managers in the process.
static NEXT_GENERATION: AtomicU64 = AtomicU64::new(1);

/// The work that a durable group creates for the scheduler.
#[derive(Default)]
pub struct PostCommitActions {
    /// The outbox messages, in the order in which they were enqueued. It is empty on a shared store, which delivers
    /// even a host's messages to itself, so that they follow those that other hosts committed earlier.
    pub messages: Vec<OutboxEntry>,
    /// The earliest deadline of the timers that were set.
    pub earliest_deadline: Option<Timestamp>,
}

/// The effects of one transaction.
#[derive(Default)]
pub(super) struct Changes {
    pub writes: Batch,
    /// The amounts to add to the counts at these keys.
    pub count_deltas: Vec<(Vec<u8>, i64)>,
    /// The minimum values of the high-water marks at these keys.
    pub high_water_marks: Vec<(Vec<u8>, u64)>,
    pub messages: Vec<UnnumberedMessage>,
    pub earliest_deadline: Option<Timestamp>,
    /// The timers that the owners of their shards must be notified of.
    pub published_rows: Vec<(Address, Vec<u8>)>,
}

/// An outbox message. It is numbered when its transaction joins a group, so that numbers follow the commit order.
pub(super) struct UnnumberedMessage {
    pub recipient: Arc<str>,
    pub message: OutboxMessage,
    pub row: Vec<u8>,
}

/// Transactions that are committed together.
#[derive(Default)]
pub(super) struct CommitGroup {
    pub writes: Batch,
    /// On a shared store, the keys of the outbox messages and timers that are sent to the owners of their shards.
    pub published_rows: Vec<(Address, Vec<u8>)>,
    pub actions: PostCommitActions,
    /// The cluster locks that protect `writes`.
    pub grants: Vec<Arc<Grant>>,
    pub transaction_count: usize,
    pub handle: CommitHandle,
}

pub(super) struct SealedGroup {
    pub writes: Arc<Batch>,
    pub handle: CommitHandle,
}

/// This host's identity in a shared store.
#[derive(Clone)]
pub(super) struct ClusterMembership {
    pub writer_id: u8,
    pub locks: Arc<ClusterLocks>,
}

/// The state of one generation. A new generation starts when the host rejoins a shared store after a failure.
#[derive(Default)]
pub(super) struct WriteBuffer {
    pub generation: u64,
    pub membership: Option<ClusterMembership>,
    pub open_group: CommitGroup,
    pub sealed_group: Option<SealedGroup>,
    /// The error that rejects all further transactions.
    pub failure: Option<Error>,
    pub last_message_number: u64,
    /// The current values of the counts that this host has changed. No other host writes them.
    pub counts: HashMap<Vec<u8>, i64>,
    /// The current values of the high-water marks that this host has raised. No other host writes them.
    high_water_marks: HashMap<Vec<u8>, u64>,
    /// A copy of every write, while a consistent scan is in progress.
    pub captured_writes: Option<Batch>,
    /// The number of transactions that the commit thread waits for before it seals the open group.
    pub target_group_size: usize,
    /// Whether the last group was a single transaction and was committed quickly.
    pub is_lightly_loaded: bool,
    /// The thread that will flush its own writes, which therefore do not wake the commit thread.
    pub commit_leader: Option<ThreadId>,
}

impl WriteBuffer {
    pub fn new(session: Option<Arc<dyn ClusterSession>>) -> Self {
        let membership = session.map(|session| ClusterMembership {
            writer_id: session.get_local_peer().writer_id,
            locks: Arc::new(ClusterLocks::new(session)),
        });
        Self {
            generation: NEXT_GENERATION.fetch_add(1, SeqCst),
            membership,
            ..Self::default()
        }
    }

    /// Iterates over the pending writes of each group, newest first.
    pub fn iter_layers(&self) -> impl Iterator<Item = &Batch> {
        let sealed_writes = self.sealed_group.as_ref().map(|group| &*group.writes);
        std::iter::once(&self.open_group.writes).chain(sealed_writes)
    }

    /// The newest write to `key` that is not durable yet.
    pub fn get_pending_write(&self, key: &[u8]) -> Option<&Option<Vec<u8>>> {
        self.iter_layers().find_map(|layer| layer.get(key))
    }

    pub fn has_open_writes(&self) -> bool {
        !self.open_group.writes.is_empty()
    }

    pub fn check_failure(&self) -> Result<()> {
        match &self.failure {
            Some(failure) => Err(failure.clone()),
            None => Ok(()),
        }
    }

    /// The handle of the newest group that has pending writes.
    pub fn get_newest_handle(&self) -> CommitHandle {
        if self.has_open_writes() {
            return self.open_group.handle.clone();
        }
        match &self.sealed_group {
            Some(group) => group.handle.clone(),
            None => CommitHandle::new_durable(),
        }
    }

    /// Adds `changes` to the open group. If they write any row, the group takes `grants`.
    pub fn append_changes(&mut self, changes: Changes, grants: &mut Vec<Arc<Grant>>) {
        let mut writes = changes.writes;
        for (key, delta) in changes.count_deltas {
            if let Some(count) = self.counts.get_mut(&key) {
                *count = count.saturating_add(delta);
                writes.insert(key, Some(codec::encode_record(count)));
            }
        }
        for (key, minimum) in changes.high_water_marks {
            let mark = self.high_water_marks.entry(key.clone()).or_default();
            *mark = minimum.max(*mark);
            writes.insert(key, Some(codec::encode_record(mark)));
        }
        for message in changes.messages {
            self.append_message(message, &mut writes);
        }
        if let Some(captured_writes) = &mut self.captured_writes {
            captured_writes.extend(writes.clone());
        }

        let group = &mut self.open_group;
        group.transaction_count += 1;
        group.published_rows.extend(changes.published_rows);
        if let Some(deadline) = changes.earliest_deadline {
            lower_deadline(&mut group.actions.earliest_deadline, deadline);
        }
        if !writes.is_empty() {
            group.grants.append(grants);
        }
        if group.writes.is_empty() {
            group.writes = writes;
        } else {
            group.writes.extend(writes);
        }
    }

    fn append_message(&mut self, unnumbered: UnnumberedMessage, writes: &mut Batch) {
        let UnnumberedMessage {
            recipient,
            message,
            row,
        } = unnumbered;
        self.last_message_number = self.last_message_number.wrapping_add(1);
        let key = StoreKey::OutboxMessage {
            number: self.last_message_number,
            writer: self.membership.as_ref().map_or(0, |membership| membership.writer_id),
        }
        .encode();
        writes.insert(key.clone(), Some(row));
        if self.membership.is_some() {
            let owner = Address::from_shard(get_shard(&recipient));
            self.open_group.published_rows.push((owner, key));
        } else {
            let entry = OutboxEntry {
                key,
                recipient,
                message,
            };
            self.open_group.actions.messages.push(entry);
        }
    }
}

/// Sets `earliest` to `deadline`, unless it is already earlier.
pub(super) fn lower_deadline(earliest: &mut Option<Timestamp>, deadline: Timestamp) {
    if earliest.is_none_or(|earliest| deadline < earliest) {
        *earliest = Some(deadline);
    }
}
