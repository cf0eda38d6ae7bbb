//! The hosts, the clients and the faults of one seed.

use super::coverage::Situation;
use super::database::{Database, StoreBug};
use super::host::{SimulatedHost, remove_random_item};
use super::session::SimulatedSession;
use super::workload::{
    ClientRequest, EffectLog, ORDER_COUNT, WORKFLOW_SOURCES, check_final_state, is_workload_finished,
    list_client_requests, read_instances,
};
use crate::api::Host;
use crate::catalog::{Library, validate_declared_bindings};
use crate::clock::VirtualClock;
use crate::context::RuntimeContext;
use crate::instance::{Command, CommandOutcome, Reply};
use crate::model::{Error, Result};
use crate::scheduler::{Driver, SchedulerState, Submission};
use crate::services::deploy_workflow;
use crate::storage::{KeyKind, ReadRows, StoreReader, TransactionManager};
use fastrand::Rng;
use parking_lot::Mutex;
use std::collections::VecDeque;
use std::sync::{Arc, LazyLock};
use std::time::{Duration, Instant};
use tokio::sync::oneshot::{Receiver, error::TryRecvError};
use wend_engine::Signal;
use wend_sdk::{Fault, Json, Timestamp};
use wend_store::{Address, ClusterSession, Row, SHARD_COUNT, Scan, Store};

const MAX_HOST_COUNT: usize = 4;
const STEPS_WITH_FAULTS: usize = 3_000;
/// Without faults, the workload must finish within this many steps.
const MAX_STEPS_WITHOUT_FAULTS: usize = 100_000;
const STEPS_BETWEEN_PROGRESS_CHECKS: usize = 100;
const MAX_LEAVE_GRACE_MILLISECONDS: u64 = 2_000;

static LIBRARY: LazyLock<Arc<Library>> = LazyLock::new(|| {
    // The simulation records and ends each task itself, so the function only declares the activity.
    let builder = Host::builder().task("effect", async |_: Json, _| Ok::<_, Fault>(()));
    Arc::new(builder.library().unwrap())
});

struct Client {
    requests: VecDeque<ClientRequest>,
    /// The reply to the current attempt of the first request.
    reply: Option<Receiver<Result<Reply>>>,
}

pub struct SimulatedCluster {
    random: Rng,
    clock: VirtualClock,
    monotonic_now: Instant,
    pub database: Arc<Mutex<Database>>,
    hosts: Arc<Mutex<Vec<Arc<SimulatedHost>>>>,
    /// The contexts of the hosts that have failed, and may join again.
    failed_runtimes: Vec<Arc<RuntimeContext>>,
    clients: Vec<Client>,
    effects: EffectLog,
}

impl SimulatedCluster {
    pub fn new(seed: u64, bug: Option<StoreBug>) -> Self {
        let create_client = |index| Client {
            requests: list_client_requests(&format!("{seed}-{index}")).into(),
            reply: None,
        };
        Self {
            random: Rng::with_seed(seed),
            clock: VirtualClock::at(Timestamp(0)),
            monotonic_now: Instant::now(),
            database: Arc::new(Mutex::new(Database::new(bug))),
            hosts: Arc::default(),
            failed_runtimes: Vec::new(),
            clients: (0..ORDER_COUNT).map(create_client).collect(),
            effects: EffectLog::default(),
        }
    }

    /// Runs the workload, first with faults and then without. Returns the first broken invariant.
    pub fn run_workload(&mut self) -> Result<(), String> {
        self.start_host();
        self.deploy_workflows().map_err(|error| error.to_string())?;
        self.start_host();
        let steps_per_fault = self.random.u32(30..400);
        for _ in 0..STEPS_WITH_FAULTS {
            if self.random.u32(..steps_per_fault) == 0 {
                self.inject_fault();
            }
            self.run_step()?;
        }
        for step_index in 0..MAX_STEPS_WITHOUT_FAULTS {
            if step_index % STEPS_BETWEEN_PROGRESS_CHECKS == 0 {
                self.repair_cluster();
                if self.is_finished() {
                    return self.check_results();
                }
            }
            self.run_step()?;
        }
        let instances = read_instances(&self.get_rows());
        let statuses: Vec<_> = instances
            .iter()
            .map(|(id, metadata)| format!("{id}: {}", metadata.status))
            .collect();
        Err(format!("the workload did not finish: {statuses:?}"))
    }

