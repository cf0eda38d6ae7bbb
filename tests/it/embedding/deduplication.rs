//! Repeated starts and repeated messages.

use super::support::{START_TIME, WAIT_WORKFLOW};
use std::assert_matches;
use wend_host::{Error, Host, Json, MemoryStore, Start, Started, Status, json};
use wend_tests::VirtualHost;

#[test]
fn repeated_start_is_detected_after_workflow_is_changed_or_undeployed() {
    let host = VirtualHost::start_host_at(START_TIME, &[WAIT_WORKFLOW]);
    let start_with_input = |input| host.start("wait", Start::new().id("a").input(input)).unwrap();
    assert_matches!(
        start_with_input(json!({"a": 1, "b": 2})),
        Started {
            created: true,
            input_differs: false,
            ..
        }
    );
    for inputs in ["{a: {}, b: {}, optional: {default: 3}}", "{required: {}}"] {
        host.deploy("new.yaml", &format!("{{name: wait, inputs: {inputs}, do: []}}"))
            .unwrap();
        let started = start_with_input(json!({"b": 2, "a": 1}));
        assert_matches!(
            started,
            Started {
                created: false,
                input_differs: false,
                ..
            }
        );
    }
    host.with(async |host| host.undeploy("wait").await).unwrap();
    assert_matches!(
        start_with_input(json!({"a": 2, "b": 1})),
        Started {
            created: false,
            input_differs: true,
            ..
        }
    );
}

#[test]
fn message_key_applies_to_one_queue_until_instance_is_purged() {
    let mut host = VirtualHost::start_host_at(START_TIME, &[WAIT_WORKFLOW]);
    let send_keyed = |host: &VirtualHost, queue| host.send("a", queue, &Json::Null, Some("key"));
    host.start("wait", Start::new().id("a")).unwrap();
    send_keyed(&host, "unread").unwrap();
    host.crash_and_restart_host("1s");
    send_keyed(&host, "unread").unwrap();
    assert_eq!(host.inspect("a").unwrap().queues["unread"], 1);

    send_keyed(&host, "go").unwrap();
    assert_eq!(host.run("a").unwrap().status, Status::Completed);
    assert_eq!(send_keyed(&host, "go").unwrap().status, Status::Completed);

    host.advance_time("31d");
    assert_eq!(host.with(async |host| host.gc().await).unwrap().instances, 1);
    assert!(host.start("wait", Start::new().id("a")).unwrap().created);
    send_keyed(&host, "go").unwrap();
    assert_eq!(host.run("a").unwrap().status, Status::Completed);
}

#[test]
fn rejected_message_can_be_retried_with_same_key() {
    let host = Host::builder().max_inbox(1).manual(MemoryStore::default()).unwrap();
    host.deploy("pair.yaml", "{name: pair, do: [{receive: go}, {receive: go}]}")
        .unwrap();
    host.start("pair", Start::new().id("a")).unwrap();
    host.send("a", "go", &json!(1), None).unwrap();
    assert_matches!(host.send("a", "go", &json!(2), Some("key")), Err(Error::Overloaded(_)));
    host.run("a").unwrap();
    host.send("a", "go", &json!(2), Some("key")).unwrap();
    assert_eq!(host.run("a").unwrap().output_as::<u8>().unwrap(), 2);
}
