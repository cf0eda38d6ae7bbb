//! Polling for a condition that has no notification.

use std::time::{Duration, Instant};

/// The timeout of every wait in a test. It allows for a heavily loaded machine.
pub(crate) const WAIT_TIMEOUT: Duration = Duration::from_secs(180);
const POLL_INTERVAL: Duration = Duration::from_millis(20);

/// Polls `condition` until it returns true.
///
/// # Panics
/// With `description`, if `condition` is still false after three minutes.
pub async fn wait_until(description: &str, mut condition: impl AsyncFnMut() -> bool) {
    let started_at = Instant::now();
    while !condition().await {
        assert!(
            started_at.elapsed() < WAIT_TIMEOUT,
            "timed out after {WAIT_TIMEOUT:?} waiting until {description}"
        );
        tokio::time::sleep(POLL_INTERVAL).await;
    }
}
