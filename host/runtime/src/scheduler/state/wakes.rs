//! Admitting the wakes that timers and recovery produce.

use super::action::{Action, TimerJobKind};
use super::load::Load;
use super::machine::SchedulerState;
use super::policy::RunScope;
use super::wake_sources::{Wake, WakePages, WakeScans, WakeWait};
use crate::model::Result;
use crate::storage::TimerTarget;
use std::sync::Arc;
use wend_sdk::Timestamp;

/// The limit of wakes in progress, which leaves capacity for clients when many timers are due at once.
pub const MAX_CONCURRENT_WAKES: usize = 256;

impl SchedulerState {
    /// Records that a durable timer has `deadline`.
    pub fn notify_deadline(&mut self, deadline: Timestamp) {
        self.wake_sources.notify_deadline(deadline);
    }

    pub fn restart_wake_scans(&mut self) {
        self.wake_sources.restart_scans();
    }

    /// The ranges to read and pass to [`finish_wake_poll`](Self::finish_wake_poll), or what to wait for. Only one poll
    /// may be in progress.
    pub fn begin_wake_poll(&mut self, now: Timestamp) -> Result<WakeScans, WakeWait> {
        match self.wake_sources.queue.front() {
            Some(wake) if self.is_throttled(wake) => Err(WakeWait::Throttle),
            Some(_) => Err(WakeWait::Backlog),
            None => {
                let mut scans = self.wake_sources.plan_scans(now)?;
                // Due timers may free memory, so they must not queue behind a page of throttled recoveries.
                if self.is_over_wake_limit() && scans.timers.is_some() {
                    scans.recovery = None;
                }
                Ok(scans)
            }
        }
    }

    /// Queues the wakes in `pages`, and returns how many of them are timers.
    pub fn finish_wake_poll(&mut self, pages: WakePages, now: Timestamp) -> usize {
        let mut wakes = Vec::new();
        if let Some(rows) = pages.recovery {
            wakes.extend(
                self.wake_sources
                    .read_recovery_page(&rows)
                    .into_iter()
                    .map(Wake::Recovery),
            );
        }
        if let Some(rows) = pages.timers {
            let shards = &self.shards;
            let is_local = |target: TimerTarget| match target {
                TimerTarget::Instance(id) => shards.is_owned(shards.find_shard(id)),
                other => shards.is_owned(other.get_shard()),
            };
            wakes.extend(self.wake_sources.read_timer_page(&rows, now, is_local));
        }
        self.queue_wakes(wakes)
    }

    /// Queues those of `wakes` that may run here, and returns how many of them are timers.
    pub fn queue_wakes(&mut self, mut wakes: Vec<Wake>) -> usize {
        wakes.retain(|wake| self.may_start_wake(wake));
        let timer_count = wakes.iter().filter(|wake| !matches!(wake, Wake::Recovery(_))).count();
        self.wake_sources.queue.extend(wakes);
        timer_count
    }

    /// Lets one throttled wake run.
    pub fn grant_throttle_credit(&mut self) {
        self.has_throttle_credit = true;
    }

    /// Records that the job of the timer at `deadline` has ended. `now` is the time by the host's clock.
    pub fn complete_timer_job(&mut self, deadline: Timestamp, now: Timestamp) {
        self.active_wake_count -= 1;
        // If the clock has gone back, the job did nothing, and its timer must fire again.
        if deadline > now {
            self.notify_deadline(deadline);
        }
    }

    /// Processes the oldest queued wake. Returns false if there is none, or it must wait.
    pub(super) fn admit_next_wake(&mut self) -> bool {
        if self.active_wake_count >= MAX_CONCURRENT_WAKES {
            return false;
        }
        let Some(wake) = self.wake_sources.queue.pop_front() else {
            return false;
        };
        if self.is_throttled(&wake) {
            self.wake_sources.queue.push_front(wake);
            self.wake_sources.report_throttle();
            return false;
        }
        self.has_throttle_credit = false;
        self.wake_sources.report_admission();
        if !self.may_start_wake(&wake) || self.is_redundant(&wake) {
            return true;
        }
        match wake {
            Wake::Recovery(id) | Wake::Timer { id, .. } => self.request_wake_turn(id),
            Wake::Job(job) => {
                self.active_wake_count += 1;
                self.actions.push_back(Action::RunTimerJob(job));
            }
        }
        true
    }

    /// Gives the instance `id` a turn that starts after this call, even if it has no input.
    pub(super) fn request_wake_turn(&mut self, id: Arc<str>) {
        self.active_wake_count += 1;
        let shard = self.shards.find_shard(&id);
        self.queue_turn(id, shard).pending_wake_count += 1;
    }

    fn may_start_wake(&self, wake: &Wake) -> bool {
        match wake {
            Wake::Recovery(id) | Wake::Timer { id, .. } => self.is_runnable(id) && self.owns_instance(id),
            Wake::Job(_) => self.is_serving() && self.scope == RunScope::All && self.policy.only_instance.is_none(),
        }
    }

    /// Whether the instance is in memory, and its state shows that the turn of `wake` would do nothing.
    fn is_redundant(&self, wake: &Wake) -> bool {
        let (Wake::Recovery(id) | Wake::Timer { id, .. }) = wake else {
            return false;
        };
        let Some(mailbox) = self.mailboxes.get(id) else {
            return false;
        };
        let has_turn = mailbox.get_load() == Load::Turn;
        match wake {
            Wake::Timer { deadline, .. } => !has_turn && mailbox.summary.deadline != Some(*deadline),
            _ => has_turn || !(mailbox.summary.has_work || mailbox.summary.has_interrupted_tasks),
        }
    }

    fn is_over_wake_limit(&self) -> bool {
        self.mailboxes.len() >= self.policy.max_resident.saturating_mul(2)
    }

    /// Past twice the limit on starts, a wake that adds an instance to memory is slowed. It must not be stopped,
    /// because the timers behind it may be the ones that free memory.
    fn is_throttled(&self, wake: &Wake) -> bool {
        if self.has_throttle_credit || !self.is_over_wake_limit() {
            return false;
        }
        match wake {
            Wake::Recovery(id) | Wake::Timer { id, .. } => !self.mailboxes.contains_key(id),
            Wake::Job(job) => matches!(job.kind, TimerJobKind::FireSchedule(_)),
        }
    }
}
