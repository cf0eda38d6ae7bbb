//! A number that is only passed through keeps its digits.

use crate::sandbox_support::{create_policy, create_sandbox_builder, start_steps};
use axum::{Router, http::header::CONTENT_TYPE, routing::post};
use serde_json::Value as Json;
use wend_host::MemoryStore;
use wend_tests::{Server, build_example_plugins, create_cli_command, run_command};

const NUMBERS: &str = "[12345678901234567.89,19.90,0.1000000000000000000001,123456789012345678901234567890,1e-400]";

#[test]
fn activities_and_cli_preserve_digits() {
    let source = format!(
        r#"
name: digits
inputs: {{numbers: {{type: array, items: {{type: number, minimum: 0}}}}, preset: {{default: {NUMBERS}}}}}
vars: {{literal: {NUMBERS}}}
do:
  - {{receive: sent, as: sent}}
  - {{send: {{queue: own, value: {{list: "${{input.numbers}}"}}}}}}
  - {{receive: own, as: message}}
  - {{record-set: {{list: numbers, key: a, value: "${{message.list}}"}}}}
  - {{record-get: {{list: numbers, key: a}}, as: record}}
  - {{call: {{workflow: echo, input: {{value: "${{record}}"}}}}, as: called}}
  - for-each: {{in: "${{called}}", on-fault: collect, do: {{flaky: {{rate: 0, value: "${{item}}"}}}}}}
    as: collected
  - try:
      do: {{retry: {{attempts: 1, do: {{throw: {{code: carry, data: "${{collected | map(attribute='value')}}"}}}}}}}}
      catch: [{{do: {{set: {{thrown: "${{fault.data}}"}}}}}}]
  - log: ${{thrown}}
output: ["${{thrown}}", "${{sent}}", "${{literal}}", "${{input.preset | tojson | fromjson}}", "=${{thrown}}"]
"#
    );
    let directory = tempfile::tempdir().unwrap();
    std::fs::write(directory.path().join("digits.yaml"), source).unwrap();
    std::fs::write(
        directory.path().join("echo.yaml"),
        "{name: echo, do: [], output: '${input.value}'}",
    )
    .unwrap();
    let input = format!(r#"{{"numbers": {NUMBERS}}}"#);
    let message = format!("sent={NUMBERS}");
    let arguments = ["run", "digits.yaml", "--input", &input, "--send", &message, "--plugins"];
    let output = run_command(
        create_cli_command(directory.path())
            .args(arguments)
            .arg(build_example_plugins()),
    );
    let expected = format!(r#"[{NUMBERS},{NUMBERS},{NUMBERS},{NUMBERS},"={NUMBERS}"]"#);
    assert_eq!(output.stdout.replace(char::is_whitespace, ""), expected, "{output:?}");
    assert!(output.stderr.contains(NUMBERS), "{output:?}");
}

#[tokio::test]
async fn http_api_preserves_digits() {
    let directory = tempfile::tempdir().unwrap();
    let server = Server::start_process(directory.path(), &[]);
    let source = "
name: digits
triggers: {on-numbers: {event: numbers}}
do: [{receive: go, as: message}, {record-get: {list: numbers, key: a}, as: record}]
output: ['${input.data}', '${message}', '${record}']";
    server.put("/v1/workflows/digits", source).await.expect_success();
    server.put("/v1/records/numbers/a", NUMBERS).await.expect_success();
    assert_eq!(
        server.run_cli(&["record", "get", "numbers", "a"]).stdout.trim(),
        NUMBERS
    );

    let input = format!(r#"{{"input": {{"data": {NUMBERS}}}}}"#);
    let started = server
        .post("/v1/workflows/digits/instances", input)
        .await
        .expect_success();
    let triggered = server
        .post("/v1/events", format!(r#"{{"type": "numbers", "data": {NUMBERS}}}"#))
        .await
        .expect_success();
    for id in [&started["id"], &triggered["instances"][0]].map(|id| Json::as_str(id).unwrap()) {
        let path = format!("/v1/instances/{id}");
        wend_tests::wait_until("the instance to start", async || server.get(&path).await.status == 200).await;
        let output = server.run_cli(&["send", id, "go", NUMBERS, "--wait"]);
        assert_eq!(
            output.stdout.replace(char::is_whitespace, ""),
            format!("[{NUMBERS},{NUMBERS},{NUMBERS}]"),
            "{output:?}"
        );
    }
}

#[tokio::test]
async fn http_activity_preserves_digits() {
    let echo = async |uri: axum::http::Uri, body: String| {
        (
            [(CONTENT_TYPE, "application/json")],
            format!(r#"{{"query": "{}", "body": {body}}}"#, uri.query().unwrap()),
        )
    };
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let address = listener.local_addr().unwrap();
    tokio::spawn(axum::serve(listener, Router::new().route("/", post(echo))).into_future());

    let host = create_sandbox_builder(create_policy(&[&address.to_string()]), &[])
        .pooled(MemoryStore::default())
        .unwrap();
    let first = format!("{{http: {{url: 'http://{address}/?a', body: {NUMBERS}}}, as: first}}");
    let query = "{amount: '${first.body.body[0]}'}";
    let second = format!("{{http: {{url: 'http://{address}/', query: {query}, body: '${{first.body.body}}'}}}}");
    let instance = host
        .wait(&start_steps(&host, &format!("[{first}, {second}]")).await)
        .await
        .unwrap();
    let expected = format!(r#""body":{{"query":"amount=12345678901234567.89","body":{NUMBERS}}}"#);
    assert!(
        instance
            .output
            .as_ref()
            .is_some_and(|output| output.get().contains(&expected)),
        "{instance:?}"
    );
}
