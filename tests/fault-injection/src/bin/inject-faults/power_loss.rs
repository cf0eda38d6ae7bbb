//! Simulates power loss during the load and a plugin upload.

use crate::disk_image::DiskImage;
use crate::server::{CLIENT_COUNT, restart_server, stop_server_and_verify_store};
use anyhow::{Context, Result, ensure};
use std::path::Path;
use std::time::Duration;
use wend_tests::Client;
use wend_tests::durability::{AcknowledgementLog, create_padded_plugin, start_workload, upload_plugin};

const DISK_SIZE_BYTES: u64 = 2 << 30;
const MAX_PLUGIN_PADDING_BYTES: usize = 3 << 20;

struct PluginUpload {
    is_acknowledged: bool,
    digest: String,
}

/// Uploads a new version of the plugin `add`.
async fn upload_new_version(server: Client) -> PluginUpload {
    let bytes = create_padded_plugin(fastrand::usize(..MAX_PLUGIN_PADDING_BYTES));
    let digest = wend_host::Digest::of(&bytes).to_string();
    let response = upload_plugin(&server, bytes).await;
    PluginUpload {
        is_acknowledged: response.is_ok_and(|response| response.status == 200),
        digest,
    }
}

/// Returns the digest of the current version of the plugin `add`.
async fn fetch_current_digest(server: &Client) -> Result<String> {
    let response = server.get("/v1/plugins").await.expect_success();
    let plugins = response["items"].as_array().context("`items` is not an array")?;
    let plugin = plugins.iter().find(|plugin| plugin["name"] == "add");
    let digest = plugin.and_then(|plugin| plugin["digest"].as_str());
    Ok(digest.context("/v1/plugins does not list the plugin `add`")?.into())
}

/// Simulates `cut_count` power cuts on an image in `directory`, and verifies the uploads and requests.
pub async fn simulate_power_losses(directory: &Path, cut_count: usize) -> Result<AcknowledgementLog> {
    let mut disk = DiskImage::create(directory, DISK_SIZE_BYTES)?;
    let (mut server, log) = start_workload(&disk.mount_point).await;
    let load_task = tokio::spawn(log.generate_load(CLIENT_COUNT));
    let mut estimated_upload_time = Duration::from_millis(100);
    for cut_number in 1..=cut_count {
        let previous_digest = fetch_current_digest(&server).await?;
        let upload_task = tokio::spawn(upload_new_version((*server).clone()));
        tokio::time::sleep(estimated_upload_time.mul_f64(2.0 * fastrand::f64())).await;
        log.set_servers([]);
        drop(server);
        let upload = upload_task.await?;
        // This concentrates the cuts near the end of the upload, when the plugin is written and triggers a checkpoint.
        estimated_upload_time = estimated_upload_time.mul_f64(if upload.is_acknowledged { 0.8 } else { 1.4 });
        disk = disk.simulate_power_loss()?;
        if cut_number % 4 == 0 {
            // Every fourth cut is followed by another, immediately after recovery.
            drop(restart_server(&disk.mount_point)?);
            disk = disk.simulate_power_loss()?;
        }
        server = restart_server(&disk.mount_point).with_context(|| format!("after power cut {cut_number}"))?;
        log.set_servers([&*server]);

        let digest = fetch_current_digest(&server).await?;
        let is_rolled_back = digest == previous_digest && !upload.is_acknowledged;
        ensure!(
            digest == upload.digest || is_rolled_back,
            "after power cut {cut_number}, plugin `add` has digest {digest}, expected {}",
            upload.digest
        );
    }
    stop_server_and_verify_store(server, &disk.mount_point, &log, load_task).await;
    Ok(log)
}
