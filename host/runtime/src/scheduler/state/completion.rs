//! What follows a durable turn: tasks, the next turn, or eviction.

use super::action::{Action, TaskJob, TurnReport};
use super::idle_cache::MIN_CACHED_INSTANCE_BYTES;
use super::load::Load;
use super::machine::{HostPhase, SchedulerState};
use super::mailbox::TaskHandle;
use super::policy::Continuation;
use super::quarantine::QuarantineStatus;
use std::sync::Arc;
use wend_sdk::Timestamp;

impl SchedulerState {
    /// Applies the `report` of a turn that is durable. `now` is the time by the host's clock.
    pub fn complete_turn(&mut self, report: TurnReport, now: Timestamp) {
        let id = report.entry.id.clone();
        let is_runnable = self.is_runnable(&id);
        let Some(mailbox) = self.mailboxes.get_mut(&id) else {
            // The host has stopped.
            return;
        };
        let shard = mailbox.shard;
        let may_run = is_runnable && self.shards.is_owned(shard);
        mailbox.entry = Some(report.entry);
        mailbox.summary = report.summary;
        mailbox.inputs.splice(..0, report.unapplied_inputs);

        for ticket in &report.aborted_tasks {
            mailbox.tasks.remove(ticket);
        }
        for task in report.started_tasks {
            let (handle, abort_registration) = TaskHandle::new_pair();
            mailbox.tasks.insert(task.ticket, handle);
            self.actions.push_back(Action::StartTask(TaskJob {
                instance_id: id.clone(),
                task,
                abort_registration,
            }));
        }

        let mut has_more_work = report.has_more_work;
        let served_wake_count = std::mem::take(&mut mailbox.served_wake_count);
        self.active_wake_count -= served_wake_count;
        // The timer scan has passed this deadline. If the clock has gone back, the turn did not fire the timer.
        match report.summary.deadline {
            Some(deadline) if served_wake_count > 0 && deadline > now => self.wake_sources.notify_deadline(deadline),
            Some(_) if served_wake_count > 0 => has_more_work = may_run,
            _ => {}
        }

        let continues = has_more_work && self.policy.continuation == Continuation::Immediate;
        if continues || !mailbox.inputs.is_empty() || mailbox.pending_wake_count > 0 {
            self.queue_turn(id.clone(), shard);
        }
        self.update_quarantine(&id, may_run);
        self.release_instance_if_idle(&id);
    }

    /// Caches or unloads the instance `id` if nothing requires it in memory.
    fn release_instance_if_idle(&mut self, id: &Arc<str>) {
        let Some(mailbox) = self.mailboxes.get_mut(id) else {
            return;
        };
        self.load.update_counts(mailbox);
        if mailbox.counted_load != Load::Idle {
            return;
        }
        let shard = mailbox.shard;
        let is_running = mailbox.summary.is_running;
        let awaits_next_scan = is_running && self.policy.continuation == Continuation::NextRecoveryScan;
        let must_stay = awaits_next_scan || mailbox.quarantine == QuarantineStatus::Queued;
        let bytes = mailbox.summary.estimated_bytes;
        // A running instance expects a prompt response. It still expires, because the response may be deferred.
        let is_worth_caching = is_running || bytes > MIN_CACHED_INSTANCE_BYTES;
        if !must_stay && is_worth_caching {
            mailbox.idle_cache_key = Some(self.idle_cache.insert(id.clone(), bytes, self.monotonic_now));
            self.evict_idle_instances();
        } else if !must_stay {
            self.unload_instance(id);
        }

        let has_shard_drained = !self.shards.is_owned(shard) && self.load.get_busy_count(shard) == 0;
        let has_host_drained = self.phase == HostPhase::Draining && self.is_quiescent();
        if has_shard_drained || has_host_drained {
            self.actions.push_back(Action::NotifyQuiescent);
        }
    }

    pub(super) fn evict_idle_instances(&mut self) {
        while let Some(id) = self.idle_cache.pop_evictable_entry(self.monotonic_now) {
            self.unload_instance(&id);
        }
    }

    /// Removes the mailbox of the instance `id`, which must be idle.
    pub(super) fn unload_instance(&mut self, id: &str) {
        let Some(mailbox) = self.mailboxes.remove(id) else {
            return;
        };
        if let Some(key) = mailbox.idle_cache_key {
            self.idle_cache.remove(key);
        }
        if let Some(entry) = mailbox.entry {
            self.actions.push_back(Action::Unload(entry));
        }
        self.end_observation(id);
    }
}
