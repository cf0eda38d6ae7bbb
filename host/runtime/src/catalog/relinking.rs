//! Linking a deployed workflow to the builds that are installed now, which are the only ones that new instances run.

use super::definition_record::{DefinitionRecord, Pin};
use super::deployments::Version;
use super::plugin_snapshot::PluginSnapshot;
use super::workflow::Workflow;
use super::workflows::Catalog;
use crate::model::{Result, WorkflowProblem};
use crate::storage::{KeyKind, ReadRows, decode_key_name};
use std::collections::HashMap;
use std::sync::{Arc, Weak};
use wend_engine::Digest;
use wend_engine::definition::{Linkage, PluginBindings, Problem, Report, Severity};
use wend_engine::{Plugin, Plugins, codec};
use wend_sandbox::{Component, GrantScope, Origin};

/// The maximum number of errors of one workflow that a [`WorkflowProblem`] describes.
const MAX_DESCRIBED_ERRORS: usize = 3;

/// The outcome of linking to the installed builds.
pub(super) enum LinkOutcome {
    Linked(Arc<Workflow>),
    Broken(WorkflowProblem),
}

impl LinkOutcome {
    pub fn into_workflow(self) -> Result<Arc<Workflow>> {
        match self {
            Self::Linked(workflow) => Ok(workflow),
            Self::Broken(problem) => Err(problem.into()),
        }
    }

    fn to_problem(&self) -> Option<WorkflowProblem> {
        match self {
            Self::Linked(_) => None,
            Self::Broken(problem) => Some(problem.clone()),
        }
    }
}

/// Whether each workflow version links to one set of installed plugins.
#[derive(Default)]
pub(super) struct LinkCache {
    snapshot: Weak<PluginSnapshot>,
    problems: HashMap<Digest, Option<WorkflowProblem>>,
}

impl LinkCache {
    /// Returns the entries for `snapshot`, and discards those of any other snapshot.
    fn select_snapshot(&mut self, snapshot: &Arc<PluginSnapshot>) -> &mut HashMap<Digest, Option<WorkflowProblem>> {
        if self.snapshot.as_ptr() != Arc::as_ptr(snapshot) {
            *self = Self {
                snapshot: Arc::downgrade(snapshot),
                problems: HashMap::new(),
            };
        }
        &mut self.problems
    }
}

impl Catalog {
    /// The problem of the workflow `name`, if it is deployed and broken. It starts no transaction of its own.
    pub fn find_problem(&self, rows: &impl ReadRows, name: &str) -> Result<Option<WorkflowProblem>> {
        if self.get_cached_current_version(name).is_some() {
            return Ok(None);
        }
        let Some(latest) = Self::read_versions(rows, name)?.pop() else {
            return Ok(None);
        };
        self.check_version(rows, name, latest.digest, &self.library.get_snapshot())
    }

    /// The problems of all deployed workflows, by name.
    pub fn list_problems(&self, rows: &impl ReadRows) -> Result<Vec<WorkflowProblem>> {
        let snapshot = self.library.get_snapshot();
        let mut problems = Vec::new();
        for_each_deployed_workflow(rows, |name, digest| {
            problems.extend(self.check_version(rows, name, digest, &snapshot)?);
            Ok(())
        })?;
        Ok(problems)
    }

    /// The problems that the deployed workflows would gain if `candidate` replaced the installed plugins.
    pub fn list_new_problems(&self, rows: &impl ReadRows, candidate: &PluginSnapshot) -> Result<Vec<WorkflowProblem>> {
        let snapshot = self.library.get_snapshot();
        let mut problems = Vec::new();
        for_each_deployed_workflow(rows, |name, digest| {
            if self.check_version(rows, name, digest, &snapshot)?.is_none() {
                let record = Self::read_definition(rows, digest)?;
                problems.extend(self.link_version(rows, name, digest, &record, candidate)?.to_problem());
            }
            Ok(())
        })?;
        Ok(problems)
    }

    /// Links `workflow`, which need not be stored, to the installed builds.
    pub fn relink_workflow(&self, rows: &impl ReadRows, workflow: &Workflow) -> Result<Arc<Workflow>> {
        let name = &workflow.definition.name;
        let snapshot = self.library.get_snapshot();
        self.link_version(rows, name, workflow.digest, &workflow.record, &snapshot)?
            .into_workflow()
    }

    /// Whether every build that `workflow` pins is installed.
    pub fn has_installed_builds(&self, workflow: &Workflow) -> bool {
        let snapshot = self.library.get_snapshot();
        workflow.record.list_pins().all(|pin| snapshot.is_installed(&pin))
    }

    fn check_version(
        &self,
        rows: &impl ReadRows,
        name: &str,
        digest: Digest,
        snapshot: &Arc<PluginSnapshot>,
    ) -> Result<Option<WorkflowProblem>> {
        if let Some(cached_problem) = self.link_cache.lock().select_snapshot(snapshot).get(&digest) {
            return Ok(cached_problem.clone());
        }
        Ok(self.link_deployed_version(rows, name, digest, snapshot)?.to_problem())
    }

    /// Links the stored version `digest` of the workflow `name` to `snapshot`. A problem is logged and cached.
    pub(super) fn link_deployed_version(
        &self,
        rows: &impl ReadRows,
        name: &str,
        digest: Digest,
        snapshot: &Arc<PluginSnapshot>,
    ) -> Result<LinkOutcome> {
        if let Some(Some(problem)) = self.link_cache.lock().select_snapshot(snapshot).get(&digest) {
            return Ok(LinkOutcome::Broken(problem.clone()));
        }
        let outcome = self.link_version(rows, name, digest, &Self::read_definition(rows, digest)?, snapshot)?;
        let problem = outcome.to_problem();
        if let Some(problem) = &problem {
            tracing::error!("{problem}");
        }
        self.link_cache.lock().select_snapshot(snapshot).insert(digest, problem);
        Ok(outcome)
    }

