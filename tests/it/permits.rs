//! Concurrency permits across faults, retries and calls.

use parking_lot::Mutex;
use std::ops::Deref;
use std::sync::Arc;
use wend_host::{Event, Fault, Filter, Host, Json, Manual, MemoryStore, Signal, Start, Status, Store, VirtualClock};
use wend_host::{Waiting, json, store::Scan};
use wend_tests::parse_time;

/// Writes the event's data, and then runs until it receives `finish`.
const UPDATE: &str = "{name: update, do: [{write: {value: '${input.data}'}}, {receive: finish}]}";

/// Writes its `depth`, and calls `next` with one less. At depth 0 it runs until it receives `finish`.
fn build_recursive_source(name: &str, concurrency: &str, next: &str) -> String {
    let call = json!({"call": {"workflow": next, "input": {"depth": "${input.depth - 1}"}}});
    let recurse = json!({"if": {"test": "${input.depth > 0}", "then": call, "else": {"receive": "finish"}}});
    format!("{{name: {name}, {concurrency} do: [{{write: {{value: '${{input.depth}}'}}}}, {recurse}]}}")
}

#[derive(serde::Deserialize, schemars::JsonSchema)]
struct Write {
    value: Json,
}

/// The service behind the task `write`.
#[derive(Default)]
struct Service {
    written: Vec<Json>,
    rejected_values: Vec<Json>,
}

struct TestHost {
    host: Manual,
    store: Arc<MemoryStore>,
    clock: VirtualClock,
    service: Arc<Mutex<Service>>,
}

impl Deref for TestHost {
    type Target = Manual;

    fn deref(&self) -> &Manual {
        &self.host
    }
}

impl TestHost {
    fn new(sources: &[&str]) -> Self {
        let store = Arc::new(MemoryStore::default());
        let clock = VirtualClock::at(parse_time("2027-01-04T00:30:00Z"));
        let service = Arc::new(Mutex::new(Service::default()));
        let task_service = service.clone();
        let builder = Host::builder()
            .clock(clock.clone())
            .task("write", move |Write { value }, _| {
                let mut service = task_service.lock();
                if service.rejected_values.contains(&value) {
                    return std::future::ready(Err(Fault::new("service.down", "service unavailable")));
                }
                service.written.push(value);
                std::future::ready(Ok(()))
            });
        let host = builder.manual(store.clone()).unwrap();
        for source in sources {
            host.deploy("test.yaml", source)
                .unwrap_or_else(|error| panic!("{error}"));
        }
        Self {
            host,
            store,
            clock,
            service,
        }
    }

    fn with_trigger(sources: &[&str], mut spec: Json) -> Self {
        let host = Self::new(sources);
        spec["workflow"] = "update".into();
        spec["event"] = "changed".into();
        host.with(async |host| host.put_trigger("t", serde_json::from_value(spec).unwrap()).await)
            .unwrap();
        host
    }

    /// Runs until nothing can proceed, and checks that the store is consistent.
    fn run_host_until_idle(&self) {
        self.run_all().unwrap();
        assert_eq!(wend_host::verify(&self.store).unwrap().problems, [""; 0]);
    }

    fn reject_values(&self, values: Json) {
        self.service.lock().rejected_values = serde_json::from_value(values).unwrap();
    }

    fn get_written_values(&self) -> Json {
        json!(self.service.lock().written)
    }

    /// Returns the id of the instance that the event starts, or an empty string if it is skipped.
    fn emit_event(&self, subject: Option<&str>, data: u8) -> String {
        self.clock.advance(wend_host::Duration::from_secs(1));
        let started = self.with(async |host| host.emit(Event::new("changed", subject, json!(data))).await);
        self.run_host_until_idle();
        started.unwrap().unwrap().pop().unwrap_or_default()
    }

    fn start_at_depth(&self, workflow: &str, id: &str, depth: u8) {
        self.start(workflow, Start::new().id(id).input(json!({"depth": depth})))
            .unwrap();
        self.run_host_until_idle();
    }

    fn send_signal(&self, id: &str, signal: Signal) {
        self.signal(id, signal).unwrap();
        self.run_host_until_idle();
    }

    fn finish_instance(&self, id: &str) {
        self.send(id, "finish", &Json::Null, None).unwrap();
        self.run_host_until_idle();
    }

    /// The instance at the end of the chain of calls from `id`.
    fn find_innermost_callee(&self, id: &str) -> String {
        let filter = Filter {
            prefix: Some(id.split('~').next().unwrap().into()),
            ..Filter::default()
        };
        let instances = self.list(&filter, None, 1_000).unwrap().items;
        match instances.iter().find(|instance| instance.caller.as_deref() == Some(id)) {
            Some(callee) => self.find_innermost_callee(&callee.id),
            None => id.into(),
        }
    }

