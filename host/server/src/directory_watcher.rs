//! Applies the changes in a host's plugin and workflow directories.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Weak};
use std::time::Duration;
use wend_host::files::{self, FileFingerprint};
use wend_host::{PluginProblem, Plugins, check_configuration};
use wend_service::{Error, ErrorKind, Result, Service};

/// Unlike change notifications, polling works on every file system, and detects the symbolic link swaps of mounted
/// volumes.
const POLL_INTERVAL: Duration = Duration::from_millis(400);

/// Reloads a host's plugin directories, and deploys the files in its workflow directories.
pub struct DirectoryWatcher {
    service: Service,
    workflow_directories: Vec<PathBuf>,
    files: BTreeMap<PathBuf, WatchedFile>,
    /// The installed plugins at the previous poll.
    plugins: Weak<Plugins>,
    /// The plugin files that failed to load at the previous poll.
    plugin_problems: Vec<PluginProblem>,
    /// The error of the previous poll, retained so that a persistent error is logged once.
    last_error: Option<String>,
}

struct WatchedFile {
    fingerprint: FileFingerprint,
    state: FileState,
    /// The name of the workflow that was last deployed from this file.
    workflow_name: Option<Arc<str>>,
}

impl WatchedFile {
    fn new(fingerprint: FileFingerprint, state: FileState) -> Self {
        Self {
            fingerprint,
            state,
            workflow_name: None,
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
enum FileState {
    /// The file changed since the previous poll, so a write may be in progress.
    Changing,
    /// The file is stable, and awaits deployment.
    Pending,
    Deployed,
    /// The file is invalid. It is retried when it or the plugins change.
    Rejected,
    /// A name that the file declares is in use. That can change at any time, so it is retried at every poll.
    NameConflict,
}

/// The reason why a file was not deployed.
#[derive(Debug, thiserror::Error)]
enum DeployError {
    #[error("{other_path:?} is also named `{workflow_name}`; rename or remove one of the files")]
    DuplicateName {
        other_path: PathBuf,
        workflow_name: Arc<str>,
    },
    #[error(transparent)]
    Service(#[from] Error),
}

impl DeployError {
    /// Whether the cause is the host or its store, and not the file.
    fn is_host_failure(&self) -> bool {
        use wend_host::Error::{Stopped, Store};
        matches!(self, Self::Service(Error::Host(Store(_) | Stopped)))
    }

    fn to_file_state(&self) -> FileState {
        match self {
            Self::DuplicateName { .. } => FileState::NameConflict,
            Self::Service(error) if error.kind() == ErrorKind::Conflict => FileState::NameConflict,
            Self::Service(_) => FileState::Rejected,
        }
    }
}

impl DirectoryWatcher {
    /// Deploys the new and changed files in `workflow_directories`. An invalid file is logged, and does not affect the
    /// others.
    ///
    /// # Errors
    /// A directory cannot be read, or the store fails.
    pub async fn load_workflows(service: Service, workflow_directories: Vec<PathBuf>) -> Result<Self> {
        let inventory = service.list_plugins().await?;
        let mut files = BTreeMap::new();
        for (path, fingerprint) in list_workflow_files(&workflow_directories)? {
            files.insert(path, WatchedFile::new(fingerprint, FileState::Pending));
        }
        let mut watcher = Self {
            service,
            workflow_directories,
            files,
            plugins: Arc::downgrade(&inventory.plugins),
            plugin_problems: inventory.problems,
            last_error: None,
        };
        watcher.deploy_pending_files().await;
        watcher
            .record_deleted_files(|path| watcher.files.contains_key(path))
            .await?;
        Ok(watcher)
    }

    /// Polls the directories and applies each valid change. Never returns.
    pub async fn watch_directories(mut self) {
        self.relink_workflows().await;
        loop {
            tokio::time::sleep(POLL_INTERVAL).await;
            match self.poll_directories().await {
                Ok(()) => self.last_error = None,
                Err(error) => self.log_poll_error(error.to_string()),
            }
            self.deploy_pending_files().await;
        }
    }

    fn log_poll_error(&mut self, message: String) {
        if self.last_error.as_ref() != Some(&message) {
            tracing::warn!("{message}; the loaded plugins and workflows are retained");
            self.last_error = Some(message);
        }
    }

    async fn poll_directories(&mut self) -> anyhow::Result<()> {
        // An unreadable plugin directory must not delay the changes in the other directories.
        let reload_result = self.service.reload_plugins().await;
        self.detect_plugin_changes().await?;
        self.detect_workflow_changes().await?;
        Ok(reload_result?)
    }

    async fn detect_plugin_changes(&mut self) -> Result<()> {
        let inventory = self.service.list_plugins().await?;
        for problem in &inventory.problems {
            if !self.plugin_problems.contains(problem) {
                tracing::warn!("a plugin failed to load: {:?}", problem.to_string());
            }
        }
        self.plugin_problems = inventory.problems;

        let plugins = Arc::downgrade(&inventory.plugins);
        if plugins.ptr_eq(&self.plugins) {
            return Ok(());
        }
        self.plugins = plugins;
        tracing::info!("the installed plugins have changed");
        // A file may have been rejected because of a missing plugin.
        for file in self.files.values_mut() {
            if file.state == FileState::Rejected {
                file.state = FileState::Pending;
            }
        }
        self.relink_workflows().await;
        Ok(())
    }

    async fn detect_workflow_changes(&mut self) -> anyhow::Result<()> {
        let directories = self.workflow_directories.clone();
        let fingerprints = tokio::task::spawn_blocking(move || list_workflow_files(&directories)).await??;
        self.remove_deleted_files(|path| fingerprints.contains_key(path))
            .await?;
        for (path, fingerprint) in fingerprints {
            let new_file = WatchedFile::new(None, FileState::Changing);
            let file = self.files.entry(path).or_insert(new_file);
            if file.fingerprint != fingerprint {
                file.fingerprint = fingerprint;
                file.state = FileState::Changing;
            } else if file.state == FileState::Changing {
                file.state = FileState::Pending;
            }
        }
        Ok(())
    }

    /// Stops tracking each file for which `exists` is false.
    async fn remove_deleted_files(&mut self, exists: impl Fn(&Path) -> bool) -> Result<()> {
        if self.files.keys().all(|path| exists(path)) {
            return Ok(());
        }
        self.record_deleted_files(&exists).await?;
        for (path, file) in self.files.extract_if(.., |path, _| !exists(path)) {
            if let Some(name) = file.workflow_name {
                tracing::info!("{path:?} was deleted; its workflow stays deployed until `wend undeploy {name}`");
            }
        }
        Ok(())
    }

    /// Records in the store the deletion of each file of the watched directories for which `exists` is false.
    async fn record_deleted_files(&self, exists: impl Fn(&Path) -> bool) -> Result<()> {
        let is_watched = |path: &Path| {
            self.workflow_directories
                .iter()
                .any(|directory| path.parent() == Some(directory))
        };
        self.service
            .record_deleted_files(|path| is_watched(path) && !exists(path))
            .await
    }

    /// Logs the broken workflows. The plugins may have been changed by another host, or while this one was stopped.
    async fn relink_workflows(&self) {
        if let Err(error) = self.service.relink_workflows().await {
            tracing::warn!("cannot link the deployed workflows to the installed plugins: {error}");
        }
    }

    async fn deploy_pending_files(&mut self) {
        let mut pending_paths = Vec::new();
        for (path, file) in &self.files {
            if matches!(file.state, FileState::Pending | FileState::NameConflict) {
                pending_paths.push(path.clone());
            }
        }
        for path in pending_paths {
            let result = self.deploy_file(&path).await;
            let Some(file) = self.files.get_mut(&path) else {
                continue;
            };
            match result {
                Ok(workflow_name) => {
                    file.state = FileState::Deployed;
                    file.workflow_name = Some(workflow_name);
                }
                // The remaining files keep their state, so the next poll retries them.
                Err(error) if error.is_host_failure() => return,
                Err(error) => {
                    let new_state = error.to_file_state();
                    if new_state != file.state {
                        tracing::warn!("cannot deploy {path:?}; any previous version stays deployed:\n{error}");
                    }
                    file.state = new_state;
                }
            }
        }
    }

    /// Deploys the file at `path`, and returns the name of its workflow.
    async fn deploy_file(&self, path: &Path) -> Result<Arc<str>, DeployError> {
        let source = files::read_source(path).map_err(Error::from)?;
        let workflow = self
            .service
            .compile_workflow(&path.display().to_string(), &source)
            .await?;
        let name = &workflow.definition.name;
        for (other_path, other_file) in &self.files {
            if other_path != path && other_file.workflow_name.as_ref() == Some(name) {
                return Err(DeployError::DuplicateName {
                    other_path: other_path.clone(),
                    workflow_name: name.clone(),
                });
            }
        }

        let is_deployed = self.service.deploy_watched_file(path, &workflow).await?;
        if is_deployed {
            tracing::info!("{name} is at version {:?}, from {path:?}", workflow.digest);
        } else {
            tracing::info!("{path:?} is unchanged since its last deployment, so {name} is not deployed again");
        }
        let report = check_configuration(&workflow.definition);
        if !report.problems.is_empty() {
            tracing::warn!("\n{report}");
        }
        Ok(name.clone())
    }
}

/// Lists the workflow files in `directories`, each with its fingerprint.
fn list_workflow_files(directories: &[PathBuf]) -> Result<BTreeMap<PathBuf, FileFingerprint>> {
    let mut fingerprints = BTreeMap::new();
    for directory in directories {
        for path in files::list_directory(directory)? {
            if files::is_source(&path) && !files::is_scenario(&path) {
                let fingerprint = files::read_fingerprint(&path);
                fingerprints.insert(path, fingerprint);
            }
        }
    }
    Ok(fingerprints)
}
