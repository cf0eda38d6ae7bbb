//! A host with a virtual clock, a faulty store, manually completed tasks, and a client that retries after crashes.

use super::faulty_store::FaultyStore;
use super::program::{PEER_ID, Program, Role};
use anyhow::{Context, Result, bail, ensure};
use parking_lot::Mutex;
use serde_json::{Value, json};
use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;
use tokio::sync::oneshot;
use wend_host::{
    Attempt, Builder, Clock, Error, Fault, Filter, Host, InstanceInfo, Library, Manual, Signal, Stage, Start, Store,
    Timestamp, VirtualClock, store,
};

/// The id of the instance of `main` that every case starts.
pub const ROOT_ID: &str = "root";
/// The name of the workflow that each emitted event starts.
pub const TRIGGERED_WORKFLOW: &str = "poked";

const PEER_SOURCE: &str = "{name: peer, do: {receive: never}}";
const TRIGGERED_SOURCE: &str = "{name: poked, do: {log: poked}, triggers: {poked: {event: poke}}}";
const SCHEDULED_SOURCE: &str = "{name: hourly, do: {log: rung}, schedules: {hourly: {every: 1h, catch-up: all}}}";

/// The number of bytes of padding that makes a message too large to be stored inline.
const LARGE_BODY_PADDING: usize = 2000;

/// An input to the simulated host.
#[derive(Clone, Debug)]
pub enum Event {
    Deploy(String),
    Start {
        workflow: &'static str,
        id: &'static str,
    },
    /// Sends a message whose body and deduplication key contain `number`. The body is padded if `is_large` is true.
    Send {
        id: Arc<str>,
        queue: Arc<str>,
        number: usize,
        is_large: bool,
    },
    Signal(Arc<str>, Signal),
    /// Emits an event with this id for the trigger.
    Emit(usize),
    /// Deploys this source of `main`, migrates the root instance to it, and runs garbage collection.
    Migrate(String),
    SetClock(Timestamp),
    /// Completes a task, or fails it with the fault.
    FinishTask(TaskId, Option<Fault>),
    /// Runs the host until it is idle.
    RunReady,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct TaskId {
    pub instance_id: String,
    idempotency_key: String,
}

struct RunningTask {
    result_sender: oneshot::Sender<Option<Fault>>,
    /// Whether a crash has interrupted an earlier launch.
    is_relaunched: bool,
}

/// The result of one attempt to apply an event, if the host returned no error.
enum AttemptOutcome {
    Applied,
    /// The event cannot be applied, for this reason.
    Impossible(&'static str),
}

thread_local! {
    /// A library is shared between threads, but a manual host runs its tasks on the caller's thread.
    static RUNNING_TASKS: RefCell<BTreeMap<TaskId, RunningTask>> = RefCell::default();
}

/// Adds the task `work`, which returns its `value` property when an [`Event::FinishTask`] completes it.
pub fn with_work_task(builder: Builder) -> Builder {
    builder.task(
        "work",
        async |mut properties: BTreeMap<String, Value>, attempt: Attempt| {
            let (result_sender, result_receiver) = oneshot::channel();
            let task = RunningTask {
                result_sender,
                is_relaunched: attempt.number > 1,
            };
            let id = TaskId {
                instance_id: properties["instance"].as_str().unwrap_or_default().to_owned(),
                idempotency_key: attempt.idempotency_key,
            };
            RUNNING_TASKS.with_borrow_mut(|tasks| tasks.insert(id, task));
            match result_receiver.await? {
                Some(fault) => Err(fault),
                None => Ok(properties.remove("value")),
            }
        },
    )
}

/// Returns the tasks of this thread that have been launched and have neither finished nor been aborted.
pub fn list_running_tasks() -> Vec<TaskId> {
    RUNNING_TASKS.with_borrow_mut(|tasks| {
        tasks.retain(|_, task| !task.result_sender.is_closed());
        tasks.keys().cloned().collect()
    })
}

/// The number of `execute` calls, by instance id and step id.
pub type ExecutionCounts = HashMap<(Arc<str>, Arc<str>), usize>;

pub struct SimulationHarness {
    pub store: Arc<FaultyStore>,
    clock: VirtualClock,
    pub reloads_between_calls: bool,
    pub execution_counts: Option<Arc<Mutex<ExecutionCounts>>>,
    /// Whether a task has failed transiently after a crash interrupted it. Its outcome is then unknown, although it is
    /// known in the reference run, so the final states may differ.
    pub has_unknown_outcome: Cell<bool>,
    library: Arc<Library>,
    host: Option<Manual>,
}

impl Event {
    /// Returns the deployments and starts with which a case of `program` begins.
    pub fn list_initial_events(program: &Program, has_schedule: bool) -> Vec<Self> {
        let has_peer = program.has_role(&Role::SendsToPeer);
        let mut events: Vec<Self> = program.sources.iter().cloned().map(Self::Deploy).collect();
        if has_peer {
            events.push(Self::Deploy(PEER_SOURCE.into()));
        }
        if program.has_role(&Role::Emits) {
            events.push(Self::Deploy(TRIGGERED_SOURCE.into()));
        }
        if has_schedule {
            events.push(Self::Deploy(SCHEDULED_SOURCE.into()));
        }
        events.push(Self::Start {
            workflow: "main",
            id: ROOT_ID,
        });
        if has_peer {
            events.push(Self::Start {
                workflow: "peer",
                id: PEER_ID,
            });
        }
        events
    }
}

impl SimulationHarness {
    pub fn new(library: Arc<Library>) -> Self {
        RUNNING_TASKS.take();
        Self {
            store: Arc::default(),
            clock: VirtualClock::at(Timestamp(1_800_000_000_000_000)),
            reloads_between_calls: false,
            execution_counts: None,
            has_unknown_outcome: Cell::new(false),
            library,
            host: None,
        }
    }

