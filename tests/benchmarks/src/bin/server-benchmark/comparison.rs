//! The workloads on which other engines are compared. Each step is a task of the plugin `add`.

use crate::metrics::{get_elapsed_ms, merge_objects, summarize_latencies};
use crate::server::{BenchmarkServer, CHAIN_STEP_COUNT, DataDirectory};
use anyhow::{Result, ensure};
use futures_util::future::try_join_all;
use serde_json::{Value as Json, json};
use std::os::unix::fs::FileExt;
use std::time::{Duration, Instant};
use tokio::time::sleep;

pub const WARM_UP_TIME: Duration = Duration::from_secs(3);
const SIGNAL_MEASUREMENT_TIME: Duration = Duration::from_secs(10);
/// The delay before each message, during which the server becomes idle.
const IDLE_DELAY: Duration = Duration::from_millis(10);
const MESSAGE_VALUE: u64 = 7;
const FLOOR_SAMPLE_COUNT: usize = 500;

/// Executes `input.steps` steps, receives a message, and outputs the sum of both.
pub const WAIT_DEFINITION: &str = "vars: {x: 0}
do:
  - while: {test: '${x < input.steps}', do: {add: '${x}', as: x}}
  - {receive: go, as: message}
output: ${x + message}";

/// Measures throughput and latency for `seconds`, with `client_count` clients that each run one chain at a time.
pub async fn measure_chain(server: &BenchmarkServer, client_count: u64, seconds: u64) -> Result<Json> {
    let started_at = Instant::now();
    let measurement_time = Duration::from_secs(seconds);
    let initial_cpu_seconds = server.read_cpu_seconds()?;
    let run_id = format!("{}{:04x}", server.run_id, fastrand::u16(..));
    let clients = (0..client_count).map(async |client_index| {
        let mut connection = server.open_connection().await?;
        let mut latencies_ms = Vec::new();
        for number in 0.. {
            let sent_at = Instant::now();
            let id = format!("w{run_id}-{client_index}-{number}");
            let output = connection.run_instance("chain", &id, json!({})).await?;
            ensure!(output == CHAIN_STEP_COUNT);
            let elapsed = started_at.elapsed();
            if elapsed > WARM_UP_TIME + measurement_time {
                break;
            }
            if elapsed > WARM_UP_TIME {
                latencies_ms.push(get_elapsed_ms(sent_at));
            }
        }
        Ok(latencies_ms)
    });
    let latencies_ms = try_join_all(clients).await?.concat();
    Ok(merge_objects([
        json!({"per_s": latencies_ms.len() as f64 / measurement_time.as_secs_f64()}),
        summarize_latencies(latencies_ms),
        json!({"server_cpu_s": server.read_cpu_seconds()? - initial_cpu_seconds}),
    ]))
}

/// Measures the time from sending a message until a second connection receives the instance's output.
pub async fn measure_signal_latency(server: &BenchmarkServer) -> Result<Json> {
    let mut receiver = server.open_connection().await?;
    let mut sender = server.open_connection().await?;
    sender.deploy_workflow("wait", WAIT_DEFINITION).await?;
    let mut latencies_ms = Vec::new();
    let started_at = Instant::now();
    for number in (0..).take_while(|_| started_at.elapsed() < WARM_UP_TIME + SIGNAL_MEASUREMENT_TIME) {
        let id = format!("w{}-{number}", server.run_id);
        let path = format!("/v1/instances/{id}");
        sender.start_instance("wait", &id, json!({"steps": 0})).await?;
        let receive_output = async {
            let output = receiver.wait_for_output("GET", &path, "").await?;
            let received_at = Instant::now();
            ensure!(output == MESSAGE_VALUE);
            Ok(received_at)
        };
        let send_message = async {
            sleep(IDLE_DELAY).await;
            let sent_at = Instant::now();
            let queue_path = format!("{path}/queues/go");
            sender
                .send_request("POST", &queue_path, MESSAGE_VALUE.to_string())
                .await?;
            Ok(sent_at)
        };
        let (received_at, sent_at) = tokio::try_join!(receive_output, send_message)?;
        if started_at.elapsed() > WARM_UP_TIME {
            latencies_ms.push((received_at - sent_at).as_secs_f64() * 1e3);
        }
    }
    Ok(summarize_latencies(latencies_ms))
}

