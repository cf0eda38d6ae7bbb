use crate::model::get_shard;
use std::time::Instant;
use wend_store::SHARD_COUNT;

/// This host's ownership of one shard.
#[derive(Clone, Copy, PartialEq)]
pub enum ShardState {
    /// Another host owns the shard, or none does.
    Remote,
    Owned,
    /// The shard is being handed over, so nothing new starts in it. Its tasks are aborted at `abort_at`.
    Draining {
        abort_at: Option<Instant>,
    },
}

pub struct ShardTable {
    states: [ShardState; SHARD_COUNT],
    pub is_store_shared: bool,
}

impl ShardTable {
    /// A host on a shared store starts with no shard, and any other host with all of them.
    pub fn new(is_store_shared: bool) -> Self {
        let state = if is_store_shared {
            ShardState::Remote
        } else {
            ShardState::Owned
        };
        Self {
            states: [state; SHARD_COUNT],
            is_store_shared,
        }
    }

    /// The shard of the instance `id`. A host that shares no store skips the hash, and uses one shard.
    pub fn find_shard(&self, id: &str) -> u8 {
        if self.is_store_shared { get_shard(id) } else { 0 }
    }

    pub fn get_state(&self, shard: u8) -> ShardState {
        self.states[usize::from(shard)]
    }

    pub fn is_owned(&self, shard: u8) -> bool {
        self.get_state(shard) == ShardState::Owned
    }

    pub fn set_states(&mut self, shards: &[u8], state: ShardState) {
        for &shard in shards {
            self.states[usize::from(shard)] = state;
        }
    }

    /// The shards whose state satisfies `predicate`, in ascending order.
    pub fn list_shards(&self, predicate: impl Fn(ShardState) -> bool) -> Vec<u8> {
        (0..=u8::MAX)
            .filter(|&shard| predicate(self.get_state(shard)))
            .collect()
    }
}
