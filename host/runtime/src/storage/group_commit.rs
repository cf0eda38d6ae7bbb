//! Group commit. Transactions join the open group while the previous group is being synced.
//!
//! The commit thread normally flushes each group. Under light load a writer flushes its own group as the commit leader,
//! because waking the commit thread and being woken by it takes as long as the sync.

use super::cluster_locks::Grant;
use super::commit_handle::CommitHandle;
use super::manager::TransactionManager;
use super::sync::{Stopwatch, get_thread_id};
use super::write_buffer::{Changes, PostCommitActions, SealedGroup};
use crate::model::{Error, Result};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::time::Duration;
use wend_store::{Address, Batch};

/// After a slower commit there is no commit leader, because a leader blocks one of tokio's workers during the sync.
const MAX_INLINE_SYNC_TIME: Duration = Duration::from_millis(1);

/// The maximum time for which the commit thread waits for more transactions to join a group.
const MAX_GROUP_COMMIT_DELAY: Duration = Duration::from_millis(1);

impl TransactionManager {
    /// Adds the `changes` of a transaction that began in `generation` to the open group. The returned handle also
    /// covers every pending write that the transaction may have read.
    pub(super) fn join_open_group(
        &self,
        generation: u64,
        changes: Changes,
        grants: &mut Vec<Arc<Grant>>,
    ) -> Result<CommitHandle> {
        let mut buffer = self.buffer.lock();
        buffer.check_failure()?;
        if buffer.generation != generation {
            let cause = "the host lost its lease during the transaction";
            return Err(wend_store::Error::Unavailable(cause.into()).into());
        }
        let was_empty = !buffer.has_open_writes();
        buffer.append_changes(changes, grants);

        let has_reached_target = buffer.open_group.transaction_count == buffer.target_group_size;
        let must_wake_commit_thread = match buffer.commit_leader {
            // The leader may still be far from its flush, so other writers do not wait for it.
            Some(leader) => leader != get_thread_id(),
            None => was_empty || has_reached_target,
        };
        if must_wake_commit_thread {
            self.group_ready.notify_one();
        }
        Ok(buffer.get_newest_handle())
    }

    /// Commits the open group on the calling thread. Calls `on_durable` before the group's waiters are woken.
    pub fn flush_group(&self, on_durable: impl FnOnce(PostCommitActions)) -> Result<()> {
        let _flush_guard = self.flush_mutex.lock();
        let mut buffer = self.buffer.lock();
        buffer.check_failure()?;
        if !buffer.has_open_writes() {
            return Ok(());
        }
        let group = std::mem::take(&mut buffer.open_group);
        let writes = Arc::new(group.writes);
        buffer.sealed_group = Some(SealedGroup {
            writes: writes.clone(),
            handle: group.handle.clone(),
        });
        drop(buffer);

        let commit_time = Stopwatch::start();
        let result = self.commit_to_store(&writes, &group.published_rows);
        match &result {
            Ok(()) => on_durable(group.actions),
            Err(failure) => self.fail_transactions(failure.clone()),
        }

        let mut buffer = self.buffer.lock();
        buffer.sealed_group = None;
        buffer.is_lightly_loaded = group.transaction_count == 1 && !commit_time.has_reached(MAX_INLINE_SYNC_TIME);
        drop(buffer);
        // If the locks were released earlier, the sealed group could hide another host's newer write from readers.
        drop(group.grants);
        group.handle.set_result(result.clone());
        result
    }

    fn commit_to_store(&self, writes: &Batch, published_rows: &[(Address, Vec<u8>)]) -> Result<()> {
        let commit = || match self.committed.get_session() {
            Some(session) => Ok(session.commit_and_publish(writes, published_rows)?),
            None => self.committed.with_store(|store| store.commit(writes)),
        };
        catch_unwind(AssertUnwindSafe(commit)).unwrap_or_else(|_| Err(Error::from_panic("the store")))
    }

    /// Runs `operation`, as the commit leader if the load is light. Returns its result and whether the calling thread
    /// was the leader, in which case it must call [`flush_group`](Self::flush_group).
    pub fn run_as_commit_leader<T>(&self, operation: impl FnOnce() -> T) -> (T, bool) {
        let is_leader = self.try_become_leader();
        let result = operation();
        if is_leader {
            self.buffer.lock().commit_leader = None;
        }
        (result, is_leader)
    }

    fn try_become_leader(&self) -> bool {
        let mut buffer = self.buffer.lock();
        let is_idle = buffer.commit_leader.is_none() && buffer.sealed_group.is_none() && !buffer.has_open_writes();
        let is_local_store = buffer.membership.is_none();
        if !(is_idle && is_local_store && buffer.is_lightly_loaded) {
            return false;
        }
        buffer.commit_leader = Some(get_thread_id());
        true
    }

    /// Blocks the commit thread until the open group has writes. It then waits briefly for two thirds of the busy
    /// instances to join, because a sync costs as much CPU as several steps. The others can run during the sync.
    pub fn wait_for_writes(&self, count_busy_instances: impl Fn() -> usize) -> Result<()> {
        let mut buffer = self.buffer.lock();
        self.group_ready.wait_while(&mut buffer, |buffer| {
            !buffer.has_open_writes() && buffer.failure.is_none()
        });
        buffer.check_failure()?;
        buffer.target_group_size = count_busy_instances() * 2 / 3;
        self.group_ready.wait_while_for(
            &mut buffer,
            |buffer| buffer.open_group.transaction_count < buffer.target_group_size,
            MAX_GROUP_COMMIT_DELAY,
        );
        buffer.check_failure()
    }

    /// Discards the open group, rejects all further transactions with `failure`, and closes the cluster session.
    /// If the manager has already failed, the first failure is kept.
    pub fn fail_transactions(&self, failure: Error) {
        let session = self.committed.get_session();
        let mut buffer = self.buffer.lock();
        let failure = buffer.failure.get_or_insert(failure).clone();
        let discarded_group = std::mem::take(&mut buffer.open_group);
        drop(buffer);
        discarded_group.handle.set_result(Err(failure.clone()));
        self.group_ready.notify_all();
        if let Some(session) = session {
            session.close(match failure {
                Error::Store(cause) => cause,
                other => wend_store::Error::Unavailable(other.to_string()),
            });
        }
    }
}
