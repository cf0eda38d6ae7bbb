//! Every host accepts every request, and instances are distributed over the hosts.

use super::support::{TaskLog, wait_for_balanced_shards, wait_for_completions, wait_for_output};
use futures_util::future::join_all;
use parking_lot::Mutex;
use std::sync::Arc;
use std::time::Duration;
use wend_host::{Attempt, Error, Fault, Host, Json, PostgresStore, Signal, Start, Status, json};
use wend_tests::postgres::Postgres;
use wend_tests::{build_example_plugins, wait_until};

const ECHO: &str = "{name: echo, do: [{receive: mail, as: message}, {note: {value: '${message}'}}]}";

/// Starts 60 instances on `starter`, sends each a message from `sender`, and waits for its output on `waiter`.
async fn run_echo_instances(round: &str, [starter, sender, waiter]: [&Host; 3]) {
    join_all((0..60).map(async |index| {
        let id = format!("{round}-{index}");
        assert!(starter.start("echo", Start::new().id(&id)).await.unwrap().created);
        let message = if index == 0 {
            Json::Null
        } else {
            json!({"z": u64::MAX - index, "a": 1})
        };
        let (result, send_result) = tokio::join!(waiter.wait(&id), sender.send(&id, "mail", &message, None));
        send_result.unwrap();
        assert_eq!(result.unwrap().output.unwrap().get(), message.to_string());
    }))
    .await;
}

/// Starts two hosts whose retention period is zero.
async fn start_hosts_without_retention(postgres: &Postgres) -> [Host; 2] {
    let create_builder = |index| {
        TaskLog::default()
            .create_builder(index)
            .retention(wend_host::Duration::from_secs(0))
    };
    let hosts = [0, 1].map(|index| {
        create_builder(index)
            .pooled(PostgresStore::open(&postgres.get_url()).unwrap())
            .unwrap()
    });
    wait_for_balanced_shards(&hosts.each_ref()).await;
    hosts
}

#[tokio::test(flavor = "multi_thread")]
async fn instances_are_redistributed_as_hosts_join_and_leave() {
    let Some(postgres) = Postgres::start_server() else {
        return;
    };
    let task_log = TaskLog::default();
    let url = postgres.get_url();
    let [first] = task_log.start_hosts(&url).await;
    first.deploy("echo.yaml", ECHO).await.unwrap();
    run_echo_instances("alone", [&first, &first, &first]).await;
    assert_eq!(task_log.take_host_indexes(), [0]);

    // No request fails while shards are being transferred.
    let (second, third) = (task_log.start_host(&url, 1), task_log.start_host(&url, 2));
    run_echo_instances("joining", [&third, &first, &second]).await;
    wait_for_balanced_shards(&[&first, &second, &third]).await;
    task_log.take_host_indexes();
    run_echo_instances("three", [&first, &second, &third]).await;
    assert_eq!(task_log.take_host_indexes(), [0, 1, 2]);

    tokio::join!(
        run_echo_instances("leaving", [&second, &third, &second]),
        first.shutdown(Duration::from_secs(60))
    );
    assert!(first.health().is_err());
    wait_for_balanced_shards(&[&second, &third]).await;
    task_log.take_host_indexes();
    run_echo_instances("two", [&second, &third, &second]).await;
    assert_eq!(task_log.take_host_indexes(), [1, 2]);
    assert_eq!(
        Vec::from_iter(third.counts().unwrap()),
        [(("echo".into(), Status::Completed), 300)]
    );
}

