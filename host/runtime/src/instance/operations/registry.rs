use super::call::CallOperation;
use super::emit::EmitOperation;
use super::operation::{Operation, OperationRequest, ResponseTiming};
use super::record_get::RecordGetOperation;
use super::record_set::RecordSetOperation;
use super::send::SendOperation;
use crate::instance::entry::LoadedInstance;
use crate::instance::turn_context::TurnContext;
use crate::model::{Error, InvalidRequest, ReplyAddress, Result};
use wend_engine::{OperationKind, Request};
use wend_sdk::{Fault, Outcome};

static OPERATIONS: [&dyn Operation; 5] = [
    &CallOperation,
    &SendOperation,
    &EmitOperation,
    &RecordGetOperation,
    &RecordSetOperation,
];

pub fn find_operation(name: &str) -> Option<&'static dyn Operation> {
    OPERATIONS.into_iter().find(|operation| operation.get_name() == name)
}

/// Returns the kind of the operation `name`. An unknown operation is immediate, because its request is rejected.
pub fn get_operation_kind(name: &str) -> OperationKind {
    match name {
        // The engine executes these two itself, so they have no `Operation`.
        "suspend" => OperationKind::Suspend,
        "terminate" => OperationKind::Terminate,
        _ => find_operation(name).map_or(OperationKind::Immediate, |operation| operation.get_kind()),
    }
}

/// Submits the `request` of `requester`, or enqueues the fault that rejects it.
///
/// # Errors
/// Only an outage.
pub fn submit_request(requester: &LoadedInstance, turn: &mut TurnContext, request: &Request) -> Result<ResponseTiming> {
    let name = &*request.operation;
    let request = OperationRequest {
        requester,
        request,
        reply_address: ReplyAddress {
            instance: turn.id.clone(),
            ticket: request.ticket,
        },
    };
    let result = match find_operation(name) {
        Some(operation) => operation.submit_request(&request, turn),
        None => Err(InvalidRequest::UnknownOperation { name: name.into() }.into()),
    };
    match result {
        Err(error) if !error.is_outage() => {
            let mut fault = Fault::new(format!("{name}.refused"), &error);
            // A workflow that is missing or broken can be deployed, and the step then retried.
            fault.retryable = !matches!(error, Error::Invalid(_));
            turn.enqueue_response(&request.reply_address, Outcome::Faulted(fault));
            Ok(ResponseTiming::Prompt)
        }
        result => result,
    }
}
