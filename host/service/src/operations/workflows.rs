//! Operations on workflows.

use super::plugins::refresh_plugins;
use crate::authorization::{Action, Resource};
use crate::error::{Error, Result};
use crate::service::Service;
use std::path::Path;
use std::sync::Arc;
use wend_host::{Definition, Digest, Page, Reader, Version, Workflow, WorkflowProblem};

/// A deployed workflow's name and current version.
#[non_exhaustive]
pub struct DeployedWorkflow {
    pub name: String,
    pub version: Version,
    /// The reason why the workflow does not link to the installed plugins.
    pub problem: Option<WorkflowProblem>,
}

impl DeployedWorkflow {
    fn from_version(reader: &Reader, name: String, version: Version) -> wend_host::Result<Self> {
        let problem = reader.find_workflow_problem(&name)?;
        Ok(Self { name, version, problem })
    }
}

/// A deployed workflow with its definition and its version history.
#[non_exhaustive]
pub struct WorkflowDetail {
    pub current: DeployedWorkflow,
    /// The compiled current version.
    pub workflow: Arc<Workflow>,
    /// The previous versions, newest first.
    pub earlier_versions: Vec<Version>,
}

/// The options of [`Service::deploy_workflow`].
#[derive(Clone, Copy, Debug, Default)]
pub struct DeployOptions<'a> {
    /// Rejects a source file that declares any other name.
    pub expected_name: Option<&'a str>,
    /// Checks the source file without deploying it.
    pub dry_run: bool,
}

impl Service {
    /// Lists up to `limit` deployed workflows by name, from the cursor `after`.
    pub async fn list_workflows(&self, after: Option<String>, limit: usize) -> Result<Page<DeployedWorkflow>> {
        self.run_query(Resource::Workflows, move |reader| {
            let page = reader.workflows(after.as_deref(), limit)?;
            let mut items = Vec::with_capacity(page.items.len());
            for (name, version) in page.items {
                items.push(DeployedWorkflow::from_version(reader, name, version)?);
            }
            Ok(Page { items, next: page.next })
        })
        .await
    }

    pub async fn get_workflow(&self, name: &str) -> Result<WorkflowDetail> {
        let owned_name = name.to_owned();
        self.run_query(Resource::Workflow(name), move |reader| {
            let (version, earlier_versions) = read_versions(reader, &owned_name)?;
            Ok(WorkflowDetail {
                workflow: reader.version(version.digest)?,
                current: DeployedWorkflow::from_version(reader, owned_name, version)?,
                earlier_versions,
            })
        })
        .await
    }

    /// Lists the versions of the deployed workflow `name`, oldest first. The last is the current version.
    pub async fn list_versions(&self, name: &str) -> Result<Vec<Version>> {
        let owned_name = name.to_owned();
        self.run_query(Resource::Workflow(name), move |reader| reader.versions(&owned_name))
            .await
    }

    /// Returns `version` of workflow `name`, which need not be deployed. The default is the current version.
    pub async fn get_version(&self, name: &str, version: Option<Digest>) -> Result<Arc<Workflow>> {
        let owned_name = name.to_owned();
        let query = move |reader: &Reader| match version {
            Some(digest) => reader.version(digest),
            None => {
                let (current, _) = read_versions(reader, &owned_name)?;
                reader.version(current.digest)
            }
        };
        let workflow = self.run_query(Resource::Workflow(name), query).await?;
        if *workflow.definition.name != *name {
            return Err(Error::VersionNotFound {
                workflow: name.into(),
                version: workflow.digest,
            });
        }
        Ok(workflow)
    }

    /// Lists the deployed workflows that do not link to the installed plugins.
    pub async fn list_workflow_problems(&self) -> Result<Vec<WorkflowProblem>> {
        self.run_query(Resource::Workflows, |reader| reader.list_workflow_problems())
            .await
    }

    /// Returns the reason why workflow `name` does not link to the installed plugins, if it is deployed and does not.
    pub async fn find_workflow_problem(&self, name: &str) -> Result<Option<WorkflowProblem>> {
        let owned_name = name.to_owned();
        self.run_query(Resource::Workflow(name), move |reader| {
            reader.find_workflow_problem(&owned_name)
        })
        .await
    }