    fn link_version(
        &self,
        rows: &impl ReadRows,
        name: &str,
        digest: Digest,
        record: &DefinitionRecord,
        snapshot: &PluginSnapshot,
    ) -> Result<LinkOutcome> {
        if record.list_pins().all(|pin| snapshot.is_installed(&pin)) {
            match self.load_version(rows, digest) {
                Ok(unchanged) => return Ok(LinkOutcome::Linked(unchanged)),
                Err(error) if error.is_outage() => return Err(error),
                Err(_) => {}
            }
        }
        let report_broken = |cause| {
            LinkOutcome::Broken(WorkflowProblem {
                workflow: name.into(),
                file: record.file.clone(),
                cause,
            })
        };
        let bindings = match &record.plugin_bindings {
            Some(bindings) => bindings.clone(),
            None => match self.load_version(rows, digest) {
                Ok(pinned) => pinned.definition.collect_plugin_bindings(),
                Err(error) if error.is_outage() => return Err(error),
                Err(error) => return Ok(report_broken(error.to_string())),
            },
        };

        let mut plugins = Plugins::clone(&snapshot.plugins);
        for pin in record.list_pins() {
            if let Some(component) = self.find_retained_build(rows, &pin, snapshot)? {
                plugins.add(component);
            }
        }
        // A new release's built-in components accept every property that the earlier ones did.
        let builds = plugins
            .iter()
            .filter(|plugin| !plugin.is_built_in())
            .filter_map(|plugin| plugin.digest());
        let unchecked_builds: Vec<_> = builds.filter(|build| !record.pins.contains(build)).collect();
        let linkage = Linkage {
            plugin_bindings: Some(&bindings),
            unchecked_builds: &unchecked_builds,
        };
        Ok(match self.compile_stored_definition(record, &plugins, linkage) {
            Ok(definition) => LinkOutcome::Linked(self.cache_new_version(definition)),
            Err(report) => report_broken(describe_errors(&report, &bindings)),
        })
    }

    /// The build of `pin`, if no build of its plugin is available although the operator has not removed it: its name
    /// conflicts with another file's, or its file has been corrupt since the host started.
    fn find_retained_build(
        &self,
        rows: &impl ReadRows,
        pin: &Pin,
        snapshot: &PluginSnapshot,
    ) -> Result<Option<Arc<Component>>> {
        if let Some(conflicting) = snapshot.conflicting.get(&pin.digest) {
            return Ok(Some(conflicting.component.clone()));
        }
        if snapshot.never_loaded.is_empty() || !matches!(pin.origin, Origin::File(_) | Origin::Unrecorded) {
            return Ok(None);
        }
        let component = match self.load_pin(rows, pin) {
            Ok(loaded) => loaded.component,
            Err(error) if error.is_outage() => return Err(error),
            Err(_) => return Ok(None),
        };
        let name = &component.descriptor().name;
        let is_pinned_file = |file: &Origin| match pin.origin {
            Origin::Unrecorded => file.get_grant_scope(name) == GrantScope::Full,
            _ => *file == pin.origin,
        };
        let is_replaced = snapshot.plugins.iter().any(|plugin| plugin.descriptor().name == *name);
        let is_retained = !is_replaced && snapshot.never_loaded.iter().any(is_pinned_file);
        Ok(is_retained.then_some(component))
    }
}

/// Calls `visit` with the name and the current version of each deployed workflow.
fn for_each_deployed_workflow(rows: &impl ReadRows, mut visit: impl FnMut(&str, Digest) -> Result<()>) -> Result<()> {
    rows.for_each_row(KeyKind::Workflow.to_scan(), |key, row| {
        match codec::decode_record::<Vec<Version>>(&row)?.last() {
            Some(latest) => visit(decode_key_name(&key)?, latest.digest),
            None => Ok(()),
        }
    })
}

/// Describes the first errors of `report` on one line. Errors in steps come first.
pub(super) fn describe_errors(report: &Report, bindings: &PluginBindings) -> String {
    let describe_problem = |problem: &Problem| {
        let (line, _) = report.position(problem);
        match problem.step.as_ref().and_then(|path| bindings.get_key_value(path)) {
            Some((path, binding)) => {
                let id = binding
                    .step_id
                    .as_ref()
                    .map(|id| format!("`{id}` at "))
                    .unwrap_or_default();
                format!(
                    "step {id}`{path}` (line {line}) uses plugin `{}`: {}",
                    binding.plugin_name, problem.message
                )
            }
            None => format!("line {line}: {}", problem.message),
        }
    };
    let mut errors: Vec<_> = report
        .problems
        .iter()
        .filter(|problem| problem.severity == Severity::Error)
        .collect();
    errors.sort_by_key(|problem| problem.step.is_none());
    let mut descriptions: Vec<_> = errors
        .iter()
        .copied()
        .take(MAX_DESCRIBED_ERRORS)
        .map(describe_problem)
        .collect();
    if errors.len() > MAX_DESCRIBED_ERRORS {
        descriptions.push(format!("and {} more", errors.len() - MAX_DESCRIBED_ERRORS));
    }
    descriptions.join("; ")
}
