//! Compiles workflow versions and caches them by digest. A digest covers the source and the linked components.

use super::binding_validation::check_bindings;
use super::definition_record::{DefinitionRecord, Pin};
use super::deployments::CurrentVersion;
use super::library::Library;
use super::plugin_snapshot::LoadedComponent;
use super::relinking::{LinkCache, describe_errors};
use super::synchronization::CatalogRevision;
use super::workflow::Workflow;
use crate::model::{Conflict, Error, InvalidRequest, ResourceKind, Result};
use crate::storage::{ReadRows, StoreKey};
use parking_lot::{Mutex, RwLock};
use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicI32, Ordering::SeqCst};
use wend_engine::definition::{Linkage, Options, PluginBindings, Report};
use wend_engine::{Definition, Digest, Plugin, Plugins};
use wend_sdk::Timestamp;

/// From this size on, the cache evicts its unused versions each time that its size reaches a power of two.
const MAX_CACHED_DEFINITIONS: usize = 256;

/// Maps a workflow's name to the file name and source that override its deployed version.
pub(crate) type SourceResolver = Box<dyn Fn(&str) -> Option<(String, String)> + Send + Sync>;
/// Maps a step's id and activity name to the stub that replaces its plugin.
pub(crate) type StubResolver = Box<dyn Fn(Option<&str>, &str) -> Option<Arc<dyn Plugin>> + Send + Sync>;

pub(crate) struct Catalog {
    pub library: Arc<Library>,
    pub(super) source_resolver: Option<SourceResolver>,
    stub_resolver: Option<StubResolver>,
    pub(super) compiled: Mutex<HashMap<Digest, Arc<Workflow>>>,
    /// While a garbage collection is active, no version is evicted from `compiled`.
    pub(super) active_gc_count: AtomicI32,
    /// The version that each workflow name starts.
    pub(super) current: RwLock<HashMap<String, CurrentVersion>>,
    pub(super) synchronized_revision: Mutex<Option<CatalogRevision>>,
    pub(super) link_cache: Mutex<LinkCache>,
    /// Held while uploads are loaded, so that an older list cannot replace a newer one.
    pub(super) upload_mutex: Mutex<()>,
}

impl Catalog {
    pub fn new(
        library: Arc<Library>,
        source_resolver: Option<SourceResolver>,
        stub_resolver: Option<StubResolver>,
    ) -> Self {
        Self {
            library,
            source_resolver,
            stub_resolver,
            compiled: Mutex::default(),
            active_gc_count: AtomicI32::new(0),
            current: RwLock::default(),
            synchronized_revision: Mutex::default(),
            link_cache: Mutex::default(),
            upload_mutex: Mutex::default(),
        }
    }

