//! The schedules and triggers that a workflow's file declares, which are stored when the file is deployed.

use super::binding_update::{remove_binding, store_binding};
use crate::catalog::ValidatedBinding;
use crate::context::RuntimeContext;
use crate::model::Result;
use crate::storage::{KeyRange, LockKey, ReadRows, StoreKey, Transaction, report_malformed_key};
use wend_sdk::Timestamp;

/// Stores `bindings` as those of `workflow`, and removes the others that its file declared before.
pub fn replace_declared_bindings(
    transaction: &mut Transaction,
    runtime: &RuntimeContext,
    workflow: &str,
    bindings: &[ValidatedBinding],
    now: Timestamp,
) -> Result<()> {
    transaction.acquire_exclusive_lock(LockKey::Catalog)?;
    for (key, _) in transaction.scan_rows(&KeyRange::DeclaredBindings(workflow).to_scan())? {
        let StoreKey::DeclaredBinding { kind, name, .. } = StoreKey::decode(&key)? else {
            return Err(report_malformed_key(&key));
        };
        let is_still_declared = bindings
            .iter()
            .any(|binding| binding.kind == kind && binding.name == name);
        if !is_still_declared {
            remove_binding(kind, transaction, runtime, name)?;
        }
    }
    for binding in bindings {
        store_binding(binding, transaction, runtime, Some(workflow), now)?;
        transaction.put_marker(StoreKey::for_declared_binding(workflow, binding.kind, &binding.name));
    }
    Ok(())
}
