//! Read-only descriptions of a live instance, for operators.

use super::node::{NO_OWNER, NodeKind, ROOT};
use super::run::{Run, RunState};
use super::state::Instance;
use crate::definition::StepId;
use crate::limits;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::sync::Arc;
use wend_sdk::{Ticket, Timestamp, Value};

/// The live steps, variables and queues of an instance. Values are JSON text, redacted and truncated as in history.
pub struct InstanceView {
    /// The live steps in pre-order, including lists.
    pub steps: Vec<LiveStep>,
    /// Whether steps were omitted because of the limit.
    pub truncated: bool,
    pub variables: Vec<(Arc<str>, Arc<str>)>,
    /// The count of waiting messages, by redacted queue name.
    pub queues: BTreeMap<Arc<str>, u64>,
}

pub struct LiveStep {
    pub ticket: Ticket,
    pub parent: Ticket,
    pub step: StepId,
    pub phase: Phase,
    pub started_at: Timestamp,
    pub note: Option<String>,
    /// The run's locals, followed by the variables in its scope.
    pub names: Vec<(Arc<str>, Arc<str>)>,
    pub waits: Vec<Wait>,
}

/// The lifecycle phase of a live step.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Phase {
    Pending,
    Active,
    Cancelling,
    Faulted,
    Closing,
}

pub struct Wait {
    pub ticket: Ticket,
    pub target: WaitingFor,
}

pub enum WaitingFor {
    Timer(Timestamp),
    Message(Arc<str>),
    Task { name: Arc<str>, attempt: u32 },
    Request(Arc<str>),
}

impl Instance {
    /// Describes up to `limit` live steps, with up to `limit` waits each.
    pub fn create_view(&self, limit: usize) -> InstanceView {
        let mut steps = Vec::new();
        let mut stack = vec![ROOT];
        while steps.len() < limit {
            let Some(ticket) = stack.pop() else { break };
            let Some(run) = self.tree.get_run(ticket) else { continue };
            steps.push(self.describe_run(ticket, run, limit));
            let children: Vec<Ticket> = self.tree.iter_children(ticket).take(limit).collect();
            stack.extend(children.into_iter().rev());
        }
        let mut variables = vec![("input".into(), self.preview_value(&self.header.input))];
        variables.extend(self.preview_variables(NO_OWNER).take(limit));
        let mut queues = BTreeMap::new();
        for (name, length) in self.header.inbox.iter_queue_lengths().take(limit) {
            *queues.entry(self.credentials.to_redacted(&name).into()).or_default() += length;
        }
        InstanceView {
            steps,
            truncated: !stack.is_empty(),
            variables,
            queues,
        }
    }

    fn describe_run(&self, ticket: Ticket, run: &Run, wait_limit: usize) -> LiveStep {
        let phase = match run.state {
            RunState::Faulted | RunState::Interrupted(_) => Phase::Faulted,
            _ if run.is_cancel_requested() => Phase::Cancelling,
            RunState::Pending => Phase::Pending,
            RunState::Waiting => Phase::Active,
            RunState::Draining(_) | RunState::Closed(_) => Phase::Closing,
        };
        let locals = run
            .locals
            .iter()
            .map(|(name, value)| (name.clone(), self.preview_value(value)));
        let waits = self.tree.iter_waits(ticket).take(wait_limit);
        LiveStep {
            ticket,
            parent: self.tree.get_owner(ticket),
            step: run.step,
            phase,
            started_at: run.started_at,
            note: run.note.as_deref().map(|note| self.credentials.to_redacted(note)),
            names: locals.chain(self.preview_variables(ticket)).collect(),
            waits: waits.filter_map(|wait| self.describe_wait(wait)).collect(),
        }
    }

    /// Iterates over the waits of the oldest `run_limit` waiting runs, each with its step.
    pub fn iter_waits(&self, run_limit: usize) -> impl Iterator<Item = (StepId, Wait)> {
        let runs = self.tree.iter_waiting_runs().take(run_limit);
        let waits = runs.flat_map(|run| self.tree.iter_waits(run).map(move |wait| (run, wait)));
        waits.filter_map(|(run, wait)| Some((self.tree.get_run(run)?.step, self.describe_wait(wait)?)))
    }

    /// Describes the wait `ticket`, unless its run is interrupted.
    fn describe_wait(&self, ticket: Ticket) -> Option<Wait> {
        let owner = self.tree.get_run(self.tree.get_owner(ticket));
        if owner.is_some_and(Run::is_interrupted) {
            return None;
        }
        let target = match self.tree.get_node(ticket)? {
            NodeKind::Timer(deadline) | NodeKind::CancelDeadline(deadline) => WaitingFor::Timer(*deadline),
            NodeKind::Receive(queue) => WaitingFor::Message(self.credentials.to_redacted(queue).into()),
            NodeKind::Task(task) => WaitingFor::Task {
                name: task.name.clone(),
                attempt: task.attempt_count,
            },
            NodeKind::Request(request) => WaitingFor::Request(request.operation.clone()),
            _ => return None,
        };
        Some(Wait { ticket, target })
    }

    fn preview_variables(&self, scope: Ticket) -> impl Iterator<Item = (Arc<str>, Arc<str>)> {
        self.tree.iter_variables(scope).filter_map(move |(name, _)| {
            let (_, value) = self.tree.get_variable(scope, name)?;
            Some((name.clone(), self.preview_value(value)))
        })
    }

    fn preview_value(&self, value: &Value) -> Arc<str> {
        self.credentials.create_preview(&self.describe_value(value))
    }

    /// Returns the unredacted JSON of an inline `value`, or the size of a blob.
    pub(crate) fn describe_value(&self, value: &Value) -> Arc<str> {
        match value {
            Value::Inline(json) => json.clone(),
            Value::Held(id) => match self.tree.get_node(Ticket(*id)) {
                Some(NodeKind::Blob(blob)) => format!("({})…", limits::size(blob.size)).into(),
                _ => "…".into(),
            },
        }
    }
}
