//! What `Host::gc` deletes and retains.

use super::support::{CommitBehavior, FaultyStore, START_TIME, WAIT_WORKFLOW, put_row, start_host_failing_after_run};
use crate::sandbox_support::read_test_plugin;
use std::assert_matches;
use std::sync::Arc;
use wend_host::store::{Batch, Scan};
use wend_host::{Collected, Error, Host, Manual, MemoryStore, Start, Status, Store, json, store};
use wend_tests::{VirtualHost, create_host_builder};

fn collect_garbage(host: &Manual) -> wend_host::Result<Collected> {
    host.with(async |host| host.gc().await)
}

#[test]
fn gc_deletes_only_expired_instances_and_their_versions() {
    let workflows = [
        "{name: sum, do: {add: 1}}",
        WAIT_WORKFLOW,
        "{name: faulty, do: {flaky: {rate: 1}}}",
    ];
    let host = VirtualHost::start_host_at(START_TIME, &workflows);
    for (workflow, id) in [("sum", "completed"), ("wait", "waiting"), ("faulty", "faulted")] {
        host.start(workflow, Start::new().id(id)).unwrap();
    }
    host.advance_time("29d");
    for workflow in ["sum", "wait", "faulty"] {
        host.deploy("new.yaml", &format!("{{name: {workflow}, do: {{log: new}}}}"))
            .unwrap();
    }
    assert_eq!(collect_garbage(&host).unwrap(), Collected::default());

    host.advance_time("2d");
    assert_matches!(
        collect_garbage(&host),
        Ok(Collected {
            instances: 1,
            workflows: 1,
            plugins: 1,
            ..
        })
    );
    assert_matches!(host.status("completed"), Err(Error::NotFound(_)));
    assert_eq!(host.status("faulted").unwrap(), Status::Faulted);
    host.send("waiting", "go", &json!(1), None).unwrap();
    assert_eq!(host.run("waiting").unwrap().output_as::<u8>().unwrap(), 1);
}

#[test]
fn gc_fails_if_instance_row_is_corrupt_and_retains_its_version() {
    let store = Arc::new(MemoryStore::default());
    let start_host = || Host::builder().manual(store.clone()).unwrap();
    let host = start_host();
    host.deploy("wait.yaml", WAIT_WORKFLOW).unwrap();
    host.start("wait", Start::new().id("a")).unwrap();
    host.run_all().unwrap();
    host.deploy("new.yaml", "{name: wait, do: []}").unwrap();
    drop(host);

    let valid_row = store.get(b"ia").unwrap().unwrap();
    put_row(&store, b"ia", &valid_row[..1]);
    assert_matches!(
        collect_garbage(&start_host()),
        Err(Error::Store(store::Error::Damaged(_)))
    );

    put_row(&store, b"ia", &valid_row);
    let host = start_host();
    host.send("a", "go", &json!(1), None).unwrap();
    assert_eq!(host.run("a").unwrap().output_as::<u8>().unwrap(), 1);
}

#[test]
fn gc_retains_uploaded_plugin_that_no_workflow_uses() {
    let store = Arc::new(MemoryStore::default());
    let start_host = || {
        crate::sandbox_support::create_sandbox_builder(Default::default(), &[])
            .manual(store.clone())
            .unwrap()
    };
    start_host()
        .with(async |host| host.upload_plugin(read_test_plugin("probe")).await)
        .unwrap();
    assert_eq!(collect_garbage(&start_host()).unwrap().plugins, 0);
    start_host()
        .deploy("report.yaml", "{name: report, do: {edition: {}}}")
        .unwrap();
}

#[test]
fn gc_retains_version_that_embedder_references() {
    let host = create_host_builder().manual(MemoryStore::default()).unwrap();
    let version = host.deploy("wait.yaml", WAIT_WORKFLOW).unwrap();
    host.deploy("new.yaml", "{name: wait, do: []}").unwrap();
    assert_eq!(collect_garbage(&host).unwrap().workflows, 0);
    drop(version);
    assert_eq!(collect_garbage(&host).unwrap().workflows, 1);
}

#[test]
fn gc_retains_version_of_undelivered_start() {
    let store = Arc::new(FaultyStore::default());
    let first_host = start_host_failing_after_run(&store, "caller");
    first_host
        .deploy("callee.yaml", "{name: callee, do: [], output: old}")
        .unwrap();
    first_host
        .deploy(
            "caller.yaml",
            "{name: caller, do: {call: {workflow: callee, wait: false}}}",
        )
        .unwrap();
    first_host.start("caller", Start::new().id("caller")).unwrap();
    assert_matches!(first_host.run_all(), Err(Error::Store(_)));
    drop(first_host);
    store.set_commit_behavior(CommitBehavior::Succeed);

    // A deployment delivers the outbox, so the outbox is removed for its duration.
    let start_host = || Host::builder().manual(store.clone()).unwrap();
    let outbox_rows = store.scan(&Scan::prefix(b"m")).unwrap();
    let deletions: Batch = outbox_rows.iter().map(|(key, _)| (key.clone(), None)).collect();
    store.commit(&deletions).unwrap();
    start_host()
        .deploy("callee.yaml", "{name: callee, do: [], output: new}")
        .unwrap();
    for (key, value) in &outbox_rows {
        put_row(&store, key, value);
    }

    let host = start_host();
    assert_eq!(collect_garbage(&host).unwrap().workflows, 0);
    host.run_all().unwrap();
    let callee_id: String = host.instance("caller").unwrap().output_as().unwrap();
    assert_eq!(host.instance(&callee_id).unwrap().output_as::<String>().unwrap(), "old");
}
