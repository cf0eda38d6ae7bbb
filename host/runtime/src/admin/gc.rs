//! Mark-and-sweep collection of the workflow versions and plugin builds that nothing uses.

use crate::catalog::{DefinitionRecord, Version};
use crate::context::RuntimeContext;
use crate::instance::is_instance_live;
use crate::model::{Error, OutboxMessage, Result, VersionSelector, decode_instance_row};
use crate::storage::{
    CommitHandle, KeyKind, ReadRows, StoreKey, Transaction, decode_key_name, read_outbox, report_malformed_key,
};
use std::collections::HashSet;
use wend_engine::Digest;
use wend_engine::codec;

/// What [`Host::gc`](crate::Host::gc) has deleted.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Serialize, serde::Deserialize, schemars::JsonSchema)]
#[non_exhaustive]
pub struct Collected {
    /// Ended instances that were past their retention.
    pub instances: u64,
    /// Versions of workflows.
    pub workflows: u64,
    /// Versions of plugins.
    pub plugins: u64,
}

/// Marking runs outside any transaction, because there may be millions of instances. A version that comes into use
/// meanwhile is compiled, so at the sweep it is either cached on this host or pinned by another.
pub fn collect_unused_versions(runtime: &RuntimeContext) -> Result<(Collected, CommitHandle)> {
    let transactions = &runtime.transactions;
    let guard = runtime.catalog.begin_gc(transactions)?;
    let mut used = HashSet::new();
    // Pins and starts are marked first, because either may be deleted once the instance that it starts has a row.
    let orphaned_pins = mark_callee_pins(transactions, &mut used)?;
    mark_pending_starts(transactions, &mut used)?;
    mark_instances(transactions, &mut used)?;
    transactions.run_exclusive_transaction(|transaction| delete_orphaned_pins(transaction, &orphaned_pins))?;
    let component_keys = list_component_keys(transactions)?;
    transactions.run_exclusive_transaction(|transaction| {
        used.extend(guard.list_pinned_digests(transaction)?);
        sweep_unmarked_rows(transaction, used, component_keys)
    })
}

/// Adds the callee pins of live instances to `used`, and returns the keys of the other pins. A descendant leaves such a
/// pin if it makes a first call while the scope's instance is ending.
fn mark_callee_pins(rows: &impl ReadRows, used: &mut HashSet<Digest>) -> Result<Vec<Vec<u8>>> {
    let mut orphaned_pins = Vec::new();
    rows.for_each_row(KeyKind::CalleePin.to_scan(), |key, row| {
        if is_pin_scope_live(rows, &key)? {
            used.insert(codec::decode_record(&row)?);
        } else {
            orphaned_pins.push(key);
        }
        Ok(())
    })?;
    Ok(orphaned_pins)
}

/// Deletes the pins at `keys`, unless a new instance has taken their scope's id.
fn delete_orphaned_pins(transaction: &mut Transaction, keys: &[Vec<u8>]) -> Result<()> {
    for key in keys {
        if !is_pin_scope_live(transaction, key)? {
            transaction.delete_row(key.clone());
        }
    }
    Ok(())
}

fn is_pin_scope_live(rows: &impl ReadRows, pin_key: &[u8]) -> Result<bool> {
    match StoreKey::decode(pin_key)? {
        StoreKey::CalleePin { scope, .. } => is_instance_live(rows, scope),
        _ => Err(report_malformed_key(pin_key)),
    }
}

fn mark_pending_starts(rows: &impl ReadRows, used: &mut HashSet<Digest>) -> Result<()> {
    for entry in read_outbox(rows)? {
        if let OutboxMessage::Start(request) = entry.message
            && let VersionSelector::Validated(version) = request.version
        {
            used.insert(version);
        }
    }
    Ok(())
}

/// Fails on a corrupt row, because the version that its instance needs is unknown and must not be deleted.
fn mark_instances(rows: &impl ReadRows, used: &mut HashSet<Digest>) -> Result<()> {
    rows.for_each_row(KeyKind::Instance.to_scan(), |key, row| {
        let id = decode_key_name(&key)?;
        let (metadata, _) = decode_instance_row(&row)
            .map_err(|error| Error::from_corruption(format_args!("instance {id:?}: {error}")))?;
        used.extend(metadata.version);
        Ok(())
    })
}

/// Reads one row at a time, because each is a whole component.
fn list_component_keys(rows: &impl ReadRows) -> Result<Vec<Vec<u8>>> {
    let mut keys = Vec::new();
    let mut scan = KeyKind::Component.to_scan().limit(1);
    while let Some((key, _)) = rows.scan_rows(&scan)?.pop() {
        scan = scan.after(&key);
        keys.push(key);
    }
    Ok(keys)
}

/// Deletes the versions and the components that are not in `used`, are not current, and no remaining version pins.
fn sweep_unmarked_rows(
    transaction: &mut Transaction,
    mut used: HashSet<Digest>,
    component_keys: Vec<Vec<u8>>,
) -> Result<Collected> {
    let mut collected = Collected::default();
    for (key, row) in transaction.scan_rows(&KeyKind::Workflow.to_scan())? {
        let mut versions: Vec<Version> = codec::decode_record(&row)?;
        used.extend(versions.last().map(|current| current.digest));
        versions.retain(|version| used.contains(&version.digest));
        transaction.put_record(key, &versions);
    }
    for (_, row) in transaction.scan_rows(&KeyKind::Upload.to_scan())? {
        used.insert(codec::decode_record(&row)?);
    }
    for (key, row) in transaction.scan_rows(&KeyKind::Definition.to_scan())? {
        if is_marked(&used, &key) {
            used.extend(codec::decode_record::<DefinitionRecord>(&row)?.pins);
        } else {
            transaction.delete_row(key);
            collected.workflows += 1;
        }
    }
    for key in component_keys {
        if !is_marked(&used, &key) {
            transaction.delete_row(key);
            collected.plugins += 1;
        }
    }
    Ok(collected)
}

fn is_marked(used: &HashSet<Digest>, key: &[u8]) -> bool {
    matches!(StoreKey::decode(key), Ok(StoreKey::Definition(digest) | StoreKey::Component(digest)) if used.contains(&digest))
}
