//! The `chain` workload on an embedded host, without HTTP.

use crate::comparison::WARM_UP_TIME;
use crate::server::{CHAIN_STEP_COUNT, CLIENT_COUNT, create_chain_definition};
use anyhow::{Result, ensure};
use serde_json::{Value as Json, json};
use std::time::{Duration, Instant};
use tokio::task::JoinSet;
use wend_host::{Host, SledStore, Start};

const MEASUREMENT_TIME: Duration = Duration::from_secs(10);

pub fn measure_chain() -> Result<Json> {
    let data_directory = tempfile::tempdir()?;
    tokio::runtime::Runtime::new()?.block_on(async {
        let host = Host::builder()
            .plugins(wend_tests::build_example_plugins())
            .pooled(SledStore::open(data_directory.path())?)?;
        let source = format!("name: chain\n{}", create_chain_definition());
        host.deploy("chain.yaml", &source).await?;
        let started_at = Instant::now();
        let clients: JoinSet<_> = (0..CLIENT_COUNT)
            .map(|_| run_client(host.clone(), started_at))
            .collect();
        let completed_count = clients.join_all().await.into_iter().sum::<Result<u64>>()?;
        Ok(json!({"per_s": completed_count as f64 / MEASUREMENT_TIME.as_secs_f64()}))
    })
}

/// Runs one chain at a time, and counts those that complete in the measurement interval after `started_at`.
async fn run_client(host: Host, started_at: Instant) -> Result<u64> {
    let measured_interval = WARM_UP_TIME..WARM_UP_TIME + MEASUREMENT_TIME;
    let mut completed_count = 0;
    while started_at.elapsed() < measured_interval.end {
        let started = host.start("chain", Start::new()).await?;
        let output: u64 = host.wait(&started.instance.id).await?.output_as()?;
        ensure!(output == CHAIN_STEP_COUNT);
        if measured_interval.contains(&started_at.elapsed()) {
            completed_count += 1;
        }
    }
    Ok(completed_count)
}
