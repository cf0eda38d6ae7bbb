//! How `wend serve` and its clients report builds and broken workflows.

use super::support::{assert_contains_parts, build_incompatible_upgrade};
use crate::sandbox_support::{create_directory_with_files, read_test_plugin};
use wend_host::json;
use wend_host::sandbox::Sha256;
use wend_tests::{Server, create_cli_command, run_command, wait_until};

const WORKFLOW: &str = "{name: report, triggers: {asked: {event: asked}}, do: {id: ask, edition: {}}}";

#[tokio::test]
async fn broken_workflow_is_reported_immediately_and_its_events_run_after_repair() {
    let directory = create_directory_with_files(&[
        ("first.wasm", &read_test_plugin("probe")),
        ("second.wasm", &build_incompatible_upgrade()),
        ("workflows/report.yaml", WORKFLOW.as_bytes()),
    ]);
    let server = Server::start_process(directory.path(), &[]);
    let sha256 = Sha256::of(&read_test_plugin("probe"));
    let deploy_output = server.run_cli(&["deploy", "first.wasm", "workflows/report.yaml"]);
    assert_contains_parts(deploy_output.stdout, &[&format!("plugin probe {sha256}")]);
    assert_contains_parts(
        server.get("/v1/plugins").await.expect_success(),
        &[&format!("\"sha256\":\"{}\"", sha256.as_hex())],
    );

    assert_contains_parts(
        server.run_cli(&["deploy", "second.wasm"]).stderr,
        &["--force", "step `ask`"],
    );
    assert_eq!(server.run_cli(&["deploy", "second.wasm", "--force"]).code, 0);
    wait_until("the log reports the broken workflow", async || {
        server.read_log().contains("workflow `report` is broken")
    })
    .await;
    assert_eq!(
        server.get("/v1/plugins").await.expect_success()["problems"][0]["workflow"],
        "report"
    );
    assert_contains_parts(
        &server.get("/v1/workflows/report").await.expect_success()["problem"],
        &["plugin `probe`"],
    );
    assert_contains_parts(server.run_cli(&["workflows"]).stderr, &["`report` is broken"]);
    assert_contains_parts(
        server.get("/metrics").await.expect_success(),
        &["wend_broken_workflows 1"],
    );
    assert_contains_parts(
        server.run_cli(&["start", "report"]).stderr,
        &["step `ask`", "plugin `probe`"],
    );

    let event_response = server.post("/v1/events", json!({"type": "asked"})).await;
    assert_eq!(event_response.expect_success()["deferred"][0]["trigger"], "asked");
    let emit_stderr = server.run_cli(&["emit", "asked"]).stderr;
    assert!(!emit_stderr.contains("nothing was started"), "{emit_stderr}");
    assert_contains_parts(emit_stderr, &["deferred for trigger `asked`", "do not send it again"]);
    assert_contains_parts(
        server.run_cli(&["trigger", "show", "asked"]).stdout,
        &["deferred 2 times"],
    );
    let count_instances = async || {
        let list = server.get("/v1/instances").await.expect_success();
        list["items"].as_array().unwrap().len()
    };
    assert_eq!(count_instances().await, 0);
    assert_eq!(server.run_cli(&["deploy", "first.wasm"]).code, 0);
    wait_until("the events start their instances", async || {
        count_instances().await == 2
    })
    .await;
    assert_contains_parts(
        server.get("/metrics").await.expect_success(),
        &["wend_broken_workflows 0"],
    );
}

#[test]
fn configuration_accepts_digest_in_sha256sum_format() {
    let directory = create_directory_with_files(&[
        ("plugins/weather.wasm", &read_test_plugin("probe")),
        ("test.yaml", b"{name: test, do: {operation: emit}}"),
    ]);
    let checksum =
        run_command(std::process::Command::new("sha256sum").arg(directory.path().join("plugins/weather.wasm")));
    let digest = format!("sha256:{}", &checksum.stdout[..64]);
    let run_with_grant = |digest_line: &str| {
        let configuration = format!("plugins = ['plugins']\n[grants.probe]\noperations = ['emit']\n{digest_line}");
        std::fs::write(directory.path().join("grants.toml"), configuration).unwrap();
        run_command(create_cli_command(directory.path()).args(["run", "test.yaml", "--config", "grants.toml"]))
    };
    assert_contains_parts(run_with_grant("").stderr, &[&format!("digest = \"{digest}\"")]);
    assert_eq!(run_with_grant(&format!("digest = '{digest}'")).code, 0);
    assert_eq!(
        run_with_grant(&format!("digest = ['sha256:{}', '{digest}']", "0".repeat(64))).code,
        0
    );
    assert_contains_parts(run_with_grant("digest = []").stderr, &["does not list this build"]);
    assert_contains_parts(
        run_with_grant("digest = 'abc'").stderr,
        &["grants.toml", "64 hexadecimal digits"],
    );
    let inspect_arguments = ["plugin", "inspect", "plugins/weather.wasm"];
    let inspect_output = run_command(create_cli_command(directory.path()).args(inspect_arguments));
    assert_contains_parts(inspect_output.stdout, &[&digest]);
}
