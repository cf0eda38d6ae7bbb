//! Converting the engine's effects into rows, outbox messages, service commands and a status.

use super::entry::LoadedInstance;
use super::permits::{release_permits_after_fault, request_next_permit};
use super::turn_context::{RowChange, Termination, TurnContext};
use crate::instance::operations::operation::ResponseTiming;
use crate::instance::operations::registry::submit_request;
use crate::model::{BranchState, OutboxMessage, Result, Status, derive_callee_id};
use crate::storage::StoreKey;
use wend_engine::{CalleeFaults, Effects};

impl LoadedInstance {
    pub(super) fn apply_effects(&mut self, turn: &mut TurnContext, mut effects: Effects) -> Result<()> {
        turn.row_change = RowChange::Write;
        for (data_key, value) in effects.writes {
            let key = StoreKey::InstanceData {
                id: &turn.id,
                data_key: &data_key,
            };
            turn.writes.rows.insert(key.encode(), value);
        }
        for plugin in &effects.faulted_plugins {
            turn.runtime.counters.count_fault(&plugin.descriptor().name);
        }
        self.metadata.recent_history.append(&mut effects.history);

        let mut expects_prompt_response = false;
        for request in &effects.requests {
            expects_prompt_response |= submit_request(self, turn, request)? == ResponseTiming::Prompt;
        }
        for (ticket, signal) in effects.signals {
            let callee_id = derive_callee_id(&turn.id, &self.instance, ticket);
            turn.enqueue_message(callee_id, OutboxMessage::Signal(signal));
        }

        self.update_permits(turn);
        let has_all_permits = self.metadata.get_pending_semaphore().is_none();
        self.has_work = effects.has_more_work && has_all_permits;
        self.metadata.deadline = self.instance.get_next_deadline().filter(|_| has_all_permits);

        let was_idle = self.metadata.branches == BranchState::Idle;
        self.update_status(self.has_work || expects_prompt_response || self.instance.has_tasks());
        let is_idle = self.metadata.branches == BranchState::Idle;
        if effects.outcome.is_none() && (effects.faults_changed || is_idle != was_idle) {
            self.report_faults_to_caller(turn);
        }

        turn.termination = effects.outcome.map(|end| Termination {
            end,
            has_data_rows: self.instance.has_data_rows(),
            summary: effects.summary,
        });
        turn.outcome.is_settled = effects.has_new_fault;
        turn.outcome.started_tasks = effects.tasks;
        turn.outcome.aborted_tasks = effects.aborted_tasks;
        Ok(())
    }

    /// Whether a step has faulted and no other branch can make progress.
    fn is_blocked_by_fault(&self) -> bool {
        self.instance.get_oldest_fault().is_some() && !self.instance.has_live_branch()
    }

    fn update_permits(&mut self, turn: &mut TurnContext) {
        let is_blocked_by_fault = self.is_blocked_by_fault();
        let Some(start_context) = &mut self.metadata.start_context else {
            return;
        };
        if is_blocked_by_fault {
            release_permits_after_fault(start_context, turn);
        } else if self.instance.get_suspension_reason().is_none() {
            request_next_permit(start_context, turn);
        }
    }

    fn update_status(&mut self, is_running: bool) {
        let suspension_reason = self.instance.get_suspension_reason();
        let is_suspended = suspension_reason.is_some();
        let mut fault = self.instance.get_oldest_fault().cloned();
        if let Some(fault) = &mut fault {
            self.instance.get_credentials().redact_fault(fault);
        }
        self.metadata.branches = match fault {
            Some(_) if is_running && !is_suspended => BranchState::Running,
            Some(_) if self.instance.has_live_branch() => BranchState::Waiting,
            _ => BranchState::Idle,
        };
        self.metadata.status = match fault {
            Some(_) => Status::Faulted,
            None if is_suspended => Status::Suspended,
            None if is_running => Status::Running,
            None => Status::Waiting,
        };
        self.metadata.reason = suspension_reason.map(String::from);
        self.metadata.fault = fault;
    }

    /// Sends the instance's unhandled faults to the instance that awaits it, if there is one.
    pub(super) fn report_faults_to_caller(&self, turn: &mut TurnContext) {
        let Some(caller) = self.metadata.get_caller() else {
            return;
        };
        let faults = CalleeFaults {
            faults: self.instance.list_distinct_faults(),
            has_live_branch: self.instance.has_live_branch(),
            has_unknown_outcome: self.instance.has_unknown_outcome(),
        };
        turn.forward_credentials(&caller.instance, self.instance.get_credentials(), &faults);
        turn.enqueue_message(
            caller.instance.clone(),
            OutboxMessage::CalleeFaults(caller.ticket, faults),
        );
    }
}
