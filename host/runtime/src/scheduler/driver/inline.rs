//! The driver that performs actions one at a time on the caller's thread.

use super::shared::{Driver, Scheduler, Submission};
use crate::context::RuntimeContext;
use crate::executor::{NetworkGuard, begin_task};
use crate::instance::{Command, FinishedTask, Input, Reply, TurnBudget};
use crate::model::{Error, InstanceInfo, InvalidRequest, Result};
use crate::scheduler::running_task::RunningTask;
use crate::scheduler::state::action::{Action, TaskJob, TimerJob, TurnJob};
use crate::scheduler::state::machine::SchedulerState;
use crate::scheduler::state::policy::{RunScope, SchedulerPolicy};
use crate::scheduler::timers::{
    execute_timer_job, find_call_tree_deadline, find_earliest_deadline, list_call_tree_wakes,
};
use futures_util::FutureExt;
use parking_lot::Mutex;
use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};
use tokio::task::JoinSet;
use wend_engine::{TaskExecution, TaskOutput};
use wend_sdk::{Ticket, Timestamp};

/// How often the clock is read while only tasks are in progress. A [`Clock`](crate::Clock) has no notifications.
const CLOCK_POLL_INTERVAL: Duration = Duration::from_millis(5);
/// A lower bound of the tasks that tokio polls for each yield.
const TASKS_POLLED_PER_YIELD: usize = 32;

pub struct InlineDriver {
    scheduler: Scheduler,
    /// Locked for the whole of a call, so that one thread at a time performs actions.
    tasks: Mutex<InlineTasks>,
    /// Polls tasks. It has no thread of its own, and is created for the first task.
    tokio: OnceLock<std::io::Result<tokio::runtime::Runtime>>,
    /// Set for a scenario that may not use the network.
    pub network_guard: OnceLock<Arc<NetworkGuard>>,
}

#[derive(Default)]
struct InlineTasks {
    running: JoinSet<Option<(Arc<str>, Input)>>,
    /// The tasks that end at a time of the host's clock, by that time.
    simulated: BTreeMap<(Timestamp, Arc<str>, Ticket), SimulatedTask>,
    /// The first error of a timer job in this call.
    job_error: Option<Error>,
}

struct SimulatedTask {
    output: TaskOutput,
    abort_handle: futures_util::future::AbortHandle,
}

/// When a run returns, other than when every instance is idle.
#[derive(Clone, Copy, PartialEq)]
pub enum StopCondition {
    Never,
    /// Once the clock has passed this time and no task is running.
    After(Timestamp),
    /// As soon as only tasks are in progress.
    OnlyTasksRemain,
}

impl Driver for InlineDriver {
    fn get_scheduler(&self) -> &Scheduler {
        &self.scheduler
    }

    /// Every public method ends with `perform_actions`.
    fn update_state<T>(&self, change: impl FnOnce(&mut SchedulerState) -> T) -> T {
        change(&mut self.scheduler.state.lock())
    }
}

impl InlineDriver {
    pub fn new(runtime: Arc<RuntimeContext>) -> Result<Self> {
        let policy = SchedulerPolicy::for_reproducible_host(&runtime.config);
        Ok(Self {
            scheduler: Scheduler::new(runtime, policy, Instant::now())?,
            tasks: Mutex::default(),
            tokio: OnceLock::new(),
            network_guard: OnceLock::new(),
        })
    }

    /// Describes the instance `id`, if it is in memory.
    pub fn describe_resident(&self, id: &str) -> Option<Result<InstanceInfo>> {
        let state = self.scheduler.state.lock();
        Some(state.get_entry(id)?.describe_instance(&self.scheduler.runtime))
    }

    /// The earliest time at which a run of every instance has a timer to fire or a simulated task to end.
    pub fn find_next_deadline(&self) -> Result<Option<Timestamp>> {
        let runtime = &self.scheduler.runtime;
        let next_timer = match &runtime.config.only_instance {
            Some(root_id) => find_call_tree_deadline(&runtime.transactions, root_id)?,
            None => find_earliest_deadline(&runtime.transactions)?,
        };
        let tasks = self.tasks.lock();
        let next_task = tasks.simulated.iter().find(|(_, task)| !task.abort_handle.is_aborted());
        Ok(next_timer
            .into_iter()
            .chain(next_task.map(|((ends_at, ..), _)| *ends_at))
            .min())
    }

