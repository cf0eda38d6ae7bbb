//! The deployed versions of each workflow name, and the version that a name starts.

use super::definition_record::{Pin, list_components};
use super::plugin_snapshot::PluginSnapshot;
use super::workflow::Workflow;
use super::workflows::Catalog;
use crate::model::{Error, ResourceKind, Result, is_storable_name};
use crate::storage::{LockKey, ReadRows, StoreKey, Transaction, TransactionManager};
use serde::{Deserialize, Serialize};
use std::sync::{Arc, Weak};
use wend_engine::{Digest, Plugin};
use wend_sandbox::Component;
use wend_sdk::Timestamp;

/// The length of one workflow's version history.
const MAX_RETAINED_VERSIONS: usize = 256;

/// One entry in the version history of a workflow.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Version {
    pub digest: Digest,
    pub deployed_at: Timestamp,
}

/// The cached version that a name starts. It is valid only while `plugins` are the installed plugins.
pub(super) struct CurrentVersion {
    workflow: Arc<Workflow>,
    plugins: Weak<PluginSnapshot>,
}

impl Catalog {
    /// The version history of the workflow `name`, oldest first.
    pub fn read_versions(rows: &impl ReadRows, name: &str) -> Result<Vec<Version>> {
        if !is_storable_name(name) {
            return Ok(Vec::new());
        }
        Ok(rows.read_record(StoreKey::Workflow(name))?.unwrap_or_default())
    }

    /// Whether another version of `workflow` is deployed, or one of its plugins has been replaced.
    pub fn is_outdated(&self, rows: &impl ReadRows, workflow: &Workflow) -> bool {
        let versions = Self::read_versions(rows, &workflow.definition.name).unwrap_or_default();
        let Some(latest) = versions.last() else {
            return false;
        };
        let snapshot = self.library.get_snapshot();
        let is_replaced = |component: &Component| {
            !snapshot.is_installed(&Pin::from_component(component))
                && snapshot.has_component_named(&component.descriptor().name)
        };
        latest.digest != workflow.digest || list_components(&workflow.definition).any(is_replaced)
    }

    /// The version that `name` starts, if it is cached for the installed plugins.
    pub fn get_cached_current_version(&self, name: &str) -> Option<Arc<Workflow>> {
        let current_versions = self.current.read();
        let current = current_versions.get(name)?;
        if current.plugins.as_ptr() != Arc::as_ptr(&self.library.get_snapshot()) {
            return None;
        }
        Some(current.workflow.clone())
    }

    fn cache_current_version(&self, name: &str, workflow: &Arc<Workflow>, snapshot: &Arc<PluginSnapshot>) {
        let current = CurrentVersion {
            workflow: workflow.clone(),
            plugins: Arc::downgrade(snapshot),
        };
        self.current.write().insert(name.into(), current);
    }

    /// The version that `name` starts: its latest source, linked to the installed builds. If those have changed, the
    /// relinked version is deployed.
    ///
    /// # Errors
    /// [`Error::Conflict`] if the workflow is broken.
    pub fn resolve_current_version(
        &self,
        transactions: &TransactionManager,
        name: &str,
        now: Timestamp,
    ) -> Result<Arc<Workflow>> {
        loop {
            if let Some(workflow) = self.get_cached_current_version(name) {
                return Ok(workflow);
            }
            let snapshot = self.library.get_snapshot();
            if let Some(resolve_source) = &self.source_resolver
                && let Some((file, source)) = resolve_source(name)
            {
                let workflow = self.compile_workflow(&file, &source, now)?;
                self.cache_current_version(name, &workflow, &snapshot);
                return Ok(workflow);
            }
            let Some(latest) = Self::read_versions(transactions, name)?.pop() else {
                return Err(Error::not_found(ResourceKind::Workflow, name));
            };
            let workflow = self
                .link_deployed_version(transactions, name, latest.digest, &snapshot)?
                .into_workflow()?;
            transactions.run_transaction(|transaction| {
                if workflow.digest == latest.digest {
                    transaction.acquire_shared_lock(LockKey::Catalog)?;
                } else {
                    transaction.acquire_exclusive_lock(LockKey::Catalog)?;
                }
                // If another version was deployed during linking, the loop starts again.
                if Self::read_versions(transaction, name)?.last() == Some(&latest) {
                    self.deploy_workflow(transaction, &workflow, now)?;
                    self.cache_current_version(name, &workflow, &snapshot);
                }
                Ok(())
            })?;
        }
    }

    /// Makes `workflow` the version that its name starts. Unless it already is, the catalog must be locked exclusively.
    pub fn deploy_workflow(&self, transaction: &mut Transaction, workflow: &Workflow, now: Timestamp) -> Result<()> {
        let name = &*workflow.definition.name;
        let mut versions = Self::read_versions(transaction, name)?;
        if versions.last().is_none_or(|latest| latest.digest != workflow.digest) {
            workflow.store_version(transaction)?;
            versions.push(Version {
                digest: workflow.digest,
                deployed_at: now,
            });
            let excess_count = versions.len().saturating_sub(MAX_RETAINED_VERSIONS);
            versions.drain(..excess_count);
            transaction.put_record(StoreKey::Workflow(name), &versions);
        }
        self.current.write().remove(name);
        Ok(())
    }

    /// Deletes the version history of `name`. The catalog must be locked exclusively.
    pub fn undeploy_workflow(&self, transaction: &mut Transaction, name: &str) {
        transaction.delete_row(StoreKey::Workflow(name));
        self.current.write().remove(name);
    }
}

wend_engine::record!(Version);
