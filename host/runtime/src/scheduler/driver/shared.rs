//! The I/O around the state machine that is the same under every driver.

use crate::context::RuntimeContext;
use crate::instance::{Command, Input, InstanceEntry, Reply, TurnBudget, TurnOutcome};
use crate::model::{Error, Overload, Result, Stage};
use crate::scheduler::state::action::{InstanceSummary, TurnJob, TurnReport};
use crate::scheduler::state::machine::SchedulerState;
use crate::scheduler::state::policy::SchedulerPolicy;
use crate::scheduler::state::wake_sources::{WakePages, WakeWait};
use crate::scheduler::watchers::Watchers;
use crate::storage::{ReadRows, read_outbox};
use parking_lot::Mutex;
use std::sync::{Arc, Once};
use std::time::Instant;
use tokio::sync::{Semaphore, SemaphorePermit, oneshot, watch};
use wend_sdk::Timestamp;
use wend_store::Scan;

/// The memory that commands may use while they wait for their turns.
const MAX_PENDING_COMMAND_MIB: usize = 512;
/// The estimated memory of a command, without its payload.
const COMMAND_OVERHEAD_KIB: usize = 16;

/// The state machine of one host, and the clients that wait for it.
pub struct Scheduler {
    pub runtime: Arc<RuntimeContext>,
    pub watchers: Watchers,
    /// Change it only through [`Driver::update_state`].
    pub state: Mutex<SchedulerState>,
    /// One permit for each KiB.
    command_budget: Semaphore,
    failure: watch::Sender<Option<Error>>,
    failure_guard: Once,
}

pub enum Submission {
    /// The command is in its instance's mailbox.
    Accepted(oneshot::Receiver<Result<Reply>>),
    /// This host does not run the instance.
    NotOwner(Command),
}

/// A turn that has executed, and may not be durable yet.
pub struct ExecutedTurn {
    entry: Box<InstanceEntry>,
    pub outcome: TurnOutcome,
}

impl Scheduler {
    /// On a shared store, the scheduler starts with no shard.
    pub fn new(runtime: Arc<RuntimeContext>, policy: SchedulerPolicy, monotonic_now: Instant) -> Result<Self> {
        let is_store_shared = runtime.transactions.committed.get_session().is_some();
        let mut state = SchedulerState::new(policy, is_store_shared, monotonic_now);
        if !is_store_shared {
            state.deliver_messages(read_outbox(&runtime.transactions)?);
            state.restart_wake_scans();
        }
        Ok(Self {
            runtime,
            watchers: Watchers::default(),
            state: Mutex::new(state),
            command_budget: Semaphore::new(MAX_PENDING_COMMAND_MIB << 10),
            failure: watch::Sender::new(None),
            failure_guard: Once::new(),
        })
    }

