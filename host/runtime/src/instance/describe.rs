//! Building the [`InstanceInfo`] of an instance.

use super::entry::LoadedInstance;
use crate::instance::operations::registry::find_operation;
use crate::model::{
    BranchState, Error, FaultedStep, InstanceInfo, InstanceMetadata, ResourceKind, Result, SemaphoreKind, SemaphoreRef,
    Status, StoredOutput, Waiting, decode_instance_row,
};
use crate::services::find_permit_holder;
use crate::storage::{ReadRows, StoreKey};
use serde_json::value::RawValue;
use std::sync::Arc;
use wend_engine::{CredentialSet, Wait, WaitingFor};

/// The live steps whose waits are examined for `waiting`.
const MAX_EXAMINED_STEPS: usize = 100;
/// The limit of `waiting` and of `faulted_steps`.
const MAX_LISTED_ITEMS: usize = 20;

/// Describes the instance `id` from its `metadata` alone.
pub fn summarize_instance(id: &Arc<str>, metadata: &InstanceMetadata) -> Result<InstanceInfo> {
    let output = match &metadata.output {
        Some(StoredOutput::Inline(json)) => Some(parse_stored_output(json.to_string())?),
        Some(StoredOutput::Large) | None => None,
    };
    // Release 0.1.0 stored faults and reasons unredacted. An empty set still redacts credentials by field name.
    let credentials = CredentialSet::default();
    let mut fault = metadata.fault.clone();
    if let Some(fault) = &mut fault {
        credentials.redact_fault(fault);
    }
    Ok(InstanceInfo {
        id: id.clone(),
        workflow: metadata.workflow.clone(),
        status: metadata.status,
        output,
        fault,
        faulted_steps: Vec::new(),
        has_live_branch: metadata.branches != BranchState::Idle,
        waiting: Vec::new(),
        reason: metadata.reason.as_deref().map(|reason| credentials.to_redacted(reason)),
        version: metadata.version.map(|version| version.to_string()),
        caller: metadata.get_caller().map(|caller| caller.instance.clone()),
        created_at: metadata.created_at.into(),
        updated_at: metadata.updated_at.into(),
    })
}

/// As [`summarize_instance`], with a large output and, if the instance is `loaded`, its waits and faulted steps.
pub fn describe_instance(
    rows: &impl ReadRows,
    id: &Arc<str>,
    metadata: &InstanceMetadata,
    loaded: Option<&LoadedInstance>,
) -> Result<InstanceInfo> {
    let mut info = summarize_instance(id, metadata)?;
    if let Some(StoredOutput::Large) = metadata.output {
        // The instance may have been purged since its metadata was read.
        let json = rows.read_record(StoreKey::Output(id))?;
        let json = json.ok_or_else(|| Error::not_found(ResourceKind::Instance, id))?;
        info.output = Some(parse_stored_output(json)?);
    }
    let Some(loaded) = loaded else { return Ok(info) };
    let definition = &loaded.workflow.definition;

    let can_progress = matches!(metadata.status, Status::Waiting | Status::Running) || info.has_live_branch;
    if can_progress && let Some(semaphore) = metadata.get_pending_semaphore() {
        info.waiting = describe_semaphore_wait(rows, id, semaphore)?;
    }
    let free_count = MAX_LISTED_ITEMS - info.waiting.len();
    for (step, wait) in loaded.instance.iter_waits(MAX_EXAMINED_STEPS).take(free_count) {
        info.waiting
            .push(describe_wait(id, loaded, definition[step].label(), wait));
    }
    for faulted in loaded.instance.iter_faulted_steps().take(MAX_LISTED_ITEMS) {
        let step = definition[faulted.step].label().clone();
        info.faulted_steps.push(FaultedStep {
            activation: format!("{step}#{}", faulted.activation.0),
            step,
            code: faulted.fault.code.clone(),
        });
    }
    Ok(info)
}

/// Describes one `wait` of the `step` of the instance `id`.
pub fn describe_wait(id: &str, loaded: &LoadedInstance, step: &Arc<str>, wait: Wait) -> Waiting {
    let step = step.clone();
    match wait.target {
        WaitingFor::Timer(deadline) => Waiting::Timer {
            step,
            until: deadline.into(),
        },
        WaitingFor::Message(queue) => Waiting::Message { step, queue },
        WaitingFor::Task { name, attempt } => Waiting::Task {
            step,
            task: name,
            attempt,
        },
        WaitingFor::Request(name) => {
            let operation = find_operation(&name);
            match operation.and_then(|operation| operation.find_callee(id, &loaded.instance, wait.ticket)) {
                Some(instance) => Waiting::Instance { step, instance },
                None => Waiting::Request { step, operation: name },
            }
        }
    }
}

/// What the instance `id` waits for while its request is queued at `semaphore`.
fn describe_semaphore_wait(rows: &impl ReadRows, id: &str, semaphore: &SemaphoreRef) -> Result<Vec<Waiting>> {
    let mut waits = vec![Waiting::Turn {
        lane: semaphore.label.clone(),
    }];
    if semaphore.kind == SemaphoreKind::Workflow {
        return Ok(waits);
    }
    let owner = semaphore.owner.as_deref().unwrap_or(id);
    if let Some(holder) = find_permit_holder(semaphore, rows)?
        && holder != owner
        && let Some(row) = rows.read_row(StoreKey::Instance(&holder))?
        && let Ok((holder_metadata, _)) = decode_instance_row(&row)
    {
        waits.push(Waiting::Blocker {
            instance: holder.into(),
            status: holder_metadata.status,
        });
    }
    Ok(waits)
}

fn parse_stored_output(json: String) -> Result<Box<RawValue>> {
    RawValue::from_string(json).map_err(Error::from_corruption)
}
