//! The builds to which the grant for a plugin name applies.

use super::support::{TestHost, assert_contains_parts, build_compatible_upgrade, create_probe_policy};
use crate::sandbox_support::read_test_plugin;
use wend_host::sandbox::Sha256;
use wend_host::{InstanceInfo, Status};

fn run_steps(host: &TestHost, steps: &str) -> InstanceInfo {
    host.deploy("test.yaml", &format!("{{name: test, do: {steps}}}"))
        .unwrap();
    host.start_instance("test").unwrap()
}

/// The parts of its grant that `probe` can use.
#[derive(Debug, PartialEq)]
struct Access {
    can_request_operation: bool,
    can_read_environment: bool,
}

const FULL_ACCESS: Access = Access {
    can_request_operation: true,
    can_read_environment: true,
};
const NO_ACCESS: Access = Access {
    can_request_operation: false,
    can_read_environment: false,
};

fn get_access(host: &TestHost) -> Access {
    Access {
        can_request_operation: run_steps(host, "{operation: emit}").status == Status::Completed,
        can_read_environment: run_steps(host, "{environment: {}}").status == Status::Completed,
    }
}

#[test]
fn file_receives_grant_only_if_named_after_plugin() {
    for (file_name, expected) in [
        ("probe.wasm", FULL_ACCESS),
        ("probe-1.2.wasm", FULL_ACCESS),
        ("weather.wasm", NO_ACCESS),
        ("probeworks.wasm", NO_ACCESS),
    ] {
        let host = TestHost::new(create_probe_policy(None), &[(file_name, &read_test_plugin("probe"))]);
        assert_eq!(get_access(&host), expected, "{file_name}");
    }
    let host = TestHost::new(
        create_probe_policy(None),
        &[("weather.wasm", &read_test_plugin("probe"))],
    );
    let digest_line = format!(
        "add `digest = \"{}\"` under [grants.probe]",
        Sha256::of(&read_test_plugin("probe"))
    );
    let fault = run_steps(&host, "{operation: emit}").fault.unwrap();
    assert_contains_parts(
        fault,
        &[
            "grant.missing",
            "weather.wasm does not start with `probe`",
            &digest_line,
        ],
    );
}

#[test]
fn upload_receives_environment_and_directories_only_by_digest() {
    let host = TestHost::new(create_probe_policy(None), &[]);
    host.upload_plugin(read_test_plugin("probe")).unwrap();
    assert_eq!(
        get_access(&host),
        Access {
            can_read_environment: false,
            ..FULL_ACCESS
        }
    );
    let digest_line = format!("digest = \"{}\"", Sha256::of(&read_test_plugin("probe")));
    assert_contains_parts(
        run_steps(&host, "{file: /data/order.yaml}").fault.unwrap(),
        &["an upload", &digest_line],
    );
}

#[test]
fn grant_with_digests_applies_only_to_listed_builds_from_any_origin() {
    let first_build = read_test_plugin("probe");
    let second_build = build_compatible_upgrade();
    let host = TestHost::new(
        create_probe_policy(Some(&[&first_build])),
        &[("weather.wasm", &first_build)],
    );
    assert_eq!(get_access(&host), FULL_ACCESS);
    host.remove_file("weather.wasm");
    host.upload_plugin(first_build.clone()).unwrap();
    assert_eq!(get_access(&host), FULL_ACCESS);

    host.with(async |host| host.remove_plugin("probe").await).unwrap();
    host.install_file("probe.wasm", &second_build);
    assert_eq!(get_access(&host), NO_ACCESS);
    let digest_line = format!(
        "digest = [\"{}\", \"{}\"]",
        Sha256::of(&first_build),
        Sha256::of(&second_build)
    );
    assert_contains_parts(run_steps(&host, "{environment: {}}").fault.unwrap(), &[&digest_line]);
}

#[test]
fn pinned_build_retains_its_origin() {
    let mut host = TestHost::new(create_probe_policy(None), &[]);
    host.upload_plugin(read_test_plugin("probe")).unwrap();
    let from_upload = run_steps(&host, "[{receive: go}, {environment: {}}]");
    host.install_file("probe.wasm", &read_test_plugin("probe"));
    let from_file = host.start_instance("test").unwrap();
    host.remove_file("probe.wasm");
    let from_upload_again = host.start_instance("test").unwrap();

    host.restart_host();
    let statuses =
        [from_upload, from_file, from_upload_again].map(|instance| host.resume_instance(&instance.id).status);
    assert_eq!(statuses, [Status::Faulted, Status::Completed, Status::Faulted]);
}
