//! Requests for operations. The host classifies each operation, so the engine matches no operation name.

use super::driver::Turn;
use super::effects::Request;
use super::fingerprint::create_fingerprint;
use super::reservations::{KeyPlan, RequestContent};
use crate::environment::OperationKind;
use crate::instance::{AssignedKey, InstanceOutcome, NodeKind, PendingResult, RequestFingerprint, RequestNode};
use crate::json::truncate_text;
use crate::limits::MAX_TEXT_LENGTH;
use crate::work_key::WorkKey;
use serde::Deserialize;
use std::sync::Arc;
use wend_sdk::descriptor::ActivityInfo;
use wend_sdk::{Fault, Outcome, Ticket, Value};

/// The arguments that the engine itself reads.
#[derive(Default, Deserialize)]
struct EngineArguments {
    reason: Option<String>,
    wait: Option<bool>,
}

impl EngineArguments {
    fn from_json(arguments: &str) -> Self {
        serde_json::from_str(arguments).unwrap_or_default()
    }

    fn parse_reason(arguments: &str) -> String {
        truncate_text(&Self::from_json(arguments).reason.unwrap_or_default(), MAX_TEXT_LENGTH)
    }
}

/// Whether a request of `kind` with the JSON `arguments` waits for a callee to end.
fn is_awaited_call(kind: OperationKind, arguments: &str) -> bool {
    kind == OperationKind::Call && EngineArguments::from_json(arguments).wait != Some(false)
}

impl Turn<'_> {
    /// Whether the node `ticket` is a request that starts a callee.
    pub(super) fn is_call(&self, ticket: Ticket) -> bool {
        let Some(NodeKind::Request(request)) = self.instance.tree.get_node(ticket) else {
            return false;
        };
        self.environment.get_operation_kind(&request.operation) == OperationKind::Call
    }

    /// Chooses the key of a request. Only a call uses one, as the root of its callee's keys.
    pub(super) fn plan_request_key(
        &mut self,
        owner: Ticket,
        base: WorkKey,
        operation: &str,
        arguments: &str,
        volatile_properties: &[String],
    ) -> Result<KeyPlan, Fault> {
        let kind = self.environment.get_operation_kind(operation);
        if kind != OperationKind::Call {
            return Ok(KeyPlan::from_untracked_key(base));
        }
        let fingerprint = create_fingerprint(&ActivityInfo::default(), arguments);
        let fingerprint =
            fingerprint.and_then(|fingerprint| fingerprint.exclude_volatile_properties(volatile_properties));
        let mut content = fingerprint.map(|fingerprint| RequestContent::new(operation, fingerprint));
        if let Some(content) = &mut content
            && is_awaited_call(kind, arguments)
        {
            // An awaited callee compares each of its own requests, so its input may change.
            content.fingerprint = RequestFingerprint::default();
        }
        self.plan_key(owner, base, content)
    }

    pub(super) fn add_request(
        &mut self,
        ticket: Ticket,
        owner: Ticket,
        operation: Arc<str>,
        arguments: Arc<str>,
        key: AssignedKey,
    ) -> Result<(), Fault> {
        let kind = self.environment.get_operation_kind(&operation);
        let is_awaited_call = is_awaited_call(kind, &arguments);
        let mut pending_result = None;
        match kind {
            OperationKind::Terminate => {
                self.effects.outcome = Some(InstanceOutcome::Terminated(EngineArguments::parse_reason(&arguments)))
            }
            OperationKind::Suspend => {
                let reason = EngineArguments::parse_reason(&arguments);
                self.record_notice("suspend", &reason);
                self.instance.header.suspension_reason = Some(reason);
                pending_result = Some((self.now, PendingResult::Response(Outcome::Completed(Value::null()))));
            }
            OperationKind::Immediate | OperationKind::Cancellable | OperationKind::Call => {
                let inherited_keys = self.get_inherited_keys(owner, key, is_awaited_call)?;
                let key = self.open_undo_log().get_current_key(key.get_effective_key())?;
                let operation = operation.clone();
                self.effects.requests.push(Request {
                    ticket,
                    key,
                    inherited_keys,
                    operation,
                    arguments,
                });
            }
        }
        let request = RequestNode {
            operation,
            key,
            is_cancellable: is_awaited_call || kind == OperationKind::Cancellable,
            is_callee_idle: false,
            pending_result,
        };
        self.instance
            .tree
            .insert_node(ticket, owner, NodeKind::Request(Box::new(request)));
        Ok(())
    }
}

#[cfg(test)]
mod tests;
