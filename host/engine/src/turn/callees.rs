//! The keys, messages and faults that a caller and its callee exchange.

use super::driver::Turn;
use crate::codec;
use crate::environment::ReadError;
use crate::fault_codes::RequestOutcome;
use crate::instance::{
    AssignedKey, ClassifiedFault, DequeuedMessage, FaultClass, FaultTarget, KeyScheme, LedgerEntry, MessageProgress,
    MessageState, NO_OWNER, NodeKind, PendingResult, ROOT, Run, UnhandledFault,
};
use crate::work_key::{WorkKey, labels};
use serde::{Deserialize, Serialize};
use wend_sdk::{Fault, Outcome, Ticket, Value};

/// How a new instance derives and compares its idempotency keys.
#[derive(Clone, Default, Serialize, Deserialize)]
pub enum InheritedKeys {
    /// The instance's keys have not been used before, and no later instance will use them.
    #[default]
    Unique,
    /// The instance derives keys by position, as 0.1.0 did, because its caller does.
    Positional,
    /// The caller may repeat the call. Contains the key history of the previous callee, if there was one.
    Repeatable(Option<Vec<u8>>),
}

/// The data that a callee returns to its caller in addition to its outcome.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct CalleeSummary {
    pub has_undone: bool,
    pub has_unknown_outcome: bool,
    /// The encoded key history, which the next instance of the same call inherits.
    pub key_history: Option<Vec<u8>>,
}

/// The unhandled faults of a callee. The list is empty if it has none.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct CalleeFaults {
    pub faults: Vec<ClassifiedFault>,
    pub has_live_branch: bool,
    pub has_unknown_outcome: bool,
}

#[derive(Serialize, Deserialize)]
struct KeyHistory {
    ledger_entries: Vec<(WorkKey, LedgerEntry)>,
    undo_counts: Vec<(WorkKey, u64)>,
    /// The messages that the callee dequeued and that a repeat of it needs, with their bodies inline.
    messages: Vec<DequeuedMessage>,
    /// The number of messages accepted so far, because message numbers identify work.
    accepted_message_count: u64,
}

crate::record!(KeyHistory);

fn derive_history_key(key: AssignedKey) -> WorkKey {
    key.get_effective_key().derive_child(labels::CALLEE_HISTORY, 0)
}

