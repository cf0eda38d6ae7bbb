//! Lifecycle events, the observer and history.

use futures_util::{Stream, StreamExt};
use parking_lot::Mutex;
use std::collections::BTreeSet;
use std::sync::Arc;
use std::thread::{self, ThreadId};
use wend_host::{Json, Lifecycle, MemoryStore, Reader, Signal, Stage, Start, json};
use wend_tests::create_host_builder;

/// Has native and sandboxed activities, tasks, a timer, a message, a fault and a call.
const MIXED_WORKFLOW: &str = "
name: mixed
do:
  - {add: 1, as: x}
  - {wait-for-message: go, as: y}
  - retry: {delay: 1ms, do: {if: {test: '${attempt < 2}', then: {flaky: {rate: 1}}}}}
  - {call: {workflow: child, input: {n: '${x + y}'}}, as: z}
  - log: done
output: ${z}
";
const CHILD_WORKFLOW: &str = "{name: child, do: {add: '${input.n}'}}";

struct ActivityCall {
    callback: &'static str,
    thread_id: ThreadId,
}

fn format_history(reader: &Reader, id: &str) -> Vec<String> {
    let entries = reader.history(id, 0, 100).unwrap().items;
    entries
        .iter()
        .map(|entry| format!("{:?} {} {}", entry.step, entry.kind, entry.detail))
        .collect()
}

fn create_mixed_start() -> Start {
    Start::new().id("a").message("go", json!(5), None)
}

#[test]
fn manual_host_runs_on_calling_thread_and_records_same_history_as_pooled_host() {
    let calls = Arc::new(Mutex::new(Vec::new()));
    let observed_calls = calls.clone();
    let builder = create_host_builder().observe(move |event| {
        if let Stage::Call { call, .. } = event.stage {
            observed_calls.lock().push(ActivityCall {
                callback: call,
                thread_id: thread::current().id(),
            });
        }
    });
    let manual_host = builder.manual(MemoryStore::default()).unwrap();
    for source in [CHILD_WORKFLOW, MIXED_WORKFLOW] {
        manual_host.deploy("test.yaml", source).unwrap();
    }
    manual_host.start("mixed", create_mixed_start()).unwrap();
    assert!(calls.lock().is_empty(), "an activity was called before `run`");
    while !manual_host.run("a").unwrap().status.is_final() {
        assert!(manual_host.next_timer("a").unwrap().is_some());
    }
    assert_eq!(manual_host.instance("a").unwrap().output_as::<u8>().unwrap(), 8);

    let callbacks: BTreeSet<_> = calls.lock().iter().map(|call| call.callback).collect();
    for expected in ["execute", "resume", "fault", "perform"] {
        assert!(callbacks.contains(expected), "`{expected}` is not in {callbacks:?}");
    }
    assert!(calls.lock().iter().all(|call| call.thread_id == thread::current().id()));

    let pooled_history = tokio::runtime::Runtime::new().unwrap().block_on(async {
        let pooled_host = create_host_builder().pooled(MemoryStore::default()).unwrap();
        for source in [CHILD_WORKFLOW, MIXED_WORKFLOW] {
            pooled_host.deploy("test.yaml", source).await.unwrap();
        }
        pooled_host.start("mixed", create_mixed_start()).await.unwrap();
        pooled_host.wait("a").await.unwrap();
        format_history(&pooled_host, "a")
    });
    assert_eq!(pooled_history, format_history(&manual_host, "a"));
}

async fn assert_next_stages(events: &mut (impl Stream<Item = Result<Lifecycle, u64>> + Unpin), expected: &[Stage]) {
    for expected_stage in expected {
        let event = events.next().await.unwrap().unwrap();
        assert_eq!(&event.stage, expected_stage, "expected the sequence {expected:?}");
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn lifecycle_events_report_every_stage_in_order() {
    use Stage::*;
    let host = create_host_builder().pooled(MemoryStore::default()).unwrap();
    let source = "{name: faulty, do: [{receive: go}, {flaky: {rate: 1}}]}";
    host.deploy("faulty.yaml", source).await.unwrap();
    let mut events = host.events();

    host.start("faulty", Start::new().id("a")).await.unwrap();
    assert_next_stages(&mut events, &[Created, Started, Persisted, Idled, Unloaded]).await;
    assert_eq!(host.stats().resident, 0);
    host.signal("a", Signal::Suspend(String::new())).await.unwrap();
    assert_next_stages(&mut events, &[Loaded, Persisted, Suspended, Unloaded]).await;
    host.signal("a", Signal::Resume).await.unwrap();
    assert_next_stages(&mut events, &[Loaded, Resumed, Persisted, Idled, Unloaded]).await;
    host.send("a", "go", &Json::Null, None).await.unwrap();
    assert_next_stages(&mut events, &[Loaded, Persisted, Persisted, Faulted, Unloaded]).await;
    host.signal("a", Signal::Skip("1".into())).await.unwrap();
    assert_next_stages(&mut events, &[Loaded, Resumed, Persisted, Completed]).await;
}
