//! The inputs of a turn, and the replies to them.

use crate::catalog::Workflow;
use crate::model::{InstanceInfo, OutboxMessage, Result, StartRequest};
use serde::{Deserialize, Serialize};
use std::sync::Arc;
use tokio::sync::oneshot;
use wend_engine::Signal;
use wend_engine::TaskOutput;
use wend_sdk::{Ticket, Timestamp};

pub enum Input {
    /// A client's command. Only its effect is stored.
    Command(Command, ReplySender),
    /// An outbox message, with the key of its row.
    Message(Vec<u8>, OutboxMessage),
    TaskFinished(FinishedTask),
    /// The host has aborted the instance's tasks on purpose, so they do not count as crashed.
    TasksAborted,
}

pub struct FinishedTask {
    pub ticket: Ticket,
    pub output: TaskOutput,
    pub finished_at: Timestamp,
}

pub enum Command {
    Start(StartCommand),
    Send(ClientMessage),
    Signal(Signal),
    Migrate(MigrateCommand),
    /// Deletes the instance if it ended at or before this time.
    Purge(Timestamp),
}

pub struct StartCommand {
    pub request: StartRequest,
    /// The version that `request` selects. This reference keeps it from being collected before the start commits.
    pub version: Arc<Workflow>,
    /// Messages to enqueue before the first step runs.
    pub messages: Vec<ClientMessage>,
}

pub struct MigrateCommand {
    pub target: Arc<Workflow>,
    pub is_dry_run: bool,
}

/// A client's message to a queue of an instance.
#[derive(Serialize, Deserialize)]
pub struct ClientMessage {
    pub queue: String,
    pub body: Arc<str>,
    /// A later message with the same queue and key is ignored.
    pub key: Option<String>,
    pub at: Timestamp,
}

pub type ReplySender = oneshot::Sender<Result<Reply>>;

pub struct Reply {
    /// The instance after the command's turn.
    pub info: InstanceInfo,
    pub outcome: CommandOutcome,
}

/// The effect of a command that was not rejected.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum CommandOutcome {
    Applied,
    /// The command repeats an earlier one, or its target is already in the requested state.
    Unchanged,
    /// An instance with the requested id already exists, and its input differs from the requested input.
    InputDiffers,
}

impl Input {
    /// The parameters of the instance that this input creates, if it is a start.
    pub fn get_start_request(&self) -> Option<&StartRequest> {
        match self {
            Self::Command(Command::Start(StartCommand { request, .. }), _)
            | Self::Message(_, OutboxMessage::Start(request)) => Some(request),
            _ => None,
        }
    }

    pub fn is_signal(&self) -> bool {
        matches!(
            self,
            Self::Command(Command::Signal(_), _) | Self::Message(_, OutboxMessage::Signal(_))
        )
    }

    pub fn is_migration(&self) -> bool {
        matches!(self, Self::Command(Command::Migrate(_), _))
    }
}
