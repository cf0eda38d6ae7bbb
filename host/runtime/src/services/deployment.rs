//! The transactions that deploy and remove workflows and plugins. They require the exclusive catalog lock.

use super::backlog::wake_backlogs;
use super::declared_bindings::replace_declared_bindings;
use super::semaphore::set_concurrency_limit;
use crate::catalog::{Catalog, ValidatedBinding, Workflow};
use crate::context::RuntimeContext;
use crate::model::{Conflict, Error, ResourceKind, Result, WorkflowOrigin, is_storable_name};
use crate::storage::{ReadRows, StoreKey, Transaction};
use wend_sdk::Timestamp;

/// Makes `workflow` the current version of its name, with the `bindings` that its file declares.
pub fn deploy_workflow(
    transaction: &mut Transaction,
    runtime: &RuntimeContext,
    workflow: &Workflow,
    bindings: &[ValidatedBinding],
    now: Timestamp,
) -> Result<()> {
    replace_declared_bindings(transaction, runtime, &workflow.definition.name, bindings, now)?;
    wake_backlogs(transaction, now)?;
    set_concurrency_limit(transaction, &workflow.definition)?;
    runtime.catalog.deploy_workflow(transaction, workflow, now)
}

/// Removes the workflow `name`, with the schedules and triggers that its file declares.
pub fn undeploy_workflow(transaction: &mut Transaction, runtime: &RuntimeContext, name: &str) -> Result<()> {
    let Some(latest) = Catalog::read_versions(transaction, name)?.pop() else {
        return Err(Error::not_found(ResourceKind::Workflow, name));
    };
    let definition = Catalog::read_definition(transaction, latest.digest)?;
    if let WorkflowOrigin::ScheduleStep(schedule) = WorkflowOrigin::from_file_name(&definition.file) {
        return Err(Conflict::ScheduleStep {
            workflow: name.into(),
            schedule: schedule.into(),
        }
        .into());
    }
    let now = runtime.now();
    replace_declared_bindings(transaction, runtime, name, &[], now)?;
    wake_backlogs(transaction, now)?;
    runtime.catalog.undeploy_workflow(transaction, name);
    Ok(())
}

pub fn delete_upload(transaction: &mut Transaction, name: &str) -> Result<()> {
    if !is_storable_name(name) || !transaction.has_row(StoreKey::Upload(name))? {
        return Err(Error::not_found(ResourceKind::UploadedPlugin, name));
    }
    transaction.delete_row(StoreKey::Upload(name));
    Ok(())
}
