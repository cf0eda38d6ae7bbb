//! `record-set` writes a record, and responds with its new version.

use super::operation::{Operation, OperationRequest, ResponseTiming};
use crate::context::RuntimeContext;
use crate::instance::turn_context::TurnContext;
use crate::model::{Error, ReplyAddress, Result};
use crate::services::{RecordWrite, ServiceCommand, validate_record_name};
use crate::storage::Transaction;
use serde::Deserialize;
use serde_json::value::RawValue;
use wend_sdk::{Fault, Outcome, Timestamp};

pub struct RecordSetOperation;

#[derive(Deserialize)]
struct Arguments<'a> {
    list: String,
    key: String,
    #[serde(borrow)]
    value: Option<&'a RawValue>,
    /// The version that the record must have.
    version: Option<u64>,
}

struct WriteRecord {
    write: RecordWrite,
    reply_address: ReplyAddress,
}

impl Operation for RecordSetOperation {
    fn get_name(&self) -> &'static str {
        "record-set"
    }

    fn submit_request(&self, request: &OperationRequest, turn: &mut TurnContext) -> Result<ResponseTiming> {
        let Arguments {
            list,
            key,
            value,
            version,
        } = request.parse_arguments()?;
        validate_record_name(&list, &key)?;
        let write = RecordWrite {
            list,
            key,
            value: Some(value.unwrap_or(RawValue::NULL).get().into()),
            expected: version,
            causes: request.list_causes(),
            credentials: request.list_credentials(),
        };
        turn.add_service_command(WriteRecord {
            write,
            reply_address: request.reply_address.clone(),
        });
        Ok(ResponseTiming::Prompt)
    }
}

impl ServiceCommand for WriteRecord {
    fn apply_command(&self, transaction: &mut Transaction, runtime: &RuntimeContext, now: Timestamp) -> Result<()> {
        let outcome = match self.write.apply_write(transaction, runtime, now) {
            Ok(version) => Outcome::Completed(version.into()),
            Err(Error::Conflict(conflict)) => Outcome::Faulted(Fault::new("record.conflict", conflict)),
            Err(error) => return Err(error),
        };
        transaction.enqueue_response(&self.reply_address, outcome, now);
        Ok(())
    }
}