    pub fn get_host(&self) -> &Manual {
        self.host.as_ref().expect("an earlier event has started the host")
    }

    pub fn get_commit_count(&self) -> usize {
        self.store.state.lock().commit_count
    }

    pub fn get_time(&self) -> Timestamp {
        self.clock.now()
    }

    /// Returns every instance, sorted by id.
    pub fn list_instances(&self) -> Result<Vec<InstanceInfo>> {
        let mut instances = self.get_host().list(&Filter::default(), None, 1000)?.items;
        instances.sort_by(|left, right| left.id.cmp(&right.id));
        Ok(instances)
    }

    /// Starts a host, unless one is running. Its random ids and keys derive from `seed`.
    fn start_host(&mut self, seed: u64) -> wend_host::Result<()> {
        if self.host.is_some() {
            return Ok(());
        }
        self.store.state.lock().has_failed = false;
        let mut builder = Host::builder()
            .with_library(self.library.clone())
            .clock(self.clock.clone())
            .seed(seed)
            .reload_between_calls(self.reloads_between_calls);
        if let Some(execution_counts) = self.execution_counts.clone() {
            builder = builder.observe(move |event| {
                if let Stage::Call {
                    step, call: "execute", ..
                } = &event.stage
                {
                    let key = (event.instance.clone(), step.clone());
                    *execution_counts.lock().entry(key).or_default() += 1;
                }
            });
        }
        self.host = Some(builder.manual(self.store.clone())?);
        Ok(())
    }