    fn is_queued(&self, id: &str) -> bool {
        matches!(self.instance(id).unwrap().waiting.first(), Some(Waiting::Turn { .. }))
    }

    /// Asserts that every instance has ended, and that no semaphore has a member.
    #[track_caller]
    fn assert_all_permits_released(&self) {
        let counts = self.counts().unwrap();
        assert!(counts.keys().all(|(_, status)| status.is_final()), "{counts:?}");
        let semaphore_rows = self.store.scan(&Scan::prefix(b"l")).unwrap();
        assert!(
            semaphore_rows.iter().all(|(key, _)| key.len() == 17),
            "{semaphore_rows:?}"
        );
    }
}

#[test]
fn faulted_run_blocks_only_later_events_of_its_subject() {
    let capped_update = UPDATE.replace("name: update,", "name: update, concurrency: 1,");
    let host = TestHost::with_trigger(&[&capped_update], json!({"concurrency": 1}));
    host.reject_values(json!([1]));
    let first = host.emit_event(Some("a"), 1);
    let second = host.emit_event(Some("a"), 2);
    let other_subject = host.emit_event(Some("b"), 3);
    assert_eq!(host.get_written_values(), json!([3]));
    let expected_blocker = Waiting::Blocker {
        instance: first.as_str().into(),
        status: Status::Faulted,
    };
    assert_eq!(host.instance(&second).unwrap().waiting[1], expected_blocker);

    host.send_signal(&first, Signal::Retry);
    assert!(host.is_queued(&first));
    host.finish_instance(&other_subject);
    assert_eq!(host.status(&first).unwrap(), Status::Faulted);
    host.reject_values(json!([]));
    host.send_signal(&first, Signal::Retry);
    assert_eq!(host.get_written_values(), json!([3, 1]));
    host.finish_instance(&first);
    host.finish_instance(&second);
    assert_eq!(host.get_written_values(), json!([3, 1, 2]));
    host.assert_all_permits_released();
}

#[test]
fn a_fault_in_a_callee_keeps_the_subject_blocked() {
    let caller = "{name: update, do: {call: {workflow: child, input: '${input}'}}}";
    let host = TestHost::with_trigger(
        &["{name: child, do: {write: {value: '${input.data}'}}}", caller],
        json!({}),
    );
    host.reject_values(json!([1]));
    let first = host.emit_event(Some("a"), 1);
    host.emit_event(Some("a"), 2);
    host.reject_values(json!([]));
    host.send_signal(&host.find_innermost_callee(&first), Signal::Retry);
    assert_eq!(host.get_written_values(), json!([1, 2]));
    host.assert_all_permits_released();
}

#[test]
fn retried_run_queues_behind_the_run_that_took_its_permit() {
    for (subject, overlap) in [
        (None, "queue"),
        (Some(""), "queue"),
        (None, "replace"),
        (Some("a"), "skip"),
    ] {
        let host = TestHost::with_trigger(&[UPDATE], json!({"overlap": overlap}));
        host.reject_values(json!([1]));
        let first = host.emit_event(subject, 1);
        let second = host.emit_event(subject, 2);
        host.reject_values(json!([]));
        host.send_signal(&first, Signal::Retry);
        assert_eq!(host.get_written_values(), json!([2]), "{subject:?} {overlap}");
        host.finish_instance(&second);
        host.finish_instance(&first);
        assert_eq!(host.get_written_values(), json!([2, 1]));
        host.assert_all_permits_released();
    }
}

#[test]
fn replace_cancels_a_faulted_run_and_waits_for_its_cleanup() {
    let cleanup = "[{receive: finish}, {write: {value: cleanup}}]";
    let source =
        format!("{{name: update, do: {{try: {{do: {{write: {{value: '${{input.data}}'}}}}, finally: {cleanup}}}}}}}");
    let host = TestHost::with_trigger(&[&source], json!({"overlap": "replace", "concurrency": 1}));
    host.reject_values(json!([1]));
    let first = host.emit_event(Some("a"), 1);
    let second = host.emit_event(Some("a"), 2);
    assert!(host.is_queued(&second));
    host.finish_instance(&first);
    assert_eq!(host.get_written_values(), json!(["cleanup", 2]));
    assert_eq!(host.status(&first).unwrap(), Status::Cancelled);
    host.finish_instance(&second);
    host.assert_all_permits_released();
}

