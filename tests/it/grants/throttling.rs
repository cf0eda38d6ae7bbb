//! The `concurrency` and `rate` limits of a plugin's tasks.

use crate::sandbox_support::{
    MockServer, create_policy, create_sandbox_builder, get_grant_mut, run_to_fault, run_to_output, start_host,
    start_steps,
};
use std::sync::Arc;
use std::time::{Duration, Instant};
use wend_host::{Host, MemoryStore, Signal};
use wend_tests::wait_until;

async fn wait_for_requests(server: &MockServer, request_count: usize) {
    wait_until("the server received the requests", async || {
        server.get_requests().len() >= request_count
    })
    .await;
}

/// Asserts that `server` receives exactly `expected_count` requests.
async fn assert_request_count(host: &Host, server: &MockServer, expected_count: usize) {
    wait_for_requests(server, expected_count).await;
    // A task of `http` that is not throttled sends its request before this later task of another plugin completes.
    let barrier_server = MockServer::start_server().await;
    run_to_fault(host, &format!("{{fetch: '{}'}}", barrier_server.url)).await;
    assert_eq!(barrier_server.get_requests().len(), 1);
    assert_eq!(server.get_requests().len(), expected_count);
}

async fn cancel_instance(host: &Host, id: &str) {
    host.signal(id, Signal::Cancel).await.unwrap();
    host.wait(id).await.unwrap();
}

#[tokio::test]
async fn concurrency_limit_applies_and_cancel_or_restart_releases_permits() {
    let server = MockServer::start_server().await;
    let mut policy = create_policy(&["127.0.0.1"]);
    get_grant_mut(&mut policy, "http").concurrency = Some(2);
    let store = Arc::new(MemoryStore::default());
    let plugin_directory = wend_tests::build_test_plugin("misbehave");
    let first_host = create_sandbox_builder(policy, &[&plugin_directory])
        .pooled(store.clone())
        .unwrap();
    let hanging_step = format!("{{http: {{url: '{}/hang', timeout: 5m}}}}", server.url);
    let mut ids = Vec::new();
    for started_count in 1..=6 {
        ids.push(start_steps(&first_host, &hanging_step).await);
        assert_request_count(&first_host, &server, started_count.min(2)).await;
    }
    let queued_id = ids.pop().unwrap();
    cancel_instance(&first_host, &queued_id).await;
    assert_request_count(&first_host, &server, 2).await;
    let running_id = ids.remove(0);
    cancel_instance(&first_host, &running_id).await;
    assert_request_count(&first_host, &server, 3).await;

    // The second host shares the library, and therefore the semaphore.
    let library = first_host.library().clone();
    first_host.shutdown(Duration::ZERO).await;
    let count_before_restart = server.get_requests().len();
    let second_host = Host::builder().with_library(library).pooled(store).unwrap();
    wait_for_requests(&server, count_before_restart + 2).await;
    for id in &ids {
        cancel_instance(&second_host, id).await;
    }
    let response = run_to_output(&second_host, &format!("{{http: '{}'}}", server.url)).await;
    assert_eq!(response["status"], 200);
}

#[tokio::test]
async fn rate_limit_spaces_task_starts() {
    let server = MockServer::start_server().await;
    let mut policy = create_policy(&["127.0.0.1"]);
    get_grant_mut(&mut policy, "http").rate = Some(10.0);
    let host = start_host(policy);
    let steps = format!(
        "{{for-each: {{in: '${{range(6)}}', concurrency: 6, do: {{http: '{}'}}}}}}",
        server.url
    );
    let started_at = Instant::now();
    run_to_output(&host, &steps).await;
    let elapsed = started_at.elapsed();
    assert!(elapsed >= Duration::from_millis(490), "6 tasks ran in {elapsed:?}");
    assert_eq!(server.get_requests().len(), 6);
}