/// Measures the lower bounds of signal latency: an empty request and an `fdatasync`, each after [`IDLE_DELAY`].
pub async fn measure_latency_floor(server: &BenchmarkServer) -> Result<Json> {
    let mut connection = server.open_connection().await?;
    let file = std::fs::File::create(server.directory.path().join("floor"))?;
    let mut request_latencies_ms = Vec::new();
    let mut sync_latencies_ms = Vec::new();
    for _ in 0..FLOOR_SAMPLE_COUNT {
        sleep(IDLE_DELAY).await;
        let sent_at = Instant::now();
        connection.send_request("GET", "/healthz", "").await?;
        request_latencies_ms.push(get_elapsed_ms(sent_at));

        sleep(IDLE_DELAY).await;
        let started_at = Instant::now();
        file.write_all_at(&[1; 512], 0)?;
        file.sync_data()?;
        sync_latencies_ms.push(get_elapsed_ms(started_at));
    }
    Ok(json!({
        "request": summarize_latencies(request_latencies_ms),
        "sync": summarize_latencies(sync_latencies_ms),
    }))
}

/// Measures one instance that executes `step_count` steps concurrently.
pub async fn measure_fanout(server: &BenchmarkServer, step_count: u64) -> Result<Json> {
    let mut connection = server.open_connection().await?;
    let properties = "{in: '${range(input.steps)}', concurrency: '${input.steps}', do: {add: '${item}'}}";
    let definition = format!("do: {{for-each: {properties}, as: all}}\noutput: ${{all | sum}}");
    connection.deploy_workflow("fanout", &definition).await?;
    let started_at = Instant::now();
    let id = format!("fanout{}", server.run_id);
    let output = connection
        .run_instance("fanout", &id, json!({"steps": step_count}))
        .await?;
    ensure!(output == step_count * (step_count + 1) / 2);
    Ok(json!({"n": step_count, "seconds": started_at.elapsed().as_secs_f64()}))
}

/// Measures `step_count` sequential steps, and then the time to resume the waiting instance after a crash.
pub async fn measure_long_loop(server: &mut BenchmarkServer, step_count: u64) -> Result<Json> {
    let mut connection = server.open_connection().await?;
    let id = format!("loop{}", server.run_id);
    connection.deploy_workflow("wait", WAIT_DEFINITION).await?;
    let started_at = Instant::now();
    connection
        .start_instance("wait", &id, json!({"steps": step_count}))
        .await?;
    connection.wait_until_idle(&id).await?;
    let loop_seconds = started_at.elapsed().as_secs_f64();

    let restarted_at = server.restart_server(DataDirectory::Existing)?;
    let mut connection = server.open_connection().await?;
    let queue_path = format!("/v1/instances/{id}/queues/go");
    let output = connection
        .wait_for_output("POST", &queue_path, MESSAGE_VALUE.to_string())
        .await?;
    ensure!(output == step_count + MESSAGE_VALUE);
    let resume_seconds = restarted_at.elapsed().as_secs_f64();

    let exposition = connection.send_request("GET", "/metrics", "").await?;
    ensure!(
        str::from_utf8(&exposition)?.contains("\nwend_tasks_total 0\n"),
        "wend_tasks_total is not 0 after the restart, so completed steps were executed again"
    );
    Ok(json!({"n": step_count, "seconds": loop_seconds, "resume_seconds": resume_seconds}))
}

/// Measures the time from process start, with an empty data directory and a warm compile cache, to the first output.
pub async fn measure_cold_start(server: &mut BenchmarkServer) -> Result<Json> {
    let started_at = server.restart_server(DataDirectory::Empty)?;
    server.run_first_chain().await?;
    let seconds = started_at.elapsed().as_secs_f64();
    sleep(Duration::from_secs(5)).await;
    Ok(merge_objects([json!({"seconds": seconds}), server.read_footprint()?]))
}
