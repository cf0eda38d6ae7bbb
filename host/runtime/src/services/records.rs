//! Versioned JSON values that instances and clients share.

use super::events::ValidatedEvent;
use crate::context::RuntimeContext;
use crate::model::{Conflict, Error, NameKind, ResourceKind, Result, validate_name};
use crate::storage::{CommitHandle, KeyKind, LockKey, ReadRows, StoreKey, Transaction};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use std::sync::Arc;
use wend_engine::{codec, json::quote_string};
use wend_sdk::Timestamp;

/// The rows that one transaction of [`purge_tombstones`] examines.
const PURGE_PAGE_SIZE: usize = 64;

/// A shared record.
#[derive(Clone, Debug, Serialize, schemars::JsonSchema)]
#[non_exhaustive]
pub struct Record {
    pub key: String,
    #[schemars(with = "wend_sdk::Json")]
    pub value: Box<RawValue>,
    /// Increases with each write. It is never reused, even after the record is deleted.
    pub version: u64,
}

#[derive(Serialize, Deserialize)]
struct StoredRecord {
    version: u64,
    /// `None` in a tombstone, which release 0.1.0 wrote for a deleted record.
    value: Option<Arc<str>>,
}

#[derive(Clone)]
pub struct RecordWrite {
    pub list: String,
    pub key: String,
    /// JSON text. `None` deletes the record.
    pub value: Option<Arc<str>>,
    /// The version that the record must have. 0 requires that the record does not exist.
    pub expected: Option<u64>,
    /// The triggers that led to this write.
    pub causes: Vec<String>,
    /// The credentials that the writing instance knows to be in `value`.
    pub credentials: Vec<Arc<str>>,
}

pub fn validate_record_name(list: &str, key: &str) -> Result<()> {
    validate_name(NameKind::RecordList, list)?;
    validate_name(NameKind::RecordKey, key)
}

impl Record {
    pub(crate) fn read_record(rows: &impl ReadRows, list: &str, key: &str) -> Result<Option<Self>> {
        match rows.read_row(StoreKey::Record { list, key })? {
            Some(row) => Self::decode_row(key.into(), &row),
            None => Ok(None),
        }
    }

    /// Reads the record under a shared lock, which orders `transaction` and its messages after the record's writers.
    pub(crate) fn lock_and_read_record(transaction: &mut Transaction, list: &str, key: &str) -> Result<Option<Self>> {
        transaction.acquire_shared_lock(LockKey::Record { list, key })?;
        Self::read_record(transaction, list, key)
    }

    /// Decodes the `row` of the record `key`. Returns `None` for a tombstone.
    pub(crate) fn decode_row(key: String, row: &[u8]) -> Result<Option<Self>> {
        let StoredRecord { version, value } = codec::decode_record(row)?;
        let Some(json_text) = value else {
            return Ok(None);
        };
        let value = RawValue::from_string(json_text.to_string()).map_err(Error::from_corruption)?;
        Ok(Some(Self { key, value, version }))
    }
}

impl RecordWrite {
    /// Writes the record and dispatches its `record.changed` event. Returns the new version.
    pub fn apply_write(&self, transaction: &mut Transaction, runtime: &RuntimeContext, now: Timestamp) -> Result<u64> {
        let (list, key) = (&*self.list, &*self.key);
        transaction.acquire_exclusive_lock(LockKey::Record { list, key })?;
        let row_key = StoreKey::Record { list, key };
        let previous = match transaction.read_record(row_key)? {
            Some(stored_record) => stored_record,
            None => StoredRecord {
                version: read_deleted_version(transaction)?,
                value: None,
            },
        };
        self.check_preconditions(&previous)?;

        let version = previous.version + 1;
        if self.value.is_some() {
            let value = self.value.clone();
            transaction.put_record(row_key, &StoredRecord { version, value });
        } else {
            delete_row(transaction, row_key.encode(), version)?;
        }
        self.create_event().dispatch_event(transaction, runtime, now)?;
        Ok(version)
    }

