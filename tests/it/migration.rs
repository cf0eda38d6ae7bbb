//! Migrates a live instance to another version of its workflow.

use crate::check::LIBRARY;
use wend_host::{Error, Host, Json, Manual, MemoryStore, Migrated, Signal, Start, Status, json};

const ID: &str = "live";

/// Starts an instance of a workflow with `workflow_fields`, and runs it until it waits or faults.
fn run_instance_until_blocked(workflow_fields: &str) -> Manual {
    let host = Host::builder()
        .with_library(LIBRARY.clone())
        .manual(MemoryStore::default())
        .unwrap();
    host.deploy("old.yaml", &format!("{{name: test, {workflow_fields}}}"))
        .unwrap();
    host.start("test", Start::new().id(ID)).unwrap();
    assert!(!host.run(ID).unwrap().status.is_final());
    host
}

fn migrate_instance(host: &Manual, workflow_fields: &str, dry_run: bool) -> Result<Migrated, Error> {
    host.deploy("new.yaml", &format!("{{name: test, {workflow_fields}}}"))
        .unwrap();
    host.with(async |host| host.migrate(ID, None, dry_run).await)
}

/// Sends a message on `go`, runs the instance to its end, and returns its log lines.
fn run_to_end(host: &Manual) -> Vec<String> {
    host.send(ID, "go", &json!(1), None).unwrap();
    let instance = host.run(ID).unwrap();
    assert!(instance.status.is_final(), "{instance:?}");
    let history = host.history(ID, 0, 1_000).unwrap().items.into_iter();
    history
        .filter(|entry| &*entry.kind == "log")
        .map(|entry| entry.detail)
        .collect()
}

#[test]
fn migration_matches_live_step_by_id_at_any_position() {
    let host = run_instance_until_blocked("do: [{log: a}, {id: wait, receive: go}, {log: old}]");
    let new = "do: [{receive: never}, {log: never}, {id: wait, receive: go, as: got}, {log: 'new ${got}'}]";
    assert!(migrate_instance(&host, new, false).unwrap().moved);
    assert!(!migrate_instance(&host, new, false).unwrap().moved);
    assert_eq!(run_to_end(&host), ["a", "new 1"]);
}

#[test]
fn migration_matches_unambiguous_step_without_id() {
    let host = run_instance_until_blocked(
        "do: {for-each: {in: [a, b], do: [{if: {test: '${index == 0}', then: {receive: go}}}]}}",
    );
    let body = "[{if: {test: false, then: {receive: go}}}, {log: '${item}'}]";
    migrate_instance(
        &host,
        &format!("do: [{{log: never}}, {{for-each: {{in: [], do: {body}}}}}]"),
        false,
    )
    .unwrap();
    assert_eq!(run_to_end(&host), ["a", "b"]);
}

#[test]
fn migration_preserves_variables_and_initializes_new_ones() {
    let host = run_instance_until_blocked("vars: {n: 1}, do: [{set: {n: 2}}, {receive: go}]");
    let new =
        "inputs: {k: {default: 4}}, vars: {n: 0, m: '${n + 1}'}, do: [{receive: go}, {log: '${n} ${m} ${input.k}'}]";
    migrate_instance(&host, new, false).unwrap();
    assert_eq!(run_to_end(&host), ["2 3 4"]);
}

#[test]
fn registered_undo_runs_migrated_steps() {
    let saga = |undo: &str| {
        format!(
            "do: {{saga: [{{id: one, add: 1, as: n, undo: {{log: '{undo} ${{n}}'}}}}, {{receive: go}}, {{throw: x}}]}}"
        )
    };
    let host = run_instance_until_blocked(&saga("old"));
    migrate_instance(&host, &saga("new"), false).unwrap();
    assert_eq!(run_to_end(&host), ["new 2"]);
}

#[test]
fn retry_after_migration_executes_corrected_step() {
    let host = run_instance_until_blocked("do: [{id: share, add: '${1 // 0}'}]");
    assert_eq!(
        migrate_instance(&host, "do: [{id: share, add: '${1 // 1}'}]", false)
            .unwrap()
            .instance
            .status,
        Status::Faulted
    );
    host.signal(ID, Signal::Retry).unwrap();
    assert_eq!(host.run(ID).unwrap().output_as::<Json>().unwrap(), 2);
}

