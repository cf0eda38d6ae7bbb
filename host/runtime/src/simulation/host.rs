//! A third driver, which keeps each action pending until the simulation chooses it.

use super::workload::EffectLog;
use crate::cluster::ShardCoordinator;
use crate::context::RuntimeContext;
use crate::instance::{FinishedTask, Input, TurnBudget};
use crate::model::{Error, Result};
use crate::scheduler::{
    Action, Driver, ExecutedTurn, Scheduler, SchedulerPolicy, SchedulerState, TaskJob, WakeWait, execute_timer_job,
};
use crate::storage::{CommitHandle, ReadRows, StoreKey};
use fastrand::Rng;
use futures_util::FutureExt;
use parking_lot::Mutex;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Instant;
use wend_sdk::Timestamp;
use wend_store::{Address, ClusterSession};

/// One host, for the duration of one lease.
pub struct SimulatedHost {
    pub scheduler: Scheduler,
    pub session: Arc<dyn ClusterSession>,
    /// A paused host does nothing, and keeps its state.
    is_paused: AtomicBool,
    pending: Mutex<PendingWork>,
}

#[derive(Default)]
struct PendingWork {
    actions: Vec<Action>,
    /// The turns and timer jobs that wait for their commit.
    committing: Vec<CommittingWork>,
    /// The tasks that have had their effect, and have not reported their result.
    running_tasks: Vec<TaskJob>,
    /// The pooled driver polls only after [`Action::PollWakeSources`] or at a deadline, and so does this one.
    wake_wait: Option<WakeWait>,
}

enum CommittingWork {
    Turn(Box<ExecutedTurn>),
    TimerJob {
        deadline: Timestamp,
        commit: Option<CommitHandle>,
    },
}

impl CommittingWork {
    /// `None` while the commit is in progress.
    fn get_commit_result(&self) -> Option<Result<()>> {
        let commit = match self {
            Self::Turn(turn) => &turn.outcome.commit,
            Self::TimerJob { commit, .. } => commit,
        };
        match commit {
            Some(commit) => commit.wait_until_durable().now_or_never(),
            None => Some(Ok(())),
        }
    }
}

impl Driver for SimulatedHost {
    fn get_scheduler(&self) -> &Scheduler {
        &self.scheduler
    }

    fn update_state<T>(&self, change: impl FnOnce(&mut SchedulerState) -> T) -> T {
        let mut state = self.scheduler.state.lock();
        let result = change(&mut state);
        self.pending
            .lock()
            .actions
            .extend(std::iter::from_fn(|| state.take_action()));
        result
    }
}

impl SimulatedHost {
    /// The transaction manager of `runtime` must have joined the database.
    pub fn new(runtime: Arc<RuntimeContext>, now: Instant) -> Result<Self> {
        let session = runtime.transactions.committed.get_session().ok_or(Error::Stopped)?;
        let policy = SchedulerPolicy::for_concurrent_host(&runtime.config);
        Ok(Self {
            scheduler: Scheduler::new(runtime, policy, now)?,
            session,
            is_paused: AtomicBool::new(false),
            pending: Mutex::default(),
        })
    }

    pub fn get_address(&self) -> Address {
        self.session.get_local_peer().address
    }

    pub fn is_paused(&self) -> bool {
        self.is_paused.load(Relaxed)
    }

    pub fn set_paused(&self, is_paused: bool) {
        self.is_paused.store(is_paused, Relaxed);
    }

    pub fn get_coordinator(&self) -> ShardCoordinator<'_, Self> {
        ShardCoordinator {
            driver: self,
            session: &self.session,
        }
    }

    /// Performs one pending action, if there is one.
    pub fn perform_random_action(&self, random: &mut Rng, effects: &mut EffectLog) -> Result<()> {
        let Some(action) = remove_random_item(&mut self.pending.lock().actions, random) else {
            return Ok(());
        };
        match action {
            Action::RunTurn(job) => {
                let result = self.scheduler.execute_turn(job, TurnBudget::Calls);
                self.update_state(SchedulerState::finish_execution);
                let turn = Box::new(result?);
                self.pending.lock().committing.push(CommittingWork::Turn(turn));
            }
            Action::FetchRow(mut entry) => {
                entry.set_row(
                    self.scheduler
                        .runtime
                        .transactions
                        .read_row(StoreKey::Instance(&entry.id))?,
                )?;
                self.update_state(|state| state.complete_fetch(entry));
            }
            Action::StartTask(job) => {
                effects.record_effect(&job.instance_id, &job.task);
                self.pending.lock().running_tasks.push(job);
            }
            Action::RunTimerJob(job) => {
                let commit = execute_timer_job(&self.scheduler.runtime, &job)?;
                self.pending.lock().committing.push(CommittingWork::TimerJob {
                    deadline: job.deadline,
                    commit,
                });
            }
            Action::PollWakeSources => self.pending.lock().wake_wait = None,
            Action::Unload(_) | Action::NotifyQuiescent => {}
        }
        Ok(())
    }

    /// Completes one turn or timer job, if the chosen one is durable.
    pub fn complete_random_commit(&self, random: &mut Rng) -> Result<()> {
        let Some(work) = remove_random_item(&mut self.pending.lock().committing, random) else {
            return Ok(());
        };
        let Some(commit_result) = work.get_commit_result() else {
            self.pending.lock().committing.push(work);
            return Ok(());
        };
        commit_result?;
        let now = self.scheduler.runtime.now();
        match work {
            CommittingWork::Turn(turn) => {
                let report = self.scheduler.publish_turn(*turn);
                self.update_state(|state| state.complete_turn(report, now));
            }
            CommittingWork::TimerJob { deadline, .. } => {
                self.update_state(|state| state.complete_timer_job(deadline, now))
            }
        }
        Ok(())
    }

    /// Ends one running task. Returns whether the scheduler had aborted it.
    pub fn end_random_task(&self, random: &mut Rng) -> bool {
        let Some(job) = remove_random_item(&mut self.pending.lock().running_tasks, random) else {
            return false;
        };
        if job.abort_registration.handle().is_aborted() {
            return true;
        }
        let task = FinishedTask {
            ticket: job.task.ticket,
            output: Ok("null".into()).into(),
            finished_at: self.scheduler.runtime.now(),
        };
        self.update_state(|state| state.enqueue_input(job.instance_id, Input::TaskFinished(task)));
        false
    }

    /// Reads the next page of timers and recoveries, if the pooled driver's timer loop would be awake.
    pub fn run_timer_loop_once(&self) -> Result<()> {
        let now = self.scheduler.runtime.now();
        let wait = self.pending.lock().wake_wait;
        match wait {
            Some(WakeWait::Backlog | WakeWait::Deadline(None)) => return Ok(()),
            Some(WakeWait::Deadline(Some(deadline))) if deadline > now => return Ok(()),
            Some(WakeWait::Throttle) => self.update_state(SchedulerState::grant_throttle_credit),
            Some(WakeWait::Deadline(Some(_))) | None => {}
        }
        let next_wait = self.poll_wake_sources(now)?;
        self.pending.lock().wake_wait = next_wait;
        Ok(())
    }
}

pub fn remove_random_item<T>(items: &mut Vec<T>, random: &mut Rng) -> Option<T> {
    let index = random.choice(0..items.len())?;
    Some(items.swap_remove(index))
}
