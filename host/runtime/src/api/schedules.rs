//! Schedules.

use super::host::Host;
use crate::catalog::ValidatedBinding;
use crate::context::RuntimeContext;
use crate::model::{BindingKind, InvalidRequest, Result, ScheduleSpec};
use crate::services::{ScheduleInfo, backfill_schedule, remove_binding, run_schedule_now, set_paused, store_binding};
use crate::storage::CommitHandle;
use wend_sdk::Timestamp;

impl Host {
    /// Adds or changes the schedule `name`. An unchanged `spec` keeps the schedule's next slot.
    ///
    /// # Errors
    /// The rule is invalid or can never fire, the workflow is not deployed, or the input does not match its schemas.
    pub async fn put_schedule(&self, name: &str, spec: ScheduleSpec) -> Result<ScheduleInfo> {
        spec.check_new_schedule()?;
        if let Some(workflow) = &spec.workflow {
            let version = self.resolve_current_version(workflow).await?;
            version
                .definition
                .accept(spec.input.clone())
                .map_err(|cause| InvalidRequest::WorkflowInput { cause })?;
        }
        let now = self.runtime.now();
        let owned_name = name.to_owned();
        let binding = self
            .run_blocking_work(move |runtime| {
                ValidatedBinding::from_schedule(&owned_name, &spec, now)?.with_step(&runtime.catalog, &spec, now)
            })
            .await?;
        self.run_exclusive_transaction(|transaction| store_binding(&binding, transaction, &self.runtime, None, now))
            .await?;
        self.schedule(name)
    }

    /// Removes the schedule `name` and its log. The instances that it has started continue.
    pub async fn remove_schedule(&self, name: &str) -> Result<()> {
        self.run_exclusive_transaction(|transaction| {
            remove_binding(BindingKind::Schedule, transaction, &self.runtime, name)
        })
        .await
    }

    /// Pauses or resumes the schedule `name`. Slots that pass while it is paused never run.
    pub async fn pause_schedule(&self, name: &str, paused: bool) -> Result<ScheduleInfo> {
        self.update_schedule(name, move |runtime, name| set_paused(runtime, name, paused))
            .await?;
        self.schedule(name)
    }

    /// Starts a run of the schedule `name` now, even if it is paused, and returns the instance's id.
    pub async fn run_schedule(&self, name: &str) -> Result<Vec<String>> {
        self.update_schedule(name, run_schedule_now).await
    }

    /// Runs the slots from `from` to `to` that have not run, in order, and returns the ids of their instances.
    ///
    /// # Errors
    /// `from` is after `to`, `to` is in the future, or the range has more than 10,000 slots.
    pub async fn backfill(&self, name: &str, from: Timestamp, to: Timestamp) -> Result<Vec<String>> {
        self.update_schedule(name, move |runtime, name| backfill_schedule(runtime, name, from, to))
            .await
    }

    /// Runs `update` on the schedule `name`, and returns the ids of the instances that it starts, once they exist.
    async fn update_schedule(
        &self,
        name: &str,
        update: impl FnOnce(&RuntimeContext, &str) -> Result<(Vec<String>, CommitHandle)> + Send + 'static,
    ) -> Result<Vec<String>> {
        let name = name.to_owned();
        let (started_ids, commit) = self.run_blocking_work(move |runtime| update(runtime, &name)).await?;
        self.get_backend().wait_until_durable(commit).await?;
        self.wait_until_visible(&started_ids).await;
        Ok(started_ids)
    }
}
