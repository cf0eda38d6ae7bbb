//! Operations on shared records.

use crate::authorization::{Action, Resource};
use crate::error::{Error, Result};
use crate::service::Service;
use wend_host::{Json, Page, Record};

impl Service {
    /// Lists up to `limit` records of `list` by key, from the cursor `after`.
    pub async fn list_records(&self, list: &str, after: Option<String>, limit: usize) -> Result<Page<Record>> {
        let owned_list = list.to_owned();
        self.run_query(Resource::RecordList(list), move |reader| {
            reader.records(&owned_list, after.as_deref(), limit)
        })
        .await
    }

    pub async fn get_record(&self, list: &str, key: &str) -> Result<Record> {
        let owned_list = list.to_owned();
        let owned_key = key.to_owned();
        self.run_query(Resource::RecordList(list), move |reader| {
            reader.record(&owned_list, &owned_key)
        })
        .await
    }

    /// Writes a record, emits `record.changed`, and returns the record's new version.
    ///
    /// # Errors
    /// [`Error::PreconditionFailed`] if the record is not at `expected_version`. An absent record is at version 0.
    pub async fn put_record(&self, list: &str, key: &str, value: &Json, expected_version: Option<u64>) -> Result<u64> {
        self.write_record(list, key, Some(value), expected_version).await
    }

    /// Deletes a record and emits `record.changed`.
    ///
    /// # Errors
    /// As for [`put_record`](Self::put_record).
    pub async fn delete_record(&self, list: &str, key: &str, expected_version: Option<u64>) -> Result<()> {
        self.write_record(list, key, None, expected_version).await?;
        Ok(())
    }

    async fn write_record(
        &self,
        list: &str,
        key: &str,
        value: Option<&Json>,
        expected_version: Option<u64>,
    ) -> Result<u64> {
        let host = self.authorize_operation(Action::Write, Resource::RecordList(list))?;
        match host.set_record(list, key, value, expected_version).await {
            Err(error @ wend_host::Error::Conflict { .. }) => Err(Error::PreconditionFailed(error)),
            result => Ok(result?),
        }
    }
}
