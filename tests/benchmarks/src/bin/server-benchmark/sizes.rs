//! Workloads that vary a size: of payloads, of the store, of a plugin directory, or of concurrent HTTP steps.

use crate::comparison::WAIT_DEFINITION;
use crate::metrics::{append_sample, get_elapsed_ms};
use crate::server::{BenchmarkServer, DataDirectory};
use anyhow::{Result, ensure};
use axum::serve::ListenerExt;
use serde_json::{Value as Json, json};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Instant;
use wend_tests::build_example_plugins;

const PAYLOAD_SIZES_BYTES: [u64; 6] = [100, 1_000, 10_000, 100_000, 1_000_000, 10_000_000];
/// The serialized size of one object in a payload.
const PAYLOAD_ITEM_BYTES: u64 = 50;

const GET_PATHS: [&str; 16] = [
    "/v1/instances",
    "/v1/instances/long",
    "/v1/instances/long/tree",
    "/v1/instances/chatty/history?after=9000",
    "/v1/counts",
    "/v1/workflows/long",
    "/v1/plugins",
    "/v1/backup",
    "/metrics",
    "/healthz",
    "/instances",
    "/instances/long",
    "/instances/chatty",
    "/workflows/long",
    "/plugins",
    "/schedules",
];

/// `DIR` is replaced with the directory of the example plugins.
const CLI_COMMANDS: [&str; 19] = [
    "check long.yaml --plugins DIR",
    "graph long.yaml --plugins DIR",
    "plugin list --plugins DIR",
    "schedule next --cron @hourly --count 1000",
    "deploy long.yaml",
    "start long",
    "send chatty other 1",
    "show long",
    "list",
    "list --limit 1000000",
    "history chatty",
    "suspend --workflow wait",
    "resume --workflow wait",
    "migrate --workflow wait",
    "cancel --workflow wait",
    "gc",
    "backup all.bak",
    "restore all.bak --data restored",
    "verify --data restored",
];

/// Measures request latencies for each of [`PAYLOAD_SIZES_BYTES`]. A payload is an array of small objects.
pub async fn measure_payloads(server: &BenchmarkServer) -> Result<Json> {
    let mut connection = server.open_connection().await?;
    connection
        .deploy_workflow("echo", "do: {add: 1}\noutput: ${input.value}")
        .await?;
    connection
        .deploy_workflow("sink", "do: {while: {test: true, do: {receive: in}}}")
        .await?;
    connection.start_instance("sink", "sink", json!({})).await?;

    let mut metrics = json!({"bytes": PAYLOAD_SIZES_BYTES});
    for size_bytes in PAYLOAD_SIZES_BYTES {
        let payload: Json = (0..size_bytes / PAYLOAD_ITEM_BYTES)
            .map(|number| json!({"id": 1_000_000 + number, "name": "twenty-five letters or so"}))
            .collect();
        let input = json!({"value": payload});
        let output = connection
            .run_instance("echo", &format!("e{size_bytes}"), input.clone())
            .await?;
        ensure!(
            output == payload,
            "workflow `echo` changed a payload of {size_bytes} bytes"
        );

        let start_body = json!({"input": input}).to_string();
        let event_body = json!({"type": "big", "data": payload}).to_string();
        let requests = [
            ("echo", "POST", "/v1/workflows/echo/instances?wait=1m", start_body),
            ("message", "POST", "/v1/instances/sink/queues/in", payload.to_string()),
            ("event", "POST", "/v1/events", event_body),
            ("put_record", "PUT", "/v1/records/big/one", payload.to_string()),
            ("get_record", "GET", "/v1/records/big/one", String::new()),
        ];
        for (name, method, path, body) in requests {
            let latency_ms = connection.measure_latency(method, path, body).await?;
            append_sample(&mut metrics, name, latency_ms);
        }
    }
    metrics["peak_rss_mib"] = server.read_memory_mib("VmHWM")?.into();
    Ok(metrics)
}

/// Measures each endpoint, page and command at `base_size` and at ten times that size. At size `n`, the store has `n`
/// instances, a history of `10n` entries and a workflow of `n/5` steps.
pub async fn measure_endpoints(server: &mut BenchmarkServer, base_size: u64) -> Result<Json> {
    let sizes = [base_size, 10 * base_size];
    let mut metrics = json!({"n": sizes});
    for size in sizes {
        server.restart_server(DataDirectory::Empty)?;
        let steps = "  - {add: '${1 + 1}', as: x}\n".repeat(size as usize / 5);
        let long_source = format!("name: long\ndo:\n{steps}  - receive: go\n");
        std::fs::write(server.directory.path().join("long.yaml"), &long_source)?;
        let mut connection = server.open_connection().await?;
        let latency_ms = connection
            .measure_latency("PUT", "/v1/workflows/long", long_source)
            .await?;
        append_sample(&mut metrics, "PUT workflow", latency_ms);

        populate_store(server, size).await?;
        let mut connection = server.open_connection().await?;
        for path in GET_PATHS {
            let latency_ms = connection.measure_latency("GET", path, "").await?;
            append_sample(&mut metrics, &format!("GET {path}"), latency_ms);
        }

        // This version is the target of `wend migrate`.
        let changed_definition = format!("{WAIT_DEFINITION}\ndescription: changed");
        connection.deploy_workflow("wait", &changed_definition).await?;
        for command in CLI_COMMANDS {
            let duration_ms = measure_cli_command(server, command)?;
            append_sample(&mut metrics, &format!("wend {command}"), duration_ms);
        }
    }
    Ok(metrics)
}

