//! The messages between hosts. None outlives a lease, so their layout is not a stored format.

use crate::instance::{ClientMessage, Command, CommandOutcome, Reply};
use crate::model::{
    Conflict, Error, InstanceInfo, InternalError, InvalidRequest, NotFound, Overload, Result, StartRequest,
};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use std::sync::Arc;
use wend_engine::definition::{Problem, Report};
use wend_engine::{Digest, Signal};
use wend_sdk::Timestamp;

#[derive(Serialize, Deserialize)]
pub enum RpcMessage {
    Request {
        reply_to: i32,
        number: u64,
        request: RpcRequest,
    },
    Response {
        number: u64,
        response: RpcResponse,
    },
}

wend_engine::record!(RpcMessage);

#[derive(Serialize, Deserialize)]
pub enum RpcRequest {
    Command(Arc<str>, RemoteCommand),
    WaitUntilSettled(Arc<str>),
    WaitUntilCreated(Arc<str>),
    Notice(CatalogNotice),
}

/// A notification that every host must apply to its catalog.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub enum CatalogNotice {
    /// Workflows or plugins have been deployed or removed.
    Changed,
    /// A garbage collection is about to start, so unused version pins must be released.
    GcStarting,
}

/// A [`Command`] whose workflow version is a digest.
#[derive(Serialize, Deserialize)]
pub enum RemoteCommand {
    Start {
        request: StartRequest,
        version: Digest,
        messages: Vec<ClientMessage>,
    },
    Send(ClientMessage),
    Signal(Signal),
    Migrate {
        target: Digest,
        is_dry_run: bool,
    },
    Purge(Timestamp),
}

impl From<Command> for RemoteCommand {
    fn from(command: Command) -> Self {
        match command {
            Command::Start(start) => Self::Start {
                request: start.request,
                version: start.version.digest,
                messages: start.messages,
            },
            Command::Send(message) => Self::Send(message),
            Command::Signal(signal) => Self::Signal(signal),
            Command::Migrate(migration) => Self::Migrate {
                target: migration.target.digest,
                is_dry_run: migration.is_dry_run,
            },
            Command::Purge(cutoff) => Self::Purge(cutoff),
        }
    }
}

#[derive(Serialize, Deserialize)]
pub enum RpcResponse {
    Done,
    /// No response arrived in time, or a wait has ended without its event.
    TimedOut,
    Reply(RemoteReply),
    Error(RemoteError),
}

#[derive(Serialize, Deserialize)]
pub struct RemoteReply {
    /// The instance without its output, as JSON.
    info: String,
    /// Separate from `info`, where an output of `null` would be read back as no output.
    output: Option<String>,
    outcome: CommandOutcome,
}

impl From<Reply> for RemoteReply {
    fn from(Reply { mut info, outcome }: Reply) -> Self {
        let output = info.output.take().map(|output| output.get().into());
        Self {
            info: wend_sdk::json!(info).to_string(),
            output,
            outcome,
        }
    }
}

impl RemoteReply {
    pub fn into_reply(self) -> Result<Reply> {
        let mut info: InstanceInfo = serde_json::from_str(&self.info).map_err(Error::from_corruption)?;
        info.output = self
            .output
            .map(RawValue::from_string)
            .transpose()
            .map_err(Error::from_corruption)?;
        Ok(Reply {
            info,
            outcome: self.outcome,
        })
    }
}

/// An [`Error`] of another host.
#[derive(Serialize, Deserialize)]
pub enum RemoteError {
    NotFound(NotFound),
    Invalid(InvalidRequest),
    /// The rendered diagnostics of a stored version that does not compile on that host.
    Definition {
        file: String,
        diagnostics: String,
    },
    Conflict(Conflict),
    Overloaded(Overload),
    Internal(InternalError),
    Corrupt(String),
    /// That host has stopped or lost its store. The shard's next owner may succeed.
    Unavailable(String),
}

impl From<Error> for RemoteError {
    fn from(error: Error) -> Self {
        match error {
            Error::NotFound(cause) => Self::NotFound(cause),
            Error::Invalid(cause) => Self::Invalid(cause),
            Error::Definition(report) => Self::Definition {
                diagnostics: report.to_string(),
                file: report.file,
            },
            Error::Conflict(cause) => Self::Conflict(cause),
            Error::Overloaded(cause) => Self::Overloaded(cause),
            Error::Internal(cause @ InternalError::TurnPanicked { .. }) => Self::Internal(cause),
            Error::Store(wend_store::Error::Damaged(cause)) => Self::Corrupt(cause),
            Error::Store(wend_store::Error::Unavailable(cause)) => Self::Unavailable(cause),
            other => Self::Unavailable(other.to_string()),
        }
    }
}

impl From<RemoteError> for Error {
    fn from(error: RemoteError) -> Self {
        match error {
            RemoteError::NotFound(cause) => cause.into(),
            RemoteError::Invalid(cause) => cause.into(),
            RemoteError::Definition { file, diagnostics } => Report {
                file,
                source: "".into(),
                problems: vec![Problem::error(&(0..0), diagnostics)],
            }
            .into(),
            RemoteError::Conflict(cause) => cause.into(),
            RemoteError::Overloaded(cause) => cause.into(),
            RemoteError::Internal(cause) => cause.into(),
            RemoteError::Corrupt(cause) => Self::from_corruption(cause),
            RemoteError::Unavailable(cause) => wend_store::Error::Unavailable(cause).into(),
        }
    }
}
