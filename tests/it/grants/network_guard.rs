//! `wend test` sends no request without `--live`.

use crate::sandbox_support::{MockServer, create_directory_with_files, read_test_plugin};
use wend_tests::{CommandOutput, create_cli_command, run_command};

/// Runs a scenario of `steps` that expects the instance to complete. `URL` stands for the address of `server`.
fn run_scenario(server: &MockServer, steps: &str, arguments: &[&str]) -> CommandOutput {
    let scenario = format!(
        "workflow: {{name: a, do: {steps}}}\nworkflows: [{{name: child, do: {{id: refund, http: 'URL'}}}}]\n\
         expect: {{status: completed}}"
    );
    let directory = create_directory_with_files(&[
        ("a.test.yaml", scenario.replace("URL", &server.url).as_bytes()),
        ("plugins/misbehave.wasm", &read_test_plugin("misbehave")),
    ]);
    run_command(
        create_cli_command(directory.path())
            .args(["test", "--plugins", "plugins"])
            .args(arguments),
    )
}

#[tokio::test(flavor = "multi_thread")]
async fn request_without_a_stub_fails_the_scenario_and_names_the_step() {
    let server = MockServer::start_server().await;
    for (steps, expected) in [
        (
            "{id: charge, http: {url: 'URL', body: a}}",
            "step `charge` has no stub, and attempted a POST request to 127.",
        ),
        (
            "{http: 'URL'}",
            "add `http`, or an `id` of that step, under `stand-ins`, or pass --live",
        ),
        ("{http: '${secret.HOOK}'}", "a GET request to a secret URL"),
        (
            "{try: {do: {id: charge, http: 'URL'}, catch: [{do: {log: handled}}]}}",
            "add `charge` under",
        ),
        (
            "{retry: {attempts: 1000000, when: true, do: {id: charge, http: 'URL'}}}",
            "add `charge` under",
        ),
        (
            "{try: {do: {fetch: {url: 'URL'}}, catch: [{do: {log: handled}}]}}",
            "add `fetch`,",
        ),
        ("{call: {workflow: child, wait: false}}", "add `refund` under"),
    ] {
        let result = run_scenario(&server, steps, &["--allow-http", "127.0.0.1"]);
        assert!(
            result.code == 1 && result.stdout.contains("test.network") && result.stdout.contains(expected),
            "{result:?}"
        );
    }
    assert!(
        run_scenario(&server, "{http: 'URL'}", &[])
            .stdout
            .contains("test.network")
    );
    assert_eq!(server.get_connection_count(), 0);
}

#[tokio::test(flavor = "multi_thread")]
async fn live_sends_the_request_if_it_is_granted() {
    let server = MockServer::start_server().await;
    assert!(
        run_scenario(&server, "{http: 'URL'}", &["--live"])
            .stdout
            .contains("grant.missing")
    );
    let result = run_scenario(&server, "{http: 'URL'}", &["--live", "--allow-http", "127.0.0.1"]);
    assert_eq!((result.code, server.get_requests().len()), (0, 1), "{result:?}");
}
