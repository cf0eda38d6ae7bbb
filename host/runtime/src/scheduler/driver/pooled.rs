//! The driver that runs actions as tokio tasks, with one thread for group commits.

use super::background::spawn_background_tasks;
use super::shared::{Driver, Scheduler, Submission};
use crate::context::RuntimeContext;
use crate::instance::{Command, InstanceEntry, Reply};
use crate::model::{Error, Result};
use crate::scheduler::running_task::RunningTask;
use crate::scheduler::state::action::{Action, TimerJob};
use crate::scheduler::state::machine::SchedulerState;
use crate::scheduler::state::policy::SchedulerPolicy;
use crate::scheduler::timers::execute_timer_job;
use crate::storage::StoreKey;
use parking_lot::{Condvar, Mutex};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};
use tokio::runtime::Handle;
use tokio::sync::Notify;
use tokio::task::JoinSet;

pub struct PooledDriver {
    pub scheduler: Scheduler,
    pub tokio: Handle,
    /// Performs [`Action::PollWakeSources`].
    pub(super) wake_sources_changed: Notify,
    /// Performs [`Action::NotifyQuiescent`].
    quiescence_changed: Notify,
    /// Signalled, with the state's mutex, when a turn has executed.
    pub(super) execution_finished: Condvar,
    /// A copy of the state's count, which the commit thread reads without the state's mutex.
    active_turn_count: AtomicUsize,
    background_tasks: Mutex<JoinSet<()>>,
    commit_thread: Mutex<Option<JoinHandle<()>>>,
}

impl Driver for Arc<PooledDriver> {
    fn get_scheduler(&self) -> &Scheduler {
        &self.scheduler
    }

    fn update_state<T>(&self, change: impl FnOnce(&mut SchedulerState) -> T) -> T {
        let (result, actions) = self.update_and_take_actions(change);
        for action in actions {
            self.perform_action(action);
        }
        result
    }
}

impl PooledDriver {
    pub fn start_driver(runtime: Arc<RuntimeContext>, tokio: Handle) -> Result<Arc<Self>> {
        let policy = SchedulerPolicy::for_concurrent_host(&runtime.config);
        let driver = Arc::new(Self {
            scheduler: Scheduler::new(runtime, policy, Instant::now())?,
            tokio,
            wake_sources_changed: Notify::new(),
            quiescence_changed: Notify::new(),
            execution_finished: Condvar::new(),
            active_turn_count: AtomicUsize::new(0),
            background_tasks: Mutex::default(),
            commit_thread: Mutex::default(),
        });
        let committer = driver.clone();
        let commit_thread = std::thread::Builder::new()
            .name("wend-commit".into())
            .spawn(move || committer.run_commit_loop())
            .map_err(|error| Error::from_system_error("start the commit thread", error))?;
        *driver.commit_thread.lock() = Some(commit_thread);
        *driver.background_tasks.lock() = spawn_background_tasks(&driver);
        // Starts the turns of the stored outbox messages.
        driver.update_state(|_| ());
        Ok(driver)
    }

    /// Commits each group as soon as the previous one is durable.
    fn run_commit_loop(self: Arc<Self>) {
        let transactions = &self.scheduler.runtime.transactions;
        let failure = loop {
            let has_writes = transactions.wait_for_writes(|| self.active_turn_count.load(Relaxed));
            if let Err(failure) = has_writes.and_then(|()| self.flush_writes()) {
                break failure;
            }
        };
        self.stop_driver(failure);
    }

    /// Applies `change`, and returns its result and the actions that the caller must perform.
    pub(super) fn update_and_take_actions<T>(&self, change: impl FnOnce(&mut SchedulerState) -> T) -> (T, Vec<Action>) {
        let mut state = self.scheduler.state.lock();
        let result = change(&mut state);
        let actions = std::iter::from_fn(|| state.take_action()).collect();
        self.active_turn_count.store(state.count_active_turns(), Relaxed);
        (result, actions)
    }

