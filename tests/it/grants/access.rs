//! Grants of environment variables, directories and engine operations.

use crate::sandbox_support::{
    create_directory_with_files, create_policy, get_grant_mut, run_to_fault, run_to_output, start_host,
};
use wend_host::{Policy, json, sandbox::FolderGrant};

/// Grants `directory` to `probe` as `/data`, with the declared variable `PROBED` and the undeclared variable `PATH`.
fn create_probe_policy(directory: FolderGrant) -> Policy {
    let mut policy = create_policy(&[]);
    let grant = get_grant_mut(&mut policy, "probe");
    grant.env = vec!["PROBED".into(), "PATH".into()];
    grant.folders.insert("/data".into(), directory);
    policy
}

async fn assert_access_denied(policy: &Policy, step: &str, expected_message: &str) {
    let denial = run_to_fault(&start_host(policy.clone()), step).await;
    assert!(denial.message.contains(expected_message), "{step}: {denial}");
}

#[tokio::test]
async fn denial_names_the_missing_grant_line() {
    let mut policy = create_policy(&[]);
    assert_access_denied(
        &policy,
        "{environment: {}}",
        "add `env = [\"PROBED\"]` under [grants.probe]",
    )
    .await;
    get_grant_mut(&mut policy, "probe").env = vec!["PROBED".into()];
    assert_access_denied(&policy, "{environment: {}}", "add `folders = { \"/data\" = { path").await;
    assert_access_denied(&policy, "{operation: emit}", "add `operations = [\"emit\"]`").await;

    get_grant_mut(&mut policy, "probe").operations = vec!["emit".into(), "terminate".into()];
    assert_access_denied(&policy, "{operation: terminate}", "without declaring").await;
    let steps = "[{operation: emit}, {set: {a: 1}}, {if: {test: true, then: []}}]";
    assert_eq!(run_to_output(&start_host(policy), steps).await, json!(null));
}

#[tokio::test]
async fn task_accesses_only_its_granted_directory_and_declared_variables() {
    let root = create_directory_with_files(&[("private", b"denied"), ("data/a", b"allowed")]);
    let data_path = root.path().join("data");
    std::os::unix::fs::symlink("../private", data_path.join("link")).unwrap();
    let read_only_grant = FolderGrant {
        path: data_path.clone(),
        write: false,
    };
    let read_only_host = start_host(create_probe_policy(read_only_grant.clone()));
    assert_eq!(run_to_output(&read_only_host, "{file: /data/a}").await, "allowed");
    assert_eq!(run_to_output(&read_only_host, "{environment: {}}").await, json!([]));
    let private_path = root.path().join("private");
    let write_properties = "{path: /data/b, write: new}";
    for properties in [
        "/data/../private",
        "/data/link",
        private_path.to_str().unwrap(),
        write_properties,
    ] {
        let denial = run_to_fault(&read_only_host, &format!("{{file: {properties}}}")).await;
        assert_eq!(denial.code, "error", "{properties}");
    }

    let writable_host = start_host(create_probe_policy(FolderGrant {
        write: true,
        ..read_only_grant
    }));
    run_to_output(&writable_host, &format!("{{file: {write_properties}}}")).await;
    assert_eq!(std::fs::read_to_string(data_path.join("b")).unwrap(), "new");

    let components = read_only_host.library().components();
    let probe = components
        .iter()
        .find(|component| component.needs().contains(&"env PROBED".into()));
    let expected_directory_line = format!("folder /data at {}, read only", data_path.display());
    assert_eq!(probe.unwrap().grants(), ["env PROBED", &expected_directory_line]);
}
