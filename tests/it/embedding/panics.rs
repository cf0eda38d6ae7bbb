//! Panics in code that the embedder supplies.

use super::support::{CommitBehavior, FaultyStore, HANG_TIMEOUT, WAIT_WORKFLOW, await_with_timeout};
use std::assert_matches;
use std::sync::Arc;
use wend_host::{Error, InternalError, MemoryStore, Start, Status};
use wend_tests::create_host_builder;

#[tokio::test]
async fn observer_panic_affects_neither_instances_nor_shutdown() {
    let builder = create_host_builder().observe(|event| panic!("injected panic at {:?}", event.stage));
    let host = builder.pooled(MemoryStore::default()).unwrap();
    host.deploy("sum.yaml", "{name: sum, do: {add: 1}}").await.unwrap();
    await_with_timeout(async {
        host.start("sum", Start::new().id("a")).await.unwrap();
        assert_eq!(host.wait("a").await.unwrap().output_as::<u8>().unwrap(), 2);
        host.shutdown(HANG_TIMEOUT).await;
    })
    .await;
}

#[tokio::test]
async fn store_panic_stops_host_with_internal_error() {
    let store = Arc::new(FaultyStore::default());
    let host = create_host_builder().pooled(store.clone()).unwrap();
    host.deploy("wait.yaml", WAIT_WORKFLOW).await.unwrap();
    store.set_commit_behavior(CommitBehavior::Panic);
    await_with_timeout(async {
        assert_matches!(host.start("wait", Start::new()).await, Err(Error::Internal(_)));
        assert_matches!(
            host.stopped().await,
            Error::Internal(InternalError::Panicked { component }) if component == "the store"
        );
        host.shutdown(HANG_TIMEOUT).await;
    })
    .await;
}

fn assert_query_panicked(result: wend_host::Result<()>) {
    let error = result.unwrap_err();
    assert_matches!(error, Error::Internal(InternalError::Panicked { .. }));
    // The HTTP API derives its status code from the kind, and `Unavailable` would report an outage.
    assert_eq!(
        wend_service::Error::from(error).kind(),
        wend_service::ErrorKind::Internal
    );
}

#[tokio::test]
async fn query_panic_is_internal_error_and_pooled_host_continues() {
    let host = create_host_builder().pooled(MemoryStore::default()).unwrap();
    assert_query_panicked(host.run_query(|_| panic!("injected panic in a query")).await);
    host.health().unwrap();
    host.deploy("empty.yaml", "{name: empty, do: []}").await.unwrap();
    host.start("empty", Start::new().id("a")).await.unwrap();
    assert_eq!(host.wait("a").await.unwrap().status, Status::Completed);
}

#[test]
fn query_panic_is_internal_error_and_manual_host_continues() {
    let host = create_host_builder().manual(MemoryStore::default()).unwrap();
    assert_query_panicked(host.with(async |host| host.run_query(|_| panic!("injected panic in a query")).await));
    host.deploy("empty.yaml", "{name: empty, do: []}").unwrap();
    host.start("empty", Start::new().id("a")).unwrap();
    assert_eq!(host.run("a").unwrap().status, Status::Completed);
}