/// Starts an instance of `long`, an instance with `10 * size` history entries, and `size` waiting instances.
async fn populate_store(server: &BenchmarkServer, size: u64) -> Result<()> {
    let mut connection = server.open_connection().await?;
    connection.deploy_workflow("wait", WAIT_DEFINITION).await?;
    let logging_definition = "do: [{for-each: {in: '${range(input.n)}', do: {log: hello}}}, {receive: go}]";
    connection.deploy_workflow("chatty", logging_definition).await?;
    for (workflow, input) in [("long", json!({})), ("chatty", json!({"n": 5 * size}))] {
        connection.start_instance(workflow, workflow, input).await?;
        connection.wait_until_idle(workflow).await?;
    }
    server
        .send_concurrent_requests(0..size, async |connection, number| {
            let input = json!({"steps": 0});
            connection.start_instance("wait", &format!("w{number}"), input).await
        })
        .await
}

/// Runs `command`, an entry of [`CLI_COMMANDS`], and returns its duration in milliseconds.
fn measure_cli_command(server: &BenchmarkServer, command: &str) -> Result<f64> {
    let plugin_directory = build_example_plugins().display().to_string();
    let arguments: Vec<_> = command
        .split(' ')
        .map(|argument| if argument == "DIR" { &plugin_directory } else { argument })
        .collect();
    let started_at = Instant::now();
    let output = server.process.run_cli(&arguments);
    ensure!(output.code == 0, "`wend {command}` failed: {}", output.stderr);
    Ok(get_elapsed_ms(started_at))
}

/// Measures `step_count` `http` steps to a loopback service, with a concurrency of 1 and of 50.
pub async fn measure_http_steps(server: &mut BenchmarkServer, step_count: u64) -> Result<Json> {
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await?;
    let address = listener.local_addr()?;
    let connection_count = Arc::new(AtomicU64::new(0));
    let listener = listener.tap_io({
        let connection_count = connection_count.clone();
        move |stream| {
            connection_count.fetch_add(1, Relaxed);
            _ = stream.set_nodelay(true);
        }
    });
    let router = axum::Router::new().fallback(async || axum::Json(json!({"one": 1})));
    let service_task = tokio::spawn(axum::serve(listener, router).into_future());
    server.arguments.extend(["--allow-http".into(), address.to_string()]);
    server.restart_server(DataDirectory::Existing)?;

    let mut connection = server.open_connection().await?;
    let step = format!("{{http: 'http://{address}/${{item}}'}}");
    let properties = format!("{{in: '${{range({step_count})}}', concurrency: '${{input.width}}', do: {step}}}");
    let definition =
        format!("do: {{for-each: {properties}, as: all}}\noutput: ${{all | map(attribute='body.one') | sum}}");
    connection.deploy_workflow("calls", &definition).await?;
    let mut metrics = json!({"n": step_count});
    for concurrency in [1, 50] {
        let started_at = Instant::now();
        let input = json!({"width": concurrency});
        let output = connection
            .run_instance("calls", &format!("c{concurrency}"), input)
            .await?;
        ensure!(output == step_count);
        metrics[format!("width_{concurrency}")] = json!({
            "per_s": step_count as f64 / started_at.elapsed().as_secs_f64(),
            "new_connections": connection_count.swap(0, Relaxed),
        });
    }
    service_task.abort();
    Ok(metrics)
}

/// Measures loading a directory of `count` distinct plugins from a warm compile cache.
pub fn measure_plugin_loading(server: &BenchmarkServer, count: u64) -> Result<Json> {
    const ORIGINAL_NAME: &[u8] = b"wait-for-message";

    let mut component = std::fs::read(build_example_plugins().join("wait-for-message.wasm"))?;
    let name_offsets: Vec<usize> = (0..component.len())
        .filter(|&offset| component[offset..].starts_with(ORIGINAL_NAME))
        .collect();
    let plugin_directory = server.directory.path().join("many");
    std::fs::create_dir(&plugin_directory)?;
    for number in 0..count {
        // The new name has the length of `ORIGINAL_NAME`, so the component stays valid.
        let name = format!("plugin-{number:09}");
        for &offset in &name_offsets {
            component[offset..offset + ORIGINAL_NAME.len()].copy_from_slice(name.as_bytes());
        }
        std::fs::write(plugin_directory.join(name + ".wasm"), &component)?;
    }
    let measure_listing = || {
        let started_at = Instant::now();
        let output = server.process.run_cli(&["plugin", "list", "--plugins", "many"]);
        let listed_count = output.stdout.lines().filter(|line| line.contains("plugin-0")).count() as u64;
        ensure!(
            listed_count >= count,
            "listed {listed_count} of {count} plugins: {output:?}"
        );
        Ok(get_elapsed_ms(started_at))
    };
    // The first listing fills the compile cache.
    measure_listing()?;
    Ok(json!({"n": count, "cached_ms": measure_listing()?}))
}
