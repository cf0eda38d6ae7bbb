//! The database load of one step. Run this test with `--nocapture` to print the measurements.

use super::support::{create_builder, wait_for_balanced_shards, wait_for_output};
use super::tcp_proxy::TcpProxy;
use futures_util::future::join_all;
use std::sync::atomic::Ordering::SeqCst;
use std::time::Instant;
use wend_host::{Host, PostgresStore, Start, json};
use wend_tests::build_example_plugins;
use wend_tests::postgres::Postgres;

const IDLE_STATEMENTS_PER_SECOND: f64 = 10.0;
const STEPS_PER_INSTANCE: usize = 10;

#[derive(Debug)]
struct Usage {
    statements: f64,
    sent_bytes: f64,
    wal_bytes: f64,
    table_bytes: f64,
}

struct Workload {
    client_count: usize,
    instances_per_client: usize,
}

async fn read_usage(postgres: &Postgres, proxy: &TcpProxy) -> Usage {
    let sql = "SELECT pg_current_wal_insert_lsn() - '0/0'; SELECT pg_total_relation_size('wend_rows')";
    let sizes = postgres.run_sql(sql).await;
    Usage {
        statements: proxy.statement_count.load(SeqCst) as f64,
        sent_bytes: proxy.sent_bytes.load(SeqCst) as f64,
        wal_bytes: sizes[0].parse().unwrap(),
        table_bytes: sizes[1].parse().unwrap(),
    }
}

/// Runs `workload` on `hosts`, and returns the usage per step.
async fn measure_step(postgres: &Postgres, proxy: &TcpProxy, hosts: &[Host], workload: Workload) -> Usage {
    let started_at = Instant::now();
    let before = read_usage(postgres, proxy).await;
    let run_client = async |host: &Host| {
        for _ in 0..workload.instances_per_client {
            let started = host.start("chain", Start::new().input(json!({"n": 0}))).await.unwrap();
            assert_eq!(wait_for_output(host, &started.instance.id).await, STEPS_PER_INSTANCE);
        }
    };
    let client_hosts = hosts.iter().cycle().take(workload.client_count);
    join_all(client_hosts.map(run_client)).await;
    let after = read_usage(postgres, proxy).await;

    let idle_statements = IDLE_STATEMENTS_PER_SECOND * hosts.len() as f64 * started_at.elapsed().as_secs_f64();
    let step_count = (workload.client_count * workload.instances_per_client * STEPS_PER_INSTANCE) as f64;
    let usage = Usage {
        statements: (after.statements - before.statements - idle_statements) / step_count,
        sent_bytes: (after.sent_bytes - before.sent_bytes) / step_count,
        wal_bytes: (after.wal_bytes - before.wal_bytes) / step_count,
        table_bytes: (after.table_bytes - before.table_bytes) / step_count,
    };
    let (host_count, client_count) = (hosts.len(), workload.client_count);
    println!("{host_count} hosts, {client_count} clients, per step: {usage:.2?}");
    usage
}

#[tokio::test(flavor = "multi_thread")]
async fn step_takes_one_statement_and_concurrent_steps_share_statements() {
    let Some(postgres) = Postgres::start_server() else {
        return;
    };
    let proxy = TcpProxy::start_proxy(&postgres).await;
    let start_host = || {
        let store = PostgresStore::open(&proxy.url).unwrap();
        create_builder().plugins(build_example_plugins()).pooled(store).unwrap()
    };
    let measure = async |hosts: &[Host], client_count, instances_per_client| {
        let workload = Workload {
            client_count,
            instances_per_client,
        };
        measure_step(&postgres, &proxy, hosts, workload).await
    };
    let mut hosts = vec![start_host()];
    let later_steps = ", {add: '${n}', as: n}".repeat(STEPS_PER_INSTANCE - 1);
    let source = format!("{{name: chain, do: [{{add: '${{input.n}}', as: n}}{later_steps}]}}");
    hosts[0].deploy("chain.yaml", &source).await.unwrap();
    measure(&hosts, 1, 3).await;

    // An instance takes eleven commits, one read to start and one read to wait.
    let sequential = measure(&hosts, 1, 20).await;
    assert!(sequential.statements < 1.5);
    let concurrent = measure(&hosts, 64, 8).await;
    assert!(concurrent.statements < 1.0 && concurrent.sent_bytes < 1_000.0 && concurrent.wal_bytes < 1_500.0);

    hosts.extend([start_host(), start_host()]);
    wait_for_balanced_shards(&Vec::from_iter(&hosts)).await;
    let clustered = measure(&hosts, 64, 8).await;
    assert!(clustered.statements < 2.5 && clustered.wal_bytes < 1_500.0);
}
