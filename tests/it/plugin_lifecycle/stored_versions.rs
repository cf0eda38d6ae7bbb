//! Workflow versions that another release stored.

use super::support::{TestHost, assert_contains_parts, build_compatible_upgrade, create_probe_policy};
use crate::sandbox_support::read_test_plugin;
use wend_host::store::{Batch, Scan};
use wend_host::{Digest, Host, Plugin, Signal, SledStore, Start, Status, Store, VirtualClock};
use wend_tests::fixture;

/// Replaces the record of the only stored workflow version with the result of `edit`, and restarts the host.
fn edit_version_record(host: &mut TestHost, edit: impl FnOnce(Vec<u8>) -> Vec<u8>) {
    let [(key, record)] = host.store.scan(&Scan::prefix(b"f")).unwrap().try_into().unwrap();
    host.store.commit(&Batch::from([(key, Some(edit(record)))])).unwrap();
    host.restart_host();
}

/// Encodes a version as 0.1.0 did. `source` must be shorter than 251 bytes.
fn encode_v1_record(source: &str, pin: Digest) -> Vec<u8> {
    [
        &[1, 9][..],
        b"test.yaml",
        &[source.len() as u8],
        source.as_bytes(),
        &[1],
        &pin.0,
    ]
    .concat()
}

#[test]
fn instance_faults_if_parse_fingerprint_differs() {
    // The record ends with the three digests of its fingerprint.
    for (offset_from_end, part) in [
        (96, "YAML structure"),
        (64, "step numbering"),
        (32, "expression syntax"),
    ] {
        let mut host = TestHost::with_probe();
        let id = host.start_instance("report").unwrap().id;
        let flip_bit = |mut record: Vec<u8>| {
            let index = record.len() - offset_from_end;
            record[index] ^= 1;
            record
        };
        edit_version_record(&mut host, flip_bit);
        assert_contains_parts(host.send(&id, "go", &wend_host::json!(1), None).unwrap_err(), &[part]);
        let instance = host.instance(&id).unwrap();
        assert_eq!(instance.status, Status::Faulted);
        assert_contains_parts(instance.fault.unwrap(), &["workflow `report` differently", part]);

        edit_version_record(&mut host, flip_bit);
        host.signal(&id, Signal::Retry).unwrap();
        assert_eq!(host.resume_instance(&id).status, Status::Completed);
    }
}

#[test]
fn build_pinned_by_v1_record_retains_grant_only_for_running_instances() {
    let source = "{name: test, do: [{receive: go}, {environment: {}}]}";
    let mut host = TestHost::new(create_probe_policy(None), &[]);
    host.upload_plugin(read_test_plugin("probe")).unwrap();
    host.deploy("test.yaml", source).unwrap();
    let running = host.start_instance("test").unwrap();
    // The record retains its key. The YAML comment gives the relinked version a different digest, as in a real store.
    let commented_source = format!("{source} # 0.1.0");
    edit_version_record(&mut host, |_| {
        encode_v1_record(&commented_source, Digest::of(&read_test_plugin("probe")))
    });
    assert_eq!(host.resume_instance(&running.id).status, Status::Completed);

    let new_instance = host.start_instance("test").unwrap();
    assert_contains_parts(host.resume_instance(&new_instance.id).fault.unwrap(), &["an upload"]);
}

#[test]
fn newer_validation_rule_does_not_break_v1_workflow() {
    let mut host = TestHost::with_probe();
    let source = "{name: report, do: {edition: {}}, triggers: {never: {event: order.*.*}}}";
    assert!(host.deploy("report.yaml", source).is_err());
    edit_version_record(&mut host, |_| {
        encode_v1_record(source, Digest::of(&read_test_plugin("probe")))
    });
    host.install_file("probe.wasm", &build_compatible_upgrade());
    assert_eq!(host.get_current_probe_version(), "edition:two");
}

#[test]
fn v1_workflow_is_relinked_to_current_built_in_components() {
    let directory = crate::fixture::copy_data_directory();
    let builder = fixture::with_work_task(Host::builder(), true).clock(VirtualClock::at(fixture::SAVED_AT));
    let host = builder.manual(SledStore::open(&directory).unwrap()).unwrap();
    let get_retry_digest = |id: &str| {
        let version_digest = host.instance(id).unwrap().version.unwrap().parse().unwrap();
        let version = host.version(version_digest).unwrap();
        let plugins = &version.definition.plugins;
        let retry_plugin = plugins.iter().find(|plugin| plugin.descriptor().name == "retry");
        retry_plugin.unwrap().digest()
    };
    assert_eq!(host.list_workflow_problems().unwrap(), []);

    host.start("plugins", Start::new().id("new")).unwrap();
    let components = host.library().components();
    let built_in = components
        .iter()
        .find(|component| component.descriptor().name == "retry")
        .unwrap();
    assert_eq!(get_retry_digest("new"), built_in.digest());
    assert_ne!(get_retry_digest("plugins"), built_in.digest());
}
