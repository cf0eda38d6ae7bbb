//! Running a scenario on a manual host, with a virtual clock.

use super::expect::ScenarioOutcome;
use super::file::{Scenario, ScenarioAction, ScenarioEvent, WorkflowSource};
use super::stub::TaskStub;
use super::trace::read_trace;
use crate::api::{Builder, Manual, Start};
use crate::catalog::StubResolver;
use crate::clock::{Clock, VirtualClock};
use crate::executor::NetworkGuard;
use crate::files;
use crate::model::{Error, InvalidRequest, Result, Status};
use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};
use wend_engine::NetworkAccess;
use wend_sdk::{Duration, Timestamp};
use wend_store::Store;

const INSTANCE_ID: &str = "test";
/// How many times the clock may jump to the next deadline.
const MAX_CLOCK_JUMPS: usize = 200_000;
/// How long a workflow may run without waiting. Each turn of 10,000 calls takes one virtual millisecond.
const MAX_BUSY_TIME: Duration = Duration::from_millis(1_000);

/// The file name and source of each of a scenario's own workflows, by workflow name.
type SourcesByName = BTreeMap<Arc<str>, (String, String)>;

impl Scenario {
    /// Runs the scenario with the plugins and policy of `builder`, on the empty `store`. Returns a description of each
    /// mismatch.
    ///
    /// No plugin's HTTP request is sent. The first attempt stops the scenario, with a mismatch that names the step.
    ///
    /// # Errors
    /// A workflow has errors, the input does not match its schemas, or no step uses one of the stubs.
    pub fn run(&self, builder: Builder, store: impl Store) -> Result<Vec<String>> {
        self.run_with_access(builder, store, NetworkAccess::Blocked)
    }

    /// As [`run`](Self::run), but a step without a stub sends its HTTP requests, as far as the policy grants them.
    pub fn run_live(&self, builder: Builder, store: impl Store) -> Result<Vec<String>> {
        self.run_with_access(builder, store, NetworkAccess::Granted)
    }

    fn run_with_access(&self, builder: Builder, store: impl Store, access: NetworkAccess) -> Result<Vec<String>> {
        let stubs = self.create_stubs();
        let clock = VirtualClock::at(self.start);
        let own_sources = Arc::new(OnceLock::new());
        let host = builder
            .with_stubs(create_stub_resolver(stubs.clone()))
            .find_workflows(self.create_source_resolver(own_sources.clone()))
            .clock(clock.clone())
            .seed(0)
            .manual(store)?;
        let network_guard = match access {
            NetworkAccess::Blocked => Some(host.block_network()),
            NetworkAccess::Granted => None,
        };
        self.start_instance(&host, &own_sources)?;

        let mut playback = Playback {
            host: &host,
            clock: &clock,
            jump_count: 0,
        };
        let playback_result = playback.play_scenario(self);
        if let Some(fault) = network_guard.and_then(NetworkGuard::get_fault) {
            return Ok(vec![fault.to_string()]);
        }
        let mut mismatches = match playback_result {
            Ok(()) => Vec::new(),
            Err(PlaybackError::Mismatch(description)) => vec![description],
            Err(PlaybackError::Host(error)) => return Err(error),
        };
        if let Some((name, _)) = stubs.iter().find(|(_, stub)| !stub.is_linked()) {
            return Err(InvalidRequest::UnusedStub { name: name.clone() }.into());
        }
        let instance = host.instance(INSTANCE_ID)?;
        let ended_at = if instance.status.is_settled() {
            instance.updated_at.into()
        } else {
            clock.now()
        };
        let outcome = ScenarioOutcome {
            instance,
            elapsed: ended_at - self.start,
            trace: read_trace(&host, INSTANCE_ID, self.start)?,
            stubs,
        };
        mismatches.extend(self.expectation.list_mismatches(&outcome));
        Ok(mismatches)
    }

    fn create_stubs(&self) -> BTreeMap<String, Arc<TaskStub>> {
        let stubs = self.stubs.iter();
        stubs
            .map(|(name, responses)| (name.clone(), Arc::new(TaskStub::new(responses.clone()))))
            .collect()
    }

