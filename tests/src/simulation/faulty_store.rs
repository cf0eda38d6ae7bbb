//! An in-memory store that fails according to a schedule.

use super::choices::ChoiceSequence;
use parking_lot::Mutex;
use wend_store::{Batch, Error, MemoryStore, Result, Row, Scan, Store};

/// The maximum number of outages in one run. More crashes could fault a task with `task.poison`.
const MAX_OUTAGE_COUNT: usize = 3;

/// An injected violation of the store's contract, which tests that the simulation detects it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum StoreBug {
    /// A crash reverts the last acknowledged commit.
    LostCommit,
    /// A commit that fails applies only half of its writes.
    TornCommit,
    /// A commit that fails omits its deletions.
    LostDelete,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Outage {
    /// A commit fails, and is not applied.
    BeforeCommit,
    /// A commit is applied, and then reports a failure.
    AfterCommit,
    /// A read fails after this number of successful reads.
    Read(usize),
}

#[derive(Clone, Copy)]
pub struct ScheduledOutage {
    /// The number of applied commits after which the outage is due.
    pub commit_count: usize,
    pub outage: Outage,
}

#[derive(Default)]
pub struct FaultyStore {
    pub rows: MemoryStore,
    pub state: Mutex<StoreState>,
}

#[derive(Default)]
pub struct StoreState {
    /// The number of applied commits.
    pub commit_count: usize,
    /// The remaining outages, latest first.
    outages: Vec<ScheduledOutage>,
    bug: Option<StoreBug>,
    /// Whether an operation has failed since the host started. The store still works, but the host must stop writing.
    pub has_failed: bool,
    pub has_write_after_failure: bool,
    /// The batch that reverts the last commit.
    rollback_batch: Batch,
}

impl Outage {
    /// Generates 1 to [`MAX_OUTAGE_COUNT`] outages within the first `commit_count` commits, latest first.
    pub fn generate_schedule(choices: &mut ChoiceSequence, commit_count: usize) -> Vec<ScheduledOutage> {
        let mut outages = Vec::new();
        while outages.is_empty() || (outages.len() < MAX_OUTAGE_COUNT && choices.choose_bool(1, 3)) {
            let kinds = [
                Self::BeforeCommit,
                Self::AfterCommit,
                Self::Read(choices.choose_index(6)),
            ];
            outages.push(ScheduledOutage {
                commit_count: choices.choose_index(commit_count.max(1)),
                outage: kinds[choices.choose_index(5) / 2],
            });
        }
        outages.sort_by_key(|scheduled| std::cmp::Reverse(scheduled.commit_count));
        outages
    }
}

impl StoreState {
    fn get_due_outage(&mut self) -> Option<&mut Outage> {
        let next = self.outages.last_mut()?;
        (next.commit_count <= self.commit_count).then_some(&mut next.outage)
    }
}

impl FaultyStore {
    pub fn schedule_outages(&self, outages: Vec<ScheduledOutage>, bug: Option<StoreBug>) {
        let mut state = self.state.lock();
        state.bug = bug;
        state.outages = outages;
    }

    /// Removes the bug and the remaining outages, and returns the number of those outages.
    pub fn clear_outages(&self) -> usize {
        let mut state = self.state.lock();
        state.bug = None;
        std::mem::take(&mut state.outages).len()
    }

    /// Consumes the due outage, and returns its error.
    fn trigger_outage(&self, state: &mut StoreState) -> Result<()> {
        state.outages.pop();
        state.has_failed = true;
        if state.bug == Some(StoreBug::LostCommit) {
            self.rows.commit(&state.rollback_batch)?;
        }
        Err(Error::Unavailable("a simulated outage".into()))
    }

    /// Counts one read, and fails if a read outage is due.
    fn count_read(&self) -> Result<()> {
        let mut state = self.state.lock();
        if state.has_failed {
            return Ok(());
        }
        match state.get_due_outage() {
            Some(Outage::Read(0)) => return self.trigger_outage(&mut state),
            Some(Outage::Read(remaining_reads)) => *remaining_reads -= 1,
            _ => {}
        }
        Ok(())
    }

    fn create_rollback_batch(&self, batch: &Batch) -> Result<Batch> {
        batch.keys().map(|key| Ok((key.clone(), self.rows.get(key)?))).collect()
    }
}

impl Store for FaultyStore {
    fn get(&self, key: &[u8]) -> Result<Option<Vec<u8>>> {
        self.count_read()?;
        self.rows.get(key)
    }

    fn scan(&self, scan: &Scan) -> Result<Vec<Row>> {
        self.count_read()?;
        self.rows.scan(scan)
    }

    fn commit(&self, batch: &Batch) -> Result<()> {
        let state = &mut *self.state.lock();
        state.has_write_after_failure |= state.has_failed;
        let outage = state.get_due_outage().copied();
        if outage == Some(Outage::BeforeCommit) {
            return self.trigger_outage(state);
        }
        if state.bug == Some(StoreBug::LostCommit) && outage.is_none() {
            state.rollback_batch = self.create_rollback_batch(batch)?;
        }
        let corrupt_batch: Option<Batch> = match (state.bug, outage) {
            (Some(StoreBug::TornCommit), Some(_)) => Some(batch.clone().into_iter().take(batch.len() / 2).collect()),
            (Some(StoreBug::LostDelete), Some(_)) => {
                Some(batch.clone().into_iter().filter(|(_, value)| value.is_some()).collect())
            }
            _ => None,
        };
        self.rows.commit(corrupt_batch.as_ref().unwrap_or(batch))?;
        state.commit_count += 1;
        if outage == Some(Outage::AfterCommit) {
            return self.trigger_outage(state);
        }
        Ok(())
    }
}