#[test]
fn rejected_migration_leaves_instance_unchanged() {
    let done = "{id: done, add: 1, as: n, undo: {log: undone}}";
    let wait = "{id: wait, receive: go}";
    let saga = |steps: &[&str]| format!("do: {{saga: [{}, {{log: old}}, {{throw: x}}]}}", steps.join(", "));
    let old = saga(&[done, wait]);
    for (new, expected_cause) in [
        (saga(&[done, "{receive: go}"]), "no step with the id `wait`"),
        (
            saga(&[done, "{id: wait, delay: 1s}"]),
            "`wait` uses a different activity",
        ),
        (saga(&[done, &format!("{{sequence: [{wait}]}}")]), "`wait` has moved"),
        (saga(&[wait]), "no step with the id `done`"),
        (saga(&["{id: done, add: 1}", wait]), "no longer has an undo"),
        (saga(&[&done.replace("undone", "'${n}'"), wait]), "now reads `n`"),
        (
            format!("do: [{{saga: [{{log: a}}]}}, {{saga: [{done}, {wait}]}}]"),
            "has no id",
        ),
        (format!("inputs: {{needed: {{}}}}, {old}"), "input `needed` is required"),
        (format!("vars: {{bad: '${{1 / 0}}'}}, {old}"), "division by 0"),
    ] {
        let host = run_instance_until_blocked(&old);
        let mut before = json!(host.inspect(ID).unwrap());
        before["outdated"] = true.into();
        let error = migrate_instance(&host, &new, false).unwrap_err();
        assert!(
            matches!(&error, Error::Conflict(why) if why.to_string().contains(expected_cause)),
            "{new}: {error}"
        );
        assert_eq!(json!(host.inspect(ID).unwrap()), before);
        assert_eq!(run_to_end(&host), ["old", "undone"]);
    }
}

#[test]
fn dry_run_leaves_instance_unchanged() {
    let host = run_instance_until_blocked("do: [{receive: go}, {log: old}]");
    assert!(
        migrate_instance(&host, "do: [{receive: go}, {log: new}]", true)
            .unwrap()
            .moved
    );
    assert_eq!(run_to_end(&host), ["old"]);
}

#[test]
fn migration_preserves_started_branches() {
    for (old, new) in [
        ("{parallel: [{receive: go}, {log: a}]}", "{parallel: [{receive: go}]}"),
        (
            "{race: [{wait: {receive: go}}]}",
            "{race: [{wait: {receive: go}}, {wait: {delay: 1s}}]}",
        ),
    ] {
        let host = run_instance_until_blocked(&format!("do: {old}"));
        migrate_instance(&host, &format!("do: [{new}, {{log: new}}]"), false).unwrap();
        assert_eq!(run_to_end(&host).last().unwrap(), "new");
    }
}

#[test]
fn migration_rejects_live_branch_whose_index_changed() {
    let race = |queues: &[&str]| {
        let branches = queues
            .iter()
            .map(|queue| format!("{{wait: {{receive: {queue}}}, do: {{log: {queue}}}}}"));
        format!("do: {{race: [{}]}}", branches.collect::<Vec<_>>().join(", "))
    };
    let host = run_instance_until_blocked(&race(&["go", "stop"]));
    for moved in [&["stop", "go"][..], &["pause", "go", "stop"]] {
        assert!(
            matches!(migrate_instance(&host, &race(moved), false), Err(Error::Conflict(_))),
            "{moved:?}"
        );
    }
    migrate_instance(&host, &race(&["go", "halt"]), false).unwrap();
    assert_eq!(run_to_end(&host), ["go"]);
}

#[test]
fn fault_in_vars_rejects_skip_and_is_resolved_by_migration() {
    let host = run_instance_until_blocked("vars: {n: '${1 // 0}'}, do: [{receive: go}, {log: '${n}'}]");
    assert!(matches!(
        host.signal(ID, Signal::Skip("5".into())),
        Err(Error::Conflict(_))
    ));
    migrate_instance(&host, "vars: {n: 1}, do: [{receive: go}, {log: '${n}'}]", false).unwrap();
    host.signal(ID, Signal::Retry).unwrap();
    assert_eq!(run_to_end(&host), ["1"]);
}
