//! Handles the signals that request a shutdown.

use anyhow::Result;
use tokio::signal::unix::{SignalKind, signal};

/// Installs handlers for SIGINT and SIGTERM immediately. The future completes at the first of those signals.
pub fn listen_for_shutdown() -> Result<impl Future<Output = ()>> {
    let mut interrupt = signal(SignalKind::interrupt())?;
    let mut terminate = signal(SignalKind::terminate())?;
    Ok(async move {
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
        }
    })
}
