//! Creates, changes and removes schedules and triggers. Each change locks the catalog exclusively.

use super::bindings::{BindingRecord, FiringOutcome, read_binding};
use crate::catalog::ValidatedBinding;
use crate::context::RuntimeContext;
use crate::model::{BindingKind, Conflict, Result, ScheduleSpec, TriggerSpec, get_scheduled_workflow};
use crate::storage::{KeyRange, LockKey, ReadRows, StoreKey, TimerTarget, Transaction};
use wend_sdk::Timestamp;

/// Stores `binding`, which the file of the workflow `listed_by` declares if that is given. An unchanged specification
/// keeps its next slot.
pub fn store_binding(
    binding: &ValidatedBinding,
    transaction: &mut Transaction,
    runtime: &RuntimeContext,
    listed_by: Option<&str>,
    now: Timestamp,
) -> Result<()> {
    transaction.acquire_exclusive_lock(LockKey::Catalog)?;
    let previous: Option<BindingRecord> = transaction.read_record(StoreKey::Binding(binding.kind, &binding.name))?;
    if let (Some(previous), Some(workflow)) = (&previous, listed_by)
        && previous.listed_by.as_deref() != Some(workflow)
    {
        return Err(Conflict::BindingOwner {
            kind: binding.kind.to_resource_kind(),
            name: binding.name.clone(),
            workflow: workflow.into(),
        }
        .into());
    }
    match previous {
        Some(previous) if previous.spec == binding.spec => {}
        Some(previous) => update_binding(binding, transaction, runtime, previous, now)?,
        None => {
            let record = BindingRecord {
                spec: binding.spec.clone(),
                listed_by: listed_by.map(String::from),
                created_at: now,
                paused_at: None,
                next_slot: binding.next_slot,
                last_run: None,
                first_run: None,
                log_entry_count: 0,
            };
            write_indexed_record(binding, transaction, record, now)?;
        }
    }
    // Even an unchanged `step` is deployed, because it may now resolve to another plugin.
    if let Some(workflow) = &binding.workflow {
        runtime.catalog.deploy_workflow(transaction, workflow, now)?;
    }
    Ok(())
}

fn update_binding(
    binding: &ValidatedBinding,
    transaction: &mut Transaction,
    runtime: &RuntimeContext,
    mut record: BindingRecord,
    now: Timestamp,
) -> Result<()> {
    remove_from_indexes(binding.kind, transaction, runtime, &binding.name, &record)?;
    let has_same_period = binding.every.is_some() && record.parse_spec::<ScheduleSpec>()?.every == binding.every;
    if has_same_period {
        // The phase is kept, or frequent deployments would postpone the next slot indefinitely.
        record.next_slot = record.next_slot.or(binding.next_slot);
    } else {
        if let Some(slot) = record.next_slot
            && slot <= now
        {
            let outcome = FiringOutcome::Skipped("the schedule was changed before the slot ran".into());
            record.log_slot(transaction, &binding.name, slot, outcome)?;
        }
        record.created_at = now;
        record.next_slot = binding.next_slot;
    }
    record.spec.clone_from(&binding.spec);
    write_indexed_record(binding, transaction, record, now)
}

/// Writes `record` with a trigger's index entry or a schedule's timer.
fn write_indexed_record(
    binding: &ValidatedBinding,
    transaction: &mut Transaction,
    mut record: BindingRecord,
    now: Timestamp,
) -> Result<()> {
    let name = &*binding.name;
    match binding.kind {
        BindingKind::Trigger => {
            let spec: TriggerSpec = record.parse_spec()?;
            transaction.put_marker(StoreKey::for_trigger_index(&spec.event, name));
        }
        BindingKind::Schedule if record.next_slot.is_none() => {
            let outcome = FiringOutcome::Skipped("the schedule's last slot had already passed".into());
            record.log_slot(transaction, name, now, outcome)?;
        }
        BindingKind::Schedule if record.paused_at.is_some() => record.next_slot = None,
        BindingKind::Schedule => transaction.move_timer(TimerTarget::Schedule(name), None, record.next_slot),
    }
    transaction.put_record(StoreKey::Binding(binding.kind, name), &record);
    Ok(())
}

/// Deletes a trigger's index entry, or a schedule's timer and the workflow that was generated from its `step`.
fn remove_from_indexes(
    kind: BindingKind,
    transaction: &mut Transaction,
    runtime: &RuntimeContext,
    name: &str,
    record: &BindingRecord,
) -> Result<()> {
    match kind {
        BindingKind::Schedule => {
            transaction.move_timer(TimerTarget::Schedule(name), record.next_slot, None);
            let spec: ScheduleSpec = record.parse_spec()?;
            if spec.step.is_some() {
                runtime
                    .catalog
                    .undeploy_workflow(transaction, &get_scheduled_workflow(name, &spec));
            }
        }
        BindingKind::Trigger => {
            let spec: TriggerSpec = record.parse_spec()?;
            transaction.delete_row(StoreKey::for_trigger_index(&spec.event, name));
        }
    }
    Ok(())
}

/// Deletes the binding `name` and its log. The instances that it has started keep running.
pub fn remove_binding(
    kind: BindingKind,
    transaction: &mut Transaction,
    runtime: &RuntimeContext,
    name: &str,
) -> Result<()> {
    transaction.acquire_exclusive_lock(LockKey::Catalog)?;
    let record = read_binding(kind, transaction, name)?;
    remove_from_indexes(kind, transaction, runtime, name, &record)?;
    if let Some(workflow) = &record.listed_by {
        transaction.delete_row(StoreKey::for_declared_binding(workflow, kind, name));
    }
    for (log_key, _) in transaction.scan_rows(&KeyRange::FiringLog(kind, name).to_scan())? {
        transaction.delete_row(log_key);
    }
    transaction.delete_row(StoreKey::Binding(kind, name));
    Ok(())
}