    /// Reserves memory for `command` until the permit is dropped.
    ///
    /// # Errors
    /// [`Error::Overloaded`].
    pub fn admit_command(&self, command: &Command) -> Result<SemaphorePermit<'_>> {
        let payload_bytes = match command {
            Command::Start(start) => {
                self.check_capacity()?;
                start.request.input.len()
            }
            Command::Send(message) => message.body.len(),
            Command::Signal(_) | Command::Migrate(_) | Command::Purge(_) => 0,
        };
        let cost_kib = COMMAND_OVERHEAD_KIB + (payload_bytes >> 10);
        let limit_mib = MAX_PENDING_COMMAND_MIB;
        self.command_budget
            .try_acquire_many(cost_kib as u32)
            .map_err(|_| self.count_rejection(Overload::PendingRequests { limit_mib }))
    }

    /// Rejects a request that may start instances, if the limit on instances in memory has been reached.
    pub fn check_capacity(&self) -> Result<()> {
        let result = self.state.lock().check_capacity();
        result.map_err(|overload| self.count_rejection(overload))
    }

    fn count_rejection(&self, overload: Overload) -> Error {
        self.runtime.counters.rejected_requests.increment_count();
        overload.into()
    }

    /// Fails if the host is draining or has stopped.
    pub fn check_health(&self) -> Result<()> {
        let is_serving = self.state.lock().is_serving();
        if is_serving { Ok(()) } else { Err(self.get_failure()) }
    }

    /// Why the host has stopped, or is stopping.
    pub fn get_failure(&self) -> Error {
        self.failure.borrow().clone().unwrap_or(Error::Stopped)
    }

    pub async fn wait_until_stopped(&self) -> Error {
        _ = self.failure.subscribe().wait_for(Option::is_some).await;
        self.get_failure()
    }

    /// Waits for the reply to an accepted command.
    pub async fn receive_reply(&self, receiver: oneshot::Receiver<Result<Reply>>) -> Result<Reply> {
        receiver.await.unwrap_or_else(|_| Err(self.get_failure()))
    }

    /// Runs the turn of `job`, and adds its writes to the open group commit.
    pub fn execute_turn(&self, job: TurnJob, budget: TurnBudget) -> Result<ExecutedTurn> {
        let TurnJob {
            mut entry,
            inputs,
            mode,
        } = job;
        let outcome = entry.run_turn(&self.runtime, inputs, mode, budget)?;
        Ok(ExecutedTurn { entry, outcome })
    }

    /// Publishes the lifecycle events and replies of `turn`, which must be durable.
    pub fn publish_turn(&self, turn: ExecutedTurn) -> TurnReport {
        let ExecutedTurn { entry, outcome } = turn;
        for stage in outcome.stages {
            self.runtime.publish_lifecycle_event(&entry.id, stage);
        }
        for (sender, reply) in outcome.replies {
            _ = sender.send(reply);
        }
        if outcome.is_created {
            self.watchers.created.notify_watchers(&entry.id, || Ok(()));
        }
        if outcome.is_settled {
            self.watchers
                .settled
                .notify_watchers(&entry.id, || entry.describe_instance(&self.runtime));
        }
        if outcome.has_more_work {
            self.runtime.config.clock.busy();
        }
        TurnReport {
            summary: InstanceSummary::from_entry(&entry),
            entry,
            started_tasks: outcome.started_tasks,
            aborted_tasks: outcome.aborted_tasks,
            unapplied_inputs: outcome.unapplied_inputs,
            has_more_work: outcome.has_more_work,
        }
    }

    /// Performs [`Action::Unload`].
    pub fn publish_unload(&self, entry: &InstanceEntry) {
        if entry.get_loaded_instance().is_some() {
            self.runtime.publish_lifecycle_event(&entry.id, Stage::Unloaded);
        }
    }
}

/// Performs the actions of a [`Scheduler`].
pub trait Driver {
    fn get_scheduler(&self) -> &Scheduler;

    /// Applies `change` to the state machine, and ensures that the actions which follow from it are performed.
    fn update_state<T>(&self, change: impl FnOnce(&mut SchedulerState) -> T) -> T;

    /// Puts `command` in the mailbox of the instance `id`.
    fn submit_command(&self, id: Arc<str>, command: Command) -> Submission {
        let (sender, receiver) = oneshot::channel();
        match self.update_state(|state| state.enqueue_input(id, Input::Command(command, sender))) {
            Some(Input::Command(command, _)) => Submission::NotOwner(command),
            _ => Submission::Accepted(receiver),
        }
    }

    /// Commits the open group on this thread, and delivers its outbox messages and timers.
    fn flush_writes(&self) -> Result<()> {
        let runtime = &self.get_scheduler().runtime;
        runtime.transactions.flush_group(|actions| {
            runtime.counters.commits.increment_count();
            if actions.messages.is_empty() && actions.earliest_deadline.is_none() {
                return;
            }
            self.update_state(|state| {
                state.deliver_messages(actions.messages);
                if let Some(deadline) = actions.earliest_deadline {
                    state.notify_deadline(deadline);
                }
            });
        })
    }

    /// Reads one page of recoveries and one of timers that are due at `now`. If there is none to read, returns what to
    /// wait for.
    fn poll_wake_sources(&self, now: Timestamp) -> Result<Option<WakeWait>> {
        let runtime = &self.get_scheduler().runtime;
        let scans = match self.update_state(|state| state.begin_wake_poll(now)) {
            Ok(scans) => scans,
            Err(wait) => return Ok(Some(wait)),
        };
        let read_page = |scan: Option<Scan>| {
            scan.map(|scan| runtime.transactions.committed.scan_rows(&scan))
                .transpose()
        };
        let pages = WakePages {
            recovery: read_page(scans.recovery)?,
            timers: read_page(scans.timers)?,
        };
        let timer_count = self.update_state(|state| state.finish_wake_poll(pages, now));
        runtime.counters.timers.add(timer_count as u64);
        Ok(None)
    }

    /// Stops the host at once, as a crash would. Only the first `failure` has an effect.
    fn fail_host(&self, failure: Error) {
        let scheduler = self.get_scheduler();
        // By the time of a second call, the transaction manager may belong to the next scheduler.
        scheduler.failure_guard.call_once(|| {
            scheduler.runtime.transactions.fail_transactions(failure.clone());
            scheduler.failure.send_replace(Some(failure.clone()));
            drop(self.update_state(SchedulerState::stop_scheduling));
            scheduler.watchers.fail_waits(failure);
        });
    }
}
