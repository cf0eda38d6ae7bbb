//! Redacting a declared secret from a response, and from the output of a plugin that can read it.

use crate::sandbox_support::{
    RawServer, add_secret, create_directory_with_files, create_policy, format_response, read_test_plugin,
    run_to_output, start_host,
};
use wend_host::json;
use wend_tests::{CommandOutput, create_cli_command, run_command};

#[tokio::test]
async fn short_secret_does_not_corrupt_a_response() {
    let body = br#"{"amount": 147110, "order": "A47110", "note": "pin 4711"}"#;
    let headers = [
        ("content-type", "application/json"),
        ("retry-after", "4711"),
        ("x-echo", "4711"),
    ];
    let server = RawServer::start_server(move |_| Some(format_response(200, &headers, body))).await;
    let mut policy = create_policy(&["127.0.0.1"]);
    add_secret(&mut policy, "PIN", "4711", "127.0.0.1");

    let result = run_to_output(&start_host(policy), &format!("{{http: '{}'}}", server.url)).await;
    assert_eq!(
        result["body"],
        json!({"amount": 147_110, "order": "A47110", "note": "pin [secret PIN]"})
    );
    assert_eq!(
        [&result["headers"]["retry-after"], &result["headers"]["x-echo"]],
        ["4711", "[secret PIN]"]
    );
}

#[tokio::test]
async fn secret_is_redacted_from_location_and_from_header_names() {
    let headers = [("location", "/next?key=canary-value"), ("x-canary-value", "1")];
    let server = RawServer::start_server(move |_| Some(format_response(302, &headers, b""))).await;
    let mut policy = create_policy(&["127.0.0.1"]);
    add_secret(&mut policy, "KEY", "canary-value", "127.0.0.1");

    let response = run_to_output(
        &start_host(policy),
        &format!("{{http: {{url: '{}', redirects: 0}}}}", server.url),
    )
    .await;
    assert_eq!(
        response["headers"],
        json!({"content-length": "0", "location": "/next?key=[secret KEY]"})
    );
}

/// Runs `steps` with the plugin `probe`, which is granted the variable `PROBED` and the directory `data`.
fn run_probe(steps: &str, secret_source: &str, variable_value: &str) -> CommandOutput {
    let config = format!(
        "plugins = ['plugins']\n[grants.probe]\nenv = ['PROBED']\nfolders.'/data' = {{ path = 'data' }}\n\
         [secrets.KEY]\n{secret_source}\nhosts = []"
    );
    let directory = create_directory_with_files(&[
        ("wend.toml", config.as_bytes()),
        ("plugins/probe.wasm", &read_test_plugin("probe")),
        ("data/key", b"CANARY-in-a-file\n"),
        ("a.yaml", format!("name: a\ndo: {steps}").as_bytes()),
    ]);
    let mut command = create_cli_command(directory.path());
    run_command(
        command
            .args(["run", "a.yaml", "--trace"])
            .env("PROBED", variable_value)
            .env("ALIAS", variable_value),
    )
}

#[test]
fn granted_secret_is_redacted_from_output_results_faults_and_panics() {
    let multiline_key = "-----BEGIN-----\nCANARY\"1\nCANARY2\n-----END-----";
    // The padding puts the start of the retained 16 KiB of output inside the key.
    let steps = "[environment: {}, try: {do: {print-variable: {padding: 16360}}, catch: [{do: {log: '${fault.data}'}}]}, \
                 print-variable: {panics: true}]";
    for secret_source in ["env = 'PROBED'", "env = 'ALIAS'"] {
        let result = run_probe(steps, secret_source, multiline_key);
        for expected in [
            r#"[["PROBED","[secret KEY]"]]"#,
            r#"debug "[secret KEY]""#,
            "[secret KEY]xxx",
            "probe.key: invalid key [secret KEY]",
            r#"{"used":"[secret KEY]","n":147110}"#,
            "plugin.panic",
        ] {
            assert!(result.stderr.contains(expected), "{expected}: {result:?}");
        }
        assert!(
            !result.stderr.contains("CANARY") && !result.stderr.contains("END"),
            "{result:?}"
        );
    }
}

#[test]
fn secret_file_in_a_granted_directory_is_redacted_and_other_variables_are_not() {
    let result = run_probe(
        "{parallel: [file: /data/key, environment: {}]}",
        "file = 'data/key'",
        "eu-west",
    );
    assert_eq!(
        result.stdout.parse().ok(),
        Some(json!(["[secret KEY]\n", [["PROBED", "eu-west"]]])),
        "{result:?}"
    );
}
