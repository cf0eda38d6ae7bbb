//! Benchmarks of `wend serve` over HTTP, with its default settings. Each workload prints one line of JSON.
//!
//! Usage: `server-benchmark [--store URL] [NAME[=SIZE]]…`. Without a name, it runs the seven workloads on which other
//! engines are compared. The name `wide` selects the rest. docs/performance.md describes each workload.

mod bindings;
mod comparison;
mod connection;
mod embedded;
mod instance_count;
mod metrics;
mod server;
mod sizes;
mod timers;

use anyhow::{Result, bail, ensure};
use metrics::{merge_objects, round_numbers};
use serde_json::{Value as Json, json};
use server::{BenchmarkServer, CLIENT_COUNT};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

const COMPARISON_WORKLOADS: [&str; 7] = ["chain", "latency", "signal", "fanout", "loop", "sleepers", "cold"];
const WIDE_WORKLOADS: [&str; 11] = [
    "library",
    "floor",
    "payloads",
    "endpoints",
    "plugins",
    "http",
    "timers",
    "flood",
    "schedules",
    "counter",
    "million",
];

struct Arguments {
    store_url: Option<String>,
    workloads: Vec<Workload>,
}

struct Workload {
    name: String,
    /// Overrides the workload's default size.
    size: Option<u64>,
}

impl Workload {
    fn from_name(name: &str) -> Self {
        Self {
            name: name.into(),
            size: None,
        }
    }
}

fn parse_arguments() -> Result<Arguments> {
    let mut arguments = std::env::args().skip(1).peekable();
    let store_url = match arguments.next_if_eq("--store") {
        Some(_) => arguments.next(),
        None => None,
    };
    let mut workloads = Vec::new();
    for argument in arguments {
        if argument == "wide" {
            workloads.extend(WIDE_WORKLOADS.map(Workload::from_name));
        } else if let Some((name, size)) = argument.split_once('=') {
            workloads.push(Workload {
                name: name.into(),
                size: Some(size.parse()?),
            });
        } else {
            workloads.push(Workload::from_name(&argument));
        }
    }
    if workloads.is_empty() {
        workloads.extend(COMPARISON_WORKLOADS.map(Workload::from_name));
    }
    Ok(Arguments { store_url, workloads })
}

async fn run_workload(workload: &Workload, store_url: Option<&str>) -> Result<Json> {
    if workload.name == "library" {
        return tokio::task::spawn_blocking(embedded::measure_chain).await?;
    }
    let size_or = |default_size| workload.size.unwrap_or(default_size);
    let server = &mut BenchmarkServer::start_server(store_url).await?;
    match workload.name.as_str() {
        "chain" => comparison::measure_chain(server, CLIENT_COUNT, size_or(10)).await,
        "latency" => comparison::measure_chain(server, 1, size_or(10)).await,
        "signal" => comparison::measure_signal_latency(server).await,
        "floor" => comparison::measure_latency_floor(server).await,
        "fanout" => comparison::measure_fanout(server, size_or(1_000)).await,
        "loop" => comparison::measure_long_loop(server, size_or(5_000)).await,
        "sleepers" => instance_count::measure_sleeping_instances(server, size_or(100_000)).await,
        "cold" => comparison::measure_cold_start(server).await,
        "million" => instance_count::measure_large_store(server, size_or(1_000_000)).await,
        "soak" => instance_count::run_soak_test(server, size_or(10)).await,
        "payloads" => sizes::measure_payloads(server).await,
        "endpoints" => sizes::measure_endpoints(server, size_or(1_000)).await,
        "plugins" => sizes::measure_plugin_loading(server, size_or(100)),
        "http" => sizes::measure_http_steps(server, size_or(2_000)).await,
        "timers" => timers::measure_timer_delay(server, size_or(500)).await,
        "flood" => timers::measure_simultaneous_timers(server, size_or(100_000)).await,
        "schedules" => bindings::measure_idle_bindings(server, size_or(100_000)).await,
        "counter" => bindings::measure_recursive_trigger(server, size_or(10_000)).await,
        name => bail!("unknown workload {name:?}; expected {COMPARISON_WORKLOADS:?}, {WIDE_WORKLOADS:?} or \"soak\""),
    }
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<()> {
    let Arguments { store_url, workloads } = parse_arguments()?;
    let mut failure_count = 0;
    for workload in workloads {
        let metrics = match run_workload(&workload, store_url.as_deref()).await {
            Ok(metrics) => metrics,
            Err(error) => {
                failure_count += 1;
                json!({"error": format!("{error:#}")})
            }
        };
        let versions = concat!("wend ", env!("CARGO_PKG_VERSION"));
        let header = json!({"peer": "wend", "workload": workload.name, "versions": versions});
        println!("{}", round_numbers(merge_objects([header, metrics])));
    }
    ensure!(failure_count == 0, "{failure_count} workloads failed");
    Ok(())
}
