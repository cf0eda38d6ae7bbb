//! The server's start-up and shutdown, and the files that it reads.

use super::{WAIT_WORKFLOW, start_server};
use serde_json::json;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use wend_tests::{Server, TOKEN, build_example_plugins, create_cli_command, run_command, wait_until};

#[test]
fn generated_token_is_private_persistent_and_used_by_local_clients() {
    let directory = tempfile::tempdir().unwrap();
    let token_path = directory.path().join(".wend/token");
    let create_command = || Server::create_command(directory.path());
    let start_without_token = || Server::spawn_process(create_command().env_remove("WEND_TOKEN")).unwrap();

    let server = start_without_token();
    let token = fs::read_to_string(&token_path).unwrap();
    assert_eq!(token.trim().len(), 64);
    assert_eq!(token_path.metadata().unwrap().permissions().mode() & 0o777, 0o600);
    assert!(!server.read_log().contains(token.trim()));
    let second_server_log = Server::spawn_process(&mut create_command()).err().unwrap();
    assert!(
        second_server_log.contains(&format!("process {}", server.get_process_id())),
        "{second_server_log}"
    );
    drop(server);

    let server = start_without_token();
    assert_eq!(fs::read_to_string(&token_path).unwrap(), token);
    let output = run_command(create_cli_command(directory.path()).args(["list", "--url", &server.url]));
    assert_eq!(output.code, 0, "{output:?}");
    assert!(server.run_cli(&["list"]).stderr.contains("rejected the token"));
    drop(server);

    let log = Server::spawn_process(create_command().env("WEND_TOKEN", ""))
        .err()
        .unwrap();
    assert!(log.contains("WEND_TOKEN is empty"), "{log}");
}

#[test]
fn configuration_file_sets_tls_and_workflow_directories() {
    let directory = tempfile::tempdir().unwrap();
    let config_directory = directory.path().join("etc");
    let certified_key = rcgen::generate_simple_self_signed(["127.0.0.1".into()]).unwrap();
    fs::create_dir_all(config_directory.join("flows")).unwrap();
    let config = "[server]\ntls-cert = 'cert.pem'\ntls-key = 'key.pem'\nworkflows = ['flows']\nretention = '7d'\n";
    for (file_name, content) in [
        ("cert.pem", &*certified_key.cert.pem()),
        ("key.pem", &certified_key.signing_key.serialize_pem()),
        ("wend.toml", config),
        ("flows/wait.yaml", WAIT_WORKFLOW),
    ] {
        fs::write(config_directory.join(file_name), content).unwrap();
    }

    let server = Server::start_process(directory.path(), &["--config", "etc/wend.toml"]);
    assert!(server.url.starts_with("https://"));
    let output = server.run_cli(&["start", "wait", "--id", "a", "--ca-cert", "etc/cert.pem"]);
    assert_eq!(output.stdout, "a\n");
    assert_eq!(
        server.run_cli(&["list"]).code,
        1,
        "the certificate must be untrusted without --ca-cert"
    );
}

#[tokio::test]
async fn sigterm_completes_long_polls_and_exits_with_status_0() {
    let (directory, mut server) = start_server(&[]).await;
    let mut stream = TcpStream::connect(server.url.trim_start_matches("http://"))
        .await
        .unwrap();
    let request = format!(
        "POST /v1/workflows/wait/instances?wait=1h HTTP/1.1\r\nhost: x\r\nauthorization: Bearer {TOKEN}\r\n\
         content-length: 10\r\n\r\n{{\"id\":\"a\"}}"
    );
    stream.write_all(request.as_bytes()).await.unwrap();
    wait_until("instance `a` exists", async || {
        server.get("/v1/instances/a").await.status == 200
    })
    .await;

    server.send_signal("TERM");
    let mut response = String::new();
    stream.read_to_string(&mut response).await.unwrap();
    assert!(
        response.starts_with("HTTP/1.1 201") && response.contains(r#""status":"waiting""#),
        "{response}"
    );
    assert_eq!(server.wait_for_exit(), Some(0));

    let server = Server::start_process(directory.path(), &[]);
    assert_eq!(server.run_cli(&["send", "a", "go", "1", "--wait"]).stdout, "1\n");
}

#[tokio::test]
async fn watcher_applies_valid_changes_and_ignores_invalid_ones() {
    let directory = tempfile::tempdir().unwrap();
    let write_file = |name: &str, bytes: &[u8]| fs::write(directory.path().join(name), bytes).unwrap();
    write_file("w.yaml", b"{name: w, do: {receive: go}, output: old}");
    let mut command = create_cli_command(directory.path());
    command
        .args(["serve", "--listen", "127.0.0.1:0", "--plugins", ".", "--workflows", "."])
        .env("WEND_TOKEN", TOKEN);
    let server = Server::spawn_process(&mut command).unwrap();
    let wait_for_log = async |text: &str| wait_until(text, async || server.read_log().contains(text)).await;
    let run_workflow = async || {
        let response = server.post("/v1/workflows/w/instances?wait=50ms", "").await;
        response.expect_success()["output"].take()
    };
    server
        .post("/v1/workflows/w/instances", json!({"id": "early"}))
        .await
        .expect_success();

    write_file("w.yaml", b"{name: w, do: {add: 1}}");
    wait_for_log("unknown activity `add`").await;
    let plugin = fs::read(build_example_plugins().join("add.wasm")).unwrap();
    write_file("add.wasm", &plugin[..plugin.len() / 2]);
    wait_for_log("a plugin failed to load").await;
    assert_eq!(run_workflow().await, json!(null));
    write_file("add.wasm", &plugin);
    wait_until("the rejected workflow is deployed", async || run_workflow().await == 2).await;

    write_file("duplicate.yaml", b"{name: w, do: {add: 7}}");
    wait_for_log("is also named `w`").await;
    write_file("add.wasm", b"");
    write_file("w.yaml", b"{name: w, do: {ad");
    wait_for_log("w.yaml:1:1").await;
    wait_until("the last valid versions are in use", async || run_workflow().await == 2).await;
    let response = server.post("/v1/instances/early/queues/go?wait=1m", "").await;
    assert_eq!(response.expect_success()["output"], "old");
}
