//! Starts and kills servers that use the embedded store.

use super::acknowledgement_log::AcknowledgementLog;
use crate::artifacts::{build_example_plugins, create_cli_command};
use crate::client::{Client, HttpResponse, TOKEN};
use crate::command::run_command;
use crate::server::Server;
use reqwest::Method;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

const CLIENT_COUNT: usize = 16;

/// The command has no `--plugins`, so the server must load `add` from its store.
fn create_server_command(directory: &Path) -> Command {
    let mut command = create_cli_command(directory);
    command
        .args(["serve", "--listen", "127.0.0.1:0"])
        .env("WEND_TOKEN", TOKEN);
    command
}

/// Starts a server with its data in `directory/.wend`. If the process exits during startup, the error is its stderr.
pub fn start_server(directory: &Path) -> Result<Server, String> {
    Server::spawn_process(&mut create_server_command(directory))
}

/// Starts a server and kills it after `delay`, whether or not it has finished recovery.
fn kill_during_startup(directory: &Path, delay: Duration) {
    let mut process = create_server_command(directory)
        .stderr(Stdio::piped())
        .spawn()
        .expect("the server binary can be executed");
    std::thread::sleep(delay);
    process.kill().expect("the server is a child process");
    let output = process.wait_with_output().expect("the server is a child process");
    assert_eq!(
        output.status.code(),
        None,
        "the server exited before it was killed: {}",
        String::from_utf8_lossy(&output.stderr)
    );
}

/// Asserts that `wend verify` finds no problem in the store in `directory/.wend`.
#[track_caller]
pub fn assert_store_consistent(directory: &Path) {
    let output = run_command(create_cli_command(directory).arg("verify"));
    assert!(
        output.code == 0 && output.stdout.contains("Problems: 0."),
        "`wend verify` failed: {output:?}"
    );
    let blobs = std::fs::read_dir(directory.join(".wend/store/sled/blobs"));
    let blob_count = blobs.map_or(0, Iterator::count);
    assert_eq!(blob_count, 0, "sled created blob files, which it never syncs");
}

/// Returns the plugin `add` with a custom section of `padding_length` random bytes, which changes its digest.
pub fn create_padded_plugin(padding_length: usize) -> Vec<u8> {
    const CUSTOM_SECTION_ID: u8 = 0;
    /// The length-prefixed name `p`.
    const SECTION_NAME: [u8; 2] = [1, b'p'];

    let mut bytes = std::fs::read(build_example_plugins().join("add.wasm")).expect("add.wasm has been built");
    bytes.push(CUSTOM_SECTION_ID);
    bytes.extend(encode_fixed_leb128(SECTION_NAME.len() + padding_length));
    bytes.extend(SECTION_NAME);
    bytes.extend(std::iter::repeat_with(|| fastrand::u8(..)).take(padding_length));
    bytes
}

/// Encodes `value` as unsigned LEB128, padded to five bytes.
fn encode_fixed_leb128(value: usize) -> [u8; 5] {
    std::array::from_fn(|index| {
        let value_bits = (value >> (7 * index)) as u8 & 0x7f;
        let continuation_bit = if index < 4 { 0x80 } else { 0 };
        value_bits | continuation_bit
    })
}

pub async fn upload_plugin(server: &Client, plugin: Vec<u8>) -> reqwest::Result<HttpResponse> {
    HttpResponse::fetch_response(server.build_request(Method::POST, "/v1/plugins").body(plugin)).await
}

/// Starts a server on a new store in `directory`, and deploys the workload to it.
pub async fn start_workload(directory: &Path) -> (Server, AcknowledgementLog) {
    let server = start_server(directory).unwrap_or_else(|stderr| panic!("the server failed to start: {stderr}"));
    let response = upload_plugin(&server, create_padded_plugin(0)).await;
    response.expect("the server responds to the upload").expect_success();
    let log = AcknowledgementLog::deploy_workload(&server).await;
    (server, log)
}

/// Kills a server `kill_count` times, about two thirds under load and the rest during startup. Then verifies the
/// acknowledged requests and the store.
pub async fn kill_server_repeatedly(directory: &Path, kill_count: usize) -> AcknowledgementLog {
    let (mut server, log) = start_workload(directory).await;
    let load_task = tokio::spawn(log.generate_load(CLIENT_COUNT));
    let mut startup_time = Duration::ZERO;
    let mut remaining_kills = kill_count;
    while remaining_kills > 0 {
        log.wait_for_acknowledgements(fastrand::usize(..150)).await;
        // Another process can bind the port once the server exits.
        log.set_servers([]);
        drop(server);
        remaining_kills -= 1;
        while remaining_kills > 0 && fastrand::u8(..3) == 0 {
            kill_during_startup(directory, startup_time.mul_f64(1.2 * fastrand::f64()));
            remaining_kills -= 1;
        }
        let started_at = Instant::now();
        server = start_server(directory)
            .unwrap_or_else(|stderr| panic!("restart failed with {remaining_kills} kills remaining: {stderr}"));
        startup_time = started_at.elapsed();
        log.set_servers([&*server]);
    }
    load_task.abort();
    _ = load_task.await;
    log.verify_effects(&server).await;
    drop(server);
    assert_store_consistent(directory);
    log
}
