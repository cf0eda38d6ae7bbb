use super::backend::Backend;
use super::host::Host;
use super::manual::Manual;
use crate::catalog::{Catalog, Library, SourceResolver, StubResolver};
use crate::clock::Clock;
use crate::cluster::ClusterSupervisor;
use crate::config::RuntimeConfig;
use crate::context::RuntimeContext;
use crate::executor::FunctionPlugin;
use crate::model::{InvalidRequest, Lifecycle, Result};
use crate::scheduler::PooledDriver;
use crate::services::wake_backlogs_at_startup;
use crate::storage::TransactionManager;
use std::{path::PathBuf, sync::Arc};
use wend_engine::{Native, Plugin};
use wend_sandbox::Policy;
use wend_sandbox::Sandbox;
use wend_sdk::{Attempt, Duration, Fault};
use wend_store::Store;

/// Configures a host. By default it has the standard activities, `retry` and `http`, and grants nothing.
pub struct Builder {
    plugin_config: PluginConfig,
    /// If set, it replaces `plugin_config`.
    library: Option<Arc<Library>>,
    source_resolver: Option<SourceResolver>,
    stub_resolver: Option<StubResolver>,
    config: RuntimeConfig,
}

struct PluginConfig {
    native_plugins: Vec<Arc<dyn Plugin>>,
    directories: Vec<PathBuf>,
    policy: Policy,
    cache_directory: Option<PathBuf>,
}

impl PluginConfig {
    fn load_library(self) -> Result<Library> {
        let sandbox = Sandbox::new(self.policy, self.cache_directory);
        Library::load_plugins(sandbox, self.native_plugins, self.directories)
    }
}

impl Default for Builder {
    fn default() -> Self {
        Self {
            plugin_config: PluginConfig {
                native_plugins: vec![Arc::new(Native::new(wend_std::plugin()))],
                directories: Vec::new(),
                policy: Policy::default(),
                cache_directory: find_user_cache_directory().map(|directory| directory.join("wend")),
            },
            library: None,
            source_resolver: None,
            stub_resolver: None,
            config: RuntimeConfig::default(),
        }
    }
}

fn find_user_cache_directory() -> Option<PathBuf> {
    match std::env::var_os("XDG_CACHE_HOME").map(PathBuf::from) {
        Some(directory) if directory.is_absolute() => Some(directory),
        _ => Some(std::env::home_dir()?.join(".cache")),
    }
}

impl Builder {
    /// Loads every `.wasm` file in `directory`. An invalid file affects no other; see [`Library::problems`].
    pub fn plugins(mut self, directory: impl Into<PathBuf>) -> Self {
        self.plugin_config.directories.push(directory.into());
        self
    }

    /// Adds activities that are linked into this program. They are trusted: no sandbox, limit or grant applies.
    pub fn native(mut self, plugin: wend_sdk::Plugin) -> Self {
        self.plugin_config.native_plugins.push(Arc::new(Native::new(plugin)));
        self
    }

