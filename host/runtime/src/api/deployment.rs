//! Deploying workflows and uploading plugins.

use super::host::Host;
use crate::catalog::{LoadedComponent, Workflow, validate_declared_bindings};
use crate::model::{Conflict, InvalidRequest, Result};
use crate::services::{
    delete_upload, deploy_workflow, mark_deleted_files, record_watched_file, undeploy_workflow, wake_backlogs,
};
use crate::storage::Transaction;
use std::sync::Arc;
use wend_sandbox::{Component, Origin};

impl Host {
    /// Checks a workflow and links it to the loaded plugins, without deploying it. `file` names it in messages.
    ///
    /// # Errors
    /// [`Error::Definition`], with every problem in the file.
    pub async fn compile(&self, file: &str, source: &str) -> Result<Arc<Workflow>> {
        let (file, source) = (file.to_owned(), source.to_owned());
        self.run_blocking_work(move |runtime| runtime.catalog.compile_workflow(&file, &source, runtime.now()))
            .await
    }

    /// Reads the plugin directories again, and loads their new and changed files.
    ///
    /// # Errors
    /// A directory cannot be read. The plugins that were loaded from it stay loaded.
    pub async fn reload_plugins(&self) -> Result<()> {
        let has_changed = self
            .run_blocking_work(|runtime| runtime.catalog.library.reload())
            .await?;
        if has_changed {
            self.check_workflows().await?;
        }
        Ok(())
    }

    /// Links each deployed workflow to the installed plugins, logs the broken ones, and releases the deferred starts of
    /// the others. The host's own methods do this whenever they change the plugins.
    pub async fn check_workflows(&self) -> Result<()> {
        self.run_blocking_work(|runtime| runtime.catalog.list_problems(&runtime.transactions))
            .await?;
        self.run_exclusive_transaction(|transaction| wake_backlogs(transaction, self.runtime.now()))
            .await
    }

    /// `workflow` itself, or its source linked to the builds that have replaced those that it pins.
    pub(super) async fn link_to_installed(&self, workflow: &Arc<Workflow>) -> Result<Arc<Workflow>> {
        let workflow = workflow.clone();
        if self.runtime.catalog.has_installed_builds(&workflow) {
            return Ok(workflow);
        }
        self.run_blocking_work(move |runtime| runtime.catalog.relink_workflow(&runtime.transactions, &workflow))
            .await
    }

    /// Makes a workflow the current version of its name, with the schedules and triggers that its file declares.
    /// Existing instances keep their version.
    ///
    /// # Errors
    /// As for [`compile`](Self::compile); or the file declares a schedule or trigger whose name is in use.
    pub async fn deploy(&self, file: &str, source: &str) -> Result<Arc<Workflow>> {
        let workflow = self.compile(file, source).await?;
        self.deploy_version(&workflow).await?;
        Ok(workflow)
    }

    /// Deploys a workflow that has been compiled, or an earlier version.
    ///
    /// # Errors
    /// [`Error::Conflict`] if `workflow` does not link to the installed plugins.
    pub async fn deploy_version(&self, workflow: &Arc<Workflow>) -> Result<()> {
        let workflow = self.link_to_installed(workflow).await?;
        self.deploy_version_if(&workflow, |_| Ok(true)).await?;
        Ok(())
    }

    /// Deploys `workflow`, compiled from the watched file at `path`, unless that file's source is unchanged since it
    /// was last deployed. Returns whether it was deployed.
    ///
    /// # Errors
    /// As for [`deploy`](Self::deploy).
    pub async fn deploy_watched_file(&self, path: &std::path::Path, workflow: &Arc<Workflow>) -> Result<bool> {
        self.deploy_version_if(workflow, |transaction| record_watched_file(transaction, path, workflow))
            .await
    }

