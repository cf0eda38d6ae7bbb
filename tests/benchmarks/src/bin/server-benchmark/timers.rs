//! Workloads that measure timer accuracy and throughput.

use crate::metrics::{get_elapsed_ms, summarize_latencies};
use crate::server::BenchmarkServer;
use anyhow::{Result, ensure};
use jiff::{SignedDuration, Timestamp};
use serde_json::{Value as Json, json};
use std::time::{Duration, Instant};

const TIMER_DEFINITION: &str = "do: {delay: {until: '${input.at}'}}";

/// Measures the time from a deadline until the client receives the output, for `count` sequential timers.
pub async fn measure_timer_delay(server: &BenchmarkServer, count: u64) -> Result<Json> {
    let mut connection = server.open_connection().await?;
    connection.deploy_workflow("timer", TIMER_DEFINITION).await?;
    let mut delays_ms = Vec::new();
    for number in 0..count {
        let deadline = Timestamp::now() + SignedDuration::from_micros(fastrand::i64(5_000..30_000));
        let input = json!({"at": format!("{deadline:.6}")});
        connection.run_instance("timer", &format!("a{number}"), input).await?;
        let delay_ms = Timestamp::now().duration_since(deadline).as_secs_f64() * 1e3;
        ensure!(
            delay_ms >= 0.0,
            "timer {number} fired {} ms before its deadline",
            -delay_ms
        );
        delays_ms.push(delay_ms);
    }
    Ok(summarize_latencies(delays_ms))
}

/// Measures `count` timers with the same deadline, and the latency of starts while those timers fire.
pub async fn measure_simultaneous_timers(server: &BenchmarkServer, count: u64) -> Result<Json> {
    server
        .open_connection()
        .await?
        .deploy_workflow("timer", TIMER_DEFINITION)
        .await?;
    // The deadline allows for a rate of 8,000 starts per second.
    let deadline = Timestamp::now() + SignedDuration::from_millis(2_000 + count as i64 / 8);
    server
        .send_concurrent_requests(0..count, async |connection, number| {
            let input = json!({"at": deadline});
            connection.start_instance("timer", &format!("a{number}"), input).await
        })
        .await?;
    tokio::time::sleep(Duration::try_from(deadline.duration_since(Timestamp::now()))?).await;

    let mut connection = server.open_connection().await?;
    let mut start_latencies_ms = Vec::new();
    let started_at = Instant::now();
    while connection.count_instances("timer", "completed").await? < count {
        let sent_at = Instant::now();
        let id = format!("meanwhile{}", start_latencies_ms.len());
        connection.start_instance("chain", &id, json!({})).await?;
        start_latencies_ms.push(get_elapsed_ms(sent_at));
        tokio::time::sleep(Duration::from_millis(5)).await;
    }
    Ok(json!({
        "n": count,
        "seconds": started_at.elapsed().as_secs_f64(),
        "peak_rss_mib": server.read_memory_mib("VmHWM")?,
        "starts_meanwhile": summarize_latencies(start_latencies_ms),
    }))
}