    pub fn read_all_rows(&self) -> Vec<Row> {
        self.get_rows().scan(&Scan::prefix(&[])).unwrap()
    }

    fn get_rows(&self) -> Arc<wend_store::MemoryStore> {
        self.database.lock().rows.clone()
    }

    fn list_hosts(&self) -> Vec<Arc<SimulatedHost>> {
        self.hosts.lock().clone()
    }

    fn record_situation(&self, situation: Situation) {
        self.database.lock().coverage.record_situation(situation);
    }

    fn open_session(&self) -> Arc<dyn ClusterSession> {
        let hosts = Arc::downgrade(&self.hosts);
        let flush_host = move |address: Address| {
            let hosts = hosts.upgrade().expect("the cluster exists").lock().clone();
            if let Some(host) = hosts
                .iter()
                .find(|host| host.get_address() == address && !host.is_paused())
            {
                // The host sees the failure again in its next step.
                _ = host.flush_writes();
            }
        };
        SimulatedSession::join_database(&self.database, Arc::new(flush_host))
    }

    /// Starts a new process. Its small limits make turns queue and wakes throttle.
    fn start_host(&mut self) {
        let builder = Host::builder()
            .with_library(LIBRARY.clone())
            .clock(self.clock.clone())
            .seed(self.random.u64(..))
            .max_running(self.random.usize(1..4))
            .max_resident(self.random.usize(1..8));
        let session = self.open_session();
        self.add_host(
            builder
                .create_context(|| Ok(TransactionManager::from_session(session)))
                .unwrap(),
        );
    }

    fn rejoin_failed_host(&mut self) {
        if let Some(runtime) = remove_random_item(&mut self.failed_runtimes, &mut self.random) {
            runtime.transactions.reopen_store(self.open_session()).unwrap();
            runtime.initialize_store().unwrap();
            self.record_situation(Situation::Rejoin);
            self.add_host(runtime);
        }
    }

    fn add_host(&mut self, runtime: Arc<RuntimeContext>) {
        let host = Arc::new(SimulatedHost::new(runtime, self.monotonic_now).unwrap());
        host.get_coordinator()
            .start_accepting_shards(self.monotonic_now)
            .unwrap();
        self.hosts.lock().push(host);
    }

    fn remove_host(&mut self, host: &Arc<SimulatedHost>, failure: Error) {
        host.fail_host(failure);
        self.hosts.lock().retain(|other| !Arc::ptr_eq(other, host));
    }

    fn deploy_workflows(&self) -> Result<()> {
        let host = &self.list_hosts()[0];
        let runtime = &host.scheduler.runtime;
        for source in WORKFLOW_SOURCES {
            let workflow = runtime
                .catalog
                .compile_workflow("workflow.yaml", source, runtime.now())?;
            let bindings = validate_declared_bindings(&runtime.catalog, &workflow.definition, runtime.now())?;
            runtime.transactions.run_exclusive_transaction(|transaction| {
                deploy_workflow(transaction, runtime, &workflow, &bindings, runtime.now())
            })?;
            host.flush_writes()?;
        }
        Ok(())
    }

