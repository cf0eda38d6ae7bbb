//! Workloads with many schedules, triggers or trigger firings.

use crate::server::BenchmarkServer;
use anyhow::Result;
use serde_json::{Value as Json, json};
use std::ops::Range;
use std::time::{Duration, Instant};
use tokio::time::sleep;

const IDLE_MEASUREMENT_TIME: Duration = Duration::from_secs(10);

/// Measures the latency of an event among `count` triggers, and the idle CPU time of `count` schedules.
pub async fn measure_idle_bindings(server: &BenchmarkServer, count: u64) -> Result<Json> {
    let mut metrics = json!({"n": count});
    let create_trigger = |number| json!({"workflow": "chain", "event": format!("thing.{number}")});
    put_bindings(server, "triggers", 0..10, create_trigger).await?;
    metrics["event_among_10_ms"] = measure_event_latency(server).await?.into();
    put_bindings(server, "triggers", 10..count, create_trigger).await?;
    metrics["event_among_n_ms"] = measure_event_latency(server).await?.into();

    // These schedules are due only on 29 February.
    let create_schedule = |number| json!({"workflow": "chain", "cron": format!("{} 3 29 2 *", number % 60)});
    let started_at = Instant::now();
    put_bindings(server, "schedules", 0..count, create_schedule).await?;
    metrics["schedules_put_per_s"] = (count as f64 / started_at.elapsed().as_secs_f64()).into();

    sleep(IDLE_MEASUREMENT_TIME).await;
    let initial_cpu_seconds = server.read_cpu_seconds()?;
    sleep(IDLE_MEASUREMENT_TIME).await;
    metrics["idle_cpu_s_in_10_s"] = (server.read_cpu_seconds()? - initial_cpu_seconds).into();
    Ok(metrics)
}

/// Creates one binding in `collection`, `triggers` or `schedules`, for each of `numbers`.
async fn put_bindings(
    server: &BenchmarkServer,
    collection: &str,
    numbers: Range<u64>,
    create_spec: fn(u64) -> Json,
) -> Result<()> {
    server
        .send_concurrent_requests(numbers, async |connection, number| {
            let path = format!("/v1/{collection}/n{number}");
            connection
                .send_request("PUT", &path, create_spec(number).to_string())
                .await?;
            Ok(())
        })
        .await
}

async fn measure_event_latency(server: &BenchmarkServer) -> Result<f64> {
    let mut connection = server.open_connection().await?;
    connection
        .measure_latency("POST", "/v1/events", r#"{"type": "thing.7"}"#)
        .await
}

/// Measures a workflow that triggers itself `count` times, by incrementing a record.
pub async fn measure_recursive_trigger(server: &BenchmarkServer, count: u64) -> Result<Json> {
    const RECORD_PATH: &str = "/v1/records/counters/main";

    let mut connection = server.open_connection().await?;
    let condition = format!("${{event.data.value < {count}}}");
    let trigger = json!({"event": "record.changed", "when": condition, "allow-self": true});
    let increment = "{list: counters, key: main, value: '${input.data.value + 1}'}";
    let definition = format!("triggers: {{counter: {trigger}}}\ndo: {{record-set: {increment}}}");
    connection.deploy_workflow("counter", &definition).await?;
    let started_at = Instant::now();
    connection.send_request("PUT", RECORD_PATH, "0").await?;
    while connection.get_json(RECORD_PATH).await? != count {
        sleep(Duration::from_millis(10)).await;
    }
    Ok(json!({"n": count, "seconds": started_at.elapsed().as_secs_f64()}))
}
