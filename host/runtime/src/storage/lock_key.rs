//! The resources that transactions lock, and the rows that each of them protects.

use super::key::{StoreKey, TimerTarget};
use crate::model::BindingKind;
use wend_store::{Lock, LockId, LockMode};

/// A set of rows that instances share.
///
/// A transaction locks a key before it reads rows whose values determine its writes. An instance's own rows need no
/// lock, because only its turn writes them.
#[derive(Clone, Copy, Debug)]
pub enum LockKey<'a> {
    /// Workflows, plugins, and the set of schedules and triggers with their specifications. Every other lock implies
    /// this one in shared mode, so in exclusive mode it covers all keys.
    Catalog,
    Record {
        list: &'a str,
        key: &'a str,
    },
    /// The state, the members and the queue of the semaphore with this id.
    Semaphore([u8; 16]),
    /// The row, the log and the timer of the schedule or trigger with this name.
    Binding(BindingKind, &'a str),
    /// The deduplication row of an event, and its expiry timer.
    EventId([u8; 16]),
    /// The header, the entries and the timer of the backlog of this workflow.
    Backlog(&'a str),
}

impl LockKey<'_> {
    /// The lock on this key in `mode`. Its id is a hash, and a collision only makes two keys exclude each other.
    pub(super) fn to_lock(self, mode: LockMode) -> Lock {
        let primary_key = match self {
            Self::Catalog => return Lock { id: LockId(0), mode },
            Self::Record { list, key } => StoreKey::Record { list, key },
            Self::Semaphore(id) => StoreKey::Semaphore(id),
            Self::Binding(kind, name) => StoreKey::Binding(kind, name),
            Self::EventId(id) => StoreKey::EventId(id),
            Self::Backlog(workflow) => StoreKey::Backlog(workflow),
        };
        let hash = blake3::hash(&primary_key.encode());
        let id = u64::from_le_bytes(std::array::from_fn(|index| hash.as_bytes()[index]));
        Lock { id: LockId(id), mode }
    }
}

/// The lock that a transaction must hold to write `value` at `key`, if it needs one. A `value` of `None` is a delete.
pub(super) fn find_required_lock(key: StoreKey, value: Option<&[u8]>) -> Option<Lock> {
    let lock_key = match key {
        StoreKey::Instance(_)
        | StoreKey::InstanceData { .. }
        | StoreKey::Output(_)
        | StoreKey::HistoryPage { .. }
        | StoreKey::MessageDeduplication { .. }
        | StoreKey::CalleeIndex { .. }
        | StoreKey::CalleePin { .. }
        | StoreKey::RunningFaulted(_)
        | StoreKey::StatusIndex { .. }
        | StoreKey::Timer(_, TimerTarget::Instance(_))
        | StoreKey::OutboxMessage { .. }
        | StoreKey::DeferredMessage { .. } => return None,

        // Each host has its own row, and merges concurrent updates when they join a commit group.
        StoreKey::InstanceCount { .. } | StoreKey::DeletedRecordVersion { .. } => return None,

        // These rows are keyed by a digest, so concurrent puts are equivalent. Only garbage collection conflicts.
        StoreKey::Definition(_) | StoreKey::Component(_) | StoreKey::VersionPin { .. } if value.is_some() => {
            return Some(LockKey::Catalog.to_lock(LockMode::Shared));
        }

        StoreKey::Format
        | StoreKey::Restoring
        | StoreKey::Workflow(_)
        | StoreKey::Definition(_)
        | StoreKey::Component(_)
        | StoreKey::Upload(_)
        | StoreKey::WatchedFile(_)
        | StoreKey::CatalogRevision
        | StoreKey::VersionPin { .. }
        | StoreKey::PinReleaseCount
        | StoreKey::DeclaredBinding { .. }
        | StoreKey::TriggerIndex { .. }
        | StoreKey::TombstonesPurged => LockKey::Catalog,

        StoreKey::Binding(..) if value.is_none() => LockKey::Catalog,
        StoreKey::Binding(kind, name) | StoreKey::FiringLog { kind, name, .. } => LockKey::Binding(kind, name),
        StoreKey::Timer(_, TimerTarget::Schedule(name)) => LockKey::Binding(BindingKind::Schedule, name),

        StoreKey::EventId(id) | StoreKey::Timer(_, TimerTarget::ExpireEventId(id)) => LockKey::EventId(id),

        StoreKey::Backlog(workflow)
        | StoreKey::DeferredStart { workflow, .. }
        | StoreKey::Timer(_, TimerTarget::Backlog(workflow)) => LockKey::Backlog(workflow),

        StoreKey::Semaphore(semaphore)
        | StoreKey::SemaphoreMember { semaphore, .. }
        | StoreKey::SemaphoreSharer { semaphore, .. }
        | StoreKey::SemaphoreQueueEntry { semaphore, .. } => LockKey::Semaphore(semaphore),

        StoreKey::Record { list, key } => LockKey::Record { list, key },
    };
    Some(lock_key.to_lock(LockMode::Exclusive))
}