    fn inject_fault(&mut self) {
        let hosts = self.list_hosts();
        let Some(host) = self.random.choice(&hosts) else {
            return self.start_host();
        };
        let address = host.get_address();
        match self.random.u8(..9) {
            0 => self.remove_host(host, Error::Stopped),
            1 => host.set_paused(!host.is_paused()),
            2 => self.database.lock().end_lease(address),
            3 => _ = self.database.lock().partitioned_hosts.insert(address),
            4 => _ = self.database.lock().hosts_losing_acknowledgement.insert(address),
            5 if !host.is_paused() => {
                let grace = Duration::from_millis(self.random.u64(..MAX_LEAVE_GRACE_MILLISECONDS));
                host.update_state(SchedulerState::begin_drain);
                if let Err(failure) = host
                    .get_coordinator()
                    .stop_accepting_shards(Some(self.monotonic_now + grace))
                {
                    self.remove_host(host, failure);
                }
            }
            6 if hosts.len() < MAX_HOST_COUNT => self.start_host(),
            _ => self.repair_cluster(),
        }
    }

    /// Expires the leases of the hosts that have stopped, ends pauses and partitions, and ensures that a host serves.
    fn repair_cluster(&mut self) {
        let hosts = self.list_hosts();
        let mut database = self.database.lock();
        // A session does not survive a partition, because it may have lost a lock release.
        let partitioned_hosts = std::mem::take(&mut database.partitioned_hosts);
        for peer in database.peers.clone() {
            let is_running = hosts.iter().any(|host| host.get_address() == peer.address);
            if !is_running || partitioned_hosts.contains(&peer.address) {
                database.end_lease(peer.address);
            }
        }
        drop(database);
        for host in &hosts {
            host.set_paused(false);
        }
        if hosts.len() < MAX_HOST_COUNT {
            self.rejoin_failed_host();
        }
        if self
            .list_hosts()
            .iter()
            .all(|host| host.scheduler.check_health().is_err())
        {
            self.start_host();
        }
    }

    fn run_step(&mut self) -> Result<(), String> {
        match self.random.u8(..40) {
            0 => self.advance_time(),
            1..=3 => self.run_client()?,
            _ => {
                let hosts = self.list_hosts();
                if let Some(host) = self.random.choice(&hosts).filter(|host| !host.is_paused()) {
                    let result = self.run_host(host);
                    self.handle_host_result(host, result)?;
                }
            }
        }
        self.database.lock().violations.pop().map_or(Ok(()), Err)
    }

    /// After an outage the host stops, and may join again. Any other error is a bug.
    fn handle_host_result(&mut self, host: &Arc<SimulatedHost>, result: Result<()>) -> Result<(), String> {
        match result {
            Ok(()) => {}
            Err(failure) if failure.is_outage() => {
                self.remove_host(host, failure);
                self.failed_runtimes.push(host.scheduler.runtime.clone());
            }
            Err(error) => return Err(format!("{:?} failed: {error}", host.get_address())),
        }
        Ok(())
    }

    fn advance_time(&mut self) {
        let elapsed = Duration::from_millis(self.random.u64(..1_000));
        self.clock.advance(elapsed.into());
        self.monotonic_now += elapsed;
        for host in self.list_hosts().iter().filter(|host| !host.is_paused()) {
            host.update_state(|state| state.advance_time(self.monotonic_now));
        }
    }

    /// Runs one step of one of the threads of `host`.
    fn run_host(&mut self, host: &Arc<SimulatedHost>) -> Result<()> {
        let coordinator = host.get_coordinator();
        let is_leaving = host.scheduler.check_health().is_err();
        match self.random.u8(..20) {
            0..=5 => host.perform_random_action(&mut self.random, &mut self.effects)?,
            6..=8 => host.flush_writes()?,
            9..=13 => host.complete_random_commit(&mut self.random)?,
            14 => {
                let was_aborted = host.end_random_task(&mut self.random);
                if was_aborted {
                    self.record_situation(Situation::AbortedTask);
                }
            }
            15 if !is_leaving => host.run_timer_loop_once()?,
            16 if !is_leaving => coordinator.rebalance_shards(self.monotonic_now)?,
            _ => {
                coordinator.receive_messages()?;
                coordinator.continue_handover(self.monotonic_now)?;
                if is_leaving && host.scheduler.state.lock().list_draining_shards().is_empty() {
                    host.session.leave_cluster()?;
                    self.remove_host(host, Error::Stopped);
                }
            }
        }
        Ok(())
    }