    /// Records the deletion of each watched file whose path satisfies `is_deleted`. Its workflow stays deployed.
    pub async fn record_deleted_files(&self, is_deleted: impl Fn(&std::path::Path) -> bool) -> Result<()> {
        self.run_exclusive_transaction(|transaction| mark_deleted_files(transaction, is_deleted))
            .await
    }

    /// Deploys `workflow` if `condition`, which runs in the same transaction, returns true. Returns that result.
    async fn deploy_version_if(
        &self,
        workflow: &Arc<Workflow>,
        condition: impl FnOnce(&mut Transaction) -> Result<bool>,
    ) -> Result<bool> {
        let now = self.runtime.now();
        let owned_workflow = workflow.clone();
        let bindings = self
            .run_blocking_work(move |runtime| {
                validate_declared_bindings(&runtime.catalog, &owned_workflow.definition, now)
            })
            .await?;
        self.run_exclusive_transaction(|transaction| {
            let should_deploy = condition(transaction)?;
            if should_deploy {
                deploy_workflow(transaction, &self.runtime, workflow, &bindings, now)?;
            }
            Ok(should_deploy)
        })
        .await
    }

    /// Removes the workflow `name`, with the schedules and triggers that its file declares. Its instances continue.
    pub async fn undeploy(&self, name: &str) -> Result<()> {
        self.run_exclusive_transaction(|transaction| undeploy_workflow(transaction, &self.runtime, name))
            .await
    }

    /// Stores and installs a plugin, in place of any earlier upload with the same name.
    ///
    /// # Errors
    /// `bytes` are not a plugin that this host can run, a built-in plugin or one in a directory has the same name, or
    /// the plugin would break a deployed workflow.
    pub async fn upload_plugin(&self, bytes: Vec<u8>) -> Result<Arc<Component>> {
        let upload = self.load_upload(bytes).await?;
        let candidate = self.library().preview_upload(&upload);
        let problems = self
            .run_blocking_work(move |runtime| runtime.catalog.list_new_problems(&runtime.transactions, &candidate))
            .await?;
        if !problems.is_empty() {
            return Err(Conflict::PluginBreaksWorkflows {
                plugin: upload.get_name().into(),
                problems,
            }
            .into());
        }
        self.store_upload(upload).await
    }

    /// As [`upload_plugin`](Self::upload_plugin), even if the plugin breaks deployed workflows.
    pub async fn force_upload_plugin(&self, bytes: Vec<u8>) -> Result<Arc<Component>> {
        self.store_upload(self.load_upload(bytes).await?).await
    }

    async fn load_upload(&self, bytes: Vec<u8>) -> Result<LoadedComponent> {
        let upload = self
            .run_blocking_work(move |runtime| {
                let result = runtime.catalog.library.compile_component(bytes.into(), Origin::Upload);
                result.map_err(|error| {
                    InvalidRequest::Plugin {
                        cause: error.to_string(),
                    }
                    .into()
                })
            })
            .await?;
        if let Some(other_origin) = self.library().find_name_conflict(&upload) {
            return Err(Conflict::PluginName {
                name: upload.get_name().into(),
                other_origin,
            }
            .into());
        }
        Ok(upload)
    }

    async fn store_upload(&self, upload: LoadedComponent) -> Result<Arc<Component>> {
        self.run_exclusive_transaction(|transaction| self.runtime.catalog.store_upload(transaction, &upload))
            .await?;
        self.reload_uploads().await?;
        Ok(upload.component)
    }

    async fn reload_uploads(&self) -> Result<()> {
        self.run_blocking_work(|runtime| runtime.catalog.load_uploads(&runtime.transactions))
            .await?;
        self.check_workflows().await
    }

    /// Uninstalls an uploaded plugin. Running instances keep it, and the deployed workflows that use it are broken.
    pub async fn remove_plugin(&self, name: &str) -> Result<()> {
        self.run_exclusive_transaction(|transaction| delete_upload(transaction, name))
            .await?;
        self.reload_uploads().await
    }
}
