//! Turns and tasks under the pooled driver.
//!
//! Two fast paths save a thread wake-up each on a lightly loaded host. A lone turn commits on its own thread, and a
//! turn's last task is polled once on the turn's own tokio task.

use super::pooled::PooledDriver;
use super::shared::{Driver, ExecutedTurn};
use crate::instance::TurnBudget;
use crate::model::{Error, Result};
use crate::scheduler::running_task::RunningTask;
use crate::scheduler::state::action::{Action, TurnJob};
use crate::scheduler::state::machine::SchedulerState;
use futures_util::FutureExt;
use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::task::Poll;

/// One of the `max_running` slots. Dropping it frees the slot.
struct ExecutionSlot {
    driver: Arc<PooledDriver>,
    is_turn_executed: bool,
}

impl Drop for ExecutionSlot {
    fn drop(&mut self) {
        // The turn's inputs are lost, because it panicked or tokio is shutting down.
        if !self.is_turn_executed {
            let failure = if std::thread::panicking() {
                Error::from_panic("an instance's turn")
            } else {
                Error::Stopped
            };
            self.driver.stop_driver(failure);
        }
        self.driver.update_state(SchedulerState::finish_execution);
        self.driver.execution_finished.notify_all();
    }
}

/// A turn that has its slot.
struct ScheduledTurn {
    job: TurnJob,
    slot: ExecutionSlot,
}

impl ScheduledTurn {
    fn new(driver: &Arc<PooledDriver>, job: TurnJob) -> Self {
        let slot = ExecutionSlot {
            driver: driver.clone(),
            is_turn_executed: false,
        };
        Self { job, slot }
    }

    fn execute_turn(self) -> Result<ExecutedTurn> {
        let Self { job, mut slot } = self;
        let result = slot.driver.scheduler.execute_turn(job, TurnBudget::CallsOrTime);
        slot.is_turn_executed = true;
        result
    }
}

impl PooledDriver {
    pub(super) fn spawn_turn(self: &Arc<Self>, job: TurnJob) {
        let turn = ScheduledTurn::new(self, job);
        let driver = self.clone();
        self.tokio.spawn(async move {
            match AssertUnwindSafe(driver.run_turns(turn)).catch_unwind().await {
                Ok(Ok(())) => {}
                Ok(Err(failure)) => driver.stop_driver(failure),
                Err(_) => driver.stop_driver(Error::from_panic("an instance's turn")),
            }
        });
    }

    /// Runs `first_turn`, and then any one turn that its completion makes ready, and so on.
    async fn run_turns(self: &Arc<Self>, first_turn: ScheduledTurn) -> Result<()> {
        let mut next_turn = Some(first_turn);
        let mut has_held_thread = false;
        while let Some(mut turn) = next_turn {
            if has_held_thread {
                tokio::task::yield_now().await;
            }
            let runtime = &self.scheduler.runtime;

            let executed = if turn.job.entry.may_block_thread(runtime, &turn.job.inputs) {
                has_held_thread = false;
                // A component may use its whole time limit, and must not block tokio's threads meanwhile.
                let result = self.tokio.spawn_blocking(|| turn.execute_turn()).await;
                result.map_err(|_| self.scheduler.get_failure())??
            } else {
                let (result, is_commit_leader) = runtime.transactions.run_as_commit_leader(|| turn.execute_turn());
                has_held_thread = is_commit_leader;
                if is_commit_leader {
                    self.flush_writes()?;
                }
                result?
            };
            if let Some(commit) = &executed.outcome.commit {
                commit.wait_until_durable().await?;
            }
            next_turn = self.finish_turn(executed).await;
        }
        Ok(())
    }

    /// Performs the actions that follow the durable `turn`, except for one further turn, which it returns.
    async fn finish_turn(self: &Arc<Self>, turn: ExecutedTurn) -> Option<ScheduledTurn> {
        let report = self.scheduler.publish_turn(turn);
        let now = self.scheduler.runtime.now();
        let ((), actions) = self.update_and_take_actions(|state| state.complete_turn(report, now));
        let mut retained = RetainedActions::default();
        self.perform_or_retain_actions(actions, &mut retained);

        if let Some(mut task) = retained.task.take() {
            match std::future::poll_fn(|context| Poll::Ready(task.poll_unpin(context))).await {
                Poll::Ready(Some((id, input))) => {
                    let (_, actions) = self.update_and_take_actions(|state| state.enqueue_input(id, input));
                    self.perform_or_retain_actions(actions, &mut retained);
                }
                Poll::Ready(None) => {}
                Poll::Pending => self.spawn_task(task),
            }
        }
        retained.turn
    }

    /// Performs `actions`, except for the first turn and the last task.
    fn perform_or_retain_actions(self: &Arc<Self>, actions: Vec<Action>, retained: &mut RetainedActions) {
        for action in actions {
            match action {
                Action::RunTurn(job) if retained.turn.is_none() => retained.turn = Some(ScheduledTurn::new(self, job)),
                Action::StartTask(job) => {
                    if let Some(earlier_task) = retained
                        .task
                        .replace(RunningTask::start_task(&self.scheduler.runtime, job))
                    {
                        self.spawn_task(earlier_task);
                    }
                }
                other => self.perform_action(other),
            }
        }
    }

    pub(super) fn spawn_task(self: &Arc<Self>, task: RunningTask) {
        let driver = self.clone();
        self.tokio.spawn(async move {
            if let Some((id, input)) = task.await {
                driver.update_state(|state| state.enqueue_input(id, input));
            }
        });
    }
}

/// The actions that run on the current tokio task.
#[derive(Default)]
struct RetainedActions {
    turn: Option<ScheduledTurn>,
    task: Option<RunningTask>,
}