    /// Checks `source` against the installed plugins, without caching the result. `file_name` labels the diagnostics.
    pub async fn check_source(&self, file_name: &str, source: &str) -> Result<Definition> {
        let file_name = file_name.to_owned();
        let source = source.to_owned();
        self.run_query(Resource::Plugins, move |reader| {
            reader.library().check_at_time(&file_name, &source, reader.now())
        })
        .await
    }

    /// Compiles `source` and links it to the installed plugins. `file_name` labels the diagnostics.
    pub async fn compile_workflow(&self, file_name: &str, source: &str) -> Result<Arc<Workflow>> {
        let host = self.authorize_operation(Action::Read, Resource::Plugins)?;
        Ok(host.compile(file_name, source).await?)
    }

    /// Compiles `source` against the plugins that are now in the plugin directories, and deploys it. `file_name` labels
    /// the diagnostics.
    pub async fn deploy_workflow(
        &self,
        file_name: &str,
        source: &str,
        options: DeployOptions<'_>,
    ) -> Result<Arc<Workflow>> {
        let resource = options.expected_name.map_or(Resource::Workflows, Resource::Workflow);
        let host = self.authorize_operation(Action::Deploy, resource)?;
        refresh_plugins(host).await;
        let workflow = host.compile(file_name, source).await?;
        let declared_name = &*workflow.definition.name;
        if let Some(expected_name) = options.expected_name
            && expected_name != declared_name
        {
            return Err(Error::WorkflowNameMismatch {
                declared: declared_name.into(),
                expected: expected_name.into(),
            });
        }
        if !options.dry_run {
            host.deploy_version(&workflow).await?;
        }
        Ok(workflow)
    }

    /// Makes `version` the current version of workflow `name`. The default redeploys the current version.
    pub async fn restore_version(&self, name: &str, version: Option<Digest>) -> Result<Arc<Workflow>> {
        let host = self.authorize_operation(Action::Deploy, Resource::Workflow(name))?;
        let workflow = self.get_version(name, version).await?;
        host.deploy_version(&workflow).await?;
        Ok(workflow)
    }

    /// Removes workflow `name` and the schedules and triggers that its file declares. Its instances continue.
    pub async fn undeploy_workflow(&self, name: &str) -> Result<()> {
        let host = self.authorize_operation(Action::Deploy, Resource::Workflow(name))?;
        Ok(host.undeploy(name).await?)
    }

    /// Deploys `workflow`, compiled from the watched file at `path`, unless that file's source is unchanged since its
    /// last deployment. Returns whether it was deployed.
    pub async fn deploy_watched_file(&self, path: &Path, workflow: &Arc<Workflow>) -> Result<bool> {
        let host = self.authorize_operation(Action::Deploy, Resource::Workflow(&workflow.definition.name))?;
        Ok(host.deploy_watched_file(path, workflow).await?)
    }

    /// Records the deletion of each watched file whose path satisfies `is_deleted`. Its workflow stays deployed.
    pub async fn record_deleted_files(&self, is_deleted: impl Fn(&Path) -> bool) -> Result<()> {
        let host = self.authorize_operation(Action::Deploy, Resource::Workflows)?;
        Ok(host.record_deleted_files(is_deleted).await?)
    }

    /// Links each deployed workflow to the installed plugins, logs the broken ones, and releases the deferred starts of
    /// the others.
    pub async fn relink_workflows(&self) -> Result<()> {
        let host = self.authorize_operation(Action::Administer, Resource::Workflows)?;
        Ok(host.check_workflows().await?)
    }
}

/// Returns the current version of workflow `name`, and its previous versions, newest first.
fn read_versions(reader: &Reader, name: &str) -> wend_host::Result<(Version, Vec<Version>)> {
    let mut versions = reader.versions(name)?;
    let current = versions.pop().expect("`Reader::versions` returns at least one version");
    versions.reverse();
    Ok((current, versions))
}
