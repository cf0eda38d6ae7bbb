//! Replacing and deleting plugin files while instances use them.

use super::support::{TestHost, WORKFLOW, build_compatible_upgrade};
use crate::sandbox_support::{create_directory_with_files, create_policy, create_sandbox_builder, read_test_plugin};
use std::fs;
use std::path::Path;
use std::sync::Arc;
use wend_host::{Host, Json, Manual, MemoryStore, SledStore, Start};

fn start_pooled_host(plugin_directory: &Path) -> Host {
    create_sandbox_builder(create_policy(&[]), &[plugin_directory])
        .pooled(MemoryStore::default())
        .unwrap()
}

/// Sends `go` to the instance `id`, and returns its output.
async fn complete_instance(host: &Host, id: &str) -> Json {
    host.send(id, "go", &Json::Null, None).await.unwrap();
    host.wait(id).await.unwrap().output_as().unwrap()
}

/// Returns the output of a new instance of [`WORKFLOW`].
async fn get_current_probe_version(host: &Host) -> Json {
    let started = host.start("report", Start::new()).await.unwrap();
    complete_instance(host, &started.instance.id).await
}

#[test]
fn instance_runs_pinned_build_after_file_is_replaced_or_deleted() {
    let plugin_directory = create_directory_with_files(&[("probe.wasm", &read_test_plugin("probe"))]);
    let plugin_path = plugin_directory.path().join("probe.wasm");
    let data_directory = tempfile::tempdir().unwrap();
    let start_host = || {
        let store = SledStore::open(data_directory.path()).unwrap();
        create_sandbox_builder(create_policy(&[]), &[plugin_directory.path()])
            .manual(store)
            .unwrap()
    };
    let start_instance = |host: &Manual, id| {
        host.start("report", Start::new().id(id)).unwrap();
        host.run(id).unwrap();
    };
    let run_to_output = |host: &Manual, id| {
        host.send(id, "go", &Json::Null, None).unwrap();
        host.run(id).unwrap().output_as::<String>().unwrap()
    };

    let host = start_host();
    host.deploy("report.yaml", WORKFLOW).unwrap();
    start_instance(&host, "first");
    start_instance(&host, "second");
    drop(host);

    fs::write(&plugin_path, build_compatible_upgrade()).unwrap();
    let host = start_host();
    start_instance(&host, "upgraded");
    assert_eq!(run_to_output(&host, "first"), "edition:one");
    drop(host);

    fs::remove_file(&plugin_path).unwrap();
    start_host().with(async |host| host.gc().await).unwrap();
    let host = start_host();
    assert_eq!(run_to_output(&host, "second"), "edition:one");
    assert_eq!(run_to_output(&host, "upgraded"), "edition:two");
}

#[tokio::test]
async fn truncated_file_or_missing_directory_retains_previous_build() {
    let plugin_directory = create_directory_with_files(&[("probe.wasm", &read_test_plugin("probe"))]);
    let plugin_path = plugin_directory.path().join("probe.wasm");
    let host = start_pooled_host(plugin_directory.path());
    let library = host.library();
    host.deploy("report.yaml", WORKFLOW).await.unwrap();
    host.start("report", Start::new().id("pinned")).await.unwrap();

    let second_edition = build_compatible_upgrade();
    for length in [0, 3, 8, second_edition.len() / 2, second_edition.len() - 1] {
        fs::write(&plugin_path, &second_edition[..length]).unwrap();
        assert!(library.reload().unwrap(), "{length} bytes");
        assert_eq!(library.problems().len(), 1, "{length} bytes");
        assert_eq!(get_current_probe_version(&host).await, "edition:one", "{length} bytes");
    }
    let plugins_before_reload = library.plugins();
    assert!(!library.reload().unwrap(), "an unchanged invalid file was loaded again");
    assert!(Arc::ptr_eq(&plugins_before_reload, &library.plugins()));

    fs::write(&plugin_path, &second_edition).unwrap();
    assert!(library.reload().unwrap());
    assert!(library.problems().is_empty());
    assert_eq!(get_current_probe_version(&host).await, "edition:two");
    assert_eq!(complete_instance(&host, "pinned").await, "edition:one");

    plugin_directory.close().unwrap();
    assert!(library.reload().is_err());
    assert_eq!(get_current_probe_version(&host).await, "edition:two");
}

#[test]
fn reload_detects_file_with_same_length_and_modification_time() {
    let host = TestHost::with_probe();
    let plugin_path = host.get_path("probe.wasm");
    let modified_at = plugin_path.metadata().unwrap().modified().unwrap();

    // This has the same effect as `cp -p`.
    fs::write(&plugin_path, build_compatible_upgrade()).unwrap();
    let file = fs::File::options().write(true).open(&plugin_path).unwrap();
    file.set_modified(modified_at).unwrap();
    assert!(host.library().reload().unwrap());
    assert_eq!(host.get_current_probe_version(), "edition:two");
}

#[tokio::test]
async fn files_with_same_plugin_name_conflict_unless_identical() {
    let built_in_retry = fs::read(wend_tests::build_example_plugins().join("retry.wasm")).unwrap();
    let plugin_directory = create_directory_with_files(&[
        ("a.wasm", &read_test_plugin("probe")),
        ("b.wasm", &build_compatible_upgrade()),
        ("retry.wasm", &built_in_retry),
    ]);
    let host = start_pooled_host(plugin_directory.path());
    let problems = host.library().problems();
    assert_eq!(problems.len(), 2, "{problems:?}");
    assert!(
        problems[0].cause.contains("b.wasm has a different plugin"),
        "{problems:?}"
    );
    assert!(host.deploy("report.yaml", WORKFLOW).await.is_err());

    fs::remove_file(plugin_directory.path().join("a.wasm")).unwrap();
    host.library().reload().unwrap();
    host.deploy("report.yaml", WORKFLOW).await.unwrap();
    assert_eq!(get_current_probe_version(&host).await, "edition:two");
}
