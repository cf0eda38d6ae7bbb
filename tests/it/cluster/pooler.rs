//! Hosts behind a real PgBouncer in session mode.

use super::support::{connect_client, start_server};
use tokio_postgres::Client;
use wend_host::{PostgresStore, Store};
use wend_tests::postgres::{PgBouncer, Postgres};
use wend_tests::wait_until;

const HOST_BACKENDS: &str = "SELECT unnest(backends) FROM wend_hosts ORDER BY 1";

async fn get_backend_pid(client: &Client) -> String {
    client
        .query_one("SELECT pg_backend_pid()::text", &[])
        .await
        .expect("the client is connected")
        .get(0)
}

async fn count_backends(postgres: &Postgres, pids: &[String], condition: &str) -> usize {
    let sql = format!(
        "SELECT pid FROM pg_stat_activity WHERE pid IN ({}) AND {condition}",
        pids.join(",")
    );
    postgres.run_sql(&sql).await.len()
}

#[tokio::test]
async fn eviction_does_not_terminate_backends_that_now_serve_other_clients() {
    let Some(postgres) = Postgres::start_server() else {
        return;
    };
    let Some(pooler) = PgBouncer::start_pooler(&postgres) else {
        return;
    };
    let peer_store = PostgresStore::open(&postgres.get_url()).unwrap();
    let crashed_store = PostgresStore::open(&pooler.get_url()).unwrap();
    let crashed_host = crashed_store.join().unwrap().unwrap();
    let crashed_pids = postgres.run_sql(HOST_BACKENDS).await;
    drop(crashed_host);

    // PgBouncer closes a backend that was executing a statement, and resets the others.
    let is_reset = "state = 'idle' AND query = 'DISCARD ALL'";
    wait_until("PgBouncer has reset the backends", async || {
        count_backends(&postgres, &crashed_pids, &format!("NOT ({is_reset})")).await == 0
    })
    .await;
    let mut clients = Vec::new();
    let mut client_pids = Vec::new();
    for _ in &crashed_pids {
        let client = connect_client(&pooler.get_url()).await;
        client_pids.push(get_backend_pid(&client).await);
        clients.push(client);
    }
    assert!(
        client_pids.iter().any(|pid| crashed_pids.contains(pid)),
        "no backend was reused"
    );

    let peer = peer_store.join().unwrap().unwrap();
    assert_eq!(
        peer.list_peers().unwrap(),
        [peer.get_local_peer()],
        "the crashed host is evicted"
    );
    for (client, expected_pid) in clients.iter().zip(client_pids) {
        assert_eq!(get_backend_pid(client).await, expected_pid);
    }
}

#[tokio::test]
async fn paused_host_is_disconnected_and_rejoins() {
    let Some(postgres) = Postgres::start_server() else {
        return;
    };
    let Some(pooler) = PgBouncer::start_pooler(&postgres) else {
        return;
    };
    let directory = tempfile::tempdir().unwrap();
    let paused = start_server(directory.path(), &pooler.get_url());
    let paused_pids = postgres.run_sql(HOST_BACKENDS).await;
    paused
        .put("/v1/workflows/echo", "{name: echo, do: {receive: go}}")
        .await
        .expect_success();
    paused
        .post("/v1/workflows/echo/instances", r#"{"id": "a"}"#)
        .await
        .expect_success();
    let healthy = start_server(directory.path(), &pooler.get_url());

    paused.send_signal("STOP");
    wait_until("the paused host's backends are terminated", async || {
        count_backends(&postgres, &paused_pids, "true").await == 0
    })
    .await;
    assert_eq!(
        healthy
            .post("/v1/instances/a/queues/go?wait=1m", "7")
            .await
            .expect_success()["output"],
        7
    );

    paused.send_signal("CONT");
    wait_until("the paused host has rejoined", async || {
        postgres.run_sql("SELECT count(*) FROM wend_hosts").await == ["2"]
    })
    .await;
}