    /// Applies `command` to the instance `id`, without running any step.
    pub fn execute_command(&self, id: Arc<str>, command: Command) -> Result<Reply> {
        self.run_in_scope(RunScope::Nothing, |tasks| {
            let _permit = self.scheduler.admit_command(&command)?;
            let Submission::Accepted(mut receiver) = self.submit_command(id, command) else {
                return Err(self.scheduler.get_failure());
            };
            self.perform_actions(tasks)?;
            Ok(receiver.try_recv())
        })?
        .unwrap_or_else(|_| Err(self.scheduler.get_failure()))
    }

    /// Commits the pending writes and applies their outbox messages, without running any step.
    pub fn commit_pending_writes(&self) -> Result<()> {
        self.run_in_scope(RunScope::Nothing, |tasks| {
            self.flush_writes()?;
            self.perform_actions(tasks)
        })
    }

    /// Runs the instances in `scope` until all are idle or `stop` is met.
    ///
    /// # Errors
    /// An outage; or the first error of a timer job, after everything else has run.
    pub fn run_instances_until_idle(&self, scope: &RunScope, stop: StopCondition) -> Result<()> {
        let runtime = &self.scheduler.runtime;
        self.run_in_scope(scope.clone(), |tasks| {
            loop {
                let commit_count = runtime.counters.commits.get();
                let is_past_limit = matches!(stop, StopCondition::After(limit) if runtime.now() > limit);
                if !is_past_limit {
                    self.end_simulated_tasks(tasks);
                }
                self.flush_writes()?;
                self.perform_actions(tasks)?;
                if !is_past_limit {
                    self.wake_instances(tasks, scope)?;
                }

                let has_progressed = runtime.counters.commits.get() != commit_count;
                let waits_for_tasks = stop != StopCondition::OnlyTasksRemain;
                if !tasks.running.is_empty() {
                    let may_block = waits_for_tasks && !has_progressed;
                    self.collect_task_outputs(tasks, may_block.then_some(CLOCK_POLL_INTERVAL))?;
                }
                let has_queued_turns = self.scheduler.state.lock().has_queued_turns();
                let has_awaited_tasks = waits_for_tasks && !tasks.running.is_empty();
                if !has_progressed && !has_queued_turns && !has_awaited_tasks {
                    return tasks.job_error.take().map_or(Ok(()), Err);
                }
            }
        })
    }

    /// Runs `work` with the state machine limited to `scope`. An outage loses the inputs of a turn, so it stops the host.
    fn run_in_scope<T>(&self, scope: RunScope, work: impl FnOnce(&mut InlineTasks) -> Result<T>) -> Result<T> {
        let mut tasks = self.tasks.lock();
        self.update_state(|state| state.set_scope(scope));
        let result = work(&mut tasks);
        if let Err(error) = &result
            && error.is_outage()
        {
            self.fail_host(error.clone());
        }
        result
    }

    /// Gives one turn to each instance in `scope` that is running or has a timer due, and runs the due timer jobs.
    fn wake_instances(&self, tasks: &mut InlineTasks, scope: &RunScope) -> Result<()> {
        let runtime = &self.scheduler.runtime;
        let now = runtime.now();
        if let RunScope::CallTree(root_id) = scope {
            let wakes = list_call_tree_wakes(&runtime.transactions, root_id, now)?;
            let timer_count = self.update_state(|state| state.queue_wakes(wakes));
            runtime.counters.timers.add(timer_count as u64);
            return self.perform_actions(tasks);
        }
        self.update_state(SchedulerState::restart_wake_scans);
        while self.poll_wake_sources(now)?.is_none() {
            self.perform_actions(tasks)?;
        }
        Ok(())
    }

    fn perform_actions(&self, tasks: &mut InlineTasks) -> Result<()> {
        loop {
            if let Some(fault) = self.network_guard.get().and_then(|guard| guard.get_fault()) {
                return Err(InvalidRequest::NetworkBlocked {
                    cause: fault.to_string(),
                }
                .into());
            }
            match self.update_state(SchedulerState::take_action) {
                Some(Action::RunTurn(job)) => self.run_turn(job)?,
                // The turn reads the row itself.
                Some(Action::FetchRow(entry)) => self.update_state(|state| state.complete_fetch(entry)),
                Some(Action::StartTask(job)) => self.start_task(tasks, job)?,
                Some(Action::RunTimerJob(job)) => self.run_timer_job(tasks, &job)?,
                Some(Action::Unload(entry)) => self.scheduler.publish_unload(&entry),
                Some(Action::PollWakeSources | Action::NotifyQuiescent) => {}
                None => return Ok(()),
            }
        }
    }

