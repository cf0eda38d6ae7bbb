//! Operations on instances.

use crate::authorization::{Action, Resource};
use crate::error::Result;
use crate::service::Service;
use std::collections::BTreeMap;
use std::sync::Arc;
use wend_host::{
    Digest, Filter, HistoryEntry, InstanceDetail, InstanceInfo, Json, Migrated, Page, Signal, Start, Started, Status,
    Workflow,
};

/// The number of instances, by workflow name and status.
pub type InstanceCounts = BTreeMap<(String, Status), u64>;

impl Service {
    /// Starts an instance of the current version of the deployed workflow `name`.
    pub async fn start_instance(&self, name: &str, start: Start) -> Result<Started> {
        let host = self.authorize_operation(Action::Start, Resource::Workflow(name))?;
        Ok(host.start(name, start).await?)
    }

    /// Starts an instance of `workflow`. It need not be deployed, so this also requires the permission to deploy it.
    pub async fn start_version(&self, workflow: &Arc<Workflow>, start: Start) -> Result<Started> {
        let resource = Resource::Workflow(&workflow.definition.name);
        self.authorize_operation(Action::Deploy, resource)?;
        let host = self.authorize_operation(Action::Start, resource)?;
        Ok(host.start_version(workflow, start).await?)
    }

    /// Appends `message` to `queue` of instance `id`, unless that queue has already accepted `idempotency_key`.
    pub async fn send_message(
        &self,
        id: &str,
        queue: &str,
        message: &Json,
        idempotency_key: Option<&str>,
    ) -> Result<InstanceInfo> {
        let host = self.authorize_operation(Action::Send, Resource::Instance(id))?;
        Ok(host.send(id, queue, message, idempotency_key).await?)
    }

    /// Cancels, terminates, suspends or resumes instance `id`, or retries or skips its faulted steps.
    pub async fn send_signal(&self, id: &str, signal: Signal) -> Result<InstanceInfo> {
        let host = self.authorize_operation(Action::Control, Resource::Instance(id))?;
        Ok(host.signal(id, signal).await?)
    }

    /// Migrates instance `id` to `version`. The default is the current version, linked to the plugins that are now in
    /// the plugin directories.
    pub async fn migrate_instance(&self, id: &str, version: Option<Digest>, dry_run: bool) -> Result<Migrated> {
        let host = self.authorize_operation(Action::Control, Resource::Instance(id))?;
        if version.is_none() {
            super::plugins::refresh_plugins(host).await;
        }
        Ok(host.migrate(id, version, dry_run).await?)
    }

    /// Waits until instance `id` has ended or faulted.
    pub async fn wait_for_instance(&self, id: &str) -> Result<InstanceInfo> {
        let host = self.authorize_operation(Action::Read, Resource::Instance(id))?;
        Ok(host.wait(id).await?)
    }

    /// Returns the status, the output or fault, and the pending waits of instance `id`.
    pub async fn get_instance(&self, id: &str) -> Result<InstanceInfo> {
        let owned_id = id.to_owned();
        self.run_query(Resource::Instance(id), move |reader| reader.instance(&owned_id))
            .await
    }

    /// Returns instance `id` with its live steps, variables and queues.
    pub async fn inspect_instance(&self, id: &str) -> Result<InstanceDetail> {
        let owned_id = id.to_owned();
        self.run_query(Resource::Instance(id), move |reader| reader.inspect(&owned_id))
            .await
    }

    /// Returns up to `limit` history entries of instance `id` whose numbers exceed `after`, oldest first.
    pub async fn get_history(&self, id: &str, after: u64, limit: usize) -> Result<Page<HistoryEntry>> {
        let owned_id = id.to_owned();
        self.run_query(Resource::Instance(id), move |reader| {
            reader.history(&owned_id, after, limit)
        })
        .await
    }

    /// Lists up to `limit` instances that match `filter`, from the cursor `after`.
    pub async fn list_instances(
        &self,
        filter: Filter,
        after: Option<String>,
        limit: usize,
    ) -> Result<Page<InstanceInfo>> {
        self.run_query(Resource::Instances, move |reader| {
            reader.list(&filter, after.as_deref(), limit)
        })
        .await
    }

    pub async fn count_instances(&self) -> Result<InstanceCounts> {
        self.run_query(Resource::Instances, |reader| reader.counts()).await
    }
}
