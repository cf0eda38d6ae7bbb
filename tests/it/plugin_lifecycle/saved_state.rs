//! Migrating a composite's saved state to a new build.

use super::support::{TestHost, assert_contains_parts, build_compatible_upgrade};
use crate::sandbox_support::patch_test_plugin;
use wend_host::{Error, Json, Migrated, Signal, Start, Status, json};

const INSTANCE_ID: &str = "live";

/// Starts an instance that sums three numbers, and sends it `numbers`.
fn start_sum_instance(numbers: &[u64]) -> TestHost {
    let host = TestHost::with_probe();
    host.deploy(
        "sum.yaml",
        "{name: sum, do: {id: total, accumulate: {message-count: 3}}}",
    )
    .unwrap();
    host.start("sum", Start::new().id(INSTANCE_ID)).unwrap();
    for &number in numbers {
        send_number(&host, number);
    }
    host
}

fn send_number(host: &TestHost, number: u64) {
    host.send(INSTANCE_ID, "numbers", &json!(number), None).unwrap();
    host.run(INSTANCE_ID).unwrap();
}

fn migrate_instance(host: &TestHost, dry_run: bool) -> Result<Migrated, Error> {
    host.with(async |host| host.migrate(INSTANCE_ID, None, dry_run).await)
}

/// Installs builds that have renamed a field of the state, and checks that each migration is rejected.
fn assert_renames_are_rejected(host: &TestHost) {
    for (old_name, new_name, expected_cause) in [
        ("required:one", "required:two", "cannot decode its saved state"),
        (
            "optional:one",
            "optional:two",
            "would lose the value of `state.optional:one`",
        ),
    ] {
        host.install_file("probe.wasm", &patch_test_plugin("probe", old_name, new_name));
        for dry_run in [true, false] {
            assert_contains_parts(
                migrate_instance(host, dry_run).unwrap_err(),
                &["step `total`", expected_cause, "`state_version`"],
            );
        }
    }
}

#[test]
fn migration_rejects_renamed_state_field_and_accepts_compatible_build() {
    let host = start_sum_instance(&[20, 8]);
    assert_renames_are_rejected(&host);
    host.install_file("probe.wasm", &build_compatible_upgrade());
    assert!(migrate_instance(&host, false).unwrap().moved);
    send_number(&host, 4);
    assert_eq!(host.instance(INSTANCE_ID).unwrap().output_as::<Json>().unwrap(), 32);
}

#[test]
fn migration_validates_state_of_faulted_composite() {
    let host = start_sum_instance(&[15, 13]);
    assert_eq!(host.status(INSTANCE_ID).unwrap(), Status::Faulted);
    assert_renames_are_rejected(&host);
    host.install_file(
        "probe.wasm",
        &patch_test_plugin("probe", "resume:faulty", "resume:mended"),
    );
    migrate_instance(&host, false).unwrap();
    host.signal(INSTANCE_ID, Signal::Retry).unwrap();
    send_number(&host, 4);
    assert_eq!(host.instance(INSTANCE_ID).unwrap().output_as::<Json>().unwrap(), 32);
}

#[test]
fn migration_accepts_renamed_field_without_value() {
    let host = start_sum_instance(&[]);
    host.run(INSTANCE_ID).unwrap();
    host.install_file(
        "probe.wasm",
        &patch_test_plugin("probe", "optional:one", "optional:two"),
    );
    assert!(migrate_instance(&host, false).unwrap().moved);
}
