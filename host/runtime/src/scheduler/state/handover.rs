//! Acquiring shards, and handing them over to other hosts.

use super::load::Load;
use super::machine::{HostPhase, SchedulerState};
use super::shard_table::ShardState;
use crate::instance::Input;
use crate::model::OutboxEntry;
use std::sync::Arc;
use std::time::Instant;

impl SchedulerState {
    /// Starts running `shards`. Their stored outbox `messages` come before any timer or command.
    pub fn acquire_shards(&mut self, shards: &[u8], messages: Vec<OutboxEntry>) {
        if self.phase == HostPhase::Stopped {
            return;
        }
        self.shards.set_states(shards, ShardState::Owned);
        self.deliver_messages(messages);
        self.restart_wake_scans();
    }

    /// Starts draining the `count` owned shards that have the fewest busy instances. Their tasks are aborted at
    /// `abort_at`.
    pub fn begin_handover(&mut self, count: usize, abort_at: Option<Instant>) {
        let mut shards = self.list_owned_shards();
        shards.sort_by_key(|&shard| self.load.get_busy_count(shard));
        shards.truncate(count);
        self.shards.set_states(&shards, ShardState::Draining { abort_at });
    }

    /// Aborts overdue tasks, and gives up the draining shards that have no turn or task in progress. Returns those
    /// shards, which the caller must release in the store.
    pub fn continue_handover(&mut self, monotonic_now: Instant) -> Vec<u8> {
        let overdue_shards = self.shards.list_shards(
            |state| matches!(state, ShardState::Draining { abort_at: Some(abort_at) } if abort_at <= monotonic_now),
        );
        self.shards
            .set_states(&overdue_shards, ShardState::Draining { abort_at: None });
        self.abort_tasks_in_shards(&overdue_shards);

        let mut drained_shards = self.list_draining_shards();
        drained_shards.retain(|&shard| self.load.get_busy_count(shard) == 0);
        self.shards.set_states(&drained_shards, ShardState::Remote);
        for id in self.list_instances_in_shards(&drained_shards) {
            self.unload_instance(&id);
        }
        drained_shards
    }

    /// Aborts every running task, without counting that as a crash.
    pub fn abort_all_tasks(&mut self) {
        self.abort_tasks_in_shards(&self.shards.list_shards(|_| true));
    }

    fn abort_tasks_in_shards(&mut self, shards: &[u8]) {
        for id in self.list_instances_in_shards(shards) {
            if self.mailboxes[&id].get_load() != Load::Idle {
                self.enqueue_input(id, Input::TasksAborted);
            }
        }
    }

    /// The resident instances of `shards`, which must be sorted. The ids are sorted too, so that a run is reproducible.
    fn list_instances_in_shards(&self, shards: &[u8]) -> Vec<Arc<str>> {
        if shards.is_empty() {
            return Vec::new();
        }
        let mailboxes = self
            .mailboxes
            .iter()
            .filter(|(_, mailbox)| shards.binary_search(&mailbox.shard).is_ok());
        let mut ids: Vec<_> = mailboxes.map(|(id, _)| id.clone()).collect();
        ids.sort_unstable();
        ids
    }

    /// Whether this host runs the instance `id`.
    pub fn owns_instance(&self, id: &str) -> bool {
        self.shards.is_owned(self.shards.find_shard(id))
    }

    pub fn list_owned_shards(&self) -> Vec<u8> {
        self.shards.list_shards(|state| state == ShardState::Owned)
    }

    pub fn list_draining_shards(&self) -> Vec<u8> {
        self.shards
            .list_shards(|state| matches!(state, ShardState::Draining { .. }))
    }

    /// When [`continue_handover`](Self::continue_handover) next has tasks to abort.
    pub fn get_next_abort_time(&self) -> Option<Instant> {
        let get_abort_time = |shard| match self.shards.get_state(shard) {
            ShardState::Draining { abort_at } => abort_at,
            ShardState::Owned | ShardState::Remote => None,
        };
        (0..=u8::MAX).filter_map(get_abort_time).min()
    }
}
