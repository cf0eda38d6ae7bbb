//! Timer jobs, and reads of the timer index outside the state machine's own scan.

use crate::context::RuntimeContext;
use crate::model::{Error, Result};
use crate::scheduler::state::action::{TimerJob, TimerJobKind};
use crate::scheduler::state::wake_sources::Wake;
use crate::services::{expire_event_id, fire_schedule, release_backlog};
use crate::storage::{CommitHandle, KeyKind, ReadRows, StoreKey, read_call_tree};
use std::sync::Arc;
use wend_sdk::Timestamp;

/// Runs `job`, and logs its error. Returns `None` if its schedule has been removed since the timer was read.
pub fn execute_timer_job(runtime: &RuntimeContext, job: &TimerJob) -> Result<Option<CommitHandle>> {
    let result = match &job.kind {
        TimerJobKind::FireSchedule(name) => fire_schedule(runtime, name),
        TimerJobKind::ReleaseBacklog(workflow) => release_backlog(runtime, workflow),
        TimerJobKind::ExpireEventId(id) => runtime
            .transactions
            .run_transaction(|transaction| expire_event_id(transaction, job.deadline, *id))
            .map(|((), commit)| commit),
    };
    match result {
        Ok(commit) => Ok(Some(commit)),
        Err(Error::NotFound(_)) => Ok(None),
        Err(error) => {
            match &job.kind {
                TimerJobKind::FireSchedule(name) => tracing::error!("schedule {name:?} cannot run: {error}"),
                TimerJobKind::ReleaseBacklog(workflow) => {
                    tracing::error!("the deferred starts of workflow {workflow:?} cannot be released: {error}");
                }
                TimerJobKind::ExpireEventId(_) => tracing::error!("an expired event id cannot be deleted: {error}"),
            }
            Err(error)
        }
    }
}

/// The deadline of the first well-formed entry of the timer index.
pub fn find_earliest_deadline(rows: &impl ReadRows) -> Result<Option<Timestamp>> {
    let mut scan = KeyKind::Timer.to_scan().limit(1);
    while let Some((key, _)) = rows.scan_rows(&scan)?.pop() {
        if let Ok(StoreKey::Timer(deadline, _)) = StoreKey::decode(&key) {
            return Ok(Some(deadline));
        }
        scan = scan.after(&key);
    }
    Ok(None)
}

/// The earliest deadline of the instance `root_id` and its callees.
pub fn find_call_tree_deadline(rows: &impl ReadRows, root_id: &str) -> Result<Option<Timestamp>> {
    let instances = read_call_tree(rows, root_id)?;
    Ok(instances.iter().filter_map(|(_, metadata)| metadata.deadline).min())
}

/// The wakes of the instance `root_id` and its callees at `now`. It reads no other instance's index entries.
pub fn list_call_tree_wakes(rows: &impl ReadRows, root_id: &str, now: Timestamp) -> Result<Vec<Wake>> {
    let mut wakes = Vec::new();
    for (id, metadata) in read_call_tree(rows, root_id)? {
        let id = Arc::from(id);
        match metadata.deadline {
            Some(deadline) if deadline <= now => wakes.push(Wake::Timer { id, deadline }),
            _ if metadata.is_running() => wakes.push(Wake::Recovery(id)),
            _ => {}
        }
    }
    Ok(wakes)
}
