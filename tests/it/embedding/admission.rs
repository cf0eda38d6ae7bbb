//! The limits on instances in memory, on concurrent turns, on pending requests, on inboxes and on a workflow's concurrency.

use super::support::{GatedTask, SENDER_WORKFLOW, START_TIME, TASK_WORKFLOW, WAIT_WORKFLOW};
use futures_util::FutureExt;
use futures_util::future::join_all;
use parking_lot::{Condvar, Mutex};
use std::assert_matches;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::time::Duration;
use wend_host::{Error, Event, Host, Json, MemoryStore, Overload, Signal, Stage, Start, Status, Waiting, json};
use wend_tests::{VirtualHost, wait_until};

#[tokio::test(flavor = "multi_thread")]
async fn host_at_resident_limit_rejects_requests_until_an_instance_ends() {
    let task = GatedTask::new();
    let builder = task.create_host_builder().max_resident(2).max_running(1);
    let host = builder.pooled(MemoryStore::default()).unwrap();
    host.deploy("job.yaml", TASK_WORKFLOW).await.unwrap();
    for id in ["a", "b"] {
        host.start("job", Start::new().id(id)).await.unwrap();
    }
    let errors = [
        host.start("job", Start::new().id("c")).await.unwrap_err(),
        host.emit(Event::new("paid", None, Json::Null)).await.unwrap_err(),
        host.set_record("list", "key", Some(&json!(1)), None).await.unwrap_err(),
    ];
    for error in errors {
        assert_matches!(error, Error::Overloaded(Overload::ResidentInstances { limit: 2 }));
    }
    assert_eq!(host.stats().refused, 3);

    task.unblock_task();
    let is_start_accepted = async || host.start("job", Start::new().id("c")).await.is_ok();
    wait_until("the host accepts a start", is_start_accepted).await;
    assert_eq!(host.wait("c").await.unwrap().status, Status::Completed);
}

#[tokio::test(flavor = "multi_thread", worker_threads = 4)]
async fn concurrent_turns_do_not_exceed_max_running() {
    /// How long each activity call waits for another to begin.
    const OVERLAP_TIMEOUT: Duration = Duration::from_millis(50);
    let call_lock = Mutex::new(());
    let call_started = Condvar::new();
    let has_overlapped = Arc::new(AtomicBool::new(false));
    let overlap_flag = has_overlapped.clone();
    let builder = Host::builder().max_running(1).observe(move |event| {
        if let Stage::Call { .. } = event.stage {
            let mut guard = call_lock.lock();
            let is_other_call_waiting = call_started.notify_one();
            overlap_flag.fetch_or(is_other_call_waiting, SeqCst);
            call_started.wait_for(&mut guard, OVERLAP_TIMEOUT);
        }
    });
    let host = builder.pooled(MemoryStore::default()).unwrap();
    host.deploy("quick.yaml", "{name: quick, do: {log: hi}}").await.unwrap();
    let starts = (0..4).map(|_| host.start("quick", Start::new()));
    for started in join_all(starts).await {
        assert_eq!(
            host.wait(&started.unwrap().instance.id).await.unwrap().status,
            Status::Completed
        );
    }
    assert!(!has_overlapped.load(SeqCst), "two turns executed concurrently");
}

#[tokio::test]
async fn pending_requests_are_limited_by_their_memory() {
    /// 512 MiB, at an estimated 16 KiB for each request.
    const MAX_PENDING_REQUESTS: usize = 32_768;
    let host = Host::builder().pooled(MemoryStore::default()).unwrap();
    // No turn can run on this single-threaded runtime until the test awaits, so every request stays pending.
    let mut pending_requests = Vec::new();
    for _ in 0..MAX_PENDING_REQUESTS {
        let mut request = Box::pin(host.signal("missing", Signal::Cancel));
        assert!(request.as_mut().now_or_never().is_none());
        pending_requests.push(request);
    }
    assert_matches!(
        host.signal("missing", Signal::Cancel).await,
        Err(Error::Overloaded(Overload::PendingRequests { limit_mib: 512 }))
    );
    drop(pending_requests);
    assert_matches!(host.signal("missing", Signal::Cancel).await, Err(Error::NotFound(_)));
}

#[test]
fn send_step_faults_if_inbox_is_full() {
    let host = Host::builder().max_inbox(1).manual(MemoryStore::default()).unwrap();
    host.deploy("wait.yaml", WAIT_WORKFLOW).unwrap();
    host.deploy("sender.yaml", SENDER_WORKFLOW).unwrap();
    host.start("wait", Start::new().id("recipient")).unwrap();
    for id in ["first", "second"] {
        host.start("sender", Start::new().id(id)).unwrap();
        host.run_all().unwrap();
    }
    assert_eq!(host.status("first").unwrap(), Status::Completed);
    let fault = host.instance("second").unwrap().fault.unwrap();
    assert_eq!(fault.code, "send.refused");
    assert!(fault.retryable, "{fault}");
}

/// Runs the pending work, and returns the ids of the instances that have acquired a permit and wait for their message.
fn list_permit_holders(host: &VirtualHost) -> String {
    host.advance_time("1s");
    let mut ids: Vec<Arc<str>> = Vec::new();
    for listed in host.list_instances("i") {
        if let [Waiting::Message { .. }] = host.instance(&listed.id).unwrap().waiting[..] {
            ids.push(listed.id);
        }
    }
    ids.join(" ")
}

#[test]
fn concurrency_limit_leaks_no_permit_on_cancellation_or_restart() {
    let mut host = VirtualHost::start_host_at(START_TIME, &["{name: limited, concurrency: 2, do: {receive: go}}"]);
    for id in ["i1", "i2", "i3", "i4", "i5", "i6"] {
        host.start("limited", Start::new().id(id)).unwrap();
    }
    assert_eq!(list_permit_holders(&host), "i1 i2");
    host.signal("i3", Signal::Cancel).unwrap();
    host.signal("i1", Signal::Cancel).unwrap();
    host.crash_and_restart_host("1m");
    assert_eq!(list_permit_holders(&host), "i2 i4");
    host.signal("i2", Signal::Terminate(String::new())).unwrap();
    host.send("i4", "go", &Json::Null, None).unwrap();
    host.crash_and_restart_host("1m");
    assert_eq!(list_permit_holders(&host), "i5 i6");

    for id in ["i7", "i8"] {
        host.start("limited", Start::new().id(id)).unwrap();
    }
    host.deploy("raised.yaml", "{name: limited, concurrency: 3, do: {receive: go}}")
        .unwrap();
    assert_eq!(list_permit_holders(&host), "i5 i6 i7");
    host.deploy("unlimited.yaml", "{name: limited, do: {receive: go}}")
        .unwrap();
    assert_eq!(list_permit_holders(&host), "i5 i6 i7 i8");
}
