//! Fills the server's disk during the load.

use crate::disk_image::DiskImage;
use crate::server::{CLIENT_COUNT, restart_server, stop_server_and_verify_store};
use anyhow::{Result, ensure};
use reqwest::Method;
use std::fs::File;
use std::path::Path;
use wend_tests::Client;
use wend_tests::durability::{AcknowledgementLog, start_server, start_workload};

/// Part of the message for `ENOSPC`.
const NO_SPACE_MESSAGE: &str = "No space left";
const MAX_FREE_BYTES: u64 = 1 << 20;
const LARGE_RECORD_BYTES: usize = 300_000;

/// Fills an image in `directory` `fill_count` times. Each time, the server must exit with status 1 and report the
/// cause, and then recover once space is freed.
pub async fn fill_disk_repeatedly(directory: &Path, fill_count: usize) -> Result<AcknowledgementLog> {
    let size_mib = 64 + 16 * fill_count as u64;
    let disk = DiskImage::create(directory, size_mib << 20)?;
    let (mut server, log) = start_workload(&disk.mount_point).await;
    let load_task = tokio::spawn(log.generate_load(CLIENT_COUNT));
    let filler_path = disk.mount_point.join("filler");
    for _ in 0..fill_count {
        create_filler_file(&filler_path)?;
        write_records_until_failure(&server).await;
        log.set_servers([]);
        let exit_status = server.wait_for_exit();
        let stderr = server.read_log();
        ensure!(
            exit_status == Some(1) && stderr.contains(NO_SPACE_MESSAGE),
            "on a full disk, the server exited with status {exit_status:?}:\n{stderr}"
        );
        // Recovery may succeed because reads need no space. If it fails, the error must name the cause.
        if let Err(stderr) = start_server(&disk.mount_point) {
            ensure!(
                stderr.contains(NO_SPACE_MESSAGE),
                "on a full disk, the server failed to start without reporting ENOSPC:\n{stderr}"
            );
        }
        std::fs::remove_file(&filler_path)?;
        server = restart_server(&disk.mount_point)?;
        log.set_servers([&*server]);
        log.wait_for_acknowledgements(50).await;
    }
    stop_server_and_verify_store(server, &disk.mount_point, &log, load_task).await;
    Ok(log)
}

/// Creates a file at `path` that leaves less than [`MAX_FREE_BYTES`] free on its file system.
fn create_filler_file(path: &Path) -> Result<()> {
    let mut file = File::create(path)?;
    // The copy ends with ENOSPC.
    _ = std::io::copy(&mut std::io::repeat(0), &mut file);
    let free_bytes = fastrand::u64(..MAX_FREE_BYTES);
    file.set_len(file.metadata()?.len().saturating_sub(free_bytes))?;
    Ok(())
}

/// Large records exhaust the remaining space sooner than the load alone does.
async fn write_records_until_failure(server: &Client) {
    let characters = std::iter::repeat_with(fastrand::alphanumeric).take(LARGE_RECORD_BYTES);
    let body = format!("\"{}\"", characters.collect::<String>());
    loop {
        let request = server.build_request(Method::PUT, "/v1/records/filler/one");
        let response = request.body(body.clone()).send().await;
        if !response.is_ok_and(|response| response.status().is_success()) {
            return;
        }
    }
}
