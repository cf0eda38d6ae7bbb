//! A host acknowledges a request only after its commit has succeeded, and applies each outbox message once.

use super::any_host::{AnyHost, HostKind, test_on_both_hosts};
use super::support::{CommitBehavior, FaultyStore, SENDER_WORKFLOW, WAIT_WORKFLOW, start_host_failing_after_run};
use std::assert_matches;
use std::sync::Arc;
use wend_host::{Error, Event, Host, Json, Result, Signal, Start, Status, store};

test_on_both_hosts!(
    request_fails_if_its_commit_fails,
    outbox_message_is_delivered_once_after_restart,
    rejected_outbox_message_is_not_delivered_after_restart,
);

#[derive(Clone, Copy, Debug)]
enum Request {
    Start,
    Send,
    Signal,
    Deploy,
    SetRecord,
    Emit,
}

async fn execute_request(host: &Host, request: Request) -> Result<()> {
    match request {
        Request::Start => host.start("wait", Start::new()).await.map(drop),
        Request::Send => host.send("a", "go", &Json::Null, None).await.map(drop),
        Request::Signal => host.signal("a", Signal::Cancel).await.map(drop),
        Request::Deploy => host.deploy("new.yaml", "{name: new, do: []}").await.map(drop),
        Request::SetRecord => host.set_record("list", "key", Some(&true.into()), None).await.map(drop),
        Request::Emit => host.emit(Event::new("paid", None, Json::Null)).await.map(drop),
    }
}

fn request_fails_if_its_commit_fails(kind: HostKind) {
    for request in [
        Request::Start,
        Request::Send,
        Request::Signal,
        Request::Deploy,
        Request::SetRecord,
        Request::Emit,
    ] {
        let store = Arc::new(FaultyStore::default());
        let host = AnyHost::new(kind, Host::builder(), store.clone());
        host.deploy_workflow(WAIT_WORKFLOW);
        host.deploy_workflow("{name: triggered, triggers: {paid: {event: paid}}, do: []}");
        host.start_instance("wait", "a").unwrap();
        host.run_until_status("a", Status::Waiting);

        store.set_commit_behavior(CommitBehavior::Fail);
        assert_matches!(
            host.send_request(async |host| execute_request(host, request).await),
            Err(Error::Store(store::Error::Unavailable(_))),
            "{request:?}"
        );
    }
}

fn outbox_message_is_delivered_once_after_restart(kind: HostKind) {
    let store = Arc::new(FaultyStore::default());
    let first_host = start_host_failing_after_run(&store, "sender");
    first_host.deploy("wait.yaml", WAIT_WORKFLOW).unwrap();
    first_host.deploy("sender.yaml", SENDER_WORKFLOW).unwrap();
    first_host.start("wait", Start::new().id("recipient")).unwrap();
    first_host.run_all().unwrap();
    first_host.start("sender", Start::new().id("sender")).unwrap();
    assert_matches!(first_host.run_all(), Err(Error::Store(_)));
    drop(first_host);
    store.set_commit_behavior(CommitBehavior::Succeed);

    for restart_count in 1..=2 {
        let host = AnyHost::new(kind, Host::builder(), store.clone());
        host.run_until_status("sender", Status::Completed);
        host.send_request(async |host| host.send("recipient", "other", &Json::Null, None).await)
            .unwrap();
        let queues = host.inspect("recipient").unwrap().queues;
        assert_eq!((queues["unread"], queues["other"]), (1, restart_count));
    }
}

fn rejected_outbox_message_is_not_delivered_after_restart(kind: HostKind) {
    let store = Arc::new(FaultyStore::default());
    let first_host = AnyHost::new(kind, Host::builder(), store.clone());
    first_host.deploy_workflow(WAIT_WORKFLOW);
    first_host.deploy_workflow(SENDER_WORKFLOW);
    first_host.start_instance("sender", "sender").unwrap();
    first_host.run_until_status("sender", Status::Faulted);
    first_host.start_instance("wait", "recipient").unwrap();
    drop(first_host);

    let host = AnyHost::new(kind, Host::builder(), store);
    host.send_request(async |host| host.send("recipient", "other", &Json::Null, None).await)
        .unwrap();
    assert_eq!(host.inspect("recipient").unwrap().queues.get("unread"), None);
}
