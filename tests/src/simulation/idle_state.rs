//! The invariants of a host that has no work ready: every live instance waits for an event that can still occur.

use super::harness::{SimulationHarness, list_running_tasks};
use super::program::PEER_ID;
use anyhow::{Result, ensure};
use wend_host::{InstanceDetail, InstanceInfo, Status, Timestamp, Waiting};

#[derive(Default)]
pub struct IdleState {
    /// The instances that have not ended, sorted by id.
    pub live_instances: Vec<InstanceInfo>,
}

impl IdleState {
    /// Reads the live instances of the idle host in `harness`, and checks their invariants.
    pub fn from_harness(harness: &SimulationHarness) -> Result<Self> {
        let mut details = Vec::new();
        for instance in harness.list_instances()? {
            if !instance.status.is_final() {
                details.push(harness.get_host().inspect(&instance.id)?);
            }
        }
        let mut tasks = list_running_tasks();
        for detail in &details {
            let running_count = tasks
                .extract_if(.., |task| *task.instance_id == *detail.instance.id)
                .count();
            check_instance(detail, running_count, &details, harness.get_time())?;
        }
        ensure!(tasks.is_empty(), "a task outlives its instance: {tasks:?}");
        Ok(Self {
            live_instances: details.into_iter().map(|detail| detail.instance).collect(),
        })
    }

    /// Iterates over the live instances except the peer, which never ends.
    pub fn iter_generated_instances(&self) -> impl Iterator<Item = &InstanceInfo> {
        self.live_instances.iter().filter(|instance| &*instance.id != PEER_ID)
    }

    pub fn is_finished(&self) -> bool {
        self.iter_generated_instances().next().is_none()
    }
}

/// Checks the status and the waits of the instance `detail`, which has `running_count` running tasks.
fn check_instance(
    detail: &InstanceDetail,
    running_count: usize,
    live_instances: &[InstanceDetail],
    now: Timestamp,
) -> Result<()> {
    let InstanceInfo {
        id,
        status,
        waiting,
        fault,
        ..
    } = &detail.instance;
    ensure!(
        fault.as_ref().is_none_or(|fault| fault.code != "store.unreadable"),
        "an instance is unreadable: {id}: {fault:?}"
    );
    let iter_waits = || detail.steps.iter().flat_map(|step| &step.waiting);
    let awaited_count = iter_waits()
        .filter(|wait| matches!(wait, Waiting::Task { attempt: 1.., .. }))
        .count();
    // A faulted instance that has been retried queues for a permit again, and makes no progress until it has one.
    let is_queued = matches!(waiting.first(), Some(Waiting::Turn { .. }));
    let is_suspended = detail.instance.reason.is_some();
    if is_queued || is_suspended {
        ensure!(running_count <= awaited_count, "a running task has no wait: {id}");
        return Ok(());
    }
    ensure!(
        running_count == awaited_count,
        "running and awaited tasks differ: {id} runs {running_count} and awaits {awaited_count}"
    );
    if *status != Status::Faulted {
        ensure!(!waiting.is_empty(), "an idle instance has no wait: {id}");
        ensure!(
            (*status == Status::Running) == (running_count > 0),
            "a status is inconsistent: {id} is {status} with {running_count} running tasks"
        );
    }
    let is_live = |id: &str| live_instances.iter().any(|live| &*live.instance.id == id);
    for wait in iter_waits() {
        let is_unsatisfied = match wait {
            Waiting::Timer { until, .. } => Timestamp::from(*until) > now,
            Waiting::Message { queue, .. } => !detail.queues.contains_key(queue),
            Waiting::Instance { instance, .. } => is_live(instance),
            Waiting::Request { .. } => false,
            _ => true,
        };
        ensure!(
            is_unsatisfied,
            "a satisfied wait was not delivered: {id} waits for {wait}"
        );
    }
    Ok(())
}
