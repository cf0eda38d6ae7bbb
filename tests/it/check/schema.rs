//! The editor schema accepts the workflows that `wend check` accepts.

use super::support::read_workflows;
use jsonschema::Validator;
use std::path::Path;
use wend_host::definition::yaml;
use wend_host::{Json, files, scenario::Scenario};
use wend_tests::{build_example_plugins, create_cli_command, get_repository_root, run_command};

/// Runs `wend schema`, and compiles its output.
fn generate_schema(plugin_directory: Option<&Path>) -> Validator {
    let mut command = create_cli_command(get_repository_root());
    command.arg("schema");
    if let Some(plugin_directory) = plugin_directory {
        command.arg("--plugins").arg(plugin_directory);
    }
    let output = run_command(&mut command);
    let schema: Json = serde_json::from_str(&output.stdout).unwrap();
    assert!(jsonschema::meta::is_valid(&schema));
    jsonschema::validator_for(&schema).unwrap()
}

fn parse_yaml(source: &str) -> Json {
    yaml::parse(source).unwrap().to_json()
}

#[test]
fn schema_accepts_examples_and_scenarios() {
    let mut workflows: Vec<Json> = read_workflows("examples")
        .iter()
        .map(|(_, source)| parse_yaml(source))
        .collect();
    for file in Scenario::find(&get_repository_root().join("tests/scenarios")).unwrap() {
        let scenarios = yaml::parse_all(&files::read_source(&file).unwrap()).unwrap();
        workflows.extend(
            scenarios
                .iter()
                .map(|scenario| scenario.get("workflow").unwrap().to_json()),
        );
    }
    let schema = generate_schema(Some(&build_example_plugins()));
    for workflow in workflows {
        assert!(schema.is_valid(&workflow), "{workflow}");
    }
}

#[test]
fn schema_rejects_invalid_steps() {
    let schema = generate_schema(Some(&build_example_plugins()));
    for steps in [
        "{dealy: 5s}",
        "{retry: {atempts: 3, do: []}}",
        "{retry: {attempts: 3}}",
        "{retry: {attempts: many, do: []}}",
        "{log: {message: a, level: loud}}",
        "{parallel: [[{frobnicate: 1}]]}",
        "{log: a, delay: 5s}",
        "{id: lonely}",
    ] {
        assert!(
            !schema.is_valid(&parse_yaml(&format!("{{name: test, do: {steps}}}"))),
            "{steps}"
        );
    }
}

#[test]
fn schema_includes_only_loaded_plugins() {
    let workflow = parse_yaml("{name: test, do: {quorum: {need: 1, branches: [[]]}}}");
    assert!(generate_schema(Some(&build_example_plugins())).is_valid(&workflow));
    assert!(!generate_schema(None).is_valid(&workflow));
}
