//! An instance in memory, and the queries that the host makes between turns.

use super::blob::BlobCache;
use super::fault::{ClassifiedFault, FaultClass};
use super::header::SnapshotHeader;
use super::node::NodeKind;
use super::tree::Tree;
use crate::credentials::CredentialSet;
use crate::definition::{Definition, StepId};
use crate::environment::ReadError;
use crate::limits::ISOLATION_CRASH_THRESHOLD;
use crate::work_key::{WorkKey, labels};
use std::sync::Arc;
use wend_sdk::{Fault, Ticket, Timestamp};

/// The maximum number of distinct faults that a callee reports to its caller.
const MAX_REPORTED_FAULTS: usize = 8;
/// The maximum number of faulted steps that are examined to find the distinct faults.
const MAX_EXAMINED_FAULTS: usize = 256;
/// The estimated memory use of one node, in bytes.
const ESTIMATED_NODE_SIZE: usize = 256;
/// The estimated ratio of a parsed blob's memory use to the size of its JSON text.
const ESTIMATED_BLOB_EXPANSION: usize = 4;
/// The maximum number of blobs that a memory estimate includes.
const MAX_ESTIMATED_BLOBS: usize = 64;

/// A running workflow. It serializes as a `Snapshot`.
pub struct Instance {
    pub(crate) header: SnapshotHeader,
    pub(crate) tree: Tree,
    pub(crate) blob_cache: BlobCache,
    pub(crate) credentials: CredentialSet,
}

/// A step that is stopped on an unhandled fault.
pub struct FaultedStep<'a> {
    pub step: StepId,
    /// Distinguishes this activation of the step from others.
    pub activation: Ticket,
    pub fault: &'a Fault,
    pub class: FaultClass,
    /// Whether the step is part of a `finally` or an `undo`, which cannot be cancelled.
    pub is_in_cleanup: bool,
}

/// The final result of an instance.
#[derive(Clone, Debug, PartialEq)]
pub enum InstanceOutcome {
    /// Contains the output, as JSON text.
    Completed(Arc<str>),
    Failed(Fault),
    /// Contains the first fault that was raised during cancellation.
    Cancelled(Option<Fault>),
    /// Contains the termination reason.
    Terminated(String),
}

impl Instance {
    /// Creates an empty instance, which its first turn initializes. `nonce` must be unpredictable.
    pub fn new(nonce: WorkKey) -> Self {
        Self {
            header: SnapshotHeader::new(nonce),
            tree: Tree::default(),
            blob_cache: BlobCache::default(),
            credentials: CredentialSet::default(),
        }
    }

    /// Fails if the tree could contain a cycle, or refers to a step that is not in `definition`.
    pub fn validate_tree(&self, definition: &Definition) -> Result<(), ReadError> {
        for (ticket, node) in self.tree.iter() {
            if node.owner >= ticket {
                let cause = format!("node {} has the invalid owner {}", ticket.0, node.owner.0);
                return Err(ReadError::Corrupt(cause));
            }
            if let NodeKind::Run(run) = &node.kind
                && run.step.0 as usize >= definition.steps.len()
            {
                let cause = format!("workflow `{}` has no step with index {}", definition.name, run.step.0);
                return Err(ReadError::Corrupt(cause));
            }
        }
        Ok(())
    }

    pub(crate) fn allocate_ticket(&mut self) -> Ticket {
        self.header.last_ticket += 1;
        Ticket(self.header.last_ticket)
    }

    pub(crate) fn get_last_ticket(&self) -> Ticket {
        Ticket(self.header.last_ticket)
    }

    pub(crate) fn is_suspended(&self) -> bool {
        self.header.suspension_reason.is_some()
    }

    /// Returns the key of the external entity that belongs to `ticket`, such as the callee of a request.
    pub fn derive_external_key(&self, ticket: Ticket) -> WorkKey {
        self.header.nonce.derive_child(labels::EXTERNAL, ticket.0)
    }

    /// Returns the suspension reason, or `None` if the instance is not suspended.
    pub fn get_suspension_reason(&self) -> Option<&str> {
        self.header.suspension_reason.as_deref()
    }

    /// Iterates over the steps that are stopped on an unhandled fault, oldest fault first.
    pub fn iter_faulted_steps(&self) -> impl Iterator<Item = FaultedStep<'_>> {
        self.tree.faults.iter().filter_map(|&ticket| {
            let unhandled = self.tree.get_fault(ticket)?;
            let activation = self.tree.get_owner(ticket);
            Some(FaultedStep {
                step: self.tree.get_run(activation)?.step,
                activation,
                fault: &unhandled.fault,
                class: unhandled.class,
                is_in_cleanup: self.tree.is_in_cleanup(activation),
            })
        })
    }

    /// Returns the oldest unhandled fault. The instance's status is `faulted` while it has one.
    pub fn get_oldest_fault(&self) -> Option<&Fault> {
        self.iter_faulted_steps().next().map(|faulted| faulted.fault)
    }

    /// Returns the oldest unhandled fault of each code and class, for the caller to handle.
    pub fn list_distinct_faults(&self) -> Vec<ClassifiedFault> {
        let mut distinct: Vec<ClassifiedFault> = Vec::new();
        for FaultedStep { fault, class, .. } in self.iter_faulted_steps().take(MAX_EXAMINED_FAULTS) {
            let is_listed = distinct
                .iter()
                .any(|listed| listed.class == class && listed.fault.code == fault.code);
            if !is_listed && distinct.len() < MAX_REPORTED_FAULTS {
                distinct.push(ClassifiedFault {
                    fault: fault.clone(),
                    class,
                });
            }
        }
        distinct
    }

    /// Whether a request outside any step with an undo may have taken effect without succeeding.
    pub fn has_unknown_outcome(&self) -> bool {
        !self.header.unknown_outcomes.is_empty()
    }

    /// Whether any branch can make progress without an operator.
    pub fn has_live_branch(&self) -> bool {
        self.header.has_work() || self.tree.has_live_wait()
    }

    /// Whether a launched task has not returned its result.
    pub fn has_tasks(&self) -> bool {
        !self.tree.running_tasks.is_empty()
    }

    /// Iterates over the launched tasks that have not returned their results.
    pub fn iter_running_tasks(&self) -> impl Iterator<Item = Ticket> {
        self.tree.running_tasks.iter().copied()
    }

    /// Whether the `crash_count` of a running task is so high that the host should run the tasks in isolation.
    pub fn needs_isolation(&self) -> bool {
        self.iter_running_tasks()
            .any(|ticket| match self.tree.get_node(ticket) {
                Some(NodeKind::Task(task)) => task.crash_count >= ISOLATION_CRASH_THRESHOLD,
                _ => false,
            })
    }

    /// Returns the earliest timer deadline, or `None` if the instance has no timer or is suspended.
    pub fn get_next_deadline(&self) -> Option<Timestamp> {
        if self.is_suspended() {
            return None;
        }
        self.tree.timers.first().map(|&(deadline, _)| deadline)
    }

    /// Whether the instance has ever written a data row.
    pub fn has_data_rows(&self) -> bool {
        self.header.has_data_rows
    }

    /// Estimates the instance's memory use, in bytes.
    pub fn estimate_memory_size(&self) -> usize {
        let mut size = self.tree.len() * ESTIMATED_NODE_SIZE;
        for &ticket in self.tree.blobs.iter().take(MAX_ESTIMATED_BLOBS) {
            if let Some(NodeKind::Blob(blob)) = self.tree.get_node(ticket) {
                size += blob.size * ESTIMATED_BLOB_EXPANSION;
            }
        }
        size
    }
}