    pub(super) fn perform_action(self: &Arc<Self>, action: Action) {
        match action {
            Action::RunTurn(job) => self.spawn_turn(job),
            Action::FetchRow(entry) => _ = self.tokio.spawn(self.clone().fetch_row(entry)),
            Action::StartTask(job) => self.spawn_task(RunningTask::start_task(&self.scheduler.runtime, job)),
            Action::RunTimerJob(job) => _ = self.tokio.spawn(self.clone().run_timer_job(job)),
            Action::Unload(entry) => self.scheduler.publish_unload(&entry),
            Action::PollWakeSources => self.wake_sources_changed.notify_one(),
            Action::NotifyQuiescent => {
                self.quiescence_changed.notify_waiters();
                if let Some(session) = self.scheduler.runtime.transactions.committed.get_session() {
                    session.interrupt_wait();
                }
            }
        }
    }

    async fn fetch_row(self: Arc<Self>, mut entry: Box<InstanceEntry>) {
        let key = StoreKey::Instance(&entry.id).encode();
        match self.scheduler.runtime.transactions.fetch_row(key).await {
            Ok(row) => {
                // The turn reads a corrupt row again, and handles the error.
                _ = entry.set_row(row);
                self.update_state(|state| state.complete_fetch(entry));
            }
            Err(failure) => self.stop_driver(failure),
        }
    }

    async fn run_timer_job(self: Arc<Self>, job: TimerJob) {
        let runtime = &self.scheduler.runtime;
        let deadline = job.deadline;
        // The job logs its own error, and a failed commit stops the host through the commit thread.
        if let Ok(Some(commit)) = runtime
            .run_blocking_work(move |runtime| execute_timer_job(runtime, &job))
            .await
        {
            _ = commit.wait_until_durable().await;
        }
        let now = runtime.now();
        self.update_state(|state| state.complete_timer_job(deadline, now));
    }

    /// Runs `command` on the instance `id`, and returns once its effect is durable.
    ///
    /// # Errors
    /// Those of the command. On a shared store, also if another host runs the instance.
    pub async fn execute_command(self: &Arc<Self>, id: Arc<str>, command: Command) -> Result<Reply> {
        self.scheduler.check_health()?;
        let _permit = self.scheduler.admit_command(&command)?;
        match self.submit_command(id, command) {
            Submission::Accepted(receiver) => self.scheduler.receive_reply(receiver).await,
            Submission::NotOwner(_) => Err(self.scheduler.get_failure()),
        }
    }

    /// Rejects new commands, and stops timers, recovery and retention.
    pub fn begin_drain(self: &Arc<Self>) {
        self.update_state(SchedulerState::begin_drain);
        self.background_tasks.lock().abort_all();
    }

    /// Rejects new commands and waits up to `grace` for running tasks. Aborts the rest without incrementing their crash
    /// count.
    pub async fn drain_tasks(self: &Arc<Self>, grace: Duration) {
        self.begin_drain();
        if tokio::time::timeout(grace, self.wait_until_quiescent()).await.is_err() {
            self.update_state(SchedulerState::abort_all_tasks);
            self.wait_until_quiescent().await;
        }
    }

    async fn wait_until_quiescent(&self) {
        loop {
            let changed = self.quiescence_changed.notified();
            if self.scheduler.state.lock().is_quiescent() {
                return;
            }
            changed.await;
        }
    }

    /// Stops the host at once with `failure`, as a crash would.
    pub fn stop_driver(self: &Arc<Self>, failure: Error) {
        self.fail_host(failure);
        self.background_tasks.lock().abort_all();
    }

    /// As [`stop_driver`](Self::stop_driver), and blocks until this driver can write nothing more. Returns the first failure.
    pub fn stop_driver_and_join_threads(self: &Arc<Self>, failure: Error) -> Error {
        self.stop_driver(failure);
        let commit_thread = self.commit_thread.lock().take();
        if let Some(commit_thread) = commit_thread {
            _ = commit_thread.join();
        }
        let mut state = self.scheduler.state.lock();
        self.execution_finished
            .wait_while(&mut state, |state| state.has_executing_turns());
        self.scheduler.get_failure()
    }
}
