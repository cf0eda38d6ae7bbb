//! Applying commands and outbox messages to a live instance, and to one that has ended or does not exist.

use super::describe::summarize_instance;
use super::input::{ClientMessage, Command, CommandOutcome, Input};
use super::permits::{bypass_semaphores, record_granted_permit, release_all_permits};
use super::turn_context::{RowChange, TurnContext};
use crate::model::{
    Conflict, Error, InstanceMetadata, OutboxMessage, ReplyAddress, ResourceKind, Result, StartRequest, Status,
    hash_parts,
};
use crate::storage::StoreKey;
use wend_engine::Signal;
use wend_engine::Turn;
use wend_sdk::{Fault, Outcome, Value};

impl TurnContext<'_> {
    pub(super) fn apply_command(
        &mut self,
        engine: &mut Turn,
        metadata: &mut InstanceMetadata,
        command: Command,
    ) -> Result<CommandOutcome> {
        match command {
            Command::Send(message) => self.accept_client_message(engine, message, self.runtime.config.max_inbox),
            Command::Signal(signal) => {
                self.apply_signal(engine, metadata, signal)?;
                Ok(CommandOutcome::Applied)
            }
            Command::Start(start) => self.compare_repeated_start(&start.request, metadata),
            Command::Migrate(_) | Command::Purge(_) => Err(Conflict::InstanceNotEnded {
                id: self.id.to_string(),
            }
            .into()),
        }
    }

    pub(super) fn apply_message(&mut self, engine: &mut Turn, metadata: &mut InstanceMetadata, message: OutboxMessage) {
        match message {
            OutboxMessage::Message { queue, body, at, from } => {
                match engine.accept_message(&queue, &body, at, self.runtime.config.max_inbox) {
                    Ok(()) => self.enqueue_response(&from, Outcome::Completed(Value::null())),
                    Err(error) => self.reject_send(&from, error.into()),
                }
            }
            // The sender expects no response, and a rejection means only that the signal no longer applies.
            OutboxMessage::Signal(signal) => _ = self.apply_signal(engine, metadata, signal),
            OutboxMessage::Response {
                ticket,
                outcome,
                at,
                summary,
            } => {
                engine.accept_callee_summary(ticket, &outcome, summary);
                engine.accept_response(ticket, outcome, at);
            }
            OutboxMessage::Credentials(credentials) => engine.import_credentials(&credentials),
            OutboxMessage::CalleeFaults(ticket, faults) => engine.set_callee_faults(ticket, faults),
            OutboxMessage::PermitGranted(semaphore_id) => {
                if let Some(start_context) = &mut metadata.start_context {
                    record_granted_permit(start_context, semaphore_id);
                }
            }
            OutboxMessage::Start(request) => self.reject_duplicate_start(request, Some(metadata)),
        }
    }

    /// Consumes the next input of an instance that has ended or, if `metadata` is `None`, does not exist.
    pub(super) fn apply_input_to_ended_instance(&mut self, metadata: Option<&InstanceMetadata>) -> Result<()> {
        match self.inputs.pop_front() {
            Some(Input::Command(command, sender)) => {
                let result = match metadata {
                    Some(metadata) => self.apply_command_to_ended_instance(metadata, command),
                    None => Err(self.create_ended_error(None)),
                };
                self.record_result(sender, result)?;
            }
            Some(Input::Message(key, message)) => {
                self.delete_row(key);
                match message {
                    OutboxMessage::Message { from, .. } => self.reject_send(&from, self.create_ended_error(metadata)),
                    OutboxMessage::Start(request) => self.reject_duplicate_start(request, metadata),
                    _ => {}
                }
            }
            Some(Input::TaskFinished(_) | Input::TasksAborted) | None => {}
        }
        Ok(())
    }

    fn apply_command_to_ended_instance(
        &mut self,
        metadata: &InstanceMetadata,
        command: Command,
    ) -> Result<CommandOutcome> {
        match command {
            Command::Start(start) => self.compare_repeated_start(&start.request, metadata),
            Command::Send(message) if self.is_duplicate(&message)? => Ok(CommandOutcome::Unchanged),
            Command::Signal(Signal::Cancel) if metadata.status == Status::Cancelled => Ok(CommandOutcome::Unchanged),
            Command::Signal(Signal::Terminate(_)) if metadata.status == Status::Terminated => {
                Ok(CommandOutcome::Unchanged)
            }
            Command::Purge(cutoff) if metadata.updated_at <= cutoff => {
                self.row_change = RowChange::Delete;
                self.purged_info = Some(summarize_instance(&self.id, metadata)?);
                Ok(CommandOutcome::Applied)
            }
            _ => Err(self.create_ended_error(Some(metadata))),
        }
    }

    fn create_ended_error(&self, metadata: Option<&InstanceMetadata>) -> Error {
        match metadata {
            Some(metadata) => Conflict::InstanceEnded {
                id: self.id.to_string(),
                status: metadata.status,
            }
            .into(),
            None => Error::not_found(ResourceKind::Instance, &self.id),
        }
    }

    /// Adds `message` to an inbox of at most `capacity` messages, unless it is a duplicate.
    pub(super) fn accept_client_message(
        &mut self,
        engine: &mut Turn,
        message: ClientMessage,
        capacity: u64,
    ) -> Result<CommandOutcome> {
        if self.is_duplicate(&message)? {
            return Ok(CommandOutcome::Unchanged);
        }
        engine.accept_message(&message.queue, &message.body, message.at, capacity)?;
        if let Some(key) = build_deduplication_key(&self.id, &message) {
            self.put_row(key.encode(), Vec::new());
        }
        Ok(CommandOutcome::Applied)
    }

    fn is_duplicate(&self, message: &ClientMessage) -> Result<bool> {
        match build_deduplication_key(&self.id, message) {
            Some(key) => Ok(self.read_row(key)?.is_some()),
            None => Ok(false),
        }
    }

    fn apply_signal(&mut self, engine: &mut Turn, metadata: &mut InstanceMetadata, signal: Signal) -> Result<()> {
        // The engine knows nothing of this fault, and loading the instance has already been the retry.
        if matches!(signal, Signal::Retry | Signal::RetryStep { .. }) && metadata.is_marked_unreadable() {
            metadata.fault = None;
            return Ok(());
        }
        let is_cancellation = matches!(signal, Signal::Cancel | Signal::Abandon | Signal::Replace);
        if is_cancellation && let Some(start_context) = &mut metadata.start_context {
            bypass_semaphores(start_context, self);
        }
        Ok(engine.apply_signal(signal)?)
    }

    fn compare_repeated_start(&self, request: &StartRequest, existing: &InstanceMetadata) -> Result<CommandOutcome> {
        if request.workflow != existing.workflow {
            return Err(Conflict::WorkflowMismatch {
                id: self.id.to_string(),
                workflow: existing.workflow.to_string(),
            }
            .into());
        }
        if request.input_hash == existing.input_hash {
            Ok(CommandOutcome::Unchanged)
        } else {
            Ok(CommandOutcome::InputDiffers)
        }
    }

    /// Releases the permits that were reserved for `request`, whose id belongs to `existing`, and faults its call.
    fn reject_duplicate_start(&mut self, request: StartRequest, existing: Option<&InstanceMetadata>) {
        let mut start_context = request.start_context;
        let live_instance = existing.filter(|existing| !existing.status.is_final());
        if let Some(existing_context) = live_instance.and_then(|existing| existing.start_context.as_ref()) {
            // A permit is identified by the instance's id, so the live instance's own permits must stay.
            start_context
                .semaphores
                .retain(|semaphore| !existing_context.semaphores.contains(semaphore));
        }
        release_all_permits(&mut start_context, self);
        if let Some(caller) = &start_context.caller {
            let fault = Fault::new("call.refused", format_args!("instance id {} already exists", self.id));
            self.enqueue_response(caller, Outcome::Faulted(fault));
        }
    }

    /// Faults the `send` of `sender` with `error`.
    fn reject_send(&mut self, sender: &ReplyAddress, error: Error) {
        let mut fault = Fault::new(
            "send.refused",
            format_args!("the message to {:?} was rejected: {error}", self.id),
        );
        fault.retryable = matches!(error, Error::Overloaded(_) | Error::NotFound(_));
        self.enqueue_response(sender, Outcome::Faulted(fault));
    }
}

fn build_deduplication_key<'a>(id: &'a str, message: &ClientMessage) -> Option<StoreKey<'a>> {
    let hash = hash_parts(&[&message.queue, message.key.as_deref()?]);
    Some(StoreKey::MessageDeduplication { id, hash })
}
