//! Recording the end of an instance, and notifying whatever depends on it.

use super::entry::{InstanceEntry, LoadState};
use super::permits::release_all_permits;
use super::turn_context::{RowChange, Termination, TurnContext};
use crate::model::{BranchState, InstanceMetadata, OutboxMessage, Result, Status, StoredOutput};
use crate::storage::{KeyRange, StoreKey};
use wend_engine::history::{Entry, HistoryEvent};
use wend_engine::{CredentialSet, InstanceOutcome, codec, limits::INLINE_SIZE};
use wend_sdk::{Fault, Outcome, Value};

impl InstanceEntry {
    /// Drops the snapshot, responds to the caller, and releases the instance's permits, pins and data rows.
    pub(super) fn apply_termination(&mut self, turn: &mut TurnContext, termination: Termination) -> Result<()> {
        let Termination {
            end,
            has_data_rows,
            summary,
        } = termination;
        let may_have_pins = self
            .get_loaded_instance()
            .is_none_or(|loaded| loaded.workflow.callees.may_call);
        if may_have_pins {
            turn.delete_pins()?;
        }
        let (mut metadata, credentials) = match std::mem::replace(&mut self.state, LoadState::Unread) {
            LoadState::Loaded(loaded) => (Box::new(loaded.metadata), loaded.instance.into_credentials()),
            LoadState::Stored { metadata, .. } => (metadata, CredentialSet::default()),
            LoadState::Unread | LoadState::Absent => return Ok(()),
        };
        if let Some(caller) = metadata.get_caller() {
            let outcome = create_call_outcome(&self.id, &end);
            turn.forward_credentials(&caller.instance, &credentials, &outcome);
            let response = OutboxMessage::Response {
                ticket: caller.ticket,
                outcome,
                at: turn.now,
                summary,
            };
            turn.enqueue_message(caller.instance.clone(), response);
        }
        record_end(turn, &mut metadata, &credentials, end);
        if let Some(start_context) = &mut metadata.start_context {
            release_all_permits(start_context, turn);
        }
        if has_data_rows {
            turn.delete_range(KeyRange::StartingWith(StoreKey::InstanceData {
                id: &self.id,
                data_key: &[],
            }))?;
        }
        turn.row_change = RowChange::Write;
        turn.outcome.is_settled = true;
        turn.outcome.has_more_work = false;
        self.state = LoadState::Stored {
            metadata,
            snapshot: Vec::new(),
        };
        Ok(())
    }
}

/// The outcome of the call that started the instance `callee_id`.
fn create_call_outcome(callee_id: &str, end: &InstanceOutcome) -> Outcome {
    match end {
        InstanceOutcome::Completed(output) => Outcome::Completed(Value::Inline(output.clone())),
        InstanceOutcome::Failed(fault) => Outcome::Faulted(fault.clone()),
        InstanceOutcome::Cancelled(_) => Outcome::Faulted(Fault::permanent(
            "call.cancelled",
            format_args!("{callee_id} was cancelled"),
        )),
        InstanceOutcome::Terminated(_) => Outcome::Faulted(Fault::permanent(
            "call.terminated",
            format_args!("{callee_id} was terminated"),
        )),
    }
}

/// Sets the final status, result and history entry in `metadata`, with `credentials` redacted.
fn record_end(
    turn: &mut TurnContext,
    metadata: &mut InstanceMetadata,
    credentials: &CredentialSet,
    end: InstanceOutcome,
) {
    metadata.fault = None;
    metadata.reason = None;
    metadata.deadline = None;
    metadata.branches = BranchState::Idle;
    match end {
        InstanceOutcome::Completed(output) if output.len() > INLINE_SIZE => {
            metadata.status = Status::Completed;
            metadata.output = Some(StoredOutput::Large);
            turn.put_row(StoreKey::Output(&turn.id).encode(), codec::encode_record(&output));
        }
        InstanceOutcome::Completed(output) => {
            metadata.status = Status::Completed;
            metadata.output = Some(StoredOutput::Inline(output));
        }
        InstanceOutcome::Failed(fault) => {
            metadata.status = Status::Failed;
            metadata.fault = Some(fault);
        }
        InstanceOutcome::Cancelled(fault) => {
            metadata.status = Status::Cancelled;
            metadata.fault = fault;
        }
        InstanceOutcome::Terminated(reason) => {
            metadata.status = Status::Terminated;
            metadata.reason = Some(credentials.to_redacted(&reason));
        }
    }
    if let Some(fault) = &mut metadata.fault {
        credentials.redact_fault(fault);
    }
    metadata.recent_history.push(Entry {
        timestamp: turn.now,
        step: None,
        event: HistoryEvent::Notice {
            action: metadata.status.as_str().into(),
            detail: metadata.reason.clone().unwrap_or_default(),
        },
    });
}
