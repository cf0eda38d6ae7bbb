//! One compiled version of a workflow, and its rows in the store.

use super::callees::Callees;
use super::definition_record::{DefinitionRecord, list_components};
use crate::model::{InvalidRequest, Result, StartRequest, ValueKind, VersionSelector, serialize_value};
use crate::storage::{LockKey, ReadRows, StoreKey, Transaction, TransactionManager};
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};
use wend_engine::{Definition, Digest};
use wend_sandbox::Component;

/// One version of a workflow, linked to particular builds of its plugins.
pub struct Workflow {
    pub digest: Digest,
    pub definition: Definition,
    pub(crate) calls_components: bool,
    pub(crate) callees: Callees,
    pub(super) record: DefinitionRecord,
    /// The generation of the transaction manager in which this version is known to be durable, or 0.
    stored_generation: AtomicU64,
}

impl Workflow {
    pub(super) fn new(digest: Digest, definition: Definition, record: DefinitionRecord) -> Self {
        Self {
            digest,
            calls_components: definition.calls_components(),
            callees: Callees::from_definition(&definition),
            definition,
            record,
            stored_generation: AtomicU64::new(0),
        }
    }

    /// Creates the request to start this version. `input` is validated, and receives its defaults.
    pub(crate) fn create_start_request(&self, input: wend_sdk::Json) -> Result<StartRequest> {
        let input = self
            .definition
            .accept(input)
            .map_err(|cause| InvalidRequest::WorkflowInput { cause })?;
        let input = serialize_value(ValueKind::Input, &input)?;
        let version = VersionSelector::Validated(self.digest);
        Ok(StartRequest::new(self.definition.name.clone(), version, input.into()))
    }

    /// Whether [`store_version`](Self::store_version) would neither lock, read nor write.
    pub(crate) fn is_stored(&self, transactions: &TransactionManager) -> bool {
        self.stored_generation.load(SeqCst) == transactions.get_generation()
    }

    /// Writes the definition and its components, unless the store has them. In a shared store, it also pins the version
    /// against garbage collection by other hosts.
    pub(crate) fn store_version(&self, transaction: &mut Transaction) -> Result<()> {
        if self.stored_generation.load(SeqCst) == transaction.generation {
            return Ok(());
        }
        transaction.acquire_shared_lock(LockKey::Catalog)?;
        let definition_key = StoreKey::Definition(self.digest);
        let pin_key = StoreKey::VersionPin {
            writer: transaction.get_writer(),
            version: self.digest,
        };
        // While this row exists and this host has the version in memory, no garbage collection deletes the version.
        let guard_key = if transaction.is_shared() {
            pin_key
        } else {
            definition_key
        };
        if transaction.has_row(guard_key)? {
            if !transaction.is_pending(&guard_key.encode()) {
                self.stored_generation.store(transaction.generation, SeqCst);
            }
            return Ok(());
        }
        if transaction.is_shared() {
            transaction.put_marker(pin_key);
            if transaction.has_row(definition_key)? {
                return Ok(());
            }
        }
        for component in list_components(&self.definition) {
            store_component(transaction, component)?;
        }
        transaction.put_record(definition_key, &self.record);
        Ok(())
    }
}

/// Writes the bytes of `component`, unless the store has them.
pub(super) fn store_component(transaction: &mut Transaction, component: &Component) -> Result<()> {
    let key = StoreKey::Component(component.get_build_digest());
    if !transaction.has_row(key)? {
        transaction
            .writes
            .insert(key.encode(), Some(component.bytes().to_vec()));
    }
    Ok(())
}
