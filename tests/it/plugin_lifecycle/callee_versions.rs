//! The version that a `call` runs.

use super::support::TestHost;
use crate::sandbox_support::create_policy;
use wend_host::store::Scan;
use wend_host::{Json, Store, json};

/// Deploys `leaf`, which outputs `edition`, and `middle`, which outputs `edition` and the output of `leaf`.
fn deploy_callees(host: &TestHost, edition: u32) {
    let middle = "name: middle, do: {call: leaf, as: leaf}";
    host.deploy("leaf.yaml", &format!("{{name: leaf, do: [], output: {edition}}}"))
        .unwrap();
    host.deploy(
        "middle.yaml",
        &format!("{{{middle}, output: [{edition}, '${{leaf}}']}}"),
    )
    .unwrap();
}

/// Deploys the first edition of the callees, and starts a workflow of `steps`. Returns the host and the instance id.
fn start_root(steps: &str) -> (TestHost, String) {
    let host = TestHost::new(create_policy(&[]), &[]);
    deploy_callees(&host, 1);
    host.deploy("root.yaml", &format!("{{name: root, do: {steps}}}"))
        .unwrap();
    let id = host.start_instance("root").unwrap().id.to_string();
    (host, id)
}

fn complete_root(host: &TestHost, id: &str) -> Json {
    host.resume_instance(id).output_as().unwrap()
}

#[test]
fn awaited_call_runs_pinned_versions_after_gc_and_restart() {
    let (mut host, id) = start_root("[{receive: go}, {call: middle}]");
    deploy_callees(&host, 2);
    host.restart_host();
    assert_eq!(host.with(async |host| host.gc().await).unwrap().workflows, 0);
    host.restart_host();
    host.verify_store();
    assert_eq!(complete_root(&host, &id), json!([1, 1]));
    // The rows of callee pins, which have the prefix `K`, are deleted when the root instance ends.
    assert_eq!(host.store.scan(&Scan::prefix(b"K")).unwrap(), []);
    let new_instance = host.start_instance("root").unwrap();
    assert_eq!(complete_root(&host, &new_instance.id), json!([2, 2]));
}

#[test]
fn version_latest_runs_newest_callee_and_its_newest_callees() {
    let (host, id) = start_root("[{call: middle}, {receive: go}, {call: {workflow: middle, version: latest}}]");
    deploy_callees(&host, 2);
    assert_eq!(complete_root(&host, &id), json!([2, 2]));
    let invalid_source = "{name: typo, do: {call: {workflow: leaf, version: newest}}}";
    assert!(host.deploy("typo.yaml", invalid_source).is_err());
}

#[test]
fn unawaited_call_runs_newest_version() {
    let (host, id) = start_root("[{call: middle}, {receive: go}, {call: {workflow: middle, wait: false}}]");
    deploy_callees(&host, 2);
    let callee_id = complete_root(&host, &id);
    host.run_all().unwrap();
    let callee = host.instance(callee_id.as_str().unwrap()).unwrap();
    assert_eq!(callee.output_as::<Json>().unwrap(), json!([2, 2]));
}

#[test]
fn computed_callee_is_pinned_by_first_call_from_any_descendant() {
    let call = "{call: {workflow: dispatch, input: {name: middle}}}";
    let (host, id) = start_root(&format!("[{{receive: go}}, {call}, {{receive: go}}, {call}]"));
    host.deploy("dispatch.yaml", "{name: dispatch, do: {call: '${input.name}'}}")
        .unwrap();
    deploy_callees(&host, 2);
    host.resume_instance(&id);
    deploy_callees(&host, 3);
    assert_eq!(complete_root(&host, &id), json!([2, 2]));
}

#[test]
fn migration_updates_callee_pins_if_root_workflow_is_unchanged() {
    for (dry_run, expected) in [(true, json!([1, 1])), (false, json!([2, 2]))] {
        let (host, id) = start_root("[{receive: go}, {call: middle}]");
        let migrate_root = || {
            host.with(async |host| host.migrate(&id, None, dry_run).await)
                .unwrap()
                .moved
        };
        assert!(!migrate_root());
        deploy_callees(&host, 2);
        assert!(migrate_root());
        deploy_callees(&host, 3);
        assert_eq!(complete_root(&host, &id), expected);
    }
}
