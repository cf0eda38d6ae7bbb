//! `wend serve` and its clients, as real processes.

mod api;
mod client_commands;
mod cloud_events;
mod exit_status;
mod metrics;
mod openapi;
mod process;
mod request_limits;
mod watched_files;

use tempfile::TempDir;
use wend_tests::Server;

/// The workflow `wait`, which completes with the first message on the queue `go`.
const WAIT_WORKFLOW: &str = "{name: wait, do: {receive: go, id: receiver}}";

/// Starts a server with the additional `arguments` in a temporary directory, and deploys [`WAIT_WORKFLOW`].
async fn start_server(arguments: &[&str]) -> (TempDir, Server) {
    let directory = tempfile::tempdir().unwrap();
    let server = Server::start_process(directory.path(), arguments);
    deploy_workflow(&server, "wait", WAIT_WORKFLOW).await;
    (directory, server)
}

async fn deploy_workflow(server: &Server, name: &str, source: &str) {
    server
        .put(&format!("/v1/workflows/{name}"), source)
        .await
        .expect_success();
}

/// Counts the `items` of the list at `path`.
async fn count_items(server: &Server, path: &str) -> usize {
    let list = server.get(path).await.expect_success();
    list["items"].as_array().unwrap().len()
}