    /// Adds `function` as the task `name`. The fields of its input are the step's properties.
    ///
    /// A task runs at least once, so pass the attempt's idempotency key to any service that it changes. Cancelling the
    /// step drops the future.
    pub fn task<I, O, F>(mut self, name: &str, function: impl Fn(I, Attempt) -> F + Send + Sync + 'static) -> Self
    where
        I: serde::de::DeserializeOwned + schemars::JsonSchema,
        O: serde::Serialize,
        F: Future<Output = Result<O, Fault>> + Send + 'static,
    {
        self.plugin_config
            .native_plugins
            .push(Arc::new(FunctionPlugin::new(name, function)));
        self
    }

    /// Sets the limits and grants of components.
    pub fn policy(mut self, policy: Policy) -> Self {
        self.plugin_config.policy = policy;
        self
    }

    /// Sets the `directory` that caches compiled components, or disables the cache. The default is `wend` in the user's
    /// cache directory.
    pub fn compile_cache(mut self, directory: Option<PathBuf>) -> Self {
        self.plugin_config.cache_directory = directory;
        self
    }

    /// Sets a function that returns the file name and source of a workflow that `call` names. Its result takes
    /// precedence over a deployed workflow.
    pub fn find_workflows(mut self, find: impl Fn(&str) -> Option<(String, String)> + Send + Sync + 'static) -> Self {
        self.source_resolver = Some(Box::new(find));
        self
    }

    pub(crate) fn with_stubs(mut self, resolver: StubResolver) -> Self {
        self.stub_resolver = Some(resolver);
        self
    }

    /// Sets the clock. The default is [`SystemClock`](crate::SystemClock).
    pub fn clock(mut self, clock: impl Clock) -> Self {
        self.config.clock = Box::new(clock);
        self
    }

    /// Calls `observe` with every lifecycle event and activity call, on the thread where it happens. `observe` must not
    /// call the host.
    pub fn observe(mut self, observe: impl Fn(&Lifecycle) + Send + Sync + 'static) -> Self {
        self.config.observer = Some(Box::new(observe));
        self
    }

    /// Sets how many `instances` may execute a turn at once, from 1 to 1,024. The rest queue in order. The default is 32.
    pub fn max_running(mut self, instances: usize) -> Self {
        self.config.max_running = instances.clamp(1, 1_024);
        self
    }

    /// Sets how many `instances` may be in memory before new starts are rejected. The default is 50,000. An instance
    /// that only waits for a timer or a message is not in memory. A manual host has no such limit.
    pub fn max_resident(mut self, instances: usize) -> Self {
        self.config.max_resident = instances.max(1);
        self
    }

    /// Sets how many `messages` may be queued in one instance. The default is 250,000.
    pub fn max_inbox(mut self, messages: u64) -> Self {
        self.config.max_inbox = messages;
        self
    }

    /// Sets how long an ended instance is kept, and so how long its id deduplicates starts. The default is 30 days.
    pub fn retention(mut self, retention: Duration) -> Self {
        self.config.retention = retention;
        self
    }

    /// Runs only the instance `id` and its callees. Other instances, schedules and retention do not run.
    pub fn only(mut self, id: &str) -> Self {
        self.config.only_instance = Some(id.into());
        self
    }

    /// For tests: derives ids, idempotency keys and random numbers from `seed`, which makes them predictable.
    pub fn seed(mut self, seed: u64) -> Self {
        self.config.seed = Some(seed);
        self
    }

    /// For tests of plugins: saves and reloads each instance, with new guests, between every two calls.
    pub fn reload_between_calls(mut self, is_enabled: bool) -> Self {
        self.config.reloads_between_calls = is_enabled;
        self
    }

    /// Omits the linked-in standard activities, so that a component named `std` can provide them.
    pub fn without_std(mut self) -> Self {
        self.plugin_config
            .native_plugins
            .retain(|plugin| plugin.descriptor().name != "std");
        self
    }

    /// Uses the plugins of `library` in place of this builder's.
    pub fn with_library(mut self, library: Arc<Library>) -> Self {
        self.library = Some(library);
        self
    }

    /// Loads only the plugins, to check workflows or to share among hosts.
    ///
    /// # Errors
    /// A plugin directory cannot be read, or the sandbox cannot start.
    pub fn library(self) -> Result<Library> {
        self.plugin_config.load_library()
    }

    /// Starts a host on the current tokio runtime. It resumes the unfinished instances in `store`, or on a shared store
    /// its share of them.
    ///
    /// # Errors
    /// A plugin directory or the store cannot be read.
    ///
    /// # Panics
    /// Outside a tokio runtime.
    pub fn pooled(self, store: impl Store) -> Result<Host> {
        let store = Arc::new(store);
        let only_instance = self.config.only_instance.clone();
        let runtime = self.create_context(|| match (store.join()?, only_instance) {
            (Some(_), Some(id)) => Err(InvalidRequest::SingleInstanceOnSharedStore { id }.into()),
            (Some(session), None) => Ok(TransactionManager::from_session(session)),
            (None, _) => TransactionManager::open(Box::new(store.clone())),
        })?;
        let backend = match runtime.transactions.committed.get_session() {
            Some(_) => Backend::Clustered(ClusterSupervisor::start_supervisor(runtime.clone(), Box::new(store))?),
            None => Backend::Pooled(PooledDriver::start_driver(
                runtime.clone(),
                tokio::runtime::Handle::current(),
            )?),
        };
        Ok(Host::new(runtime, backend))
    }

    /// Creates a host that runs only inside calls of its methods, on the caller's thread.
    ///
    /// # Errors
    /// A plugin directory or the store cannot be read.
    pub fn manual(self, store: impl Store) -> Result<Manual> {
        Manual::new(self.create_context(|| TransactionManager::open(Box::new(store)))?)
    }

    /// Loads the plugins, and only then calls `open_store`, so that a host takes no lease while it compiles.
    pub(crate) fn create_context(
        self,
        open_store: impl FnOnce() -> Result<TransactionManager>,
    ) -> Result<Arc<RuntimeContext>> {
        let library = match self.library {
            Some(library) => library,
            None => Arc::new(self.plugin_config.load_library()?),
        };
        let catalog = Catalog::new(library, self.source_resolver, self.stub_resolver);
        let runtime = RuntimeContext::open(open_store()?, catalog, self.config)?;
        wake_backlogs_at_startup(&runtime)?;
        Ok(Arc::new(runtime))
    }
}
