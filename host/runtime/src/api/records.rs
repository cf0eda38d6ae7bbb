//! Shared records.

use super::host::Host;
use crate::model::{Result, ValueKind, serialize_value};
use crate::scheduler::Scheduler;
use crate::services::{RecordWrite, validate_record_name};
use wend_sdk::Json;

impl Host {
    /// Writes a record, or deletes it if `value` is `None`, and emits `record.changed`. Returns the new version.
    ///
    /// # Errors
    /// [`Error::Conflict`](crate::Error::Conflict) if the record is not at the `expected` version, where 0 means that it
    /// does not exist.
    pub async fn set_record(&self, list: &str, key: &str, value: Option<&Json>, expected: Option<u64>) -> Result<u64> {
        validate_record_name(list, key)?;
        self.get_backend().with_scheduler(Scheduler::check_capacity)?;
        let json = value
            .map(|value| serialize_value(ValueKind::Record, value))
            .transpose()?;
        let write = RecordWrite {
            list: list.into(),
            key: key.into(),
            value: json.map(Into::into),
            expected,
            causes: Vec::new(),
            credentials: Vec::new(),
        };
        self.run_transaction(|transaction| write.apply_write(transaction, &self.runtime, self.runtime.now()))
            .await
    }
}
