//! The layouts that 0.1.0 stored, and their conversion to the current ones. Never change a field here.

use super::blob::BlobMetadata;
use super::credentials::CredentialHeader;
use super::fault::{self, ClassifiedFault, FaultClass, FaultTarget};
use super::header::{self, CancelMode, KeyScheme};
use super::inbox::Inbox;
use super::run::{self, CancelState, CloseReason};
use super::{node, snapshot};
use crate::definition::StepId;
use crate::work_key::WorkKey;
use serde::Deserialize;
use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;
use wend_sdk::{Fault, Outcome, Ticket, Timestamp, Value, raw::Saved};

#[derive(Deserialize)]
pub struct Snapshot {
    header: SnapshotHeader,
    nodes: Option<BTreeMap<Ticket, Node>>,
}

#[derive(Deserialize)]
struct SnapshotHeader {
    nonce: WorkKey,
    last_ticket: u64,
    input: Value,
    cancel_queue: VecDeque<(Ticket, CancelMode)>,
    work_queue: VecDeque<Ticket>,
    deferred_cancels: VecDeque<Ticket>,
    inbox: Inbox,
    suspension_reason: Option<String>,
    unhandled_fault: Option<UnhandledFault>,
    fatal_fault: Option<Fault>,
    cancellation_fault: Option<Fault>,
    has_undone: bool,
    structure_version: u64,
    random_counter: u64,
    unswept_kib: usize,
    has_data_rows: bool,
}

#[derive(Deserialize)]
struct UnhandledFault {
    origin: Ticket,
    fault: Fault,
    target: FaultTarget,
    is_cleanup: bool,
}

#[derive(Deserialize)]
pub struct Node {
    owner: Ticket,
    kind: NodeKind,
}

#[derive(Deserialize)]
enum NodeKind {
    Run(Box<Run>),
    Timer(Timestamp),
    CancelDeadline(Timestamp),
    Receive(Arc<str>),
    Task(TaskNode),
    Request {
        operation: Arc<str>,
        key: WorkKey,
        pending_result: Option<(Timestamp, PendingResult)>,
    },
    Variable(Arc<str>, Value),
    Blob(Box<BlobMetadata>),
    SuppressedRequest,
}

#[derive(Deserialize)]
struct Run {
    step: StepId,
    key: WorkKey,
    occurrence: u64,
    started_at: Timestamp,
    state: RunState,
    cancel_state: CancelState,
    is_shielded: bool,
    locals: Vec<(Arc<str>, Value)>,
    saved: Saved,
    state_version: u32,
    request_count: u64,
    unwinding_fault: Option<Fault>,
    undo_heap: Option<u64>,
    undo_target: Option<WorkKey>,
    first_key: Option<WorkKey>,
    note: Option<Box<str>>,
}

#[derive(Deserialize)]
enum RunState {
    Pending,
    Waiting,
    Faulted,
    Draining(CloseReason),
    Closed(Outcome),
}

#[derive(Deserialize)]
struct TaskNode {
    name: Arc<str>,
    input: Value,
    key: WorkKey,
    attempt_count: u32,
    crash_count: u32,
    pending_result: Option<(Timestamp, PendingResult)>,
}

#[derive(Deserialize)]
enum PendingResult {
    Response(Outcome),
    CalleeFaulted { fault: Fault, is_cleanup: bool },
    Poison,
}

impl ClassifiedFault {
    /// Classifies a fault that 0.1.0 stored with a flag for clean-up.
    pub fn from_v1(fault: Fault, is_cleanup: bool) -> Self {
        let class = if is_cleanup {
            FaultClass::OperatorOnly
        } else if crate::fault_codes::is_defect(&fault) {
            FaultClass::DefectWithUndos
        } else {
            FaultClass::Business
        };
        Self { fault, class }
    }
}

impl From<UnhandledFault> for node::Node {
    fn from(old: UnhandledFault) -> Self {
        let ClassifiedFault { fault, class } = ClassifiedFault::from_v1(old.fault, old.is_cleanup);
        let unhandled = fault::UnhandledFault {
            fault,
            class,
            target: old.target,
        };
        Self {
            owner: old.origin,
            kind: node::NodeKind::Fault(Box::new(unhandled)),
        }
    }
}

