//! New instances run only installed builds, of the plugins that their steps resolved to at deployment.

use super::support::{TestHost, WORKFLOW, assert_contains_parts, build_compatible_upgrade, build_incompatible_upgrade};
use crate::sandbox_support::{create_policy, patch_test_plugin, read_test_plugin};
use std::assert_matches;
use wend_host::{Conflict, Error, Json, Start, Status, json};

#[test]
fn plugin_removal_rejects_new_starts_and_running_instances_stay_pinned() {
    let mut host = TestHost::with_probe();
    let running = host.start("report", Start::new().id("running")).unwrap().instance;
    host.remove_file("probe.wasm");
    // The second iteration runs on a restarted host.
    for _ in 0..2 {
        let error = host.start_instance("report").unwrap_err();
        assert_matches!(error, Error::Conflict(Conflict::BrokenWorkflow(_)));
        assert_contains_parts(
            error,
            &[
                "`report` is broken",
                "step `ask` at `do/0`",
                "plugin `probe`",
                "not installed",
            ],
        );
        assert_eq!(host.list_workflow_problems().unwrap()[0].workflow, "report");
        assert!(!host.start("report", Start::new().id("running")).unwrap().created);
        host.restart_host();
    }
    assert_eq!(
        host.resume_instance(&running.id).output_as::<Json>().unwrap(),
        "edition:one"
    );

    host.install_file("probe.wasm", &build_compatible_upgrade());
    assert_eq!(host.list_workflow_problems().unwrap(), []);
    assert_eq!(host.get_current_probe_version(), "edition:two");
}

#[test]
fn incompatible_build_breaks_only_workflows_that_fail_to_link() {
    let host = TestHost::with_probe();
    host.deploy(
        "write.yaml",
        "{name: write, do: {retry: {do: {file: {path: /data/a, write: text}}}}}",
    )
    .unwrap();
    host.install_file("probe.wasm", &build_incompatible_upgrade());
    assert_contains_parts(
        host.start_instance("report").unwrap_err(),
        &["plugin `probe`", "no activity `edition`"],
    );
    assert_eq!(host.list_workflow_problems().unwrap().len(), 1);

    host.deploy("report.yaml", "{name: report, do: {release: {}}}").unwrap();
    assert_eq!(host.get_current_probe_version(), "release:one");
}

#[test]
fn renamed_property_breaks_workflow() {
    let host = TestHost::with_probe();
    host.deploy(
        "count.yaml",
        "{name: count, do: {retry: {do: {accumulate: {message-count: 2}}}}}",
    )
    .unwrap();
    host.install_file(
        "probe.wasm",
        &patch_test_plugin("probe", "message-count", "message-limit"),
    );
    let error = host.start_instance("count").unwrap_err();
    assert_contains_parts(
        error,
        &[
            "step `do/0/retry/do/0`",
            "plugin `probe`",
            "unknown property `message-count`",
        ],
    );
}

#[test]
fn rollback_and_start_of_old_version_use_only_installed_builds() {
    let host = TestHost::with_probe();
    let first_version = host.version(host.versions("report").unwrap()[0].digest).unwrap();
    let start_first_version = || host.with(async |host| host.start_version(&first_version, Start::new()).await);
    let deploy_first_version = || host.with(async |host| host.deploy_version(&first_version).await);

    host.install_file("probe.wasm", &build_compatible_upgrade());
    deploy_first_version().unwrap();
    assert_eq!(host.get_current_probe_version(), "edition:two");
    let started = start_first_version().unwrap().instance;
    assert_eq!(
        host.resume_instance(&started.id).output_as::<Json>().unwrap(),
        "edition:two"
    );

    host.remove_file("probe.wasm");
    assert_contains_parts(deploy_first_version().unwrap_err(), &["plugin `probe`"]);
    assert_contains_parts(start_first_version().unwrap_err(), &["plugin `probe`"]);
}

