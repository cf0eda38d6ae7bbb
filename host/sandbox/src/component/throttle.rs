//! The concurrency and rate limits of one plugin's tasks.
//!
//! The task's future owns its permit, so neither a cancellation nor a restart of the host can leak one.

use crate::policy::Grant;
use crate::wasm::TASK_SLOT_COUNT;
use std::time::Duration;
use tokio::sync::{Mutex, Semaphore, SemaphorePermit};
use tokio::time::Instant;

/// Half of the pool, so that by default one plugin cannot starve the others.
const DEFAULT_CONCURRENCY: usize = TASK_SLOT_COUNT / 2;
/// A lower `rate`, including zero, is raised to this, so that its interval is finite.
const MIN_RATE_PER_SECOND: f64 = 1e-9;
/// A start that is late by less than this does not delay the following starts.
const MAX_TIMER_LATENCY: Duration = Duration::from_millis(5);

pub struct Throttle {
    permits: Semaphore,
    rate_limiter: Option<RateLimiter>,
}

impl Throttle {
    pub fn new(grant: &Grant) -> Self {
        let concurrency = grant.concurrency.unwrap_or(DEFAULT_CONCURRENCY);
        Self {
            permits: Semaphore::new(concurrency.clamp(1, TASK_SLOT_COUNT)),
            rate_limiter: grant.rate.map(RateLimiter::new),
        }
    }

    /// Waits until both limits allow a task to start.
    pub async fn acquire_permit(&self) -> SemaphorePermit<'_> {
        let permit = self.permits.acquire().await.expect("the semaphore is never closed");
        if let Some(rate_limiter) = &self.rate_limiter {
            rate_limiter.wait_for_next_start().await;
        }
        permit
    }
}

struct RateLimiter {
    /// The minimum time between two starts.
    interval: Duration,
    next_start: Mutex<Instant>,
}

impl RateLimiter {
    fn new(starts_per_second: f64) -> Self {
        Self {
            interval: Duration::from_secs_f64(1.0 / starts_per_second.max(MIN_RATE_PER_SECOND)),
            next_start: Mutex::new(Instant::now()),
        }
    }

    async fn wait_for_next_start(&self) {
        let mut next_start = self.next_start.lock().await;
        if *next_start > Instant::now() {
            tokio::time::sleep_until(*next_start).await;
        }
        // Timer latency must not reduce the rate, and an idle period must not allow a burst.
        let now = Instant::now();
        let is_on_schedule = now - *next_start < MAX_TIMER_LATENCY;
        let started_at = if is_on_schedule { *next_start } else { now };
        *next_start = started_at + self.interval;
    }
}
