//! Instances that 0.1.0 started keep their idempotency keys, and follow the current rules for faults.

use parking_lot::Mutex;
use std::collections::BTreeMap;
use std::sync::Arc;
use wend_host::{Duration, Fault, Host, Manual, MemoryStore, Signal, Status, Store, VirtualClock, json};
use wend_tests::fixture::{self, SAVED_AT};

/// Idempotency keys, by the `value` property of their task.
type KeysByValue = BTreeMap<String, String>;

struct UpgradedHost {
    host: Manual,
    store: Arc<MemoryStore>,
    clock: VirtualClock,
    keys: Arc<Mutex<KeysByValue>>,
}

fn read_fixture(name: &str) -> Vec<u8> {
    std::fs::read(fixture::get_directory().join("keys-0.1.0").join(name)).unwrap()
}

fn restore_fixture() -> UpgradedHost {
    let store = Arc::new(MemoryStore::default());
    wend_host::restore(&store, &read_fixture("store.backup")[..]).unwrap();
    let keys = Arc::new(Mutex::new(KeysByValue::new()));
    let recorded_keys = keys.clone();
    let builder = Host::builder().task("work", move |mut properties: BTreeMap<String, String>, attempt| {
        recorded_keys
            .lock()
            .insert(properties.remove("value").unwrap(), attempt.idempotency_key);
        async { Ok::<_, Fault>(()) }
    });
    let clock = VirtualClock::at(SAVED_AT);
    let host = builder.clock(clock.clone()).manual(store.clone()).unwrap();
    UpgradedHost {
        host,
        store,
        clock,
        keys,
    }
}

#[test]
fn task_keys_match_previous_release() {
    let UpgradedHost { host, store, keys, .. } = restore_fixture();
    for job in [7, 8] {
        host.send("messages", "work", &json!(job), None).unwrap();
    }
    host.run_all().unwrap();
    let expected: KeysByValue = serde_json::from_slice(&read_fixture("keys.json")).unwrap();
    assert_eq!(expected.len(), 10);
    assert_eq!(*keys.lock(), expected);
    assert_eq!(wend_host::verify(&store).unwrap().problems, [""; 0]);
}

#[test]
fn retry_fails_compensated_saga_without_executing_it() {
    let UpgradedHost { host, .. } = restore_fixture();
    host.signal("compensated", Signal::Retry).unwrap();
    let instance = host.run("compensated").unwrap();
    assert_eq!(instance.status, Status::Failed);
    assert!(instance.fault.unwrap().compensated);
    let history = host.history("compensated", 0, 100).unwrap().items;
    assert_eq!(history.iter().filter(|entry| entry.detail == "charged").count(), 1);
}

#[test]
fn timer_parallel_to_faulted_step_fires_without_operator() {
    let UpgradedHost { host, clock, .. } = restore_fixture();
    host.run_all().unwrap();
    assert_eq!(host.status("frozen").unwrap(), Status::Faulted);
    clock.advance(Duration::from_secs(3_600));
    host.run_all().unwrap();
    assert_eq!(host.status("frozen").unwrap(), Status::Completed);
}

#[test]
fn output_fault_persists_until_skipped() {
    let UpgradedHost { host, .. } = restore_fixture();
    host.run_all().unwrap();
    assert_eq!(host.instance("output").unwrap().faulted_steps.len(), 1);
    host.signal("output", Signal::Skip("5".into())).unwrap();
    assert_eq!(host.run("output").unwrap().output_as::<u32>().unwrap(), 5);
}

#[test]
fn upgrade_writes_store_format_version_2() {
    let UpgradedHost { host, store, .. } = restore_fixture();
    host.run_all().unwrap();
    assert_eq!(store.get(b"F").unwrap(), Some(vec![2]));
}