impl Turn<'_> {
    pub(super) fn get_inherited_keys(
        &mut self,
        owner: Ticket,
        key: AssignedKey,
        is_awaited: bool,
    ) -> Result<InheritedKeys, Fault> {
        if self.has_positional_keys() {
            return Ok(InheritedKeys::Positional);
        }
        let scope = self.find_key_scope(owner);
        // A callee that fails in clean-up leaves its call faulted, and an operator's retry calls it again.
        let is_in_cleanup = self.instance.tree.is_in_cleanup(owner);
        if !is_awaited || (scope == owner && !is_in_cleanup) {
            return Ok(InheritedKeys::Unique);
        }
        match self.open_ledger(scope).get_entry(derive_history_key(key))? {
            Some(LedgerEntry::Callee(history)) => Ok(InheritedKeys::Repeatable(Some(history))),
            _ => Ok(InheritedKeys::Repeatable(None)),
        }
    }

    /// Applies the keys that a new instance inherits from its caller. Call it immediately after beginning the instance.
    pub fn inherit_keys(&mut self, inherited: &InheritedKeys) {
        self.instance.header.key_scheme = match inherited {
            InheritedKeys::Unique => KeyScheme::ByWork,
            InheritedKeys::Positional => KeyScheme::Positional,
            InheritedKeys::Repeatable(_) => KeyScheme::ByWorkInRepeatableCall,
        };
        let InheritedKeys::Repeatable(Some(bytes)) = inherited else {
            return;
        };
        let history: KeyHistory = match codec::decode_record(bytes) {
            Ok(history) => history,
            Err(error) => {
                self.data.record_read_error(ReadError::from(error));
                return;
            }
        };
        self.instance.header.inbox.accepted_count = history.accepted_message_count;
        for message in history.messages {
            let Ok(body) = self.open_values().store_value(message.body.clone()) else {
                continue;
            };
            let state = MessageState::Redeliverable;
            self.retain_message(ROOT, DequeuedMessage { body, state, ..message });
        }
        for (key, mut entry) in history.ledger_entries {
            if let LedgerEntry::IdenticalRequests(uses) = &mut entry {
                // These requests belong to earlier attempts, so no ticket of this instance may match theirs.
                for (_, ticket) in uses.iter_mut().flat_map(|earlier| &mut earlier.attempts) {
                    *ticket = NO_OWNER;
                }
            }
            self.open_ledger(ROOT).put_entry(key, entry);
        }
        for (first_key, undo_count) in history.undo_counts {
            self.open_undo_log().import_undo_count(first_key, undo_count);
        }
    }

    /// Returns the summary that this instance, which has ended, sends to its caller.
    pub(super) fn summarize_for_caller(&mut self) -> Result<CalleeSummary, Fault> {
        let header = &self.instance.header;
        let mut summary = CalleeSummary {
            has_undone: header.has_undone,
            has_unknown_outcome: !header.unknown_outcomes.is_empty() || self.instance.has_tasks(),
            key_history: None,
        };
        if header.key_scheme == KeyScheme::ByWorkInRepeatableCall {
            let ledger_entries = self.open_ledger(ROOT).list_entries()?;
            let undo_counts = self.open_undo_log().list_undo_counts()?;
            let messages = self.export_messages()?;
            let accepted_message_count = self.instance.header.inbox.accepted_count;
            let history = KeyHistory {
                ledger_entries,
                undo_counts,
                messages,
                accepted_message_count,
            };
            summary.key_history = Some(codec::encode_record(&history));
        }
        Ok(summary)
    }

    fn export_messages(&mut self) -> Result<Vec<DequeuedMessage>, Fault> {
        let dequeued = self.instance.tree.iter_dequeued_messages(ROOT);
        let mut messages: Vec<DequeuedMessage> = dequeued.map(|(_, message)| message.clone()).collect();
        messages.retain(|message| message.progress != MessageProgress::FinishedUnlessCompensated);
        for message in &mut messages {
            message.body = Value::Inline(self.open_values().read_json(&message.body)?);
        }
        Ok(messages)
    }

    /// Applies the `summary` of the callee of `request`. Call it before `outcome` is accepted as the response.
    pub fn accept_callee_summary(&mut self, request: Ticket, outcome: &Outcome, summary: CalleeSummary) {
        let Some(NodeKind::Request(node)) = self.instance.tree.get_node(request) else {
            return;
        };
        if !self.is_call(request) {
            return;
        }
        let key = node.key;
        let is_rejection = |fault: &Fault| fault.code.strip_suffix(".refused") == Some(&node.operation);
        let owner = self.instance.tree.get_owner(request);
        let request_outcome = match outcome {
            Outcome::Completed(_) => RequestOutcome::Applied,
            Outcome::Faulted(fault) if is_rejection(fault) => RequestOutcome::NotApplied,
            _ if summary.has_unknown_outcome => RequestOutcome::Unknown,
            _ => RequestOutcome::Failed,
        };
        Self::ignore_read_error(self.record_request_outcome(owner, key, request_outcome));
        if let Some(history) = summary.key_history {
            self.open_ledger(self.find_key_scope(owner))
                .put_entry(derive_history_key(key), LedgerEntry::Callee(history));
        } else if summary.has_undone && self.has_positional_keys() {
            // Without the callee's undo counts, calling it again is new work as a whole.
            Self::ignore_read_error(self.open_undo_log().increment_undo_count(key.get_effective_key()));
        }
        if let Some(run) = self.instance.tree.get_run_mut(owner)
            && run.is_cancel_requested()
        {
            run.get_extension_mut().has_compensated |= summary.has_undone;
        }
    }

    /// Counts a cancellable request as executed if it completed after `owner` was cancelled. The enclosing steps may
    /// discard the result, and would then not register their undo.
    pub(super) fn track_cancelled_request(&mut self, owner: Ticket, wait: &NodeKind) {
        let NodeKind::Request(request) = wait else { return };
        let is_cancelled = self.instance.tree.get_run(owner).is_some_and(Run::is_cancel_sent);
        if request.is_cancellable && request.is_completed() && is_cancelled {
            self.track_unknown_outcome(owner, request.key.base, RequestOutcome::Unknown);
        }
    }

    /// Replaces the known unhandled faults of the callee of `request` with those in `report`.
    pub fn set_callee_faults(&mut self, request: Ticket, report: CalleeFaults) {
        let CalleeFaults {
            faults,
            has_live_branch,
            has_unknown_outcome,
        } = report;
        let is_reported = |known: &UnhandledFault| faults.iter().any(|reported| is_same_fault(reported, known));
        let owner = self.instance.tree.get_owner(request);
        self.clear_faults(owner, |known| {
            known.target == FaultTarget::Callee(request) && !is_reported(known)
        });
        if has_unknown_outcome && let Some(NodeKind::Request(node)) = self.instance.tree.get_node(request) {
            self.track_unknown_outcome(owner, node.key.base, RequestOutcome::Unknown);
        }
        let now = self.now;
        self.instance.tree.update_node(request, |kind| {
            let NodeKind::Request(node) = kind else { return };
            node.is_callee_idle = !faults.is_empty() && !has_live_branch;
            node.pending_result = (!faults.is_empty()).then_some((now, PendingResult::CalleeFaults(faults)));
        });
    }

    /// Searches for a handler of each of `faults`, from the callee of `request`, that is not already recorded.
    pub(super) fn deliver_callee_faults(&mut self, request: Ticket, faults: Vec<ClassifiedFault>) {
        let owner = self.instance.tree.get_owner(request);
        for reported in faults {
            let tree = &self.instance.tree;
            let mut known_faults = tree
                .list_faults(owner)
                .into_iter()
                .filter_map(|ticket| tree.get_fault(ticket));
            if known_faults.any(|known| is_same_fault(&reported, known)) {
                continue;
            }
            let is_waiting = tree.get_run(owner).is_some_and(Run::is_waiting);
            let ClassifiedFault { fault, class } = reported;
            if is_waiting || class == FaultClass::OperatorOnly {
                let target = FaultTarget::Callee(request);
                self.search_for_handler(owner, UnhandledFault { fault, class, target });
            }
        }
    }
}

fn is_same_fault(reported: &ClassifiedFault, known: &UnhandledFault) -> bool {
    // The caller may have appended to the message.
    let is_same_origin = reported.fault.code == known.fault.code && reported.fault.step == known.fault.step;
    is_same_origin && known.fault.message.starts_with(&reported.fault.message)
}
