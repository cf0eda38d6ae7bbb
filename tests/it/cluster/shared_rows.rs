//! Schedules, triggers and messages across three hosts.

use super::support::{TaskLog, compute_peak_concurrency, wait_for_completions, wait_for_output};
use futures_util::future::join_all;
use std::collections::BTreeSet;
use std::time::Duration;
use wend_host::{Event, Start, json};
use wend_tests::postgres::Postgres;
use wend_tests::wait_until;

#[tokio::test(flavor = "multi_thread")]
async fn schedule_slots_fire_once_across_shard_handovers() {
    let Some(postgres) = Postgres::start_server() else {
        return;
    };
    let task_log = TaskLog::default();
    let [first, second, third] = task_log.start_hosts(&postgres.get_url()).await;
    first
        .deploy("tick.yaml", "{name: tick, do: {note: {value: '${instance.id}'}}}")
        .await
        .unwrap();
    let names = ["one", "two", "three", "four", "five", "six"];
    for name in names {
        let spec = json!({"workflow": "tick", "every": "1s", "overlap": "allow", "catch-up": "all"});
        first
            .put_schedule(name, serde_json::from_value(spec).unwrap())
            .await
            .unwrap();
    }
    let wait_for_slots = async |slot_count| {
        wait_until("every schedule has fired", async || {
            names
                .iter()
                .all(|name| third.schedule_log(name, 99).unwrap().len() >= slot_count)
        })
        .await
    };
    wait_for_slots(1).await;
    first.shutdown(Duration::from_secs(60)).await;
    wait_for_slots(2).await;
    second.shutdown(Duration::from_secs(60)).await;
    wait_for_slots(4).await;

    let mut started_ids = BTreeSet::new();
    for name in names {
        third.pause_schedule(name, true).await.unwrap();
        let log = third.schedule_log(name, 1_000).unwrap();
        assert!(
            log.windows(2)
                .all(|pair| pair[0].at.duration_since(pair[1].at).as_millis() == 1_000),
            "{log:?}"
        );
        started_ids.extend(log.into_iter().map(|firing| firing.instance.unwrap()));
    }
    wait_for_completions(&third, "tick", started_ids.len() as u64).await;
    let mut executed_ids: Vec<String> = serde_json::from_value(task_log.list_values().into()).unwrap();
    executed_ids.sort();
    assert_eq!(executed_ids, Vec::from_iter(started_ids));
}

#[tokio::test(flavor = "multi_thread")]
async fn trigger_enforces_subject_order_and_concurrency_across_hosts() {
    let Some(postgres) = Postgres::start_server() else {
        return;
    };
    let task_log = TaskLog::default();
    let hosts: [_; 3] = task_log.start_hosts(&postgres.get_url()).await;
    let source = "{name: heard, triggers: {heard: {event: news, concurrency: 2}}, do: [
        {note: {value: [in, '${input.subject}', '${input.data}']}}, {delay: 2ms}, {note: {value: [out]}}]}";
    hosts[0].deploy("heard.yaml", source).await.unwrap();
    let subjects = ["w", "x", "y", "z"];
    join_all(subjects.map(async |subject| {
        for index in 0..25 {
            hosts[index % 3]
                .emit(Event::new("news", Some(subject), json!(index)))
                .await
                .unwrap();
        }
    }))
    .await;
    wait_for_completions(&hosts[1], "heard", 100).await;
    let values = task_log.list_values();
    for subject in subjects {
        let order: Vec<_> = values
            .iter()
            .filter(|value| value[1] == subject)
            .map(|value| value[2].clone())
            .collect();
        assert_eq!(order, Vec::from_iter(0..25));
    }
    assert!(compute_peak_concurrency(&values) <= 2);
    assert_eq!(task_log.take_host_indexes(), [0, 1, 2]);
}

#[tokio::test(flavor = "multi_thread")]
async fn messages_between_instances_stay_ordered_during_shard_handovers() {
    let Some(postgres) = Postgres::start_server() else {
        return;
    };
    let task_log = TaskLog::default();
    let [first, second] = task_log.start_hosts(&postgres.get_url()).await;
    let reader = "{name: reader, do: {for-each: {in: '${input.all}', do: {receive: mail}}}}";
    let writer = "{name: writer, do: {for-each: {in: '${input.all}', concurrency: 10,
        do: {send: {to: '${input.to}', queue: mail, value: '${item}'}}}}}";
    first.deploy("reader.yaml", reader).await.unwrap();
    first.deploy("writer.yaml", writer).await.unwrap();
    let (items, readers) = (
        json!(Vec::from_iter(0..200)),
        Vec::from_iter((0..8).map(|pair| format!("reader-{pair}"))),
    );
    let joining_builder = task_log.create_builder(2);
    for reader_id in &readers {
        first
            .start("reader", Start::new().id(reader_id).input(json!({"all": items})))
            .await
            .unwrap();
    }
    let third = joining_builder
        .pooled(wend_host::PostgresStore::open(&postgres.get_url()).unwrap())
        .unwrap();
    for reader_id in &readers {
        second
            .start("writer", Start::new().input(json!({"all": items, "to": reader_id})))
            .await
            .unwrap();
    }
    first.shutdown(Duration::from_secs(60)).await;
    for id in &readers {
        assert_eq!(wait_for_output(&third, id).await, items);
    }
    wait_for_completions(&second, "writer", 8).await;
}
