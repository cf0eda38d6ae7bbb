//! `send` puts a message on a queue of another instance. The recipient's turn responds.

use super::operation::{Operation, OperationRequest, ResponseTiming};
use crate::instance::turn_context::TurnContext;
use crate::model::{NameKind, OutboxMessage, Result, validate_name};
use serde::Deserialize;
use serde_json::value::RawValue;
use std::sync::Arc;

pub struct SendOperation;

#[derive(Deserialize)]
struct Arguments<'a> {
    to: Arc<str>,
    queue: String,
    #[serde(borrow)]
    value: Option<&'a RawValue>,
}

impl Operation for SendOperation {
    fn get_name(&self) -> &'static str {
        "send"
    }

    fn submit_request(&self, request: &OperationRequest, turn: &mut TurnContext) -> Result<ResponseTiming> {
        let Arguments { to, queue, value } = request.parse_arguments()?;
        validate_name(NameKind::RecipientId, &to)?;
        turn.forward_credentials(&to, request.requester.instance.get_credentials(), &(&queue, value));
        let message = OutboxMessage::Message {
            queue,
            body: value.unwrap_or(RawValue::NULL).get().into(),
            at: turn.now,
            from: request.reply_address.clone(),
        };
        turn.enqueue_message(to, message);
        Ok(ResponseTiming::Prompt)
    }
}
