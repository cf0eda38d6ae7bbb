//! Runs a job that calls ten services, each of which fails 5% of the time: 1,000 times without Retry, and 1,000 times
//! with Retry around each call. Every run is durable, and Retry and the services are WebAssembly components.

use anyhow::Result;
use futures_util::{StreamExt, TryStreamExt, stream};
use wend_host::{Host, SledStore, Start, Status};

const RUN_COUNT: usize = 1_000;
const MAX_CONCURRENT_RUNS: usize = 64;
const SERVICE_STEP: &str = "{flaky: {rate: 0.05}}";

/// Deploys a workflow `name` that executes `step` ten times. Runs it [`RUN_COUNT`] times, and counts the failed runs.
async fn count_failures(host: &Host, name: &str, step: &str) -> Result<usize> {
    let source = format!("{{name: {name}, do: {{for-each: {{in: '${{range(10)}}', do: {step}}}}}}}");
    host.deploy("demo", &source).await?;
    let run_instance = async |_| {
        let started = host.start(name, Start::new()).await?;
        host.wait(&started.instance.id).await
    };
    let runs = stream::iter(0..RUN_COUNT).map(run_instance);
    let instances: Vec<_> = runs.buffer_unordered(MAX_CONCURRENT_RUNS).try_collect().await?;
    let failed_instances = instances.iter().filter(|instance| instance.status != Status::Completed);
    Ok(failed_instances.count())
}

#[tokio::main]
async fn main() -> Result<()> {
    let data_directory = tempfile::tempdir()?;
    let host = Host::builder()
        .plugins(wend_tests::build_example_plugins())
        .pooled(SledStore::open(data_directory.path())?)?;
    println!("A job calls ten services, each of which fails 5% of the time.");

    let failure_count = count_failures(&host, "bare", SERVICE_STEP).await?;
    println!("without Retry:           {failure_count} of {RUN_COUNT} runs failed");

    let retry_step = format!("{{retry: {{attempts: 6, delay: 10ms, do: {SERVICE_STEP}}}}}");
    let failure_count = count_failures(&host, "retried", &retry_step).await?;
    println!("with Retry (6 attempts): {failure_count} of {RUN_COUNT} runs failed");
    Ok(())
}
