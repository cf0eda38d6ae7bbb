//! Counts of the instances that have work in progress.

use super::mailbox::Mailbox;
use wend_store::SHARD_COUNT;

/// The work that one instance has in progress.
#[derive(Clone, Copy, PartialEq)]
pub enum Load {
    Idle,
    /// Only tasks are running.
    Tasks,
    /// A turn is queued, executing or committing.
    Turn,
}

pub struct LoadCounts {
    /// The instances whose load is [`Load::Turn`].
    pub turn_count: usize,
    /// The instances that are not idle.
    pub busy_count: usize,
    busy_counts_by_shard: [usize; SHARD_COUNT],
}

impl LoadCounts {
    pub fn new() -> Self {
        Self {
            turn_count: 0,
            busy_count: 0,
            busy_counts_by_shard: [0; SHARD_COUNT],
        }
    }

    pub fn get_busy_count(&self, shard: u8) -> usize {
        self.busy_counts_by_shard[usize::from(shard)]
    }

    /// Brings the counts up to date after a change to `mailbox`.
    pub fn update_counts(&mut self, mailbox: &mut Mailbox) {
        let new_load = mailbox.get_load();
        let old_load = std::mem::replace(&mut mailbox.counted_load, new_load);
        self.turn_count += usize::from(new_load == Load::Turn);
        self.turn_count -= usize::from(old_load == Load::Turn);
        for count in [
            &mut self.busy_count,
            &mut self.busy_counts_by_shard[usize::from(mailbox.shard)],
        ] {
            *count += usize::from(new_load != Load::Idle);
            *count -= usize::from(old_load != Load::Idle);
        }
    }
}
