//! `call` starts another instance, and by default responds with that instance's outcome.

use super::operation::{Operation, OperationRequest, ResponseTiming};
use crate::context::RuntimeContext;
use crate::instance::permits::list_semaphores_for_callee;
use crate::instance::turn_context::TurnContext;
use crate::model::{CALL_OPERATION, Error, InvalidRequest, OutboxMessage, Result, StartContext, derive_callee_id};
use serde::Deserialize;
use std::sync::Arc;
use wend_engine::{Instance, OperationKind};
use wend_sdk::{Json, Outcome, Ticket, Value};

/// The limit of nested awaited calls.
const MAX_CALL_DEPTH: u32 = 64;

pub struct CallOperation;

#[derive(Deserialize)]
struct Arguments {
    workflow: String,
    #[serde(default)]
    input: Json,
    wait: Option<bool>,
    version: Option<CalleeVersion>,
}

#[derive(PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
enum CalleeVersion {
    Pinned,
    Latest,
}

impl Operation for CallOperation {
    fn get_name(&self) -> &'static str {
        CALL_OPERATION
    }

    fn submit_request(&self, call: &OperationRequest, turn: &mut TurnContext) -> Result<ResponseTiming> {
        let arguments: Arguments = call.parse_arguments()?;
        let RuntimeContext {
            catalog, transactions, ..
        } = turn.runtime;
        let is_awaited = arguments.wait != Some(false);
        let is_pinned = is_awaited && arguments.version != Some(CalleeVersion::Latest);

        let mut start_context = StartContext {
            causes: call.list_causes(),
            ..StartContext::default()
        };
        // A call that is not awaited adds no depth, so a workflow may restart itself indefinitely.
        if is_awaited {
            link_to_caller(&mut start_context, call)?;
        }
        let workflow = if is_pinned {
            start_context.pin_scope = Some(call.requester.get_pin_scope(&turn.id).clone());
            call.requester.resolve_pinned_callee(turn, &arguments.workflow)?
        } else {
            catalog.resolve_current_version(transactions, &arguments.workflow, turn.now)?
        };
        let mut start = match workflow.create_start_request(arguments.input) {
            Err(Error::Invalid(InvalidRequest::WorkflowInput { cause }))
                if is_pinned && catalog.is_outdated(transactions, &workflow) =>
            {
                return Err(InvalidRequest::PinnedCalleeInput { cause }.into());
            }
            result => result?,
        };
        start.nonce = Some(call.request.key);
        start.inherited_keys = call.request.inherited_keys.clone();
        start.credentials = call.list_credentials();
        *start.start_context = start_context;

        let callee_id = derive_callee_id(&turn.id, &call.requester.instance, call.request.ticket);
        turn.referenced_versions.push(workflow);
        turn.enqueue_message(callee_id.clone(), OutboxMessage::Start(start));
        if is_awaited {
            return Ok(ResponseTiming::Unbounded);
        }
        turn.enqueue_response(&call.reply_address, Outcome::Completed(Value::from(&*callee_id)));
        Ok(ResponseTiming::Prompt)
    }

    fn get_kind(&self) -> OperationKind {
        OperationKind::Call
    }

    fn find_callee(&self, caller_id: &str, caller: &Instance, ticket: Ticket) -> Option<Arc<str>> {
        Some(derive_callee_id(caller_id, caller, ticket))
    }
}

/// Sets the fields of `callee_context` that an awaited `call` determines.
fn link_to_caller(callee_context: &mut StartContext, call: &OperationRequest) -> Result<()> {
    callee_context.caller = Some(call.reply_address.clone());
    callee_context.call_depth = 1;
    if let Some(caller_context) = &call.requester.metadata.start_context {
        callee_context.call_depth += caller_context.call_depth;
        callee_context.ancestor_semaphores = list_semaphores_for_callee(caller_context, &call.reply_address.instance);
    }
    if callee_context.call_depth > MAX_CALL_DEPTH {
        return Err(InvalidRequest::CallTooDeep { limit: MAX_CALL_DEPTH }.into());
    }
    Ok(())
}