#[tokio::test(flavor = "multi_thread")]
async fn timers_fire_across_shards_and_after_their_host_crashes() {
    let Some(postgres) = Postgres::start_server() else {
        return;
    };
    let [first, second, third] = TaskLog::default().start_hosts(&postgres.get_url()).await;
    first
        .deploy(
            "sleeper.yaml",
            "{name: sleeper, do: [{delay: '${input.for}'}, {delay: '${input.for}'}]}",
        )
        .await
        .unwrap();
    let start_sleepers = async |host: &Host, format_delay: fn(u64) -> String| {
        let start_sleeper = async |index| {
            host.start("sleeper", Start::new().input(json!({"for": format_delay(index)})))
                .await
                .unwrap()
        };
        join_all((0..150).map(start_sleeper)).await;
    };
    start_sleepers(&first, |_| "1d".into()).await;
    start_sleepers(&second, |index| format!("{}ms", 3 * index)).await;
    wait_for_completions(&third, "sleeper", 150).await;
    start_sleepers(&third, |index| format!("{}ms", 500 + index)).await;
    drop(first);
    wait_for_completions(&third, "sleeper", 300).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn commands_return_the_same_results_and_errors_on_every_host() {
    let Some(postgres) = Postgres::start_server() else {
        return;
    };
    let hosts = start_hosts_without_retention(&postgres).await;
    hosts[0].deploy("echo.yaml", ECHO).await.unwrap();
    let newer_source = ECHO.replace("${message}", "${message + 1}");
    // Each id is used from both hosts, so one of them forwards its commands.
    for (index, host) in (0..8).flat_map(|index| hosts.iter().map(move |host| (index, host))) {
        let id = &format!("n{index}");
        assert!(matches!(
            host.send(id, "mail", &json!(1), None).await,
            Err(Error::NotFound(_))
        ));
        assert!(matches!(host.wait(id).await, Err(Error::NotFound(_))));
        assert_eq!(
            host.start("echo", Start::new().id(id))
                .await
                .unwrap()
                .instance
                .waiting
                .len(),
            1
        );
        let repeated_start = host
            .start("echo", Start::new().id(id).input(json!({"other": 1})))
            .await
            .unwrap();
        assert!(!repeated_start.created && repeated_start.input_differs);
        assert!(matches!(host.signal(id, Signal::Retry).await, Err(Error::Conflict(_))));
        assert_eq!(
            host.signal(id, Signal::Suspend("why".into()))
                .await
                .unwrap()
                .reason
                .unwrap(),
            "why"
        );
        host.signal(id, Signal::Resume).await.unwrap();
        let version = host.compile("echo.yaml", &newer_source).await.unwrap();
        assert!(host.migrate(id, Some(version.digest), false).await.unwrap().moved);
        host.send(id, "mail", &json!(1), Some("key")).await.unwrap();
        host.send(id, "mail", &json!(1), Some("key")).await.unwrap();
        assert_eq!(wait_for_output(host, id).await, 2);
        assert_eq!(host.gc().await.unwrap().instances, 1);
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn deployment_is_immediately_visible_on_every_host() {
    let Some(postgres) = Postgres::start_server() else {
        return;
    };
    let [first, second] = TaskLog::default().start_hosts(&postgres.get_url()).await;
    let run_sum = async |host: &Host| -> Result<Json, Error> {
        Ok(wait_for_output(host, &host.start("sum", Start::new()).await?.instance.id).await)
    };
    first
        .upload_plugin(std::fs::read(build_example_plugins().join("add.wasm")).unwrap())
        .await
        .unwrap();
    for index in 0..10 {
        let (deployer, starter) = if index % 2 == 0 {
            (&second, &first)
        } else {
            (&first, &second)
        };
        deployer
            .deploy("sum.yaml", &format!("{{name: sum, do: {{add: {index}}}}}"))
            .await
            .unwrap();
        assert_eq!(
            [run_sum(starter).await.unwrap(), run_sum(deployer).await.unwrap()],
            [index + 1; 2]
        );
    }
    second.remove_plugin("add").await.unwrap();
    assert!(matches!(
        first.compile("sum.yaml", "{name: sum, do: {add: 1}}").await,
        Err(Error::Definition(_))
    ));
    assert!(
        matches!(run_sum(&first).await, Err(Error::Conflict(cause)) if cause.to_string().contains("not installed"))
    );
    second.undeploy("sum").await.unwrap();
    assert!(matches!(run_sum(&first).await, Err(Error::NotFound(_))));
}

#[tokio::test(flavor = "multi_thread")]
async fn gc_retains_versions_that_another_host_has_pinned() {
    let Some(postgres) = Postgres::start_server() else {
        return;
    };
    let [first, second] = start_hosts_without_retention(&postgres).await;
    let pinned_version = second
        .compile("once.yaml", "{name: once, do: {note: {value: 7}}}")
        .await
        .unwrap();
    for round in 0..3 {
        let id = second
            .start_version(&pinned_version, Start::new())
            .await
            .unwrap()
            .instance
            .id;
        assert_eq!(wait_for_output(&first, &id).await, 7);
        let collected = first.gc().await.unwrap();
        assert_eq!((collected.instances, collected.workflows), (1, 0), "in round {round}");
    }
    drop(pinned_version);
    wait_until("the version is collected", async || {
        first.gc().await.unwrap().workflows == 1
    })
    .await;
}

#[tokio::test(flavor = "multi_thread")]
async fn task_aborted_by_a_handover_reruns_with_the_same_idempotency_key() {
    let Some(postgres) = Postgres::start_server() else {
        return;
    };
    let keys = Arc::new(Mutex::new(Vec::new()));
    let start_host = |completes: bool| {
        let keys = keys.clone();
        let task = move |_: serde_json::Map<String, Json>, attempt: Attempt| {
            keys.lock().push(attempt.idempotency_key);
            async move {
                if completes {
                    Ok::<_, Fault>(1)
                } else {
                    std::future::pending().await
                }
            }
        };
        super::support::create_builder()
            .task("slow", task)
            .pooled(PostgresStore::open(&postgres.get_url()).unwrap())
            .unwrap()
    };
    let blocked_host = start_host(false);
    blocked_host
        .deploy(
            "slow.yaml",
            "{name: slow, do: [{slow: {}}, {delay: 10ms}], output: done}",
        )
        .await
        .unwrap();
    blocked_host.start("slow", Start::new().id("one")).await.unwrap();
    wait_until("the task starts", async || keys.lock().len() == 1).await;

    // Idle shards are transferred first, so the task keeps running on its host.
    let successor = start_host(true);
    wait_for_balanced_shards(&[&blocked_host, &successor]).await;
    assert_eq!(keys.lock().len(), 1);
    let (result, ()) = tokio::join!(
        wait_for_output(&successor, "one"),
        blocked_host.shutdown(Duration::from_millis(50))
    );
    let keys = keys.lock();
    assert_eq!(result, "done");
    assert_eq!(keys.len(), 2);
    assert_eq!(keys[0], keys[1]);
}
