//! `wend check` and a deployment warn of steps that the configuration would make fault.

use crate::sandbox_support::create_directory_with_files;
use wend_host::Json;
use wend_tests::{Server, create_cli_command, run_command};

const CONFIG: &[u8] = b"[grants.http]
http = ['a.test:443', 'b.test']
[secrets.KNOWN]
file = 'absent'
hosts = ['a.test']";

const WORKFLOW: &[u8] = b"name: a
do:
  - http: {url: 'https://a.test/${input.id}', auth: {bearer: '${secret.KNOWN}'}, timeout: 5m}
  - http: {url: 'https://${input.host}/x', timeout: '${input.timeout}'}
  - http: 'https://c.test:${input.port}/x'
  - timeout: {after: 1h, do: {http: '${secret.KNOWN}'}}
  - http: {url: 'https://a.test', body: ['${secret.TYPO}', '${secret.TYPO}']}
  - http: 'http://a.test/${input.id}'
  - http: {url: 'https://a.test', timeout: 10m}
  - http: 'https://b.test?key=${secret.KNOWN}'
";

const EXPECTED_WARNINGS: [(u64, &str); 4] = [
    (7, "the secret TYPO is not declared"),
    (8, "plugin `http` may not call a.test:80"),
    (9, "`timeout` is 10m, but the task is stopped after 5m"),
    (10, "the secret KNOWN may not be sent to b.test:443"),
];

#[test]
fn check_warns_only_where_there_is_a_configuration() {
    let directory = create_directory_with_files(&[("etc/wend.toml", CONFIG), ("a.yaml", WORKFLOW)]);
    let result = run_command(create_cli_command(directory.path()).args(["check", "a.yaml"]));
    assert_eq!((result.code, &*result.stderr), (0, "a.yaml: ok\n"));

    let result = run_command(create_cli_command(directory.path()).args([
        "check",
        "a.yaml",
        "--json",
        "--config",
        "etc/wend.toml",
    ]));
    let problems: Vec<Json> = serde_json::from_str(&result.stdout).unwrap();
    assert_eq!(
        (result.code, problems.len()),
        (0, EXPECTED_WARNINGS.len()),
        "{result:?}"
    );
    for (problem, (line, message)) in problems.iter().zip(EXPECTED_WARNINGS) {
        assert!(
            problem["line"] == line && problem["message"].as_str().unwrap().starts_with(message),
            "{problem}"
        );
    }
}

#[test]
fn deployment_warns_from_a_watched_directory_and_through_the_api() {
    let directory = create_directory_with_files(&[("wend.toml", CONFIG), ("workflows/a.yaml", WORKFLOW)]);
    let server = Server::start_process(directory.path(), &["--workflows", "workflows"]);
    let result = server.run_cli(&["deploy", "workflows/a.yaml"]);
    assert_eq!(result.code, 0, "{result:?}");
    for (_, message) in EXPECTED_WARNINGS {
        assert!(result.stderr.contains(message), "{result:?}");
        assert!(server.read_log().contains(message), "{}", server.read_log());
    }
}
