//! Restarts and verifies the server under test.

use anyhow::{Result, anyhow};
use std::path::Path;
use tokio::task::JoinHandle;
use wend_tests::Server;
use wend_tests::durability::{AcknowledgementLog, assert_store_consistent, start_server};

/// The number of concurrent clients that generate the load.
pub const CLIENT_COUNT: usize = 16;

/// Starts a server on the store in `directory`, and waits until it has recovered.
pub fn restart_server(directory: &Path) -> Result<Server> {
    start_server(directory).map_err(|stderr| anyhow!("the server failed to restart: {stderr}"))
}

/// Stops `load_task`, verifies the requests in `log`, and then kills `server` and verifies its store in `directory`.
pub async fn stop_server_and_verify_store(
    server: Server,
    directory: &Path,
    log: &AcknowledgementLog,
    load_task: JoinHandle<()>,
) {
    load_task.abort();
    _ = load_task.await;
    log.verify_effects(&server).await;
    drop(server);
    assert_store_consistent(directory);
}