#[test]
fn ending_a_faulted_run_unblocks_its_subject() {
    for signal in [Signal::Cancel, Signal::Terminate(String::new())] {
        let host = TestHost::with_trigger(&[UPDATE], json!({}));
        host.reject_values(json!([1]));
        let first = host.emit_event(Some("a"), 1);
        let second = host.emit_event(Some("a"), 2);
        host.send_signal(&first, signal);
        host.finish_instance(&second);
        host.assert_all_permits_released();
    }
}

/// Creates three hourly runs with the input `depth`, all of which have faulted at depth 0.
fn create_faulted_scheduled_runs(depth: u8, overlap: &str) -> (TestHost, [&'static str; 3]) {
    let host = TestHost::new(&[&build_recursive_source("job", "", "job")]);
    let spec = json!({"workflow": "job", "cron": "0 * * * *", "overlap": overlap, "input": {"depth": depth}});
    host.with(async |host| host.put_schedule("s", serde_json::from_value(spec).unwrap()).await)
        .unwrap();
    host.reject_values(json!([0]));
    let ids = [
        "s@2027-01-04T01:00:00Z",
        "s@2027-01-04T02:00:00Z",
        "s@2027-01-04T03:00:00Z",
    ];
    for id in ids {
        host.clock.set(parse_time(&id[2..]));
        host.run_host_until_idle();
        assert_eq!(host.status(id).unwrap(), Status::Faulted);
    }
    *host.service.lock() = Service::default();
    (host, ids)
}

#[test]
fn retried_scheduled_runs_and_their_callees_run_serially() {
    for (depth, overlap, should_retry_callee) in [
        (0, "skip", false),
        (0, "queue", false),
        (0, "replace", false),
        (2, "skip", false),
        (2, "skip", true),
    ] {
        let (host, ids) = create_faulted_scheduled_runs(depth, overlap);
        let callees = ids.map(|id| host.find_innermost_callee(id));
        for (id, callee) in ids.into_iter().zip(&callees) {
            host.send_signal(if should_retry_callee { callee } else { id }, Signal::Retry);
        }
        for (index, callee) in callees.iter().enumerate() {
            assert_eq!(
                host.get_written_values(),
                json!(vec![0; index + 1]),
                "{depth} {overlap} {should_retry_callee}"
            );
            host.finish_instance(callee);
        }
        host.assert_all_permits_released();
    }
}

/// The layout in which release 0.1.0 stored a scheduled run's metadata. `()` stands for a type that has no value here.
#[derive(Default, serde::Serialize, serde::Deserialize)]
struct MetaV1 {
    workflow: String,
    version: Option<wend_host::Digest>,
    status_index: u32,
    created_micros: i64,
    updated_micros: i64,
    deadline: Option<()>,
    has_started: bool,
    input_hash: [u8; 4],
    origin: Option<OriginV1>,
    output: Option<()>,
    fault: Option<()>,
    reason: Option<()>,
    paged_entry_count: u64,
    recent_entries: Vec<()>,
}

#[derive(Default, serde::Serialize, serde::Deserialize)]
struct OriginV1 {
    caller: Option<()>,
    depth: u32,
    scheduled_at_micros: Option<i64>,
    causes: Vec<()>,
    gates: Vec<()>,
    passed: usize,
    entered: usize,
}

wend_engine::record!(MetaV1);

#[test]
fn runs_stored_without_semaphores_by_release_0_1_0_are_retried_serially() {
    let (host, ids) = create_faulted_scheduled_runs(0, "skip");
    let version = host
        .deploy("test.yaml", &build_recursive_source("job", "", "job"))
        .unwrap()
        .digest;
    for id in ids {
        let slot_micros = parse_time(&id[2..]).0;
        let meta = wend_engine::codec::encode_record(&MetaV1 {
            workflow: "job".into(),
            version: Some(version),
            status_index: Status::Faulted as u32,
            created_micros: slot_micros,
            has_started: true,
            origin: Some(OriginV1 {
                scheduled_at_micros: Some(slot_micros),
                ..OriginV1::default()
            }),
            ..MetaV1::default()
        });
        let key = format!("i{id}").into_bytes();
        let row = host.store.get(&key).unwrap().unwrap();
        let (meta_length, remainder) = row.split_first_chunk().unwrap();
        let snapshot = &remainder[u32::from_le_bytes(*meta_length) as usize..];
        let old_row = [&(meta.len() as u32).to_le_bytes(), &meta[..], snapshot].concat();
        let history_pages = host.store.scan(&Scan::prefix(format!("h{id}").as_bytes())).unwrap();
        let deletions = history_pages.into_iter().map(|(page_key, _)| (page_key, None));
        host.store
            .commit(&deletions.chain([(key, Some(old_row))]).collect())
            .unwrap();
    }
    for id in ids {
        host.send_signal(id, Signal::Retry);
    }
    for (index, id) in ids.into_iter().enumerate() {
        assert_eq!(host.get_written_values(), json!(vec![0; index + 1]));
        host.finish_instance(id);
    }
    host.assert_all_permits_released();
}

#[test]
fn changing_to_skip_loses_no_event_behind_a_faulted_run() {
    let host = TestHost::with_trigger(&[UPDATE], json!({}));
    host.reject_values(json!([1]));
    let first = host.emit_event(Some("a"), 1);
    let spec = json!({"workflow": "update", "event": "changed", "overlap": "skip"});
    host.with(async |host| host.put_trigger("t", serde_json::from_value(spec).unwrap()).await)
        .unwrap();
    host.emit_event(Some("a"), 2);
    host.send_signal(&first, Signal::Cancel);
    assert_eq!(host.get_written_values(), json!([2]));
}

#[test]
fn a_run_that_is_resumed_after_a_retry_still_queues() {
    let (host, [first, second, _]) = create_faulted_scheduled_runs(0, "skip");
    host.send_signal(first, Signal::Retry);
    for signal in [Signal::Suspend(String::new()), Signal::Retry, Signal::Resume] {
        host.send_signal(second, signal);
    }
    assert_eq!(host.get_written_values(), json!([0]));
    host.finish_instance(first);
    assert_eq!(host.get_written_values(), json!([0, 0]));
}

#[test]
fn an_awaited_call_runs_on_its_ancestors_permit() {
    let direct = [
        build_recursive_source("a", "concurrency: 1,", "a"),
        build_recursive_source("b", "", "a"),
    ];
    let indirect = |limit| {
        [
            build_recursive_source("a", "concurrency: 1,", "b"),
            build_recursive_source("b", limit, "a"),
        ]
    };
    for sources in [direct, indirect(""), indirect("concurrency: 1,")] {
        let host = TestHost::new(&[&sources[1], &sources[0]]);
        host.start_at_depth("a", "first", 4);
        host.start_at_depth("a", "second", 2);
        assert_eq!(host.get_written_values(), json!([4, 3, 2, 1, 0]));
        host.finish_instance(&host.find_innermost_callee("first"));
        assert_eq!(host.get_written_values(), json!([4, 3, 2, 1, 0, 2, 1, 0]));
        host.finish_instance(&host.find_innermost_callee("second"));
        host.assert_all_permits_released();
    }
}

#[test]
fn a_shared_permit_is_released_by_a_fault_and_reacquired_by_a_retry() {
    for should_retry_callee in [false, true] {
        let host = TestHost::new(&[&build_recursive_source("a", "concurrency: 1,", "a")]);
        host.reject_values(json!([0]));
        host.start_at_depth("a", "first", 2);
        host.reject_values(json!([]));
        host.start_at_depth("a", "second", 0);
        let callee = host.find_innermost_callee("first");
        host.send_signal(if should_retry_callee { &callee } else { "first" }, Signal::Retry);
        assert_eq!(host.get_written_values(), json!([2, 1, 0]));
        host.finish_instance("second");
        assert_eq!(host.get_written_values(), json!([2, 1, 0, 0]));
        host.finish_instance(&callee);
        host.assert_all_permits_released();
    }
}

#[test]
fn ending_a_caller_releases_the_permit_that_its_callees_share() {
    for signal in [Signal::Cancel, Signal::Terminate(String::new())] {
        let host = TestHost::new(&[&build_recursive_source("a", "concurrency: 1,", "a")]);
        host.start_at_depth("a", "first", 2);
        host.start_at_depth("a", "second", 0);
        host.send_signal("first", signal);
        host.finish_instance("second");
        host.assert_all_permits_released();
    }
}

#[test]
fn a_call_that_is_not_awaited_needs_its_own_permit() {
    let source = build_recursive_source("a", "concurrency: 1,", "a");
    let source = source
        .replace(r#""workflow":"a""#, r#""workflow":"a","wait":false"#)
        .replace("]}", ", {receive: finish}]}");
    let host = TestHost::new(&[&source]);
    host.start_at_depth("a", "first", 1);
    assert_eq!(host.get_written_values(), json!([1]));
    host.finish_instance("first");
    assert_eq!(host.get_written_values(), json!([1, 0]));
}
