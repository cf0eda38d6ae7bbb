//! Crash recovery: of the real binary under load, and of a host that one task crashes repeatedly.

use parking_lot::Mutex;
use serde_json::Value as Json;
use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;
use tokio::sync::mpsc;
use wend_host::{Attempt, Fault, Host, MemoryStore, Signal, Start, Status, limits::POISON_AFTER};
use wend_tests::durability::kill_server_repeatedly;
use wend_tests::wait_until;

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn acknowledged_requests_survive_repeated_kills() {
    let directory = tempfile::tempdir().unwrap();
    let log = kill_server_repeatedly(directory.path(), 10).await;
    assert!(log.count_acknowledged_requests() > 0);
}

/// A store that outlives its hosts, and a record of their task attempts.
#[derive(Clone, Default)]
struct CrashHarness {
    store: Arc<MemoryStore>,
    /// The idempotency key of each attempt, by instance id.
    attempt_keys: Arc<Mutex<BTreeMap<String, Vec<String>>>>,
}

impl CrashHarness {
    /// Starts a host whose task completes only if `should_complete` returns true for its instance id and attempt number.
    /// The receiver gets the instance id of every other attempt, which blocks indefinitely.
    fn start_host(&self, should_complete: fn(&str, u32) -> bool) -> (Host, mpsc::UnboundedReceiver<String>) {
        let attempt_keys = self.attempt_keys.clone();
        let (blocked_sender, blocked_receiver) = mpsc::unbounded_channel();
        let task = move |properties: BTreeMap<String, String>, attempt: Attempt| {
            let id = &properties["id"];
            attempt_keys
                .lock()
                .entry(id.clone())
                .or_default()
                .push(attempt.idempotency_key);
            let mut is_blocked = false;
            if !should_complete(id, attempt.number) {
                // The receiver is dropped with its host, after which an attempt has no reason to block.
                is_blocked = blocked_sender.send(id.clone()).is_ok();
            }
            async move {
                if is_blocked {
                    std::future::pending::<()>().await;
                }
                Ok::<_, Fault>(Json::Null)
            }
        };
        let host = Host::builder().task("work", task).pooled(self.store.clone()).unwrap();
        (host, blocked_receiver)
    }

    /// Returns the number of attempts of instance `id`, and asserts that they share one idempotency key.
    fn count_attempts(&self, id: &str) -> usize {
        let keys = &self.attempt_keys.lock()[id];
        assert!(
            keys.iter().all(|key| *key == keys[0]),
            "instance {id} used several idempotency keys: {keys:?}"
        );
        keys.len()
    }
}

async fn start_instances(host: &Host, ids: &[&str]) {
    let source = "{name: job, do: {work: {id: '${instance.id}'}, id: task}}";
    host.deploy("job.yaml", source).await.unwrap();
    for id in ids {
        host.start("job", Start::new().id(*id)).await.unwrap();
    }
}

#[tokio::test]
async fn repeatedly_crashing_task_faults_and_other_instances_complete() {
    let harness = CrashHarness::default();
    let ids = ["before", "crashing", "later"];
    let mut crash_count = 0;
    let host = loop {
        // In the first two attempts all three tasks run concurrently and are interrupted. After that, each runs alone.
        let (host, mut blocked_ids) = harness.start_host(|id, attempt| id != "crashing" && attempt > 2);
        start_instances(&host, &ids).await;
        let expected_blocked_count = if crash_count < 2 { ids.len() } else { 1 };
        let tasks_are_blocked = async {
            for _ in 0..expected_blocked_count {
                blocked_ids.recv().await;
            }
        };
        // Dropping `host` at the end of the iteration simulates the crash.
        tokio::select! {
            () = tasks_are_blocked => crash_count += 1,
            _ = host.wait("crashing") => break host.clone(),
        }
    };
    assert_eq!(crash_count, POISON_AFTER);
    let fault = host.instance("crashing").unwrap().fault.unwrap();
    assert_eq!((&*fault.code, &*fault.step), ("task.poison", "task"));
    assert!(fault.message.contains("5 crashes"), "{fault}");
    for id in ["before", "later"] {
        assert_eq!(host.wait(id).await.unwrap().status, Status::Completed);
        assert_eq!(harness.count_attempts(id), 3);
    }

    drop(host);
    let (host, _blocked_ids) = harness.start_host(|_, _| true);
    assert_eq!(host.status("crashing").unwrap(), Status::Faulted);
    host.signal("crashing", Signal::Retry).await.unwrap();
    let is_completed = async || host.status("crashing").unwrap() == Status::Completed;
    wait_until("the retried instance completes", is_completed).await;
    assert_eq!(harness.count_attempts("crashing"), POISON_AFTER as usize + 1);
}

#[tokio::test]
async fn graceful_shutdown_does_not_increment_crash_count() {
    let harness = CrashHarness::default();
    for _ in 0..=POISON_AFTER {
        let (host, mut blocked_ids) = harness.start_host(|_, _| false);
        start_instances(&host, &["slow"]).await;
        tokio::select! {
            _ = blocked_ids.recv() => {}
            instance = host.wait("slow") => panic!("the instance stopped before its task ran: {instance:?}"),
        }
        host.shutdown(Duration::ZERO).await;
    }
    let (host, _blocked_ids) = harness.start_host(|_, _| true);
    assert_eq!(host.wait("slow").await.unwrap().status, Status::Completed);
}
