//! Injects faults into a real `wend serve` under load, and verifies that each acknowledged request took effect once.
//!
//! Usage: `inject-faults kills|cuts|full COUNT`. `cuts` (power loss) and `full` (a full disk) mount images, so they
//! require root.

mod disk_image;
mod full_disk;
mod power_loss;
mod server;

use anyhow::{Context, Result, bail};
use std::time::Instant;
use wend_tests::durability::kill_server_repeatedly;

const USAGE: &str = "usage: inject-faults kills|cuts|full COUNT";

#[tokio::main]
async fn main() -> Result<()> {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    let [fault_kind, fault_count] = &arguments[..] else {
        bail!(USAGE)
    };
    let fault_count = fault_count.parse().context(USAGE)?;
    let directory = tempfile::tempdir()?;
    let started_at = Instant::now();
    let log = match fault_kind.as_str() {
        "kills" => kill_server_repeatedly(directory.path(), fault_count).await,
        "cuts" => power_loss::simulate_power_losses(directory.path(), fault_count).await?,
        "full" => full_disk::fill_disk_repeatedly(directory.path(), fault_count).await?,
        _ => bail!(USAGE),
    };
    println!(
        "{fault_kind} {fault_count}, in {:.0?}: each of {} acknowledged requests took effect once",
        started_at.elapsed(),
        log.count_acknowledged_requests()
    );
    Ok(())
}