impl From<Snapshot> for snapshot::Snapshot {
    fn from(Snapshot { header: mut old, nodes }: Snapshot) -> Self {
        if let Some(unhandled) = &old.unhandled_fault
            && unhandled.target == FaultTarget::Output
        {
            // Version 1 left the closed root in the work queue. The current engine enqueues it on a retry.
            old.work_queue.retain(|&ticket| ticket != unhandled.origin);
        }
        let upgraded_fault = old.unhandled_fault.map(node::Node::from);
        let header = header::SnapshotHeader {
            nonce: old.nonce,
            last_ticket: old.last_ticket,
            input: old.input,
            cancel_queue: old.cancel_queue,
            work_queue: old.work_queue,
            deferred_cancels: old.deferred_cancels,
            inbox: old.inbox,
            suspension_reason: old.suspension_reason,
            fatal_fault: old.fatal_fault,
            cancellation_fault: old.cancellation_fault,
            has_undone: old.has_undone,
            structure_version: old.structure_version,
            random_counter: old.random_counter,
            unswept_kib: old.unswept_kib,
            has_data_rows: old.has_data_rows,
            key_scheme: KeyScheme::Positional,
            may_have_undos: true,
            credentials: CredentialHeader::for_upgraded_snapshot(),
            ..header::SnapshotHeader::new(old.nonce)
        };
        let nodes = nodes.map(|nodes| nodes.into_iter().map(|(ticket, node)| (ticket, node.into())).collect());
        Self {
            header,
            nodes,
            upgraded_fault,
        }
    }
}

impl From<Node> for node::Node {
    fn from(Node { owner, kind }: Node) -> Self {
        let upgrade_result =
            |pending: Option<(Timestamp, PendingResult)>| pending.map(|(time, result)| (time, result.into()));
        let kind = match kind {
            NodeKind::Run(run) => node::NodeKind::Run(Box::new((*run).into())),
            NodeKind::Timer(deadline) => node::NodeKind::Timer(deadline),
            NodeKind::CancelDeadline(deadline) => node::NodeKind::CancelDeadline(deadline),
            NodeKind::Receive(queue) => node::NodeKind::Receive(queue),
            NodeKind::Task(old) => node::NodeKind::Task(Box::new(node::TaskNode {
                name: old.name,
                input: old.input,
                key: node::AssignedKey::new(old.key),
                attempt_count: old.attempt_count,
                crash_count: old.crash_count,
                pending_result: upgrade_result(old.pending_result),
            })),
            NodeKind::Request {
                operation,
                key,
                pending_result,
            } => node::NodeKind::Request(Box::new(node::RequestNode {
                // `call` was the only cancellable operation of 0.1.0.
                is_cancellable: &*operation == "call",
                operation,
                key: node::AssignedKey::new(key),
                is_callee_idle: false,
                pending_result: upgrade_result(pending_result),
            })),
            NodeKind::Variable(name, value) => node::NodeKind::Variable(name, value),
            NodeKind::Blob(blob) => node::NodeKind::Blob(blob),
            NodeKind::SuppressedRequest => node::NodeKind::SuppressedRequest,
        };
        Self { owner, kind }
    }
}

impl From<Run> for run::Run {
    fn from(old: Run) -> Self {
        let state = match old.state {
            RunState::Pending => run::RunState::Pending,
            RunState::Waiting => run::RunState::Waiting,
            RunState::Faulted => run::RunState::Faulted,
            RunState::Draining(ending) => run::RunState::Draining(ending),
            RunState::Closed(outcome) => run::RunState::Closed(outcome),
        };
        Self {
            step: old.step,
            key: old.key,
            occurrence: old.occurrence,
            started_at: old.started_at,
            state,
            cancel_state: old.cancel_state,
            is_shielded: old.is_shielded,
            locals: old.locals,
            saved: old.saved,
            state_version: old.state_version,
            request_count: old.request_count,
            unwinding_fault: old.unwinding_fault,
            undo_heap: old.undo_heap,
            undo_target: old.undo_target,
            first_key: old.first_key,
            note: old.note,
            extension: None,
        }
    }
}

impl From<PendingResult> for node::PendingResult {
    fn from(old: PendingResult) -> Self {
        match old {
            PendingResult::Response(outcome) => Self::Response(outcome),
            PendingResult::CalleeFaulted { fault, is_cleanup } => {
                Self::CalleeFaults(vec![ClassifiedFault::from_v1(fault, is_cleanup)])
            }
            PendingResult::Poison => Self::Poison,
        }
    }
}
