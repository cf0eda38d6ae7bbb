//! `Host::shutdown` while a task is running.

use super::support::{GatedTask, HANG_TIMEOUT, TASK_WORKFLOW, await_with_timeout};
use std::assert_matches;
use std::sync::Arc;
use std::time::Duration;
use wend_host::{Error, MemoryStore, SledStore, Start, Status};

#[tokio::test(flavor = "multi_thread")]
async fn aborted_task_restarts_with_same_idempotency_key() {
    let data_directory = tempfile::tempdir().unwrap();
    let task = GatedTask::new();
    let start_host = || {
        let store = SledStore::open(data_directory.path()).unwrap();
        task.create_host_builder().pooled(store).unwrap()
    };
    let first_host = start_host();
    first_host.deploy("job.yaml", TASK_WORKFLOW).await.unwrap();
    first_host.start("job", Start::new().id("a")).await.unwrap();
    task.wait_for_attempts(1).await;
    first_host.shutdown(Duration::ZERO).await;

    task.unblock_task();
    let instance = await_with_timeout(start_host().wait("a")).await.unwrap();
    assert_eq!(instance.output_as::<String>().unwrap(), "done");
    let [first_key, second_key] = task.list_idempotency_keys().try_into().unwrap();
    assert_eq!(first_key, second_key);
}

#[tokio::test]
async fn shutdown_awaits_running_task_and_accepts_no_new_work() {
    let store = Arc::new(MemoryStore::default());
    let task = GatedTask::new();
    let first_host = task.create_host_builder().pooled(store.clone()).unwrap();
    let source = "{name: job, do: [{work: {}}, {work: {}}]}";
    first_host.deploy("job.yaml", source).await.unwrap();
    first_host.start("job", Start::new().id("a")).await.unwrap();
    task.wait_for_attempts(1).await;

    let mut shutdown = std::pin::pin!(first_host.shutdown(HANG_TIMEOUT));
    let early_result = tokio::time::timeout(Duration::from_millis(50), &mut shutdown).await;
    assert!(early_result.is_err(), "the shutdown ended while the task was running");
    assert_matches!(first_host.health(), Err(Error::Stopped));
    assert_matches!(first_host.start("job", Start::new()).await, Err(Error::Stopped));
    task.unblock_task();
    await_with_timeout(shutdown).await;
    assert_eq!(
        task.list_idempotency_keys().len(),
        1,
        "the second step started during the shutdown"
    );

    let second_host = task.create_host_builder().pooled(store).unwrap();
    assert_eq!(second_host.wait("a").await.unwrap().status, Status::Completed);
    assert_eq!(task.list_idempotency_keys().len(), 2, "the first step ran again");
}
