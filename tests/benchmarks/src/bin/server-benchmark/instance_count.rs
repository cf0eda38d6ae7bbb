//! Workloads that store a large number of instances.

use crate::comparison::{WARM_UP_TIME, measure_chain};
use crate::metrics::{get_elapsed_ms, merge_objects};
use crate::server::{BYTES_PER_MIB, BenchmarkServer, CHAIN_STEP_COUNT, CLIENT_COUNT, DataDirectory};
use anyhow::{Result, ensure};
use serde_json::{Value as Json, json};
use std::time::{Duration, Instant};

/// The delay between the last start and the memory and disk readings.
const FOOTPRINT_DELAY: Duration = Duration::from_secs(15);

const LIST_PATHS: [&str; 5] = [
    "/v1/instances",
    "/v1/instances?workflow=sleeper&status=waiting",
    "/v1/instances?prefix=s5",
    "/instances",
    "/workflows",
];

/// Measures the start rate and the footprint of `count` instances that each wait on a one-day timer.
pub async fn measure_sleeping_instances(server: &BenchmarkServer, count: u64) -> Result<Json> {
    let definition = "do: {delay: 1d}";
    server
        .open_connection()
        .await?
        .deploy_workflow("sleeper", definition)
        .await?;
    let started_at = Instant::now();
    server
        .send_concurrent_requests(0..count, async |connection, number| {
            connection
                .start_instance("sleeper", &format!("s{number}"), json!({}))
                .await
        })
        .await?;
    let waiting_count = server
        .open_connection()
        .await?
        .count_instances("sleeper", "waiting")
        .await?;
    ensure!(waiting_count == count);
    let starts_per_second = count as f64 / started_at.elapsed().as_secs_f64();

    tokio::time::sleep(FOOTPRINT_DELAY).await;
    let rss_bytes = (server.read_memory_mib("VmRSS")? * BYTES_PER_MIB) as u64;
    let instance_footprint = json!({
        "rss_bytes_each": rss_bytes / count,
        "disk_bytes_each": server.read_disk_bytes()? / count,
        "peak_rss_mib": server.read_memory_mib("VmHWM")?,
    });
    Ok(merge_objects([
        json!({"instances": count, "per_s": starts_per_second}),
        server.read_footprint()?,
        instance_footprint,
    ]))
}

/// Measures crash recovery, list requests and the `chain` workload on a store with `count` sleeping instances.
pub async fn measure_large_store(server: &mut BenchmarkServer, count: u64) -> Result<Json> {
    let mut metrics = measure_sleeping_instances(server, count).await?;
    let restarted_at = server.restart_server(DataDirectory::Existing)?;
    let mut connection = server.open_connection().await?;
    let output = connection.run_instance("chain", "second", json!({})).await?;
    ensure!(output == CHAIN_STEP_COUNT);
    metrics["restart_seconds"] = restarted_at.elapsed().as_secs_f64().into();
    for path in LIST_PATHS {
        let sent_at = Instant::now();
        connection.send_request("GET", path, "").await?;
        let first_ms = get_elapsed_ms(sent_at);
        let median_ms = connection.measure_latency("GET", path, "").await?;
        metrics["first_and_median_ms"][path] = json!([first_ms, median_ms]);
    }
    metrics["chain"] = measure_chain(server, CLIENT_COUNT, 10).await?;
    Ok(metrics)
}

/// Runs the `chain` workload for `minutes`, and records the throughput and the resident memory of each minute.
pub async fn run_soak_test(server: &BenchmarkServer, minutes: u64) -> Result<Json> {
    let mut rate_by_minute = Vec::new();
    let mut rss_mib_by_minute = Vec::new();
    for _ in 0..minutes {
        let mut chain_metrics = measure_chain(server, CLIENT_COUNT, 60 - WARM_UP_TIME.as_secs()).await?;
        let rate = chain_metrics["per_s"].take();
        let rss_mib = server.read_memory_mib("VmRSS")?;
        eprintln!("{rate} instances/s, {rss_mib:.0} MiB resident");
        rate_by_minute.push(rate);
        rss_mib_by_minute.push(rss_mib);
    }
    Ok(merge_objects([
        json!({"per_s": rate_by_minute, "rss_mib_by_minute": rss_mib_by_minute}),
        server.read_footprint()?,
    ]))
}
