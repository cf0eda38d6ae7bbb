//! Triggers, events and records.

use std::sync::Arc;
use wend_host::{Error, Event, Json, MemoryStore, Start, Status, Store, json, store::Scan};
use wend_tests::{Server, VirtualHost, create_host_builder, get_repository_root, wait_until};

const NOW: &str = "2027-01-04T00:00:00Z";
/// Runs for one minute, and outputs the event's data.
const SLOW: &str = "{name: slow, do: {delay: 1m}, output: '${input.data}'}";

fn put_trigger(host: &VirtualHost, name: &str, spec: Json) {
    host.with(async |host| host.put_trigger(name, serde_json::from_value(spec).unwrap()).await)
        .unwrap();
}

fn emit_event(host: &VirtualHost, kind: &str, subject: &str, data: Json) -> Vec<String> {
    host.with(async |host| host.emit(Event::new(kind, Some(subject), data)).await)
        .unwrap()
        .unwrap()
}

fn set_record(host: &VirtualHost, list: &str, value: Json, expected: Option<u64>) -> Result<u64, Error> {
    host.with(async |host| host.set_record(list, "main", Some(&value), expected).await)
}

fn read_record(host: &VirtualHost, list: &str) -> String {
    host.record(list, "main").unwrap().value.get().into()
}

/// Emits three events for the subject `a` and one for `b`. Returns the final status and end minute of each instance.
fn run_four_events(spec: Json) -> Vec<String> {
    let host = VirtualHost::start_host_at(NOW, &[SLOW]);
    put_trigger(&host, "t", spec);
    let started = ["a", "a", "a", "b"].map(|subject| {
        host.advance_time("1s");
        emit_event(&host, "order.paid", subject, json!(1)).pop()
    });
    host.advance_time("1h");
    let format_outcome = |id: String| {
        host.instance(&id)
            .map(|run| format!("{} {}", run.status, run.updated_at.strftime("%-M")))
            .unwrap()
    };
    started
        .into_iter()
        .map(|id| id.map_or("skipped".into(), format_outcome))
        .collect()
}

#[test]
fn events_of_one_subject_run_serially_unless_overlap_is_set() {
    let run_with = |overlap: Option<&str>, concurrency: Option<u32>| {
        run_four_events(json!({"workflow": "slow", "event": "order.*", "overlap": overlap, "concurrency": concurrency}))
    };
    assert_eq!(
        run_with(None, None),
        ["completed 1", "completed 2", "completed 3", "completed 1"]
    );
    assert_eq!(
        run_with(None, Some(1)),
        ["completed 1", "completed 3", "completed 4", "completed 2"]
    );
    assert_eq!(
        run_with(Some("skip"), None),
        ["completed 1", "skipped", "skipped", "completed 1"]
    );
    assert_eq!(
        run_with(Some("replace"), None),
        ["cancelled 0", "cancelled 0", "completed 1", "completed 1"]
    );
    assert_eq!(
        run_with(Some("allow"), Some(3)),
        ["completed 1", "completed 1", "completed 1", "completed 2"]
    );
}

#[test]
fn event_fires_each_matching_trigger_once() {
    let mut host = VirtualHost::start_host_at(NOW, &[SLOW]);
    for (name, event, when) in [
        ("all", "*", None),
        ("family", "order.*", None),
        ("big", "order.paid", Some("${event.data > 5}")),
    ] {
        put_trigger(&host, name, json!({"workflow": "slow", "event": event, "when": when}));
    }
    let list_trigger_names = |started: Vec<String>| {
        started
            .iter()
            .map(|id| id.split('@').next().unwrap().to_owned())
            .collect::<Vec<_>>()
    };
    assert_eq!(list_trigger_names(emit_event(&host, "orders", "a", json!(9))), ["all"]);
    assert_eq!(
        list_trigger_names(emit_event(&host, "order.paid", "a", json!(1))),
        ["all", "family"]
    );
    assert_eq!(
        list_trigger_names(emit_event(&host, "order.paid", "a", json!(9))),
        ["all", "family", "big"]
    );

    let event: Event = serde_json::from_value(json!({"type": "once", "id": "1", "source": "shop"})).unwrap();
    assert!(
        host.with(async |host| host.emit(event.clone()).await)
            .unwrap()
            .is_some()
    );
    host.crash_and_restart_host("1d");
    assert!(host.with(async |host| host.emit(event).await).unwrap().is_none());
}

/// The source of `examples/counter.yaml`, counting to `limit`, after `rearrange_steps` has edited its steps.
fn build_counter_source(limit: u32, rearrange_steps: fn(&mut Vec<Json>)) -> String {
    let source = std::fs::read_to_string(get_repository_root().join("examples/counter.yaml")).unwrap();
    let mut workflow =
        wend_host::files::parse_yaml("counter.yaml", &source.replace("10000", &limit.to_string())).unwrap();
    rearrange_steps(workflow["do"].as_array_mut().unwrap());
    workflow.to_string()
}

