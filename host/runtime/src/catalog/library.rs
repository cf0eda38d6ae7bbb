//! Loads plugins: native ones, built-in components, files and uploads.

use super::binding_validation::check_bindings;
use super::definition_record::Pin;
use super::plugin_files::{PluginFiles, list_plugin_files};
use super::plugin_snapshot::{BuiltInPlugins, LoadedComponent, PluginProblem, PluginSnapshot};
use crate::clock::{Clock, SystemClock};
use crate::model::{InvalidRequest, Result};
use parking_lot::{Mutex, RwLock};
use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Weak};
use wend_engine::{Definition, Digest, Plugin, Plugins};
use wend_sandbox::{Bytes, COMPONENT_SIZE, Component, LoadError, Origin, Sandbox};
use wend_sdk::Timestamp;

/// The built-in components. `make builtins` rebuilds these files from `plugins/retry` and `plugins/http`.
const BUILT_IN_COMPONENTS: [&[u8]; 2] = [
    include_bytes!("../../builtin/retry.wasm"),
    include_bytes!("../../builtin/http.wasm"),
];

/// The plugins that new workflows may use.
pub struct Library {
    sandbox: Sandbox,
    built_ins: BuiltInPlugins,
    directories: Vec<PathBuf>,
    sources: Mutex<PluginSources>,
    snapshot: RwLock<Arc<PluginSnapshot>>,
    /// Every component in use, including replaced builds, so that each is compiled and linked once.
    components: Mutex<HashMap<Pin, Weak<Component>>>,
}

#[derive(Default)]
struct PluginSources {
    files: PluginFiles,
    /// The uploaded builds, by plugin name.
    uploads: BTreeMap<String, LoadedComponent>,
}

impl Library {
    pub(crate) fn load_plugins(
        sandbox: Sandbox,
        native_plugins: Vec<Arc<dyn Plugin>>,
        directories: Vec<PathBuf>,
    ) -> Result<Self> {
        let mut library = Self {
            sandbox,
            built_ins: BuiltInPlugins {
                native_plugins,
                components: Vec::new(),
            },
            directories,
            sources: Mutex::default(),
            snapshot: RwLock::default(),
            components: Mutex::default(),
        };
        for bytes in BUILT_IN_COMPONENTS {
            let loaded = library
                .compile_component(bytes.into(), Origin::BuiltIn)
                .map_err(|error| InvalidRequest::Plugin {
                    cause: error.to_string(),
                })?;
            library.built_ins.components.push(loaded);
        }
        library.reload()?;
        library.publish_snapshot(&library.sources.lock());
        Ok(library)
    }

    /// The plugins that are currently loaded.
    pub fn plugins(&self) -> Arc<Plugins> {
        self.snapshot.read().plugins.clone()
    }

    /// The loaded plugins that are components, sorted by name.
    pub fn components(&self) -> Vec<Arc<Component>> {
        let snapshot = self.get_snapshot();
        let mut builds: Vec<&LoadedComponent> = snapshot.loaded.values().collect();
        builds.sort_by_key(|build| build.get_name());
        builds.into_iter().map(|build| build.component.clone()).collect()
    }

    /// The files that failed to load. If an earlier version of such a file had loaded, that version is still in use.
    pub fn problems(&self) -> Vec<PluginProblem> {
        self.snapshot.read().problems.clone()
    }

    /// Checks the workflow `source` against the loaded plugins. `file` is its name in error messages. Schedules are
    /// validated at the system time.
    ///
    /// # Errors
    /// [`Error::Definition`], with every problem in the file. If it has only warnings, they are in the `report`.
    pub fn check(&self, file: &str, source: &str) -> Result<Definition> {
        self.check_at_time(file, source, SystemClock.now())
    }

    /// As [`check`](Self::check), but schedules are validated at `now`, such as the time of a host's clock.
    pub fn check_at_time(&self, file: &str, source: &str, now: Timestamp) -> Result<Definition> {
        let plugins = self.plugins();
        let definition = Definition::compile(file, source, &plugins, Default::default())?;
        check_bindings(&definition, &plugins, now)?;
        Ok(definition)
    }

    /// Loads the component `file` without making it available to workflows.
    pub fn inspect(&self, file: &Path) -> Result<Arc<Component>, PluginProblem> {
        let loaded = self.load_file(file).map_err(|cause| PluginProblem {
            file: file.display().to_string(),
            cause,
        })?;
        Ok(loaded.component)
    }

