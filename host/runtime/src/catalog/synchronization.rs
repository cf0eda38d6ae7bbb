//! Stores uploaded plugins, and applies the deployments and uploads that other hosts have committed.

use super::definition_record::Pin;
use super::plugin_snapshot::LoadedComponent;
use super::workflow::store_component;
use super::workflows::Catalog;
use crate::model::Result;
use crate::storage::{KeyKind, ReadRows, StoreKey, Transaction, TransactionManager, decode_key_name};
use std::collections::BTreeMap;
use wend_engine::codec;
use wend_sandbox::Origin;

/// Identifies the state of the stored catalog that the caches reflect.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct CatalogRevision {
    generation: u64,
    change_count: u64,
}

pub(super) fn read_counter(rows: &impl ReadRows, key: StoreKey) -> Result<u64> {
    Ok(rows.read_record(key)?.unwrap_or(0))
}

pub(super) fn increment_counter(transaction: &mut Transaction, key: StoreKey) -> Result<()> {
    let value = read_counter(transaction, key)?.wrapping_add(1);
    transaction.put_record(key, &value);
    Ok(())
}

impl Catalog {
    /// Increments the stored revision if `transaction` has changed rows that other hosts cache. Returns whether it did.
    pub fn record_revision(transaction: &mut Transaction) -> Result<bool> {
        let has_writes = |kind: KeyKind| kind.to_scan().iter_entries(&transaction.writes).next().is_some();
        let is_revised = transaction.is_shared() && (has_writes(KeyKind::Workflow) || has_writes(KeyKind::Upload));
        if is_revised {
            increment_counter(transaction, StoreKey::CatalogRevision)?;
        }
        Ok(is_revised)
    }

    /// Clears the cache of current versions and reloads the uploads, if the stored revision has changed.
    pub fn synchronize_with_store(&self, transactions: &TransactionManager) -> Result<()> {
        let mut synchronized_revision = self.synchronized_revision.lock();
        let revision = CatalogRevision {
            generation: transactions.get_generation(),
            change_count: read_counter(transactions, StoreKey::CatalogRevision)?,
        };
        if *synchronized_revision != Some(revision) {
            self.current.write().clear();
            self.load_uploads(transactions)?;
            *synchronized_revision = Some(revision);
        }
        Ok(())
    }

    /// Stores `upload` under its plugin name. The catalog must be locked exclusively.
    pub fn store_upload(&self, transaction: &mut Transaction, upload: &LoadedComponent) -> Result<()> {
        transaction.put_record(StoreKey::Upload(upload.get_name()), &upload.get_digest());
        store_component(transaction, &upload.component)
    }

    /// Installs the uploaded plugins of the store. One that cannot be loaded is logged and skipped.
    pub fn load_uploads(&self, rows: &impl ReadRows) -> Result<()> {
        let _upload_guard = self.upload_mutex.lock();
        let mut uploads = BTreeMap::new();
        for (key, row) in rows.scan_rows(&KeyKind::Upload.to_scan())? {
            let name = decode_key_name(&key)?;
            let pin = Pin {
                digest: codec::decode_record(&row)?,
                origin: Origin::Upload,
            };
            match self.load_pin(rows, &pin) {
                Ok(loaded) => _ = uploads.insert(name.to_owned(), loaded),
                Err(error) if error.is_outage() => return Err(error),
                Err(error) => tracing::warn!("skipping the uploaded plugin `{name}`: {error}"),
            }
        }
        self.library.set_uploads(uploads);
        Ok(())
    }
}