#[test]
fn call_to_broken_workflow_faults() {
    let host = TestHost::with_probe();
    host.deploy(
        "parent.yaml",
        "{name: parent, do: {call: {workflow: report, wait: false}}}",
    )
    .unwrap();
    host.remove_file("probe.wasm");
    let parent = host.start_instance("parent").unwrap();
    assert_eq!(parent.status, Status::Faulted);
    assert_contains_parts(parent.fault.unwrap(), &["call.refused", "plugin `probe`"]);
}

#[test]
fn corrupt_file_retains_previous_build_across_restart() {
    let mut host = TestHost::with_probe();
    let truncated_build = &build_compatible_upgrade()[..1000];
    host.install_file("probe.wasm", truncated_build);
    host.restart_host();
    assert_eq!(host.get_current_probe_version(), "edition:one");

    host.remove_file("probe.wasm");
    host.install_file("probe.wasm", truncated_build);
    assert_contains_parts(host.start_instance("report").unwrap_err(), &["not installed"]);
}

#[test]
fn name_conflict_retains_deployed_build_until_its_file_is_removed() {
    let host = TestHost::with_probe();
    host.install_file("probe-2.wasm", &build_compatible_upgrade());
    assert_eq!(host.get_current_probe_version(), "edition:one");
    host.remove_file("probe.wasm");
    assert_eq!(host.get_current_probe_version(), "edition:two");
}

#[test]
fn upload_that_breaks_workflow_requires_force() {
    let host = TestHost::new(create_policy(&[]), &[]);
    host.upload_plugin(read_test_plugin("probe")).unwrap();
    host.deploy("report.yaml", WORKFLOW).unwrap();
    host.upload_plugin(build_compatible_upgrade()).unwrap();

    let error = host.upload_plugin(build_incompatible_upgrade()).unwrap_err();
    assert_contains_parts(error, &["would break 1", "--force", "`report`", "step `ask`"]);
    assert_eq!(host.get_current_probe_version(), "edition:two");

    host.with(async |host| host.force_upload_plugin(build_incompatible_upgrade()).await)
        .unwrap();
    assert_contains_parts(host.start_instance("report").unwrap_err(), &["no activity `edition`"]);
    host.upload_plugin(read_test_plugin("probe")).unwrap();
    assert_eq!(host.get_current_probe_version(), "edition:one");
    host.with(async |host| host.remove_plugin("probe").await).unwrap();
    assert_contains_parts(host.start_instance("report").unwrap_err(), &["not installed"]);
}

#[test]
fn step_resolves_to_another_plugin_only_at_deployment() {
    let mut host = TestHost::with_probe();
    host.install_file("other.wasm", &patch_test_plugin("probe", "probe", "other"));
    host.install_file("probe.wasm", &build_compatible_upgrade());
    assert_eq!(host.get_current_probe_version(), "edition:two");

    host.remove_file("probe.wasm");
    host.restart_host();
    assert_contains_parts(
        host.start_instance("report").unwrap_err(),
        &["plugin `probe`", "not installed"],
    );
    host.deploy("report.yaml", WORKFLOW).unwrap();
    assert_eq!(host.get_current_probe_version(), "edition:one");
}

#[test]
fn unqualified_name_resolves_to_built_in_activity() {
    let mut host = TestHost::new(
        create_policy(&[]),
        &[("probe.wasm", &patch_test_plugin("probe", "edition", "receive"))],
    );
    let source = "{name: both, do: [{probe/receive: {}, as: from_plugin}, {receive: go, as: from_std}], output: ['${from_plugin}', '${from_std}']}";
    host.deploy("both.yaml", source).unwrap();
    let id = host.start_instance("both").unwrap().id;
    host.restart_host();
    host.resume_instance(&id);
    assert_eq!(
        host.resume_instance(&id).output_as::<Json>().unwrap(),
        json!(["receive:one", null])
    );
}
