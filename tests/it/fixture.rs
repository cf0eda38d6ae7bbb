//! The store in `tests/fixtures`, which an earlier build wrote, still opens, and its instances complete.

use crate::disk::{read_files, write_to_temporary_directory};
use serde_json::{Value as Json, json};
use std::collections::BTreeSet;
use std::sync::Arc;
use wend_host::{Clock, Event, Filter, Host, Signal, SledStore, Status, VirtualClock};
use wend_tests::fixture::{self, SAVED_AT};

/// Copies the fixture's data directory to a temporary directory.
pub fn copy_data_directory() -> tempfile::TempDir {
    write_to_temporary_directory(&read_files(&fixture::get_directory().join("data")))
}

#[test]
fn fixture_instances_complete_with_expected_outputs() {
    let directory = copy_data_directory();
    let clock = VirtualClock::at(SAVED_AT);
    let store = Arc::new(SledStore::open(&directory).unwrap());
    assert_eq!(wend_host::verify(&store).unwrap().problems, [""; 0]);
    let host = fixture::with_work_task(Host::builder(), true)
        .clock(clock.clone())
        .manual(store.clone())
        .unwrap();
    let list_instances = || host.list(&Filter::default(), None, 1000).unwrap().items;

    let steps = list_instances()
        .into_iter()
        .flat_map(|instance| host.inspect(&instance.id).unwrap().steps);
    let live_activities: BTreeSet<String> = steps.map(|step| step.activity).collect();
    let expected_activities = "call delay emit for-each handle if parallel quorum race receive record-get record-set retry saga \
        send sequence state-machine switch throw timeout try while work";
    let missing: Vec<_> = expected_activities
        .split(' ')
        .filter(|activity| !live_activities.contains(*activity))
        .collect();
    assert_eq!(missing, [""; 0]);

    host.signal("suspended", Signal::Resume).unwrap();
    host.signal("parked", Signal::Skip("\"skipped\"".into())).unwrap();
    host.run_all().unwrap();
    // These deduplication keys were used before the fixture was saved.
    host.send("inbox", "mail", &json!("again"), Some("first")).unwrap();
    let mut duplicate = Event::new("order.paid", Some("7"), json!("again"));
    duplicate.id = Some("first".into());
    assert_eq!(host.with(async |host| host.emit(duplicate).await).unwrap(), None);
    host.with(async |host| host.emit(Event::new("order.paid", Some("7"), json!("third"))).await)
        .unwrap();
    for _ in 0..3 {
        clock.advance(wend_host::Duration::from_secs(86_400));
        host.run_all().unwrap();
        for instance in list_instances().iter().filter(|instance| !instance.status.is_final()) {
            host.send(&instance.id, "go", &json!("went"), None).unwrap();
        }
        host.run_all().unwrap();
    }

    let mut outputs_by_workflow = serde_json::Map::new();
    for listed in list_instances() {
        let instance = host.instance(&listed.id).unwrap();
        assert_eq!(instance.status, Status::Completed, "{instance:?}");
        assert!(!host.history(&instance.id, 0, 1000).unwrap().items.is_empty());
        let outputs = outputs_by_workflow.entry(&*instance.workflow).or_insert(json!([]));
        let outputs = outputs.as_array_mut().unwrap();
        outputs.push(instance.output_as::<Json>().unwrap());
        outputs.sort_by_key(Json::to_string);
    }
    let mut expected: Json =
        serde_json::from_slice(&std::fs::read(fixture::get_directory().join("outputs.json")).unwrap()).unwrap();
    // Release 0.1.0 formatted the same slots in UTC.
    for slot in expected["scheduled"].as_array_mut().unwrap() {
        let instant: jiff::Timestamp = slot.as_str().unwrap().parse().unwrap();
        *slot = instant
            .to_zoned_datetime(jiff::tz::TimeZone::get("Europe/Berlin").unwrap())
            .to_string()
            .into();
    }
    for (workflow, outputs) in expected.as_object().unwrap() {
        assert_eq!(
            outputs_by_workflow.remove(workflow).as_ref(),
            Some(outputs),
            "{workflow}"
        );
    }
    assert_eq!(Json::Object(outputs_by_workflow), json!({}));
    assert!(
        host.schedule("nightly")
            .unwrap()
            .next
            .is_some_and(|next| next > clock.now().into())
    );
    assert_eq!(host.record("notes", "kept").unwrap().value.get(), "\"from before\"");
    assert_eq!(wend_host::verify(&store).unwrap().problems, [""; 0]);
}
