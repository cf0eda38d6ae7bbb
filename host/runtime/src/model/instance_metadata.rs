//! An instance's row: the length of its [`InstanceMetadata`] (4 bytes), that record, and then the engine's snapshot.

use super::outbox::ReplyAddress;
use super::start_context::{SemaphoreRef, StartContext};
use super::status::Status;
use crate::model::error::host_error::{Error, Result};
use serde::{Deserialize, Serialize};
use std::sync::Arc;
use wend_engine::{Digest, codec, history::Entry};
use wend_sdk::{Fault, Timestamp};

/// The code of the fault that stops an instance whose rows cannot be used.
pub const UNREADABLE_FAULT_CODE: &str = "store.unreadable";

/// The state of the other branches of a faulted instance. It is `Idle` for any other status.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum BranchState {
    /// No branch can make progress until an operator acts.
    Idle,
    /// A branch waits for a timer, a message or another instance.
    Waiting,
    /// A branch has a task or other work in progress.
    Running,
}

/// The fields of an instance that the host can read without decoding its snapshot.
#[derive(Clone, Serialize, Deserialize)]
pub struct InstanceMetadata {
    pub workflow: Arc<str>,
    /// `None` if the instance could not be started.
    pub version: Option<Digest>,
    pub status: Status,
    pub branches: BranchState,
    pub created_at: Timestamp,
    pub updated_at: Timestamp,
    /// The deadline of the instance's entry in the timer index.
    pub deadline: Option<Timestamp>,
    /// Whether a turn has run its steps.
    pub has_started: bool,
    /// Distinguishes a repeated start from one with a different input.
    pub input_hash: [u8; 4],
    pub start_context: Option<Box<StartContext>>,
    pub output: Option<StoredOutput>,
    pub fault: Option<Fault>,
    /// Why the instance was suspended or terminated.
    pub reason: Option<String>,
    /// The number of history entries that are stored in pages.
    pub paged_history_count: u64,
    /// The history entries that follow the paged ones.
    pub recent_history: Vec<Entry>,
}

#[derive(Clone, Serialize, Deserialize)]
pub enum StoredOutput {
    Inline(Arc<str>),
    /// The output is in a separate row, so that listing instances does not read it.
    Large,
}

impl InstanceMetadata {
    /// The instance's timestamp in the status index. Retention also uses it.
    pub fn get_index_time(&self) -> Timestamp {
        if self.status.is_final() {
            self.updated_at
        } else {
            self.created_at
        }
    }

    pub fn is_running_while_faulted(&self) -> bool {
        self.branches == BranchState::Running
    }

    /// Whether the instance has a task or other work in progress, which a restart must resume.
    pub fn is_running(&self) -> bool {
        self.status == Status::Running || self.is_running_while_faulted()
    }

    /// Whether the host faulted the instance because it could not load it. A workflow can throw the same code, but
    /// its fault then names a step.
    pub fn is_marked_unreadable(&self) -> bool {
        self.fault
            .as_ref()
            .is_some_and(|fault| fault.code == UNREADABLE_FAULT_CODE && fault.step.is_empty())
    }

    /// The semaphore whose permit the instance must acquire before it runs.
    pub fn get_pending_semaphore(&self) -> Option<&SemaphoreRef> {
        self.start_context.as_ref()?.get_pending_semaphore()
    }

    /// The request of the instance that awaits this one.
    pub fn get_caller(&self) -> Option<&ReplyAddress> {
        self.start_context.as_ref()?.caller.as_ref()
    }

    pub fn count_history_entries(&self) -> u64 {
        self.paged_history_count + self.recent_history.len() as u64
    }

    pub fn encode_row(&self, snapshot: &[u8]) -> Vec<u8> {
        let metadata = codec::encode_record(self);
        [&(metadata.len() as u32).to_le_bytes(), &metadata[..], snapshot].concat()
    }
}

/// Splits `row` into its decoded metadata and the bytes of its snapshot.
pub fn decode_instance_row(row: &[u8]) -> Result<(InstanceMetadata, &[u8])> {
    let report_truncation =
        || Error::from_corruption(format_args!("an instance's row is truncated at {} bytes", row.len()));
    let (length, rest) = row.split_first_chunk().ok_or_else(report_truncation)?;
    let length = u32::from_le_bytes(*length) as usize;
    let (metadata, snapshot) = rest.split_at_checked(length).ok_or_else(report_truncation)?;
    Ok((codec::decode_record(metadata)?, snapshot))
}

wend_engine::record!(InstanceMetadata, version = 2, 1 => super::v1::InstanceMetadataV1);
