//! The format version of the store as a whole. An older release rejects a store that has been upgraded.

use super::key::{StoreKey, decode_key_name};
use super::key_range::KeyRange;
use super::manager::TransactionManager;
use super::read_rows::ReadRows;
use crate::model::{Result, Status};
use serde::{Deserialize, Serialize};
use wend_engine::codec::Versioned;

/// The record at [`StoreKey::Format`]. It has no fields: its version byte is the store's version.
#[derive(Serialize, Deserialize)]
pub struct StoreFormat;

wend_engine::record!(StoreFormat, version = 2, 1 => ());

impl From<()> for StoreFormat {
    fn from((): ()) -> Self {
        Self
    }
}

fn has_current_format(rows: &impl ReadRows) -> Result<bool> {
    let Some(row) = rows.read_row(StoreKey::Format)? else {
        return Ok(false);
    };
    wend_engine::codec::decode_record::<StoreFormat>(&row)?;
    Ok(row.first() == Some(&StoreFormat::VERSION))
}

/// Rejects a store of a newer format, and upgrades a new or older one in a single transaction. The records themselves
/// are upgraded when they are read.
pub fn upgrade_store(transactions: &TransactionManager) -> Result<()> {
    if has_current_format(transactions)? {
        return Ok(());
    }
    transactions.run_exclusive_transaction(|transaction| {
        if has_current_format(transaction)? {
            return Ok(());
        }
        // Version 1 froze the other branches of a faulted instance, so each needs a turn.
        for (key, _) in transaction.scan_rows(&KeyRange::Status(Status::Faulted).to_scan())? {
            transaction.put_marker(StoreKey::RunningFaulted(decode_key_name(&key)?));
        }
        transaction.put_record(StoreKey::Format, &StoreFormat);
        Ok(())
    })?;
    Ok(())
}
