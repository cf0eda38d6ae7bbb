//! The pooled driver's periodic work: timers and recovery, idle eviction, and retention.

use super::pooled::PooledDriver;
use super::shared::Driver;
use crate::model::Error;
use crate::scheduler::retention::purge_expired_instances;
use crate::scheduler::state::machine::SchedulerState;
use crate::scheduler::state::wake_sources::WakeWait;
use crate::services::purge_tombstones;
use futures_util::FutureExt;
use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::time::{Duration, Instant};
use tokio::task::JoinSet;
use tokio::time::{sleep, timeout};

/// Timers follow the wall clock, which can jump, so a wait for a deadline reads the clock at least this often.
const MAX_TIMER_SLEEP: Duration = Duration::from_secs(1);
/// The time between two throttled wakes.
const THROTTLED_WAKE_INTERVAL: Duration = Duration::from_millis(10);
const EVICTION_INTERVAL: Duration = Duration::from_millis(500);
const RETENTION_INTERVAL: Duration = Duration::from_secs(60);

pub(super) fn spawn_background_tasks(driver: &Arc<PooledDriver>) -> JoinSet<()> {
    let mut loops = vec![
        run_timer_loop(driver.clone()).boxed(),
        run_eviction_loop(driver.clone()).boxed(),
    ];
    if driver.scheduler.runtime.config.only_instance.is_none() {
        loops.push(run_retention_loop(driver.clone()).boxed());
    }
    let mut tasks = JoinSet::new();
    for background_loop in loops {
        let owner = driver.clone();
        // A host without one of its loops would silently leave work undone, so it stops instead.
        let supervised = async move {
            let outcome = AssertUnwindSafe(background_loop).catch_unwind().await;
            owner.stop_driver(outcome.unwrap_or_else(|_| Error::from_panic("a background task")));
        };
        tasks.spawn_on(supervised, &driver.tokio);
    }
    tasks
}

/// Returns only when an index cannot be read.
async fn run_timer_loop(driver: Arc<PooledDriver>) -> Error {
    let runtime = &driver.scheduler.runtime;
    loop {
        let wait = match driver.poll_wake_sources(runtime.now()) {
            Ok(wait) => wait,
            Err(failure) => return failure,
        };
        match wait {
            None => tokio::task::coop::consume_budget().await,
            Some(WakeWait::Backlog | WakeWait::Deadline(None)) => driver.wake_sources_changed.notified().await,
            Some(WakeWait::Deadline(Some(deadline))) => {
                let remaining = MAX_TIMER_SLEEP.min((deadline - runtime.now()).into());
                _ = timeout(remaining, driver.wake_sources_changed.notified()).await;
            }
            Some(WakeWait::Throttle) => {
                sleep(THROTTLED_WAKE_INTERVAL).await;
                driver.update_state(SchedulerState::grant_throttle_credit);
            }
        }
    }
}

async fn run_eviction_loop(driver: Arc<PooledDriver>) -> Error {
    loop {
        sleep(EVICTION_INTERVAL).await;
        driver.update_state(|state| state.advance_time(Instant::now()));
    }
}

async fn run_retention_loop(driver: Arc<PooledDriver>) -> Error {
    let runtime = &driver.scheduler.runtime;
    if let Err(error) = runtime.run_blocking_work(purge_tombstones).await {
        tracing::error!("the tombstones of deleted records cannot be purged: {error}");
    }
    loop {
        sleep(RETENTION_INTERVAL).await;
        // The command fails for an instance of another host, which purges it in its own loop.
        let result = purge_expired_instances(runtime, |id, command| driver.execute_command(id, command)).await;
        if let Err(error) = result {
            tracing::error!("expired instances cannot be purged: {error}");
        }
    }
}