fn assert_counts_to_ten_thousand(rearrange_steps: fn(&mut Vec<Json>), expected_millis: i64) {
    let mut host = VirtualHost::start_host_at(NOW, &[&build_counter_source(10_000, rearrange_steps)]);
    set_record(&host, "counters", json!(0), None).unwrap();
    for _ in 0..12 {
        host.advance_time("997ms");
        host.crash_and_restart_host("0s");
    }
    assert_eq!(read_record(&host, "counters"), "10000");
    assert_eq!(
        Vec::from_iter(host.counts().unwrap()),
        [(("counter".into(), Status::Completed), 10_000)]
    );
    let last = host.list(&Default::default(), None, 1).unwrap().items.remove(0);
    assert_eq!(
        last.updated_at.duration_since(NOW.parse().unwrap()).as_millis(),
        expected_millis.into(),
        "the elapsed time must equal the sum of the delays"
    );
}

#[test]
fn counter_reaches_its_limit_with_the_delay_first() {
    assert_counts_to_ten_thousand(|_| {}, 10_000);
}

#[test]
fn counter_reaches_its_limit_with_the_delay_last() {
    assert_counts_to_ten_thousand(|steps| steps.reverse(), 10_000);
}

#[test]
fn counter_reaches_its_limit_without_a_delay() {
    assert_counts_to_ten_thousand(|steps| _ = steps.remove(0), 0);
}

#[tokio::test]
async fn counter_is_exact_across_server_kills() {
    let directory = tempfile::tempdir().unwrap();
    let mut server = Server::start_process(directory.path(), &[]);
    server
        .put(
            "/v1/workflows/counter",
            build_counter_source(400, |steps| steps.reverse()),
        )
        .await
        .expect_success();
    server.put("/v1/records/counters/main", 0).await.expect_success();
    for minimum_count in [50, 150, 250, 400] {
        wait_until("the counter has reached the next threshold", async || {
            server.get("/v1/records/counters/main").await.expect_success().as_u64() >= Some(minimum_count)
        })
        .await;
        drop(server);
        server = Server::start_process(directory.path(), &[]);
    }
    let expected_counts = json!([{"workflow": "counter", "status": "completed", "count": 400}]);
    wait_until("every counter instance has completed", async || {
        server.get("/v1/counts").await.expect_success()["items"] == expected_counts
    })
    .await;
    assert_eq!(server.get("/v1/records/counters/main").await.headers["etag"], "\"401\"");
}