    fn run_turn(&self, job: TurnJob) -> Result<()> {
        let result = self.scheduler.execute_turn(job, TurnBudget::Calls);
        self.update_state(SchedulerState::finish_execution);
        // The turn's inputs are lost after any error, so the host stops as it does under the pooled driver.
        let turn = result
            .and_then(|turn| self.flush_writes().map(|()| turn))
            .inspect_err(|error| self.fail_host(error.clone()))?;
        let report = self.scheduler.publish_turn(turn);
        let now = self.scheduler.runtime.now();
        self.update_state(|state| state.complete_turn(report, now));
        Ok(())
    }

    fn run_timer_job(&self, tasks: &mut InlineTasks, job: &TimerJob) -> Result<()> {
        let runtime = &self.scheduler.runtime;
        let result = execute_timer_job(runtime, job);
        let now = runtime.now();
        self.update_state(|state| state.complete_timer_job(job.deadline, now));
        match result {
            Err(error) if error.is_outage() => return Err(error),
            Err(error) => _ = tasks.job_error.get_or_insert(error),
            Ok(_) => {}
        }
        self.flush_writes()
    }

    fn start_task(&self, tasks: &mut InlineTasks, job: TaskJob) -> Result<()> {
        let runtime = &self.scheduler.runtime;
        let TaskJob {
            instance_id,
            task,
            abort_registration,
        } = job;
        let ticket = task.ticket;
        let future = match begin_task(runtime, &instance_id, task, self.network_guard.get()) {
            TaskExecution::Async(future) => future,
            TaskExecution::Blocking(work) => async { work() }.boxed(),
            TaskExecution::Simulated { duration, output } => {
                let task = SimulatedTask {
                    output,
                    abort_handle: abort_registration.handle(),
                };
                tasks
                    .simulated
                    .insert((runtime.now() + duration, instance_id, ticket), task);
                return Ok(());
            }
        };
        let task = RunningTask::new(runtime, instance_id, ticket, future, abort_registration);
        tasks.running.spawn_on(task, self.get_tokio()?.handle());
        Ok(())
    }

    /// Enqueues the outputs of the simulated tasks whose time has come.
    fn end_simulated_tasks(&self, tasks: &mut InlineTasks) {
        let now = self.scheduler.runtime.now();
        while let Some(entry) = tasks.simulated.first_entry().filter(|entry| entry.key().0 <= now) {
            let ((finished_at, id, ticket), task) = entry.remove_entry();
            if !task.abort_handle.is_aborted() {
                let input = Input::TaskFinished(FinishedTask {
                    ticket,
                    output: task.output,
                    finished_at,
                });
                self.update_state(|state| state.enqueue_input(id, input));
            }
        }
    }

    /// Polls the running tasks and enqueues the outputs of those that end. If none ends at once, waits up to `timeout`.
    fn collect_task_outputs(&self, tasks: &mut InlineTasks, timeout: Option<Duration>) -> Result<()> {
        let running = &mut tasks.running;
        let mut next_result = self.get_tokio()?.block_on(async {
            // Every task is polled once first, so that tasks which end at once do so in the order of their starts.
            for _ in 0..=running.len() / TASKS_POLLED_PER_YIELD {
                tokio::task::yield_now().await;
            }
            match (running.try_join_next(), timeout) {
                (None, Some(timeout)) => tokio::time::timeout(timeout, running.join_next()).await.ok().flatten(),
                (result, _) => result,
            }
        });
        while let Some(result) = next_result {
            if let Ok(Some((id, input))) = result {
                self.update_state(|state| state.enqueue_input(id, input));
            }
            next_result = running.try_join_next();
        }
        Ok(())
    }

    fn get_tokio(&self) -> Result<&tokio::runtime::Runtime> {
        let tokio = self
            .tokio
            .get_or_init(|| tokio::runtime::Builder::new_current_thread().enable_all().build());
        tokio
            .as_ref()
            .map_err(|error| Error::from_system_error("create a tokio runtime", error))
    }
}