    /// Reads the plugin directories again, and returns whether any plugin file has changed.
    ///
    /// # Errors
    /// A directory cannot be read. No plugin is unloaded then.
    pub fn reload(&self) -> Result<bool> {
        let listing = list_plugin_files(&self.directories)?;
        let mut sources = self.sources.lock();
        let has_changed = sources.files.apply_listing(listing, |path| self.load_file(path));
        if has_changed {
            self.publish_snapshot(&sources);
        }
        Ok(has_changed)
    }

    fn load_file(&self, path: &Path) -> Result<LoadedComponent, String> {
        let metadata = path.metadata().map_err(|error| error.to_string())?;
        if !metadata.is_file() {
            return Err("the path is not a regular file".into());
        }
        if metadata.len() > COMPONENT_SIZE as u64 {
            return Err(LoadError::TooLarge.to_string());
        }
        let bytes = std::fs::read(path).map_err(|error| error.to_string())?;
        self.compile_component(bytes.into(), Origin::from_path(path))
            .map_err(|error| error.to_string())
    }

    /// Loads the component `bytes`. It is compiled only if that build is not in memory.
    pub(crate) fn compile_component(&self, bytes: Bytes, origin: Origin) -> Result<LoadedComponent, LoadError> {
        let pin = Pin {
            digest: Digest::of(&bytes),
            origin,
        };
        match self.load_from_memory(&pin) {
            Some(loaded) => Ok(loaded),
            None => Ok(self.register_component(self.sandbox.load(bytes, pin.origin)?)),
        }
    }

    /// The component of `pin`, if its build is in memory under any origin.
    pub(crate) fn load_from_memory(&self, pin: &Pin) -> Option<LoadedComponent> {
        let components = self.components.lock();
        if let Some(component) = components.get(pin).and_then(Weak::upgrade) {
            return Some(LoadedComponent { component });
        }
        let mut same_builds = components.iter().filter(|(other, _)| other.digest == pin.digest);
        let original = same_builds.find_map(|(_, component)| component.upgrade())?;
        drop(components);
        Some(self.register_component(self.sandbox.load_copy(&original, pin.origin.clone())))
    }

    fn register_component(&self, component: Component) -> LoadedComponent {
        if let Some(warning) = component.get_grant_warning() {
            tracing::warn!("{warning}");
        }
        let component = Arc::new(component);
        let mut components = self.components.lock();
        components.retain(|_, component| component.strong_count() > 0);
        components.insert(Pin::from_component(&component), Arc::downgrade(&component));
        LoadedComponent { component }
    }

    pub(crate) fn iter_native_plugins(&self) -> impl Iterator<Item = Arc<dyn Plugin>> {
        self.built_ins.native_plugins.iter().cloned()
    }

    pub(crate) fn get_snapshot(&self) -> Arc<PluginSnapshot> {
        self.snapshot.read().clone()
    }

    /// The location of a built-in plugin or a file that has the name of `upload` but is a different build.
    pub(crate) fn find_name_conflict(&self, upload: &LoadedComponent) -> Option<String> {
        if self.built_ins.has_name_conflict(upload) {
            return Some("built in".into());
        }
        for (path, file) in self.sources.lock().files.iter() {
            if let Some(build) = &file.last_loaded
                && build.has_name_conflict(upload)
            {
                return Some(path.display().to_string());
            }
        }
        None
    }

    /// The plugins that would be installed after `upload` was stored.
    pub(crate) fn preview_upload(&self, upload: &LoadedComponent) -> PluginSnapshot {
        let sources = self.sources.lock();
        let mut uploads = sources.uploads.clone();
        uploads.insert(upload.get_name().into(), upload.clone());
        PluginSnapshot::new(&self.built_ins, &sources.files, &uploads)
    }

    pub(crate) fn set_uploads(&self, uploads: BTreeMap<String, LoadedComponent>) {
        let mut sources = self.sources.lock();
        let old_digests = sources.uploads.values().map(LoadedComponent::get_digest);
        let new_digests = uploads.values().map(LoadedComponent::get_digest);
        if old_digests.ne(new_digests) {
            sources.uploads = uploads;
            self.publish_snapshot(&sources);
        }
    }

    fn publish_snapshot(&self, sources: &PluginSources) {
        let snapshot = PluginSnapshot::new(&self.built_ins, &sources.files, &sources.uploads);
        *self.snapshot.write() = Arc::new(snapshot);
    }
}