    /// Lets one client read its reply, or send its next request.
    fn run_client(&mut self) -> Result<(), String> {
        let index = self.random.usize(..self.clients.len());
        let Some(request) = self.clients[index].requests.front().cloned() else {
            return Ok(());
        };
        let Some(mut receiver) = self.clients[index].reply.take() else {
            self.clients[index].reply =
                self.submit_command(request.get_instance_id(), |runtime| request.to_command(runtime))?;
            return Ok(());
        };
        match receiver.try_recv() {
            Ok(Ok(reply)) => {
                if !StoreReader(&self.get_rows())
                    .has_row(request.get_durable_row_key())
                    .unwrap()
                {
                    return Err(format!(
                        "{:?} was acknowledged before it was durable",
                        request.get_durable_row_key()
                    ));
                }
                if reply.outcome == CommandOutcome::Unchanged {
                    self.record_situation(Situation::DeduplicatedCommand);
                }
                self.clients[index].requests.pop_front();
            }
            Ok(Err(error)) => {
                return Err(format!(
                    "a request for {} was rejected: {error}",
                    request.get_instance_id()
                ));
            }
            // The client times out now and then, and repeats its request while the first attempt is still pending.
            Err(TryRecvError::Empty) if self.random.u8(..10) > 0 => self.clients[index].reply = Some(receiver),
            Err(TryRecvError::Empty | TryRecvError::Closed) => {}
        }
        Ok(())
    }

    /// Submits a command to a host that claims to own the instance `id`, if there is one.
    fn submit_command(
        &mut self,
        id: &Arc<str>,
        create_command: impl Fn(&RuntimeContext) -> Result<Command>,
    ) -> Result<Option<Receiver<Result<Reply>>>, String> {
        let mut hosts = self.list_hosts();
        hosts.retain(|host| !host.is_paused() && host.scheduler.state.lock().owns_instance(id));
        let Some(host) = self.random.choice(&hosts) else {
            return Ok(None);
        };
        match create_command(&host.scheduler.runtime).map(|command| host.submit_command(id.clone(), command)) {
            Ok(Submission::Accepted(receiver)) => Ok(Some(receiver)),
            Ok(Submission::NotOwner(_)) => Err(format!("the owner of {id} rejected a command")),
            Err(error) => self.handle_host_result(host, Err(error)).map(|()| None),
        }
    }

    /// Retries the tasks that were interrupted so often that they were faulted, as an operator would.
    fn retry_poisoned_tasks(&mut self) {
        for (id, metadata) in read_instances(&self.get_rows()) {
            if metadata.fault.is_some_and(|fault| fault.code == "task.poison") {
                _ = self.submit_command(&id.into(), |_| Ok(Command::Signal(Signal::Retry)));
            }
        }
    }

    /// Whether every instance has ended, the hosts are idle with balanced shards, and no message or timer is left.
    fn is_finished(&mut self) -> bool {
        self.retry_poisoned_tasks();
        let rows = self.get_rows();
        let hosts = self.list_hosts();
        let is_settled = |host: &Arc<SimulatedHost>| {
            let state = host.scheduler.state.lock();
            state.count_resident() == 0 && state.list_owned_shards().len().abs_diff(SHARD_COUNT / hosts.len()) <= 1
        };
        let has_no_rows = |kind: KeyKind| rows.scan(&kind.to_scan()).unwrap().is_empty();
        self.clients.iter().all(|client| client.requests.is_empty())
            && is_workload_finished(&rows)
            && hosts.iter().all(is_settled)
            && has_no_rows(KeyKind::OutboxMessage)
            && has_no_rows(KeyKind::Timer)
    }

    fn check_results(&self) -> Result<(), String> {
        if self.effects.has_repeated_effect() {
            self.record_situation(Situation::RepeatedTask);
        }
        check_final_state(&self.get_rows(), &self.effects)
    }
}
