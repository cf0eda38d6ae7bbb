//! Tasks that were running at several consecutive crashes restart one instance at a time.

use super::support::{GatedTask, TASK_WORKFLOW, await_with_timeout};
use std::sync::Arc;
use wend_host::{MemoryStore, Start, Status};

const INSTANCE_IDS: [&str; 3] = ["a", "b", "c"];
/// The number of consecutive crashes after which a task is quarantined.
const CRASH_COUNT: usize = 2;

#[tokio::test]
async fn quarantined_tasks_restart_one_instance_at_a_time() {
    let store = Arc::new(MemoryStore::default());
    for _ in 0..CRASH_COUNT {
        let task = GatedTask::new();
        let host = task.create_host_builder().pooled(store.clone()).unwrap();
        host.deploy("job.yaml", TASK_WORKFLOW).await.unwrap();
        host.deploy("empty.yaml", "{name: empty, do: []}").await.unwrap();
        for id in INSTANCE_IDS {
            host.start("job", Start::new().id(id)).await.unwrap();
        }
        task.wait_for_attempts(INSTANCE_IDS.len()).await;
        // Dropping the host simulates a crash.
        drop(host);
    }

    let task = GatedTask::new();
    let host = task.create_host_builder().pooled(store).unwrap();
    task.wait_for_attempts(1).await;
    // The turns of this instance follow the recovery turns of the others, and are not delayed by the quarantine.
    host.start("empty", Start::new().id("unaffected")).await.unwrap();
    assert_eq!(host.wait("unaffected").await.unwrap().status, Status::Completed);
    assert_eq!(task.list_idempotency_keys().len(), 1);

    task.unblock_task();
    for id in INSTANCE_IDS {
        let instance = await_with_timeout(host.wait(id)).await.unwrap();
        assert_eq!(instance.status, Status::Completed, "instance {id}");
    }
}
