use super::backend::Backend;
use super::host::Host;
use super::start::{Start, Started};
use crate::catalog::Workflow;
use crate::context::RuntimeContext;
use crate::executor::NetworkGuard;
use crate::model::{InstanceInfo, InvalidRequest, Result, get_root_id};
use crate::query::Reader;
use crate::scheduler::{InlineDriver, RunScope, StopCondition, find_call_tree_deadline};
use futures_util::FutureExt;
use std::sync::Arc;
use wend_engine::Signal;
use wend_sdk::{Json, Timestamp};

/// A host that runs only inside calls of its methods, on the caller's thread. It needs no async runtime, and must not
/// be called from one.
///
/// ```
/// use wend_host::{Clock, Host, MemoryStore, Start, Status, Timestamp, VirtualClock};
///
/// let clock = VirtualClock::at(Timestamp(0));
/// let host = Host::builder().clock(clock.clone()).manual(MemoryStore::default())?;
/// host.deploy("sleep.yaml", "{name: sleep, do: {delay: 3d}}")?;
/// host.start("sleep", Start::new().id("a"))?;
/// while let (Status::Waiting, Some(deadline)) = (host.run("a")?.status, host.next_timer("a")?) {
///     clock.set(deadline);
/// }
/// assert_eq!(clock.now().to_string(), "1970-01-04T00:00:00Z");
/// # Ok::<_, wend_host::Error>(())
/// ```
pub struct Manual {
    host: Host,
    driver: Arc<InlineDriver>,
}

impl Manual {
    pub(super) fn new(runtime: Arc<RuntimeContext>) -> Result<Self> {
        let driver = Arc::new(InlineDriver::new(runtime.clone())?);
        Ok(Self {
            host: Host::new(runtime, Backend::Inline(driver.clone())),
            driver,
        })
    }

    /// Blocks the HTTP requests of components. After the first one, every run returns an error.
    pub(crate) fn block_network(&self) -> &NetworkGuard {
        self.driver.network_guard.get_or_init(Arc::default)
    }

    /// Calls any of [`Host`]'s methods except `wait`. Here they complete at once, and run no activity.
    ///
    /// # Errors
    /// Those of `call`; or its future was not ready.
    pub fn with<T>(&self, call: impl AsyncFnOnce(&Host) -> Result<T>) -> Result<T> {
        let result = call(&self.host).now_or_never();
        result.ok_or(InvalidRequest::ManualHostCannotWait)?
    }

    /// As [`Host::deploy`].
    pub fn deploy(&self, file: &str, source: &str) -> Result<Arc<Workflow>> {
        self.with(async |host| host.deploy(file, source).await)
    }

    /// As [`Host::start`]. No step runs before a call of [`run`](Self::run).
    pub fn start(&self, workflow: &str, start: Start) -> Result<Started> {
        self.with(async |host| host.start(workflow, start).await)
    }

    /// As [`Host::send`].
    pub fn send(&self, id: &str, queue: &str, message: &Json, key: Option<&str>) -> Result<InstanceInfo> {
        self.with(async |host| host.send(id, queue, message, key).await)
    }

    /// As [`Host::signal`].
    pub fn signal(&self, id: &str, signal: Signal) -> Result<InstanceInfo> {
        self.with(async |host| host.signal(id, signal).await)
    }

    /// Runs the instance `id`, the other instances of its call tree and their tasks, until all of them are idle.
    ///
    /// # Errors
    /// The instance does not exist, or the store has failed.
    pub fn run(&self, id: &str) -> Result<InstanceInfo> {
        self.status(id)?;
        self.driver
            .run_instances_until_idle(&RunScope::CallTree(get_root_id(id).into()), StopCondition::Never)?;
        self.driver.describe_resident(id).unwrap_or_else(|| self.instance(id))
    }

    /// The earliest deadline at which [`run`](Self::run) has a timer to fire in the call tree of the instance `id`.
    pub fn next_timer(&self, id: &str) -> Result<Option<Timestamp>> {
        self.status(id)?;
        find_call_tree_deadline(&self.runtime.transactions, get_root_id(id))
    }

    /// Runs every instance, and every schedule that is due, until all are idle.
    ///
    /// # Errors
    /// The store has failed; or a schedule could not fire, in which case everything else has still run.
    pub fn run_all(&self) -> Result<()> {
        self.driver
            .run_instances_until_idle(&RunScope::All, StopCondition::Never)
    }

    /// As [`run_all`](Self::run_all), but it waits for no task. Unfinished tasks continue in the next run.
    pub fn run_ready(&self) -> Result<()> {
        self.driver
            .run_instances_until_idle(&RunScope::All, StopCondition::OnlyTasksRemain)
    }

    /// As [`run_all`](Self::run_all), but it also returns once the clock has passed `until` and no task is running,
    /// even if an instance still has steps to run.
    pub fn run_all_until(&self, until: Timestamp) -> Result<()> {
        self.driver
            .run_instances_until_idle(&RunScope::All, StopCondition::After(until))
    }

    /// The earliest deadline at which [`run_all`](Self::run_all) has work to do.
    pub fn next_deadline(&self) -> Result<Option<Timestamp>> {
        self.driver.find_next_deadline()
    }
}

impl std::ops::Deref for Manual {
    type Target = Reader;

    fn deref(&self) -> &Reader {
        &self.host
    }
}