    fn build_options(&self) -> Options<'_> {
        Options {
            stored: false,
            stand_in: self.stub_resolver.as_deref().map(|resolver| resolver as _),
        }
    }

    /// Compiles `source` against the installed plugins, and validates its schedules and triggers as of `now`.
    pub fn compile_workflow(&self, file: &str, source: &str, now: Timestamp) -> Result<Arc<Workflow>> {
        let plugins = self.library.plugins();
        let definition = Definition::compile(file, source, &plugins, self.build_options())?;
        check_bindings(&definition, &plugins, now)?;
        Ok(self.cache_new_version(definition))
    }

    pub(super) fn compile_stored_definition(
        &self,
        record: &DefinitionRecord,
        plugins: &Plugins,
        linkage: Linkage,
    ) -> Result<Definition, Report> {
        let no_bindings = PluginBindings::new();
        let mut linkage = linkage;
        // A stubbed step is bound to its stub, which is not one of `plugins`.
        if self.stub_resolver.is_some() {
            linkage.plugin_bindings = Some(&no_bindings);
        }
        let options = Options {
            stored: true,
            ..self.build_options()
        };
        Definition::compile_with_linkage(&record.file, &record.source, plugins, options, linkage)
    }

    /// Caches `definition` as a version that the store may not have yet.
    pub(super) fn cache_new_version(&self, definition: Definition) -> Arc<Workflow> {
        let (record, digest) = DefinitionRecord::from_definition(&definition);
        self.cache_version(Workflow::new(digest, definition, record))
    }

    /// Caches `workflow`, or returns the cached version that has the same digest.
    fn cache_version(&self, workflow: Workflow) -> Arc<Workflow> {
        let mut compiled = self.compiled.lock();
        let is_full = compiled.len() >= MAX_CACHED_DEFINITIONS && compiled.len().is_power_of_two();
        if is_full && self.active_gc_count.load(SeqCst) == 0 {
            evict_unused_versions(&mut compiled);
        }
        let entry = compiled.entry(workflow.digest);
        entry.or_insert_with(|| Arc::new(workflow)).clone()
    }

    /// The version `digest`, if it is in the cache.
    pub fn get_cached_version(&self, digest: Digest) -> Option<Arc<Workflow>> {
        self.compiled.lock().get(&digest).cloned()
    }

    pub fn read_definition(rows: &impl ReadRows, digest: Digest) -> Result<DefinitionRecord> {
        let record = rows.read_record(StoreKey::Definition(digest))?;
        record.ok_or_else(|| Error::not_found(ResourceKind::WorkflowVersion, &digest.to_string()))
    }

    /// Loads the version `digest`, linked to the builds that it pins.
    pub fn load_version(&self, rows: &impl ReadRows, digest: Digest) -> Result<Arc<Workflow>> {
        if let Some(workflow) = self.get_cached_version(digest) {
            return Ok(workflow);
        }
        let record = Self::read_definition(rows, digest)?;
        let mut plugins: Plugins = self.library.iter_native_plugins().collect();
        for pin in record.list_pins() {
            plugins.add(self.load_pin(rows, &pin)?.component);
        }
        let linkage = Linkage {
            plugin_bindings: record.plugin_bindings.as_ref(),
            ..Linkage::default()
        };
        let definition = match (
            self.compile_stored_definition(&record, &plugins, linkage),
            &record.plugin_bindings,
        ) {
            (Ok(definition), _) => definition,
            (Err(report), None) => return Err(report.into()),
            (Err(report), Some(bindings)) => {
                return Err(Conflict::VersionDoesNotLink {
                    digest: format!("{digest:?}"),
                    cause: describe_errors(&report, bindings),
                }
                .into());
            }
        };
        if let Some(fingerprint) = record.fingerprint
            && let Some(part) = fingerprint.find_difference(&definition.compute_fingerprint())
        {
            return Err(Conflict::VersionParsesDifferently {
                digest: format!("{digest:?}"),
                workflow: definition.name.to_string(),
                part: part.to_string(),
            }
            .into());
        }
        Ok(self.cache_version(Workflow::new(digest, definition, record)))
    }

    /// Loads the component of `pin` from memory, or else from the store.
    pub(super) fn load_pin(&self, rows: &impl ReadRows, pin: &Pin) -> Result<LoadedComponent> {
        if let Some(loaded) = self.library.load_from_memory(pin) {
            return Ok(loaded);
        }
        let digest = pin.digest;
        let row = rows.read_row(StoreKey::Component(digest))?;
        let Some(bytes) = row.filter(|bytes| Digest::of(bytes) == digest) else {
            return Err(Error::from_corruption(format_args!("the plugin {digest:?} is missing")));
        };
        self.library
            .compile_component(bytes.into(), pin.origin.clone())
            .map_err(|error| {
                InvalidRequest::StoredPlugin {
                    digest: format!("{digest:?}"),
                    cause: error.to_string(),
                }
                .into()
            })
    }
}

/// Removes the versions that only the cache refers to.
pub(super) fn evict_unused_versions(compiled: &mut HashMap<Digest, Arc<Workflow>>) {
    compiled.retain(|_, workflow| Arc::strong_count(workflow) > 1);
}
