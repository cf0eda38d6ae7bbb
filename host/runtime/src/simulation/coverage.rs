use std::collections::BTreeMap;

/// A situation that the simulation must reach to be meaningful.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Situation {
    /// A host whose lease had ended tried to commit.
    FencedCommit,
    /// A commit was applied, and its host saw a failure.
    LostAcknowledgement,
    PartitionedRequest,
    /// A host released shards in a handover.
    ShardRelease,
    /// A handover aborted a task.
    AbortedTask,
    /// A task ran more than once.
    RepeatedTask,
    /// A host joined again after a failure, with its caches.
    Rejoin,
    /// A client's retry found that its first attempt had succeeded.
    DeduplicatedCommand,
}

impl Situation {
    pub const ALL: [Self; 8] = [
        Self::FencedCommit,
        Self::LostAcknowledgement,
        Self::PartitionedRequest,
        Self::ShardRelease,
        Self::AbortedTask,
        Self::RepeatedTask,
        Self::Rejoin,
        Self::DeduplicatedCommand,
    ];
}

/// How often each situation has occurred.
#[derive(Debug, Default)]
pub struct Coverage(pub BTreeMap<Situation, u64>);

impl Coverage {
    pub fn record_situation(&mut self, situation: Situation) {
        *self.0.entry(situation).or_default() += 1;
    }

    pub fn merge_counts(&mut self, other: &Self) {
        for (situation, count) in &other.0 {
            *self.0.entry(*situation).or_default() += count;
        }
    }
}
