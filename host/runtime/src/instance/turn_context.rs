//! The state that one turn accumulates.

use super::input::{CommandOutcome, Input, Reply, ReplySender};
use crate::catalog::Workflow;
use crate::context::RuntimeContext;
use crate::model::{InstanceInfo, OutboxMessage, ReplyAddress, Result, Stage};
use crate::services::ServiceCommand;
use crate::storage::{CommitHandle, KeyRange, ReadRows, StoreKey};
use std::{collections::VecDeque, sync::Arc};
use wend_engine::{CalleeSummary, CredentialSet, InstanceOutcome, Task};
use wend_sdk::{Outcome, Ticket, Timestamp};
use wend_store::Batch;

/// What a turn may execute after it has applied its inputs.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum TurnMode {
    /// No activity is called, and no task starts.
    InputsOnly,
    /// Steps run, and interrupted tasks restart unless they are suspected of crashing the host.
    ExecuteWithoutSuspects,
    /// Steps run, and all interrupted tasks restart.
    Execute,
}

/// When a turn yields to other instances and to its own inputs.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum TurnBudget {
    /// After a fixed number of activity calls, so that a run is reproducible.
    Calls,
    /// After that number of calls, or after a slice of real time.
    CallsOrTime,
}

/// The work that remains once a turn is durable.
#[derive(Default)]
pub struct TurnOutcome {
    /// `None` if the turn ran no transaction.
    pub commit: Option<CommitHandle>,
    pub started_tasks: Vec<Task>,
    pub aborted_tasks: Vec<Ticket>,
    pub replies: Vec<(ReplySender, Result<Reply>)>,
    pub stages: Vec<Stage>,
    /// The turn created the instance.
    pub is_created: bool,
    /// The instance ended, or a step faulted, in this turn.
    pub is_settled: bool,
    /// The instance needs another turn without a further input.
    pub has_more_work: bool,
    /// The inputs that the next turn must apply first.
    pub unapplied_inputs: VecDeque<Input>,
}

/// What the turn's commit does to the instance's row.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum RowChange {
    None,
    Write,
    Delete,
}

/// The rows and outbox messages of a turn.
#[derive(Clone, Default)]
pub(super) struct TurnWrites {
    pub rows: Batch,
    /// Each message with its recipient.
    pub messages: Vec<(Arc<str>, OutboxMessage)>,
}

/// The end of an instance, which the turn's commit records.
pub(super) struct Termination {
    pub end: InstanceOutcome,
    /// Whether the instance may have data rows outside its snapshot, which must be deleted.
    pub has_data_rows: bool,
    /// What the instance's caller must know about its work.
    pub summary: CalleeSummary,
}

pub(super) struct TurnContext<'a> {
    pub runtime: &'a RuntimeContext,
    pub id: Arc<str>,
    pub now: Timestamp,
    /// The inputs that have not been applied yet.
    pub inputs: VecDeque<Input>,
    /// The results of the applied commands. They become replies once the instance's final state is known.
    pub command_results: Vec<(ReplySender, Result<CommandOutcome>)>,
    pub writes: TurnWrites,
    pub service_commands: Vec<Box<dyn ServiceCommand>>,
    /// The workflow versions that the commit refers to, and so must store.
    pub referenced_versions: Vec<Arc<Workflow>>,
    pub row_change: RowChange,
    pub termination: Option<Termination>,
    /// The description of the instance before this turn purged it.
    pub purged_info: Option<InstanceInfo>,
    /// This is the first turn that runs the instance's steps.
    pub is_first_execution: bool,
    pub outcome: TurnOutcome,
}

impl<'a> TurnContext<'a> {
    pub fn new(runtime: &'a RuntimeContext, id: Arc<str>, inputs: Vec<Input>) -> Self {
        Self {
            runtime,
            id,
            now: runtime.now(),
            inputs: inputs.into(),
            command_results: Vec::new(),
            writes: TurnWrites::default(),
            service_commands: Vec::new(),
            referenced_versions: Vec::new(),
            row_change: RowChange::None,
            termination: None,
            purged_info: None,
            is_first_execution: false,
            outcome: TurnOutcome::default(),
        }
    }

    /// Records the `result` of a command. An outage is returned instead, because it fails the whole turn.
    pub fn record_result(&mut self, sender: ReplySender, result: Result<CommandOutcome>) -> Result<()> {
        match result {
            Err(error) if error.is_outage() => return Err(error),
            result => self.command_results.push((sender, result)),
        }
        Ok(())
    }

    pub fn put_row(&mut self, key: impl Into<Vec<u8>>, value: Vec<u8>) {
        self.writes.rows.insert(key.into(), Some(value));
    }

    pub fn delete_row(&mut self, key: impl Into<Vec<u8>>) {
        self.writes.rows.insert(key.into(), None);
    }

    /// Deletes the rows in `range` that earlier turns wrote.
    pub fn delete_range(&mut self, range: KeyRange) -> Result<()> {
        self.runtime.transactions.for_each_row(range.to_scan(), |key, _| {
            self.delete_row(key);
            Ok(())
        })
    }

    /// Reads the row at `key`, with this turn's writes applied.
    pub fn read_row(&self, key: StoreKey) -> Result<Option<Vec<u8>>> {
        let key = key.encode();
        match self.writes.rows.get(&key) {
            Some(written) => Ok(written.clone()),
            None => self.runtime.transactions.get(&key),
        }
    }

    pub fn add_service_command(&mut self, command: impl ServiceCommand + 'static) {
        self.service_commands.push(Box::new(command));
    }

    pub fn enqueue_message(&mut self, recipient: Arc<str>, message: OutboxMessage) {
        self.writes.messages.push((recipient, message));
    }

    pub fn enqueue_response(&mut self, address: &ReplyAddress, outcome: Outcome) {
        self.enqueue_message(address.instance.clone(), address.create_response(outcome, self.now));
    }

    /// Sends `recipient` those of `credentials` that occur in `payload`. Call it just before enqueuing `payload`.
    pub fn forward_credentials(
        &mut self,
        recipient: &Arc<str>,
        credentials: &CredentialSet,
        payload: &impl serde::Serialize,
    ) {
        if credentials.is_empty() {
            return;
        }
        let occurring = credentials.list_credentials_in_text(&serde_json::to_string(payload).unwrap_or_default());
        if !occurring.is_empty() {
            self.enqueue_message(recipient.clone(), OutboxMessage::Credentials(occurring));
        }
    }
}
