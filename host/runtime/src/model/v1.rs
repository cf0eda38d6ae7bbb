//! Version 1 of an instance's metadata and of the messages between instances, as 0.1.0 stored them. Never reorder a field.

use super::ids::hash_parts;
use super::instance_metadata::{BranchState, InstanceMetadata, StoredOutput};
use super::outbox::{OutboxMessage, ReplyAddress};
use super::slots::format_slot;
use super::start_context::{SemaphoreKind, SemaphoreRef, StartContext};
use super::start_request::{StartRequest, VersionSelector};
use super::status::Status;
use serde::Deserialize;
use std::sync::Arc;
use wend_engine::history::Entry;
use wend_engine::{CalleeFaults, CalleeSummary, ClassifiedFault, Digest, InheritedKeys, Signal, WorkKey};
use wend_sdk::{Fault, Outcome, Ticket, Timestamp};

#[derive(Deserialize)]
pub struct InstanceMetadataV1 {
    workflow: Arc<str>,
    version: Option<Digest>,
    status: Status,
    created: Timestamp,
    updated: Timestamp,
    deadline: Option<Timestamp>,
    started: bool,
    input_hash: [u8; 4],
    start_context: Option<StartContextV1>,
    output: Option<StoredOutput>,
    fault: Option<Fault>,
    reason: Option<String>,
    paged_history_count: u64,
    recent_history: Vec<Entry>,
}

#[derive(Deserialize)]
struct StartContextV1 {
    caller: Option<ReplyAddress>,
    call_depth: u32,
    scheduled_at: Option<Timestamp>,
    causes: Vec<String>,
    semaphores: Vec<SemaphoreRefV1>,
    granted_count: usize,
    requested_count: usize,
}

#[derive(Deserialize)]
struct SemaphoreRefV1 {
    id: [u8; 16],
    permit_count: u32,
    label: String,
    is_workflow_limit: bool,
}

#[derive(Deserialize)]
pub enum OutboxMessageV1 {
    Start(StartRequestV1),
    Message {
        queue: String,
        body: Arc<str>,
        at: Timestamp,
        from: ReplyAddress,
    },
    Signal(Signal),
    Response {
        ticket: Ticket,
        outcome: Outcome,
        at: Timestamp,
        has_undone: bool,
    },
    CalleeFault(Ticket, Option<CalleeFault>),
    PermitGranted([u8; 16]),
}

#[derive(Deserialize)]
pub struct CalleeFault {
    fault: Fault,
    is_cleanup: bool,
}

#[derive(Deserialize)]
pub struct StartRequestV1 {
    workflow: Arc<str>,
    version: VersionSelector,
    input: Arc<str>,
    input_hash: [u8; 4],
    nonce: Option<WorkKey>,
    start_context: StartContextV1,
}

impl From<InstanceMetadataV1> for InstanceMetadata {
    fn from(old: InstanceMetadataV1) -> Self {
        // 0.1.0 froze the other branches of a faulted instance. Its next turn finds out whether it has any.
        let branches = if old.status == Status::Faulted {
            BranchState::Running
        } else {
            BranchState::Idle
        };
        Self {
            workflow: old.workflow,
            version: old.version,
            status: old.status,
            branches,
            created_at: old.created,
            updated_at: old.updated,
            deadline: old.deadline,
            has_started: old.started,
            input_hash: old.input_hash,
            start_context: old.start_context.map(|start_context| {
                Box::new(StartContext {
                    has_lost_overlap_semaphore: old.status == Status::Faulted,
                    ..start_context.into()
                })
            }),
            output: old.output,
            fault: old.fault,
            reason: old.reason,
            paged_history_count: old.paged_history_count,
            recent_history: old.recent_history,
        }
    }
}

impl From<StartContextV1> for StartContext {
    fn from(old: StartContextV1) -> Self {
        Self {
            caller: old.caller,
            call_depth: old.call_depth,
            pin_scope: None,
            // The instance may already have used this value, so it stays in UTC.
            scheduled_at: old
                .scheduled_at
                .map(|slot| format_slot(slot, &jiff::tz::TimeZone::UTC).into()),
            causes: old.causes,
            semaphores: old.semaphores.into_iter().map(Into::into).collect(),
            granted_count: old.granted_count,
            requested_count: old.requested_count,
            ..Self::default()
        }
    }
}

impl From<SemaphoreRefV1> for SemaphoreRef {
    fn from(
        SemaphoreRefV1 {
            id,
            permit_count,
            label,
            is_workflow_limit,
        }: SemaphoreRefV1,
    ) -> Self {
        let has_subject = id != hash_parts(&[&label]) && id != hash_parts(&[&label, ""]);
        let kind = match (is_workflow_limit, has_subject) {
            (true, _) => SemaphoreKind::Workflow,
            (false, true) => SemaphoreKind::Subject,
            (false, false) => SemaphoreKind::Overlap,
        };
        Self {
            id,
            permit_count,
            label,
            kind,
            owner: None,
        }
    }
}

impl From<OutboxMessageV1> for OutboxMessage {
    fn from(old: OutboxMessageV1) -> Self {
        match old {
            OutboxMessageV1::Start(request) => Self::Start(request.into()),
            OutboxMessageV1::Message { queue, body, at, from } => Self::Message { queue, body, at, from },
            OutboxMessageV1::Signal(signal) => Self::Signal(signal),
            OutboxMessageV1::Response {
                ticket,
                outcome,
                at,
                has_undone,
            } => Self::Response {
                ticket,
                outcome,
                at,
                summary: CalleeSummary {
                    has_undone,
                    ..CalleeSummary::default()
                },
            },
            OutboxMessageV1::CalleeFault(ticket, fault) => {
                let faults = fault.map(|old| ClassifiedFault::from_v1(old.fault, old.is_cleanup));
                Self::CalleeFaults(
                    ticket,
                    CalleeFaults {
                        faults: Vec::from_iter(faults),
                        ..CalleeFaults::default()
                    },
                )
            }
            OutboxMessageV1::PermitGranted(id) => Self::PermitGranted(id),
        }
    }
}

impl From<StartRequestV1> for StartRequest {
    fn from(old: StartRequestV1) -> Self {
        // A callee of an instance that 0.1.0 started may repeat work whose keys 0.1.0 derived.
        let inherited_keys = if old.nonce.is_some() {
            InheritedKeys::Positional
        } else {
            InheritedKeys::Unique
        };
        Self {
            input_hash: old.input_hash,
            nonce: old.nonce,
            inherited_keys,
            start_context: Box::new(old.start_context.into()),
            ..Self::new(old.workflow, old.version, old.input)
        }
    }
}
