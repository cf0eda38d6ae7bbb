//! An immutable set of installed plugins, and the rules for name conflicts.

use super::definition_record::Pin;
use super::plugin_files::PluginFiles;
use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;
use wend_engine::{Digest, Plugin, Plugins};
use wend_sandbox::{Component, GrantScope, Origin};

/// A component that has been loaded from one origin.
#[derive(Clone)]
pub(crate) struct LoadedComponent {
    pub component: Arc<Component>,
}

/// A plugin file that failed to load, or whose plugin name conflicts with another.
#[derive(Clone, Debug, PartialEq, thiserror::Error, serde::Serialize, schemars::JsonSchema)]
#[error("{file}: {cause}")]
#[non_exhaustive]
pub struct PluginProblem {
    pub file: String,
    /// The error and its remedy.
    pub cause: String,
}

/// The plugins that are part of the host's binary. Their names are reserved.
pub(super) struct BuiltInPlugins {
    pub native_plugins: Vec<Arc<dyn Plugin>>,
    pub components: Vec<LoadedComponent>,
}

/// The plugins that were installed at one time.
#[derive(Default)]
pub(crate) struct PluginSnapshot {
    /// The plugins that workflows can use.
    pub plugins: Arc<Plugins>,
    /// The components among `plugins`, by build digest.
    pub loaded: HashMap<Digest, LoadedComponent>,
    /// The builds that are not among `plugins` because another build has the same plugin name.
    pub conflicting: HashMap<Digest, LoadedComponent>,
    /// The files that have failed to load ever since the host started.
    pub never_loaded: Vec<Origin>,
    pub(super) problems: Vec<PluginProblem>,
}

/// A build from a file or an upload.
struct Candidate<'a> {
    /// The origin of the build, for error messages.
    location: String,
    build: &'a LoadedComponent,
}

impl LoadedComponent {
    pub fn get_name(&self) -> &str {
        &self.component.descriptor().name
    }

    pub fn get_digest(&self) -> Digest {
        self.component.get_build_digest()
    }

    fn get_grant_scope(&self) -> GrantScope {
        self.component.get_origin().get_grant_scope(self.get_name())
    }

    /// Whether `other` is a different build with the same plugin name.
    pub(super) fn has_name_conflict(&self, other: &Self) -> bool {
        self.get_name() == other.get_name() && self.get_digest() != other.get_digest()
    }
}

impl BuiltInPlugins {
    /// Whether `build` has the name of a built-in plugin without being that plugin.
    pub fn has_name_conflict(&self, build: &LoadedComponent) -> bool {
        let has_same_name = |plugin: &Arc<dyn Plugin>| plugin.descriptor().name == build.get_name();
        self.native_plugins.iter().any(has_same_name)
            || self.components.iter().any(|built_in| built_in.has_name_conflict(build))
    }
}

impl PluginSnapshot {
    /// Grants are by plugin name, so if different builds share a name, none of them is made available.
    pub(super) fn new(
        built_ins: &BuiltInPlugins,
        files: &PluginFiles,
        uploads: &BTreeMap<String, LoadedComponent>,
    ) -> Self {
        let mut snapshot = Self::default();
        let mut candidates_by_name: BTreeMap<&str, Vec<Candidate>> = BTreeMap::new();
        for (path, file) in files.iter() {
            let location = path.display().to_string();
            if let Some(cause) = &file.load_error {
                snapshot.add_problem(&location, cause.clone());
            }
            if let Some(build) = &file.last_loaded {
                let candidates = candidates_by_name.entry(build.get_name()).or_default();
                candidates.push(Candidate { location, build });
            } else if file.existed_at_startup {
                snapshot.never_loaded.push(Origin::from_path(path));
            }
        }
        for (name, build) in uploads {
            let location = "an upload".into();
            candidates_by_name
                .entry(name)
                .or_default()
                .push(Candidate { location, build });
        }

        let mut available_builds: Vec<&LoadedComponent> = built_ins.components.iter().collect();
        for mut candidates in candidates_by_name.into_values() {
            // Of several copies of one build, the one with the widest grant is used.
            candidates.sort_by_key(|candidate| std::cmp::Reverse(candidate.build.get_grant_scope()));
            available_builds.extend(snapshot.exclude_conflicts(built_ins, &candidates));
        }

        let native_plugins = built_ins.native_plugins.iter().cloned();
        let components = available_builds
            .iter()
            .map(|build| build.component.clone() as Arc<dyn Plugin>);
        snapshot.plugins = Arc::new(native_plugins.chain(components).collect());
        for build in available_builds {
            snapshot
                .loaded
                .entry(build.get_digest())
                .or_insert_with(|| build.clone());
        }
        snapshot
    }

    /// Records the conflicts among `candidates`, which share one name, and returns the builds that have none.
    fn exclude_conflicts<'a>(
        &mut self,
        built_ins: &BuiltInPlugins,
        candidates: &[Candidate<'a>],
    ) -> Vec<&'a LoadedComponent> {
        let mut available_builds = Vec::new();
        for &Candidate { ref location, build } in candidates {
            let other_location = if built_ins.has_name_conflict(build) {
                "the host"
            } else if let Some(other) = candidates.iter().find(|other| other.build.has_name_conflict(build)) {
                self.conflicting
                    .entry(build.get_digest())
                    .or_insert_with(|| build.clone());
                &other.location
            } else {
                available_builds.push(build);
                continue;
            };
            let name = build.get_name();
            let cause = format!("{other_location} has a different plugin named `{name}`; rename or remove one of them");
            self.add_problem(location, cause);
        }
        available_builds
    }

    fn add_problem(&mut self, file: &str, cause: String) {
        self.problems.push(PluginProblem {
            file: file.into(),
            cause,
        });
    }

    /// Whether the build of `pin` is available, from an origin that entitles it to the same grant.
    pub fn is_installed(&self, pin: &Pin) -> bool {
        let Some(build) = self.loaded.get(&pin.digest) else {
            return false;
        };
        build.get_grant_scope() == pin.origin.get_grant_scope(build.get_name())
    }

    pub(super) fn has_component_named(&self, name: &str) -> bool {
        self.loaded.values().any(|build| build.get_name() == name)
    }
}
