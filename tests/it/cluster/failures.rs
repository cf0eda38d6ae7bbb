//! Host, network and database failures neither lose nor duplicate an acknowledged request.

use super::support::{
    TaskLog, assert_database_consistent, is_balanced, start_server, wait_for_balanced_shards, wait_for_output,
};
use super::tcp_proxy::TcpProxy;
use futures_util::FutureExt;
use std::time::Instant;
use wend_host::{Error, Start, json, store};
use wend_tests::durability::{AcknowledgementLog, create_padded_plugin, upload_plugin};
use wend_tests::postgres::{PASSWORD, Postgres};
use wend_tests::wait_until;

/// Waits until `host_count` connected hosts own all shards evenly, and prints the time since `event`.
async fn wait_for_rebalance(postgres: &Postgres, host_count: usize, event: &str) {
    const COUNT_SHARDS_BY_HOST: &str = "
        SELECT count(*) FROM wend_shards JOIN wend_hosts ON host = address
        WHERE backends <@ ARRAY(SELECT pid FROM pg_stat_activity) GROUP BY host";
    let started_at = Instant::now();
    wait_until(
        &format!("{host_count} hosts own the shards after {event}"),
        async || {
            let rows = postgres.run_sql(COUNT_SHARDS_BY_HOST).await;
            let shard_counts: Vec<usize> = rows.iter().map(|count| count.parse().unwrap()).collect();
            is_balanced(&shard_counts, host_count)
        },
    )
    .await;
    println!("rebalancing after {event} took {:.1?}", started_at.elapsed());
}

#[tokio::test(flavor = "multi_thread")]
async fn cluster_under_load_loses_no_request_across_kill_pause_and_database_restart() {
    let Some(mut postgres) = Postgres::start_server() else {
        return;
    };
    let directory = tempfile::tempdir().unwrap();
    let url = postgres.get_url();
    let [first, second, third] = [(); 3].map(|()| start_server(directory.path(), &url));
    upload_plugin(&first, create_padded_plugin(0))
        .await
        .unwrap()
        .expect_success();
    let acknowledgement_log = AcknowledgementLog::deploy_workload(&second).await;
    acknowledgement_log.set_servers([&*first, &*second, &*third]);
    let load = tokio::spawn(acknowledgement_log.generate_load(16));
    wait_for_rebalance(&postgres, 3, "startup").await;
    acknowledgement_log.wait_for_acknowledgements(100).await;

    // Another process may bind the killed server's port, so the load must stop using it first.
    acknowledgement_log.set_servers([&*second, &*third]);
    drop(first);
    wait_for_rebalance(&postgres, 2, "kill -9").await;
    let first = start_server(directory.path(), &url);
    acknowledgement_log.set_servers([&*first, &*second, &*third]);
    wait_for_rebalance(&postgres, 3, "a host joined").await;
    acknowledgement_log.wait_for_acknowledgements(100).await;

    second.send_signal("STOP");
    acknowledgement_log.set_servers([&*first, &*third]);
    wait_for_rebalance(&postgres, 2, "SIGSTOP").await;
    acknowledgement_log.wait_for_acknowledgements(100).await;
    second.send_signal("CONT");
    acknowledgement_log.set_servers([&*first, &*second, &*third]);
    wait_for_rebalance(&postgres, 3, "SIGCONT").await;
    acknowledgement_log.wait_for_acknowledgements(100).await;

    postgres.stop_server_immediately();
    for server in [&first, &second, &third] {
        wait_until("the host reports the outage", async || {
            server.get("/healthz").await.status == 503
        })
        .await;
        assert_eq!(server.get("/v1/instances/inbox-0").await.status, 503);
        assert_eq!(server.post("/v1/workflows/inbox/instances", "{}").await.status, 503);
    }
    postgres.restart_server(&[]);
    wait_for_rebalance(&postgres, 3, "the database restart").await;
    acknowledgement_log.wait_for_acknowledgements(100).await;

    assert_database_consistent(directory.path(), &url);
    load.abort();
    _ = load.await;
    acknowledgement_log.verify_effects(&third).await;
    println!(
        "{} acknowledged requests were verified",
        acknowledgement_log.count_acknowledged_requests()
    );
    assert_database_consistent(directory.path(), &url);
    for mut server in [first, second, third] {
        server.send_signal("TERM");
        assert!(
            server.wait_for_exit() == Some(0) && !server.read_log().contains(PASSWORD),
            "{}",
            server.read_log()
        );
    }
    assert_eq!(postgres.run_sql("SELECT count(*) FROM wend_hosts").await, ["0"]);
}

#[tokio::test(flavor = "multi_thread")]
async fn partitioned_host_rejects_requests_and_rejoins() {
    let Some(postgres) = Postgres::start_server() else {
        return;
    };
    let proxy = TcpProxy::start_proxy(&postgres).await;
    let task_log = TaskLog::default();
    let isolated = task_log.start_host(&proxy.url, 0);
    let healthy = task_log.start_host(&postgres.get_url(), 1);
    wait_for_balanced_shards(&[&isolated, &healthy]).await;
    let source = "{name: two, do: [{receive: mail, as: one}, {receive: mail, as: two}], output: '${[one, two]}'}";
    isolated.deploy("two.yaml", source).await.unwrap();
    let ids = Vec::from_iter((0..20).map(|index| format!("n{index}")));
    for id in &ids {
        isolated.start("two", Start::new().id(id)).await.unwrap();
    }

    proxy.is_partitioned.send_replace(true);
    let stale_sends = ids
        .iter()
        .map(async |id| isolated.send(id, "mail", &json!("stale"), None).await);
    for result in futures_util::future::join_all(stale_sends).await {
        assert!(
            matches!(result, Err(Error::Store(store::Error::Unavailable(_)))),
            "{result:?}"
        );
    }
    assert!(isolated.health().is_err() && isolated.stopped().now_or_never().is_none());
    wait_for_balanced_shards(&[&healthy]).await;
    for id in &ids {
        healthy.send(id, "mail", &json!(1), None).await.unwrap();
    }

    proxy.is_partitioned.send_replace(false);
    wait_for_balanced_shards(&[&isolated, &healthy]).await;
    wait_until("the isolated host is healthy", async || isolated.health().is_ok()).await;
    for id in &ids {
        isolated.send(id, "mail", &json!(2), None).await.unwrap();
        assert_eq!(wait_for_output(&isolated, id).await, json!([1, 2]));
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn host_stops_after_a_newer_schema_migration() {
    let Some(postgres) = Postgres::start_server() else {
        return;
    };
    let [host] = TaskLog::default().start_hosts(&postgres.get_url()).await;
    postgres.run_sql("UPDATE wend_schema SET version = 99").await;
    assert!(matches!(host.stopped().await, Error::Store(store::Error::Newer(99))));
}
