//! `record-get` responds with a record's value, or with its value and version.

use super::operation::{Operation, OperationRequest, ResponseTiming};
use crate::context::RuntimeContext;
use crate::instance::turn_context::TurnContext;
use crate::model::{ReplyAddress, Result};
use crate::services::{Record, ServiceCommand, validate_record_name};
use crate::storage::Transaction;
use serde::Deserialize;
use wend_sdk::{Outcome, Timestamp, Value};

pub struct RecordGetOperation;

#[derive(Deserialize)]
struct Arguments {
    list: String,
    key: String,
    versioned: Option<bool>,
}

struct ReadRecord {
    arguments: Arguments,
    reply_address: ReplyAddress,
}

impl Operation for RecordGetOperation {
    fn get_name(&self) -> &'static str {
        "record-get"
    }

    fn submit_request(&self, request: &OperationRequest, turn: &mut TurnContext) -> Result<ResponseTiming> {
        let arguments: Arguments = request.parse_arguments()?;
        validate_record_name(&arguments.list, &arguments.key)?;
        turn.add_service_command(ReadRecord {
            arguments,
            reply_address: request.reply_address.clone(),
        });
        Ok(ResponseTiming::Prompt)
    }
}

impl ServiceCommand for ReadRecord {
    fn apply_command(&self, transaction: &mut Transaction, _: &RuntimeContext, now: Timestamp) -> Result<()> {
        let record = Record::lock_and_read_record(transaction, &self.arguments.list, &self.arguments.key)?;
        let (value, version) = match &record {
            Some(record) => (record.value.get(), record.version),
            None => ("null", 0),
        };
        let json = match self.arguments.versioned {
            Some(true) => format!(r#"{{"value":{value},"version":{version}}}"#),
            Some(false) | None => value.into(),
        };
        transaction.enqueue_response(&self.reply_address, Outcome::Completed(Value::Inline(json.into())), now);
        Ok(())
    }
}