    /// Applies `event`, restarting the host and retrying after each outage. Returns whether the host accepted it.
    pub fn apply_event(&mut self, event: &Event) -> Result<bool> {
        let mut is_committed = false;
        loop {
            // Every host must derive the same keys for the root instance, and no two hosts may generate the same id.
            let has_root = self.store.rows.get(format!("i{ROOT_ID}").as_bytes())?.is_some();
            let seed = if has_root { self.get_commit_count() as u64 } else { 0 };
            let result = self.start_host(seed).and_then(|()| match is_committed {
                true => self.complete_committed_event(event),
                false => self.attempt_event(event, &mut is_committed),
            });
            match result {
                Ok(AttemptOutcome::Applied) => return Ok(true),
                Ok(AttemptOutcome::Impossible(reason)) => bail!("{reason}: {event:?}"),
                Err(Error::Store(store::Error::Unavailable(_))) => self.host = None,
                Err(Error::Conflict(_) | Error::NotFound(_)) => return Ok(false),
                Err(error) => return Err(error).context("the host rejected an event"),
            }
            ensure!(
                !self.store.state.lock().has_write_after_failure,
                "the host wrote after its store had failed"
            );
        }
    }

    /// Finishes the processing of an `event` that was committed before the host crashed.
    fn complete_committed_event(&self, event: &Event) -> wend_host::Result<AttemptOutcome> {
        if !matches!(event, Event::Signal(..)) {
            self.get_host().run_ready()?;
            return Ok(AttemptOutcome::Applied);
        }
        // Only the signal's outbox messages remain, and the host delivers those before it processes any command.
        match self.get_host().signal("nobody", Signal::Resume) {
            Err(Error::NotFound(_)) => Ok(AttemptOutcome::Applied),
            Err(error) => Err(error),
            Ok(_) => Ok(AttemptOutcome::Impossible("a nonexistent instance accepted a signal")),
        }
    }

    /// Attempts to apply `event` once. Signals and task results have no deduplication key and must not be repeated, so
    /// for those it sets `is_committed` if the store applied a commit.
    fn attempt_event(&self, event: &Event, is_committed: &mut bool) -> wend_host::Result<AttemptOutcome> {
        let host = self.get_host();
        let mut track_commit = |operation: &dyn Fn() -> wend_host::Result<()>| {
            let initial_commit_count = self.get_commit_count();
            let result = operation();
            *is_committed = self.get_commit_count() > initial_commit_count;
            result
        };
        match event.clone() {
            Event::Deploy(source) => {
                host.deploy("simulated.yaml", &source)?;
            }
            Event::Start { workflow, id } => {
                host.start(workflow, Start::new().id(id))?;
            }
            Event::Send {
                id,
                queue,
                number,
                is_large,
            } => {
                let padding = " ".repeat(if is_large { LARGE_BODY_PADDING } else { 0 });
                let body = json!(format!("m{number}.{padding}"));
                host.send(&id, &queue, &body, Some(&number.to_string()))?;
            }
            Event::Signal(id, signal) => track_commit(&|| host.signal(&id, signal.clone()).map(drop))?,
            Event::Emit(number) => {
                let mut event = wend_host::Event::new("poke", None, Value::Null);
                event.id = Some(number.to_string());
                host.with(async |host| host.emit(event).await)?;
            }
            Event::Migrate(source) => {
                host.deploy("simulated.yaml", &source)?;
                host.with(async |host| host.migrate(ROOT_ID, None, false).await)?;
                host.with(async |host| host.gc().await)?;
            }
            Event::SetClock(now) => self.clock.set(now),
            Event::RunReady => host.run_ready()?,
            Event::FinishTask(id, fault) => {
                // After a crash, this launches the task again.
                host.run_ready()?;
                let Some(task) = RUNNING_TASKS.with_borrow_mut(|tasks| tasks.remove(&id)) else {
                    return Ok(AttemptOutcome::Impossible("a task is not running"));
                };
                if task.is_relaunched && fault.as_ref().is_some_and(|fault| fault.retryable) {
                    self.has_unknown_outcome.set(true);
                }
                let Ok(()) = task.result_sender.send(fault) else {
                    return Ok(AttemptOutcome::Impossible("a task has been aborted"));
                };
                track_commit(&|| host.run_ready())?;
            }
        }
        Ok(AttemptOutcome::Applied)
    }
}
