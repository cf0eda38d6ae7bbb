//! `emit` dispatches an event to the triggers.

use super::operation::{Operation, OperationRequest, ResponseTiming};
use crate::context::RuntimeContext;
use crate::instance::turn_context::TurnContext;
use crate::model::{ReplyAddress, Result};
use crate::services::{Event, ServiceCommand, ValidatedEvent};
use crate::storage::Transaction;
use wend_sdk::{Outcome, Timestamp, Value};

pub struct EmitOperation;

struct DispatchEvent {
    event: ValidatedEvent,
    reply_address: ReplyAddress,
}

impl Operation for EmitOperation {
    fn get_name(&self) -> &'static str {
        "emit"
    }

    fn submit_request(&self, request: &OperationRequest, turn: &mut TurnContext) -> Result<ResponseTiming> {
        let event: Event = request.parse_arguments()?;
        let mut event = event.into_validated(request.list_causes())?;
        event.credentials = request.list_credentials();
        turn.add_service_command(DispatchEvent {
            event,
            reply_address: request.reply_address.clone(),
        });
        Ok(ResponseTiming::Prompt)
    }
}

impl ServiceCommand for DispatchEvent {
    fn apply_command(&self, transaction: &mut Transaction, runtime: &RuntimeContext, now: Timestamp) -> Result<()> {
        self.event.dispatch_event(transaction, runtime, now)?;
        transaction.enqueue_response(&self.reply_address, Outcome::Completed(Value::null()), now);
        Ok(())
    }
}
