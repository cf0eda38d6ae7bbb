//! An instance whose turn fails, because its rows are corrupt, its workflow does not link or the engine panics.
//!
//! The instance is faulted with its snapshot untouched. Every later input tries to load it again.

use super::entry::{InstanceEntry, LoadState, LoadedInstance};
use super::input::{Command, CommandOutcome, Input};
use super::permits::release_permits_after_fault;
use super::turn_context::{RowChange, Termination, TurnContext};
use crate::model::{BranchState, Error, OutboxMessage, Result, Status, UNREADABLE_FAULT_CODE};
use wend_engine::Signal;
use wend_engine::{CalleeFaults, CalleeSummary, ClassifiedFault, FaultClass, InstanceOutcome};
use wend_sdk::Fault;

impl InstanceEntry {
    /// Discards `failed_turn` and returns a turn that faults the instance with `error`, or terminates it if an input
    /// requests that. The outbox messages at `message_keys` are deferred until the instance loads again.
    pub(super) fn mark_instance_unreadable<'a>(
        &mut self,
        failed_turn: TurnContext<'a>,
        message_keys: Vec<Vec<u8>>,
        error: Error,
    ) -> Result<TurnContext<'a>> {
        tracing::error!("instance {:?} is faulted: {error}", self.id);
        let mut turn = TurnContext::new(failed_turn.runtime, self.id.clone(), Vec::new());
        if let Some(loaded) = self.get_loaded_instance() {
            turn.outcome.aborted_tasks = loaded.instance.iter_running_tasks().collect();
        }
        for (sender, _) in failed_turn.command_results {
            turn.command_results.push((sender, Err(error.clone())));
        }

        *self = Self::new(self.id.clone());
        if let Err(read_error) = self.ensure_row_read(turn.runtime)
            && read_error.is_outage()
        {
            return Err(read_error);
        }
        let live_metadata = match &mut self.state {
            LoadState::Stored { metadata, .. } if !metadata.status.is_final() => Some(metadata),
            _ => None,
        };
        for input in failed_turn.inputs {
            match input {
                Input::Command(Command::Signal(Signal::Terminate(reason)), sender) if live_metadata.is_some() => {
                    turn.terminate_unreadable_instance(reason);
                    turn.command_results.push((sender, Ok(CommandOutcome::Applied)));
                }
                Input::Command(_, sender) => turn.command_results.push((sender, Err(error.clone()))),
                _ => {}
            }
        }
        let Some(metadata) = live_metadata else {
            return Ok(turn);
        };

        let mut messages = turn.withdraw_messages(message_keys)?;
        // A caller that forwards a retry or a skip drops its copy of the fault, and so needs the fault again.
        let has_failed_repair = messages.iter().any(is_repair_signal);
        messages.retain(|message| !is_repair_signal(message));
        turn.retain_messages(messages)?;

        let is_new_fault = metadata.branches != BranchState::Idle || !metadata.is_marked_unreadable();
        if is_new_fault {
            turn.row_change = RowChange::Write;
        }
        let fault = Fault::new(UNREADABLE_FAULT_CODE, &error);
        metadata.branches = BranchState::Idle;
        metadata.status = Status::Faulted;
        metadata.deadline = None;
        metadata.fault = Some(fault.clone());
        if let Some(start_context) = &mut metadata.start_context {
            release_permits_after_fault(start_context, &mut turn);
        }
        let must_notify_caller = (is_new_fault || has_failed_repair) && turn.termination.is_none();
        if must_notify_caller && let Some(caller) = metadata.get_caller() {
            let faults = CalleeFaults {
                faults: vec![ClassifiedFault {
                    fault,
                    class: FaultClass::OperatorOnly,
                }],
                ..CalleeFaults::default()
            };
            turn.enqueue_message(
                caller.instance.clone(),
                OutboxMessage::CalleeFaults(caller.ticket, faults),
            );
        }
        self.commit_turn(&mut turn)?;
        Ok(turn)
    }
}

impl LoadedInstance {
    /// Prepares the first turn that has loaded an instance which was marked unreadable.
    pub(super) fn resume_unreadable_instance(&self, turn: &mut TurnContext) -> Result<()> {
        turn.load_deferred_messages()?;
        self.report_faults_to_caller(turn);
        Ok(())
    }
}

impl TurnContext<'_> {
    fn terminate_unreadable_instance(&mut self, reason: String) {
        self.termination = Some(Termination {
            end: InstanceOutcome::Terminated(reason),
            has_data_rows: true,
            summary: CalleeSummary::default(),
        });
    }

    /// Defers `messages`. If the instance is being terminated, they are instead enqueued again after the deferred ones,
    /// so that their senders get responses.
    fn retain_messages(&mut self, messages: Vec<OutboxMessage>) -> Result<()> {
        for message in &messages {
            if let OutboxMessage::Signal(Signal::Terminate(reason)) = message {
                self.terminate_unreadable_instance(reason.clone());
            }
        }
        if self.termination.is_none() {
            return self.defer_messages(&messages);
        }
        self.load_deferred_messages()?;
        self.requeue_deferred_messages();
        for message in messages {
            self.enqueue_message(self.id.clone(), message);
        }
        Ok(())
    }
}

fn is_repair_signal(message: &OutboxMessage) -> bool {
    matches!(
        message,
        OutboxMessage::Signal(Signal::Retry | Signal::RetryStep { .. } | Signal::Skip(_) | Signal::SkipStep { .. })
    )
}
