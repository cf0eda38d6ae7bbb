//! Instances whose tasks were running at several consecutive crashes restart those tasks one instance at a time. A
//! task that kills the host then raises the crash count of no other instance.

use super::action::InstanceSummary;
use super::machine::SchedulerState;
use std::collections::VecDeque;
use std::sync::Arc;
use std::time::{Duration, Instant};

/// How long one suspect runs alone, if its tasks take longer.
pub const MAX_OBSERVATION_TIME: Duration = Duration::from_secs(10);

#[derive(Clone, Copy, PartialEq)]
pub enum QuarantineStatus {
    Free,
    Queued,
    /// The instance may restart its tasks.
    Admitted,
}

#[derive(Default)]
pub struct Quarantine {
    queue: VecDeque<Arc<str>>,
    observation: Option<Observation>,
}

struct Observation {
    id: Arc<str>,
    started_at: Instant,
}

impl SchedulerState {
    /// Moves the instance `id` into or out of the quarantine after its turn.
    pub(super) fn update_quarantine(&mut self, id: &Arc<str>, may_run: bool) {
        let Some(mailbox) = self.mailboxes.get_mut(id) else {
            return;
        };
        let InstanceSummary {
            has_interrupted_tasks,
            is_suspect,
            ..
        } = mailbox.summary;
        match mailbox.quarantine {
            QuarantineStatus::Free if has_interrupted_tasks && may_run && self.policy.quarantines_suspects => {
                mailbox.quarantine = QuarantineStatus::Queued;
                self.quarantine.queue.push_back(id.clone());
                self.admit_next_suspect();
            }
            QuarantineStatus::Queued | QuarantineStatus::Admitted if !has_interrupted_tasks && !is_suspect => {
                mailbox.quarantine = QuarantineStatus::Free;
                self.end_observation(id);
            }
            _ => {}
        }
    }

    /// Admits the next suspect if `id` is the one under observation.
    pub(super) fn end_observation(&mut self, id: &str) {
        if self
            .quarantine
            .observation
            .as_ref()
            .is_some_and(|observation| &*observation.id == id)
        {
            self.quarantine.observation = None;
            self.admit_next_suspect();
        }
    }

    pub(super) fn expire_observation(&mut self) {
        if let Some(observation) = &self.quarantine.observation
            && self.monotonic_now.duration_since(observation.started_at) >= MAX_OBSERVATION_TIME
        {
            self.end_observation(&observation.id.clone());
        }
    }

    fn admit_next_suspect(&mut self) {
        while self.quarantine.observation.is_none() {
            let Some(id) = self.quarantine.queue.pop_front() else {
                return;
            };
            if let Some(mailbox) = self.mailboxes.get_mut(&id)
                && mailbox.quarantine == QuarantineStatus::Queued
                && self.shards.is_owned(mailbox.shard)
            {
                mailbox.quarantine = QuarantineStatus::Admitted;
                self.quarantine.observation = Some(Observation {
                    id: id.clone(),
                    started_at: self.monotonic_now,
                });
                self.request_wake_turn(id);
            }
        }
    }
}
