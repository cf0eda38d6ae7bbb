//! An instance whose snapshot cannot be decoded is faulted. It affects no other, and resumes after a repair.

use serde_json::json;
use std::sync::Arc;
use wend_host::{Host, Manual, Signal, Start, Status, Waiting};
use wend_store::{Batch, MemoryStore, SledStore, Store};
use wend_tests::durability::assert_store_consistent;
use wend_tests::{create_cli_command, run_command};

const TRUNCATED_BYTE_COUNT: usize = 20;

/// Returns a host with the instances `corrupt` and `intact` of the workflow `w`, each waiting for a message on `go`.
fn start_two_receivers(store: impl Store) -> Manual {
    start_two_instances(store, "{name: w, do: {receive: go}}")
}

fn start_two_instances(store: impl Store, source: &str) -> Manual {
    let host = Host::builder().manual(store).unwrap();
    host.deploy("w.yaml", source).unwrap();
    for id in ["corrupt", "intact"] {
        host.start("w", Start::new().id(id)).unwrap();
    }
    host.run_all().unwrap();
    host
}

fn edit_instance_row<T>(store: &dyn Store, id: &str, edit_row: impl FnOnce(&mut Vec<u8>) -> T) -> T {
    let key = format!("i{id}").into_bytes();
    let mut row = store.get(&key).unwrap().unwrap();
    let result = edit_row(&mut row);
    store.commit(&Batch::from([(key, Some(row))])).unwrap();
    result
}

/// Removes the end of the snapshot of the instance `id`, and returns the removed bytes.
fn truncate_snapshot(store: &dyn Store, id: &str) -> Vec<u8> {
    edit_instance_row(store, id, |row| row.split_off(row.len() - TRUNCATED_BYTE_COUNT))
}

/// Reverses [`truncate_snapshot`].
fn repair_snapshot(store: &dyn Store, id: &str, truncated_bytes: Vec<u8>) {
    edit_instance_row(store, id, |row| row.extend(truncated_bytes));
}

/// Starts an instance `sender-VALUE` that sends `value` to the instance `corrupt`.
fn send_from_instance(host: &Manual, value: u8) {
    let source = "{name: sender, do: {send: {to: corrupt, queue: go, value: '${input}'}}}";
    host.deploy("sender.yaml", source).unwrap();
    let start = Start::new().id(format!("sender-{value}")).input(json!(value));
    host.start("sender", start).unwrap();
    host.run_all().unwrap();
}

#[track_caller]
fn assert_no_problems(store: &Arc<MemoryStore>) {
    assert_eq!(wend_host::verify(store).unwrap().problems, [""; 0]);
}

#[test]
fn unreadable_instance_faults_alone_and_resumes_after_repair() {
    let store = Arc::new(MemoryStore::default());
    let host = start_two_receivers(store.clone());
    let truncated_bytes = truncate_snapshot(&store, "corrupt");
    let error_message = host.send("corrupt", "go", &json!(1), None).unwrap_err().to_string();
    assert!(error_message.contains("is malformed"), "{error_message}");
    let instance = host.instance("corrupt").unwrap();
    assert_eq!(instance.status, Status::Faulted);
    assert_eq!(instance.fault.unwrap().code, "store.unreadable");
    host.send("intact", "go", &json!(2), None).unwrap();
    host.run_all().unwrap();
    assert_eq!(host.instance("intact").unwrap().output_as::<u8>().unwrap(), 2);

    repair_snapshot(&store, "corrupt", truncated_bytes);
    assert_eq!(host.signal("corrupt", Signal::Retry).unwrap().status, Status::Waiting);
    host.send("corrupt", "go", &json!(3), None).unwrap();
    assert_eq!(host.run("corrupt").unwrap().output_as::<u8>().unwrap(), 3);
}

#[test]
fn unreadable_instance_releases_its_concurrency_permit() {
    let store = Arc::new(MemoryStore::default());
    let host = start_two_instances(store.clone(), "{name: w, concurrency: 1, do: {receive: go}}");
    truncate_snapshot(&store, "corrupt");
    host.send("corrupt", "go", &json!(1), None).unwrap_err();
    host.send("intact", "go", &json!(2), None).unwrap();
    assert_eq!(host.run("intact").unwrap().output_as::<u8>().unwrap(), 2);
}

