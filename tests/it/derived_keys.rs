//! Pins the idempotency keys, callee ids and random numbers that a fixed seed produces.
//!
//! A live instance derives these values again after an upgrade, and a different key executes its work twice. If this
//! test fails, fix the code: do not bless the golden file.

use parking_lot::Mutex;
use std::collections::BTreeMap;
use std::sync::Arc;
use wend_host::{Attempt, Fault, Filter, Host, Json, MemoryStore, Signal, Start, Status, VirtualClock, json};
use wend_tests::{assert_matches_golden_file, fixture, get_repository_root};

const INSTANCE_ID: &str = "test";
const CALLEE_SOURCE: &str = "{name: callee, do: [{work: {value: called}}, {work: {value: flaky}}]}";

/// The name and the steps of each workflow. Together they use every kind of key derivation that a task can observe.
const WORKFLOWS: &[(&str, &str)] = &[
    (
        "positions and ids",
        "[{work: {value: a}}, {id: named, work: {value: b}}]",
    ),
    (
        "items by index",
        "{for-each: {in: [a, b], do: {work: {value: '${item}'}}}}",
    ),
    (
        "items by value",
        "{retry: {delay: 1s, do: {for-each: {in: [a, a, flaky], do: {work: {value: '${item}'}}}}}}",
    ),
    (
        "explicit keys",
        "[{work: {value: a}, key: first}, {id: named, work: {value: b}, key: second}]",
    ),
    (
        "messages",
        "{retry: {delay: 1s, do: {while: {test: '${count < 2}', do: [
            {receive: queue, as: body}, {work: {value: '${body}'}}, {set: {count: '${count + 1}'}}]}}}}",
    ),
    (
        "undos",
        "{retry: {delay: 1s, do: {saga: [
            {work: {value: charge}, undo: {work: {value: refund}}}, {work: {value: flaky}}]}}}",
    ),
    ("new key for a task", "{work: {value: flaky}}"),
    (
        "new key for a composite",
        "{timeout: {after: 1s, do: [{work: {value: a}}, {receive: never}]}}",
    ),
    ("callees", "{retry: {delay: 1s, do: {call: callee}}}"),
    ("random numbers", "[{log-random: {}}, {log-random: {}}]"),
];

mod activities {
    use wend_sdk::prelude::*;

    /// Logs one random number.
    #[activity]
    pub struct LogRandom;

    impl Activity for LogRandom {
        type State = ();

        fn execute(&self, cx: &mut Context) -> Result<Status<()>> {
            let number = cx.random();
            cx.log(Level::Info, &format!("random {number}"));
            Ok(Status::Done(Value::null()))
        }
    }

    plugin!(LogRandom);
}

/// Runs `steps` on a seeded host, and returns one line for each task launch, instance and log entry.
///
/// The first `work` task whose `value` is `flaky` faults. A faulted instance is retried once with a new key.
fn list_derived_values(steps: &str) -> Vec<String> {
    let lines = Arc::new(Mutex::new(Vec::<String>::new()));
    let task_lines = lines.clone();
    let work = move |properties: BTreeMap<String, String>, attempt: Attempt| {
        let mut lines = task_lines.lock();
        let value = &properties["value"];
        let should_fail = value == "flaky" && !lines.iter().any(|line| line.starts_with("task flaky"));
        lines.push(format!("task {value} {}", attempt.idempotency_key));
        std::future::ready(if should_fail {
            Err(Fault::new("http.503", "unavailable"))
        } else {
            Ok(Json::Null)
        })
    };
    let clock = VirtualClock::at(fixture::SAVED_AT);
    let host = Host::builder()
        .native(activities::plugin())
        .task("work", work)
        .clock(clock.clone())
        .seed(1)
        .manual(MemoryStore::default())
        .unwrap();
    host.deploy("callee.yaml", CALLEE_SOURCE).unwrap();
    let source = format!("{{name: test, vars: {{count: 0}}, do: {steps}}}");
    host.deploy("test.yaml", &source).unwrap();
    let start = Start::new()
        .id(INSTANCE_ID)
        .message("queue", json!("first"), None)
        .message("queue", json!("second"), None);
    host.start("test", start).unwrap();

    host.run_all().unwrap();
    clock.advance(wend_host::Duration::from_secs(60));
    host.run_all().unwrap();
    if host.status(INSTANCE_ID).unwrap() == Status::Faulted {
        let retry = Signal::RetryStep {
            step: None,
            new_key: true,
        };
        host.signal(INSTANCE_ID, retry).unwrap();
        host.run_all().unwrap();
    }

    let mut lines = lines.lock().clone();
    let mut instances = host.list(&Filter::default(), None, 100).unwrap().items;
    instances.sort_by(|left, right| left.id.cmp(&right.id));
    for instance in instances {
        lines.push(format!("instance {} {}", instance.id, instance.status));
    }
    let history = host.history(INSTANCE_ID, 0, 100).unwrap().items;
    let log_entries = history.into_iter().filter(|entry| &*entry.kind == "log");
    lines.extend(
        log_entries
            .map(|entry| entry.detail)
            .filter(|line| line.starts_with("random")),
    );
    lines
}

#[test]
fn derived_keys_match_golden_file() {
    let sections: Vec<String> = WORKFLOWS
        .iter()
        .map(|(name, steps)| format!("# {name}\n{}\n", list_derived_values(steps).join("\n")))
        .collect();
    let golden_path = get_repository_root().join("tests/fingerprints/derived-keys.txt");
    assert_matches_golden_file(&golden_path, &sections.join("\n"));
}
