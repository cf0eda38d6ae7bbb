//! The ranges of keys that are scanned.

use super::key::{KeyKind, StoreKey, TimerTarget};
use crate::model::{BindingKind, Status};
use wend_engine::Digest;
use wend_sdk::Timestamp;
use wend_store::Scan;

/// The keys that share their leading fields.
#[derive(Clone, Copy)]
pub enum KeyRange<'a> {
    Kind(KeyKind),
    /// The keys whose last field is a name or bytes, and starts with that of this key.
    StartingWith(StoreKey<'a>),
    /// The history pages of the instance with this id.
    History(&'a str),
    /// The deduplication rows of the instance with this id.
    MessageDeduplication(&'a str),
    /// The deferred messages of the instance with this id.
    DeferredMessages(&'a str),
    /// The entries of the status index that have this status.
    Status(Status),
    /// The entries of the status index that have this status, in the index group of this workflow.
    StatusOfWorkflow(Status, &'a str),
    /// The timers at this deadline.
    TimersAt(Timestamp),
    VersionPins,
    /// The log of the schedule or trigger with this name.
    FiringLog(BindingKind, &'a str),
    /// The schedules and triggers that the workflow with this name declares.
    DeclaredBindings(&'a str),
    /// The backlog entries of the workflow with this name.
    DeferredStarts(&'a str),
}

impl KeyRange<'_> {
    /// Encodes a key in the range, and removes the fields that vary within the range.
    pub fn to_prefix(self) -> Vec<u8> {
        const NUMBER_BYTES: usize = size_of::<u64>();
        const TAG_BYTES: usize = 1;
        let (key, varying_bytes) = match self {
            Self::Kind(kind) => return vec![kind as u8],
            Self::StartingWith(key) => (key, 0),
            Self::History(id) => (StoreKey::HistoryPage { id, last_number: 0 }, NUMBER_BYTES),
            Self::MessageDeduplication(id) => (StoreKey::MessageDeduplication { id, hash: [0; 16] }, 16),
            Self::DeferredMessages(id) => (StoreKey::DeferredMessage { id, number: 0 }, NUMBER_BYTES),
            Self::Status(status) => (
                StoreKey::for_status_index(status, "", Timestamp(0), ""),
                2 * NUMBER_BYTES,
            ),
            Self::StatusOfWorkflow(status, workflow) => (
                StoreKey::for_status_index(status, workflow, Timestamp(0), ""),
                NUMBER_BYTES,
            ),
            Self::TimersAt(deadline) => (StoreKey::Timer(deadline, TimerTarget::Instance("")), TAG_BYTES),
            Self::VersionPins => {
                let version = Digest([0; _]);
                (StoreKey::VersionPin { writer: 0, version }, TAG_BYTES + version.0.len())
            }
            Self::FiringLog(kind, name) => (StoreKey::FiringLog { kind, name, number: 0 }, NUMBER_BYTES),
            Self::DeclaredBindings(workflow) => (
                StoreKey::for_declared_binding(workflow, BindingKind::Schedule, ""),
                TAG_BYTES,
            ),
            Self::DeferredStarts(workflow) => (StoreKey::DeferredStart { workflow, index: 0 }, NUMBER_BYTES),
        };
        let mut prefix = key.encode();
        prefix.truncate(prefix.len() - varying_bytes);
        prefix
    }

    pub fn to_scan(self) -> Scan {
        Scan::prefix(&self.to_prefix())
    }
}

impl KeyKind {
    /// A scan of every key of this kind.
    pub fn to_scan(self) -> Scan {
        KeyRange::Kind(self).to_scan()
    }
}

impl StoreKey<'_> {
    /// A scan of [`KeyRange::StartingWith`] this key.
    pub fn to_prefix_scan(self) -> Scan {
        KeyRange::StartingWith(self).to_scan()
    }
}