#[test]
fn retry_delivers_deferred_messages_once_and_in_order() {
    let store = Arc::new(MemoryStore::default());
    let source =
        "{name: w, do: [{receive: go, as: a}, {receive: go, as: b}, {receive: go, as: c}], output: '${[a, b, c]}'}";
    let mut host = start_two_instances(store.clone(), source);
    let truncated_bytes = truncate_snapshot(&store, "corrupt");
    send_from_instance(&host, 1);
    host = Host::builder().manual(store.clone()).unwrap();
    send_from_instance(&host, 2);
    host.signal("corrupt", Signal::Retry).unwrap_err();
    assert!(!host.status("sender-1").unwrap().is_final());

    repair_snapshot(&store, "corrupt", truncated_bytes);
    host.signal("corrupt", Signal::Retry).unwrap();
    host.run_all().unwrap();
    for id in ["sender-1", "sender-2"] {
        assert_eq!(host.status(id).unwrap(), Status::Completed, "{id}");
    }
    host = Host::builder().manual(store.clone()).unwrap();
    send_from_instance(&host, 3);
    assert_eq!(
        host.instance("corrupt").unwrap().output_as::<[u8; 3]>().unwrap(),
        [1, 2, 3]
    );
    assert_no_problems(&store);
}

#[tokio::test]
async fn retry_succeeds_when_a_deferred_message_completes_the_instance() {
    let store = Arc::new(MemoryStore::default());
    drop(start_two_receivers(store.clone()));
    let truncated_bytes = truncate_snapshot(&store, "corrupt");
    let host = Host::builder().pooled(store.clone()).unwrap();
    let sender_source = "{name: sender, do: {send: {to: corrupt, queue: go, value: 7}}}";
    host.deploy("sender.yaml", sender_source).await.unwrap();
    host.start("sender", Start::new().id("sender")).await.unwrap();
    assert_eq!(host.wait("corrupt").await.unwrap().status, Status::Faulted);

    repair_snapshot(&store, "corrupt", truncated_bytes);
    let instance = host.signal("corrupt", Signal::Retry).await.unwrap();
    assert_eq!(instance.output_as::<u8>().unwrap(), 7);
    assert_eq!(host.wait("sender").await.unwrap().status, Status::Completed);
}

#[test]
fn unreadable_instance_can_be_terminated() {
    let store = Arc::new(MemoryStore::default());
    let host = start_two_receivers(store.clone());
    truncate_snapshot(&store, "corrupt");
    let instance = host.signal("corrupt", Signal::Terminate("unreadable".into())).unwrap();
    assert_eq!(instance.status, Status::Terminated);
    assert_no_problems(&store);
}

#[test]
fn terminating_an_unreadable_instance_faults_its_senders() {
    let store = Arc::new(MemoryStore::default());
    let host = start_two_receivers(store.clone());
    truncate_snapshot(&store, "corrupt");
    send_from_instance(&host, 1);
    host.signal("corrupt", Signal::Terminate("unreadable".into())).unwrap();
    host.run_all().unwrap();
    assert_eq!(host.instance("sender-1").unwrap().fault.unwrap().code, "send.refused");
    assert_no_problems(&store);
}

#[test]
fn unreadable_callee_stays_faulted_after_retry_and_terminates_with_its_caller() {
    let store = Arc::new(MemoryStore::default());
    let host = start_two_receivers(store.clone());
    host.deploy("caller.yaml", "{name: caller, do: {call: w}}").unwrap();
    host.start("caller", Start::new().id("caller")).unwrap();
    let Waiting::Instance {
        instance: callee_id, ..
    } = host.run("caller").unwrap().waiting.remove(0)
    else {
        panic!("the caller is not waiting for a callee");
    };
    truncate_snapshot(&store, &callee_id);
    host.send(&callee_id, "go", &json!(1), None).unwrap_err();

    host.run_all().unwrap();
    host.signal("caller", Signal::Retry).unwrap();
    assert_eq!(host.run("caller").unwrap().fault.unwrap().code, "store.unreadable");
    host.signal("caller", Signal::Terminate("unreadable".into())).unwrap();
    assert_eq!(host.status(&callee_id).unwrap(), Status::Terminated);
}

#[test]
fn verify_command_reports_a_missing_locked_or_corrupt_store() {
    let directory = tempfile::tempdir().unwrap();
    let data_directory = directory.path().join(".wend");
    let run_verify = || run_command(create_cli_command(directory.path()).arg("verify"));
    let result = run_verify();
    assert!(result.code == 2 && result.stderr.contains("no store"), "{result:?}");
    assert!(!data_directory.exists());

    let host = start_two_receivers(SledStore::open(&data_directory).unwrap());
    let result = run_verify();
    let expected_message = format!("in use by process {}", std::process::id());
    assert!(
        result.code == 2 && result.stderr.contains(&expected_message),
        "{result:?}"
    );
    drop(host);
    assert_store_consistent(directory.path());

    truncate_snapshot(&SledStore::open(&data_directory).unwrap(), "corrupt");
    let result = run_verify();
    assert!(
        result.code == 1 && result.stdout.starts_with("the instance \"corrupt\": "),
        "{result:?}"
    );

    std::fs::write(data_directory.join("store/log-0"), "").unwrap();
    let result = run_verify();
    assert!(
        result.code == 1 && result.stderr.contains("were acknowledged"),
        "{result:?}"
    );
}