#[test]
fn trigger_skips_events_that_it_caused_directly_or_indirectly() {
    let ping = "{name: ping, triggers: {ping: {event: ping}}, do: {call: relay}}";
    let pong = "{name: pong, triggers: {pong: {event: pong}}, do: {emit: ping}}";
    let unguarded = build_counter_source(10_000, |_| {}).replace(r#""allow-self":true"#, r#""allow-self":false"#);
    let host = VirtualHost::start_host_at(NOW, &["{name: relay, do: {emit: pong}}", ping, pong, &unguarded]);
    emit_event(&host, "ping", "a", Json::Null);
    set_record(&host, "counters", json!(0), None).unwrap();
    host.advance_time("1h");
    assert_eq!(
        [
            host.list_instances("pong@").len(),
            host.list_instances("counter@").len()
        ],
        [1, 1]
    );
    assert_eq!(read_record(&host, "counters"), "1");
    for trigger in ["ping", "counter"] {
        let log = host.trigger_log(trigger, 10).unwrap();
        assert!(
            log.len() == 2 && log[0].skipped.as_ref().unwrap().contains("allow-self"),
            "{log:?}"
        );
    }
}

#[test]
fn expected_version_prevents_lost_updates() {
    let add = "
name: add
do:
  retry:
    attempts: 50
    do:
      - {record-get: {list: totals, key: main, versioned: true}, as: old}
      - delay: 1s
      - record-set: {list: totals, key: main, value: '${(old.value or 0) + 1}', version: '${old.version}'}
";
    let host = VirtualHost::start_host_at(NOW, &[add]);
    for _ in 0..5 {
        host.start("add", Start::new()).unwrap();
    }
    host.advance_time("1d");
    assert_eq!(read_record(&host, "totals"), "5");
    assert!(matches!(
        set_record(&host, "totals", json!(0), Some(4)),
        Err(Error::Conflict(_))
    ));
    host.with(async |host| host.set_record("totals", "main", None, Some(5)).await)
        .unwrap();
    assert_eq!(
        set_record(&host, "totals", json!(0), Some(0)).unwrap(),
        7,
        "a version must not be reused after a delete"
    );
}

#[test]
fn event_with_invalid_input_creates_a_failed_instance() {
    let typed = "{name: typed, inputs: {data: {type: integer}}, triggers: {t: {event: e}}, do: {add: '${input.data}'}}";
    let host = VirtualHost::start_host_at(NOW, &[typed]);
    let started = [json!("one"), json!(1)].map(|data| emit_event(&host, "e", "a", data).remove(0));
    host.advance_time("1s");
    assert_eq!(host.instance(&started[0]).unwrap().fault.unwrap().code, "start.refused");
    assert_eq!(host.instance(&started[1]).unwrap().output_as::<u8>().unwrap(), 2);
}

#[test]
fn a_pattern_that_can_never_match_is_rejected() {
    let host = VirtualHost::start_host_at(NOW, &[SLOW]);
    for pattern in ["order.*.*", "order.*.*.*", "*.*", "order.*.paid", "order*", "order.**"] {
        let spec = serde_json::from_value(json!({"workflow": "slow", "event": pattern})).unwrap();
        let error = host.with(async |host| host.put_trigger("t", spec).await).unwrap_err();
        assert!(
            error.to_string().contains(&format!("`{pattern}` is invalid")),
            "{error}"
        );
        let source = json!({"name": "w", "triggers": {"t": {"event": pattern}}, "do": {"log": "x"}});
        assert!(host.deploy("w.json", &source.to_string()).is_err(), "{pattern}");
    }
}

fn count_record_rows(store: &MemoryStore) -> usize {
    store.scan(&Scan::prefix(b"r")).unwrap().len()
}

#[test]
fn deleting_a_record_frees_its_row_and_never_reuses_its_version() {
    let store = Arc::new(MemoryStore::default());
    let mut last_versions = [0; 3];
    for _ in 0..3 {
        let host = create_host_builder().manual(store.clone()).unwrap();
        for (key, last_version) in ["a", "b", "c"].into_iter().zip(&mut last_versions) {
            let write = |value: Option<Json>, expected| {
                host.with(async |host| host.set_record("list", key, value.as_ref(), Some(expected)).await)
            };
            let created_version = write(Some(json!(1)), 0).unwrap();
            assert!(created_version > *last_version);
            *last_version = write(None, created_version).unwrap();
            assert!(matches!(write(Some(json!(1)), *last_version), Err(Error::Conflict(_))));
        }
        assert_eq!(count_record_rows(&store), 0);
    }
}

/// A store with one record and the tombstones that release 0.1.0 kept, whose versions go up to 200.
fn create_store_with_tombstones() -> Arc<MemoryStore> {
    let build_row = |key: &str, version: u8, value: &[u8]| {
        (
            format!("rlist\0{key}").into_bytes(),
            Some([&[1, version], value].concat()),
        )
    };
    let tombstones = (2..=200).map(|version| build_row(&version.to_string(), version, &[0]));
    let store = Arc::new(MemoryStore::default());
    store
        .commit(&tombstones.chain([build_row("live", 3, &[1, 1, b'7'])]).collect())
        .unwrap();
    store
}

#[test]
fn gc_purges_the_tombstones_of_release_0_1_0() {
    let store = create_store_with_tombstones();
    let host = create_host_builder().manual(store.clone()).unwrap();
    let create = |key| {
        host.with(async |host| host.set_record("list", key, Some(&json!(1)), Some(0)).await)
            .unwrap()
    };
    assert_eq!(create("50"), 51);
    host.with(async |host| host.gc().await).unwrap();
    assert_eq!(count_record_rows(&store), 2);
    assert_eq!(host.record("list", "live").unwrap().value.get(), "7");
    assert_eq!(create("200"), 201);
}

#[tokio::test]
async fn a_pooled_host_purges_tombstones_at_startup() {
    let store = create_store_with_tombstones();
    let _host = create_host_builder().pooled(store.clone()).unwrap();
    wait_until("only the live record remains", async || count_record_rows(&store) == 1).await;
}

#[test]
fn a_stored_trigger_with_a_pattern_that_can_never_match_still_opens() {
    let store = Arc::new(MemoryStore::default());
    let source = "{name: w, triggers: {t: {event: 'order.x.*'}}, do: {log: started}}";
    create_host_builder()
        .manual(store.clone())
        .unwrap()
        .deploy("w.yaml", source)
        .unwrap();
    for (key, mut row) in store.scan(&Scan::prefix(&[])).unwrap() {
        if let Some(index) = row.windows(9).position(|bytes| bytes == b"order.x.*") {
            row[index + 6] = b'*';
            store.commit(&[(key, Some(row))].into()).unwrap();
        }
    }
    let host = create_host_builder().manual(store).unwrap();
    assert_eq!(host.trigger("t").unwrap().spec.event, "order.*.*");
    host.start("w", Start::new().id("a")).unwrap();
    assert_eq!(host.run("a").unwrap().status, Status::Completed);
    host.deploy("w.yaml", &source.replace("x.*", "*")).unwrap();
}