    fn check_preconditions(&self, previous: &StoredRecord) -> Result<()> {
        let exists = previous.value.is_some();
        let current = if exists { previous.version } else { 0 };
        if let Some(expected) = self.expected
            && expected != current
        {
            return Err(Conflict::RecordVersion {
                list: self.list.clone(),
                key: self.key.clone(),
                current,
                expected,
            }
            .into());
        }
        if self.value.is_none() && !exists {
            return Err(Error::not_found(ResourceKind::Record, &self.format_path()));
        }
        Ok(())
    }

    fn format_path(&self) -> String {
        format!("{}/{}", self.list, self.key)
    }

    fn create_event(&self) -> ValidatedEvent {
        let data = format!(
            r#"{{"list":{},"key":{},"value":{}}}"#,
            quote_string(&self.list),
            quote_string(&self.key),
            self.value.as_deref().unwrap_or("null")
        );
        ValidatedEvent {
            kind: "record.changed".into(),
            subject: Some(self.format_path()),
            data,
            id: None,
            causes: self.causes.clone(),
            credentials: self.credentials.clone(),
        }
    }
}

/// The highest version of any deleted record. A new record starts above it, so no key ever repeats a version.
///
/// It needs no lock: the rows only increase, and the lock on a record makes that record's last delete visible.
fn read_deleted_version(transaction: &Transaction) -> Result<u64> {
    let mut highest_version = 0;
    for (_, row) in transaction.scan_rows(&StoreKey::DeletedRecordVersion { writer: 0 }.to_prefix_scan())? {
        highest_version = highest_version.max(codec::decode_record(&row)?);
    }
    Ok(highest_version)
}

fn delete_row(transaction: &mut Transaction, row_key: Vec<u8>, last_version: u64) -> Result<()> {
    if last_version > read_deleted_version(transaction)? {
        let writer = transaction.get_writer();
        transaction.raise_high_water_mark(StoreKey::DeletedRecordVersion { writer }, last_version);
    }
    transaction.delete_row(row_key);
    Ok(())
}

/// Deletes the tombstones that release 0.1.0 left, once per store. Returns the last commit, if it made any.
pub fn purge_tombstones(runtime: &RuntimeContext) -> Result<Option<CommitHandle>> {
    let transactions = &runtime.transactions;
    if transactions.has_row(StoreKey::TombstonesPurged)? {
        return Ok(None);
    }
    let mut scan = KeyKind::Record.to_scan().limit(PURGE_PAGE_SIZE);
    let mut rows = transactions.scan_rows(&scan)?;
    if rows.is_empty() {
        return Ok(None);
    }
    while let Some((last_key, _)) = rows.last() {
        scan = scan.after(last_key);
        rows.retain(|(_, row)| get_tombstone_version(row).is_some());
        if !rows.is_empty() {
            transactions.run_exclusive_transaction(|transaction| {
                for (row_key, _) in rows {
                    purge_tombstone(transaction, row_key)?;
                }
                Ok(())
            })?;
        }
        rows = transactions.scan_rows(&scan)?;
    }
    let ((), commit) = transactions.run_exclusive_transaction(|transaction| {
        transaction.put_marker(StoreKey::TombstonesPurged);
        Ok(())
    })?;
    Ok(Some(commit))
}

/// Deletes the row at `row_key` if it is still a tombstone. The record may have been created since the scan.
fn purge_tombstone(transaction: &mut Transaction, row_key: Vec<u8>) -> Result<()> {
    let row = transaction.get(&row_key)?;
    match row.as_deref().and_then(get_tombstone_version) {
        Some(version) => delete_row(transaction, row_key, version),
        None => Ok(()),
    }
}

fn get_tombstone_version(row: &[u8]) -> Option<u64> {
    let StoredRecord { version, value } = codec::decode_record(row).ok()?;
    value.is_none().then_some(version)
}

wend_engine::record!(StoredRecord);