    /// Finds a callee among `own_sources`, and then in the directory of the workflow under test.
    fn create_source_resolver(
        &self,
        own_sources: Arc<OnceLock<SourcesByName>>,
    ) -> impl Fn(&str) -> Option<(String, String)> + use<> {
        let workflow_path = self.workflow_path.clone();
        move |name| match own_sources.get()?.get(name) {
            Some(source) => Some(source.clone()),
            None => files::find_sibling_workflow(&workflow_path, name),
        }
    }

    /// Compiles the scenario's workflows, sets `own_sources`, and starts the first workflow.
    fn start_instance(&self, host: &Manual, own_sources: &OnceLock<SourcesByName>) -> Result<()> {
        let mut versions = Vec::new();
        let mut sources = SourcesByName::new();
        for WorkflowSource { file, source } in &self.workflows {
            let version = host.with(async |host| host.compile(file, source).await)?;
            sources.insert(version.definition.name.clone(), (file.clone(), source.clone()));
            versions.push(version);
        }
        own_sources.get_or_init(|| sources);
        let start = Start::new().id(INSTANCE_ID).input(self.input.clone());
        host.with(async |host| host.start_version(&versions[0], start).await)?;
        Ok(())
    }
}

/// A stub for a step's id takes precedence over one for its activity.
fn create_stub_resolver(stubs: BTreeMap<String, Arc<TaskStub>>) -> StubResolver {
    Box::new(move |step_id, activity| {
        let stub = step_id.and_then(|id| stubs.get(id)).or(stubs.get(activity))?;
        Some(stub.link_to_step())
    })
}

#[derive(Debug, thiserror::Error)]
enum PlaybackError {
    /// The scenario has failed.
    #[error("{0}")]
    Mismatch(String),
    /// The scenario cannot be run.
    #[error(transparent)]
    Host(#[from] Error),
}

struct Playback<'a> {
    host: &'a Manual,
    clock: &'a VirtualClock,
    jump_count: usize,
}

impl Playback<'_> {
    /// Applies each event of `scenario` at its time, and then runs until its `until`, or until nothing is due.
    fn play_scenario(&mut self, scenario: &Scenario) -> Result<(), PlaybackError> {
        for ScenarioEvent { offset, action } in &scenario.events {
            let event_time = scenario.start + *offset;
            // A message precedes a timer that is due at the same time. A signal follows both.
            let last_timer_time = match action {
                ScenarioAction::Send { .. } => Timestamp(event_time.0 - 1),
                ScenarioAction::Signal(_) => event_time,
            };
            self.run_host_until(Some(last_timer_time))?;
            self.clock.set(event_time.max(self.clock.now()));
            let result = match action {
                ScenarioAction::Send { queue, value } => self.host.send(INSTANCE_ID, queue, value, None),
                ScenarioAction::Signal(signal) => self.host.signal(INSTANCE_ID, signal.clone()),
            };
            match result {
                Ok(_) => {}
                Err(error) if error.is_outage() || matches!(error, Error::Store(_)) => return Err(error.into()),
                Err(error) => {
                    return Err(PlaybackError::Mismatch(format!(
                        "the event at {offset} was rejected: {error}"
                    )));
                }
            }
        }
        self.run_host_until(scenario.until.map(|until| scenario.start + until))
    }

    /// Runs the host, and moves the clock from deadline to deadline, until nothing is due at or before `end_time`.
    fn run_host_until(&mut self, end_time: Option<Timestamp>) -> Result<(), PlaybackError> {
        let end_time = end_time.unwrap_or(Timestamp(i64::MAX));
        while self.clock.now() <= end_time {
            let busy_deadline = self.clock.now() + MAX_BUSY_TIME;
            self.host.run_all_until(end_time.min(busy_deadline))?;
            if self.clock.now() > busy_deadline && self.has_running_instance()? {
                return Err(PlaybackError::Mismatch(
                    "the workflow has made ten million calls without waiting".into(),
                ));
            }
            let Some(deadline) = self.host.next_deadline()?.filter(|&deadline| deadline <= end_time) else {
                break;
            };
            self.jump_count += 1;
            if self.jump_count == MAX_CLOCK_JUMPS {
                return Err(PlaybackError::Mismatch(format!(
                    "the workflow has not ended after {MAX_CLOCK_JUMPS} timers; set `until` in the scenario"
                )));
            }
            self.clock.set(deadline.max(self.clock.now()));
        }
        Ok(())
    }

    fn has_running_instance(&self) -> Result<bool> {
        Ok(self.host.counts()?.keys().any(|(_, status)| *status == Status::Running))
    }
}
