//! Parsing and applying `wend.toml`.

use crate::sandbox_support::{create_directory_with_files, read_test_plugin};
use wend_tests::{create_cli_command, run_command};

const WORKFLOW: &[u8] = b"name: a\ndo: {http: {url: 'https://a.test', auth: {bearer: '${secret.PAY}'}}}";

#[test]
fn invalid_config_is_rejected_with_its_line_and_column() {
    for (config, expected_error) in [
        ("plugin = ['a']", "1:1: unknown field `plugin`"),
        ("\u{feff}[limits]\r\nmemory = 64\r\n", "2:10: \"64\" is not a size"),
        ("[limits]\ntask-time = 30", "2:13: the duration 30 has no unit"),
        ("[grants.http]\n  htp = []", "2:3: unknown field `htp`"),
        ("[grants.http]\nhttp = ['https://a.test/v1']", "write a.test:443"),
        ("[grants.http]\nrate = 5", "2:8: \"5\" is not a rate"),
        ("[grants.http]\nconcurrency = 0", "2:15: `concurrency` must be"),
        (
            "\n[secrets.PAY]\nhosts = ['a.test']",
            "2:1: the secret PAY needs either",
        ),
        ("[secrets.PAY]\nenv = 'PAY'", "missing field `hosts`"),
        ("[secrets.PAY]\nvalue = 'CANARY'", "2:1: unknown field `value`"),
        ("[secrets.my-key]\nenv = 'A'\nhosts = []", "1:10: a secret's name"),
        (
            "ca-certificates = ['a.yaml']",
            "1:20: a.yaml: the file contains no PEM certificate",
        ),
        ("plugins = [", "1:12: "),
    ] {
        let directory = create_directory_with_files(&[("wend.toml", config.as_bytes()), ("a.yaml", WORKFLOW)]);
        let result = run_command(create_cli_command(directory.path()).args(["check", "a.yaml"]));
        let is_in_stderr = |text| result.stderr.contains(text);
        assert!(
            result.code == 2 && is_in_stderr("wend.toml:") && is_in_stderr(expected_error) && !is_in_stderr("CANARY"),
            "{config}: {result:?}"
        );
    }
}

#[test]
fn check_reads_no_secret_and_rejects_a_missing_config_file() {
    let config = b"[secrets.PAY]\nfile = 'absent'\nhosts = ['a.test']\n[grants.htpp]\n[server]\nlisten = '127.0.0.1:0'";
    let directory = create_directory_with_files(&[("wend.toml", config), ("a.yaml", WORKFLOW)]);
    let result = run_command(create_cli_command(directory.path()).args(["check", "a.yaml"]));
    assert!(
        result.code == 0 && result.stderr.contains("[grants.htpp] names no plugin"),
        "{result:?}"
    );
    let result = run_command(create_cli_command(directory.path()).args(["check", "a.yaml", "--config", "other.toml"]));
    assert!(result.code == 2 && result.stderr.contains("other.toml"), "{result:?}");
}

#[test]
fn config_paths_are_relative_to_the_file_and_its_grants_and_limits_apply() {
    let config = r#"
plugins = ["plugins"]

[limits]
memory = "8 MiB"

[grants.probe]
env = ["PROBED"]
folders."/data" = { path = "shared" }

[grants.misbehave]
limits = { call-cpu = "200ms" }
"#;
    let workflow = "name: a
do:
  parallel:
    - environment: {}
    - file: /data/a
    - try: {do: {in-task: allocate}, catch: [{do: {set: {memory_message: '${fault.message}'}}}]}
    - try: {do: {in-turn: spin}, catch: [{do: {set: {cpu_message: '${fault.message}'}}}]}
  as: results
output: ['${results[0]}', '${results[1]}', '${memory_message}', '${cpu_message}']";
    let directory = create_directory_with_files(&[
        (
            "etc/wend.toml",
            format!("\u{feff}{}", config.replace('\n', "\r\n")).as_bytes(),
        ),
        ("etc/plugins/probe.wasm", &read_test_plugin("probe")),
        ("etc/plugins/misbehave.wasm", &read_test_plugin("misbehave")),
        ("etc/shared/a", b"text"),
        ("a.yaml", workflow.as_bytes()),
    ]);
    let result = run_command(
        create_cli_command(directory.path())
            .args(["run", "a.yaml", "--config", "etc/wend.toml"])
            .env("PROBED", "yes"),
    );
    let expected = wend_host::json!([
        [["PROBED", "yes"]],
        "text",
        "plugin `misbehave` exceeded its memory limit of 8 MiB",
        "plugin `misbehave` exceeded its CPU limit of 200ms"
    ]);
    assert_eq!(result.stdout.parse().ok(), Some(expected), "{result:?}");
}
