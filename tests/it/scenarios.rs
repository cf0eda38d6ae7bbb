//! Runs the scenario files in `tests/scenarios` and `examples` under three host configurations.

use std::path::PathBuf;
use std::sync::Arc;
use wend_host::scenario::Scenario;
use wend_host::{Builder, Grant, Host, Library, MemoryStore, Policy, Store};
use wend_tests::{build_example_plugins, build_test_plugin, get_repository_root};

const SCENARIO_DIRECTORIES: [&str; 2] = ["tests/scenarios", "examples"];

/// Runs every scenario with the native standard activities, each on a new store from `create_store`.
pub fn run_scenarios_on_store<S: Store>(create_store: impl FnMut() -> S) {
    let library = load_library(Host::builder());
    run_scenarios(|| Host::builder().with_library(library.clone()), create_store);
}

/// Loads the plugins of `builder` and the example plugins.
fn load_library(builder: Builder) -> Arc<Library> {
    let library = builder.plugins(build_example_plugins()).library().unwrap();
    let problems = library.problems();
    assert!(problems.is_empty(), "{problems:?}");
    Arc::new(library)
}

fn find_scenario_files() -> Vec<PathBuf> {
    let mut paths = Vec::new();
    for directory in SCENARIO_DIRECTORIES {
        let directory_paths = Scenario::find(&get_repository_root().join(directory)).unwrap();
        assert!(!directory_paths.is_empty(), "{directory} contains no scenario file");
        paths.extend(directory_paths);
    }
    paths
}

/// Runs every scenario on its own host and store, and then panics with all mismatches.
fn run_scenarios<S: Store>(create_builder: impl Fn() -> Builder, mut create_store: impl FnMut() -> S) {
    let mut failures = Vec::new();
    for path in find_scenario_files() {
        for scenario in Scenario::load(&path).unwrap_or_else(|error| panic!("{error}")) {
            let result = scenario.run(create_builder(), create_store());
            let mismatches = result.unwrap_or_else(|error| vec![error.to_string()]);
            if !mismatches.is_empty() {
                failures.push(format!(
                    "{}: {}\n{}",
                    path.display(),
                    scenario.name,
                    mismatches.join("\n")
                ));
            }
        }
    }
    assert!(
        failures.is_empty(),
        "{} scenarios failed:\n\n{}",
        failures.len(),
        failures.join("\n\n")
    );
}

#[test]
fn scenarios_pass_with_native_std() {
    run_scenarios_on_store(MemoryStore::default);
}

#[test]
fn scenarios_pass_with_std_as_component() {
    let mut grant = Grant::default();
    grant.operations = wend_std::plugin().describe().needs.operations;
    let mut policy = Policy::default();
    policy.grants.insert("std".into(), grant);
    let library = load_library(
        Host::builder()
            .policy(policy)
            .without_std()
            .plugins(build_test_plugin("std")),
    );
    run_scenarios(|| Host::builder().with_library(library.clone()), MemoryStore::default);
}

#[test]
fn scenarios_pass_with_reload_between_calls() {
    let library = load_library(Host::builder());
    let create_builder = || Host::builder().with_library(library.clone()).reload_between_calls(true);
    run_scenarios(create_builder, MemoryStore::default);
}
