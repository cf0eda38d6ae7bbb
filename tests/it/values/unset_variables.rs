//! `migrate` rejects a version that would read a variable that the instance never set, and accepts every other.

use crate::check::LIBRARY;
use wend_host::{Error, Host, Manual, MemoryStore, Start, Status, json};

const INSTANCE_ID: &str = "live";

/// Runs `old` until it waits at `WAIT`, and migrates it to `new`. Each is a workflow's `do` and the keys that follow.
fn migrate_instance(old: &str, new: &str) -> Result<Manual, Error> {
    let host = Host::builder()
        .with_library(LIBRARY.clone())
        .manual(MemoryStore::default())
        .unwrap();
    let deploy_steps = |steps: &str| {
        let source = format!(
            "{{name: test, do: {}}}",
            steps.replace("WAIT", "{id: wait, receive: go}")
        );
        host.deploy("test.yaml", &source)
            .unwrap_or_else(|error| panic!("{error}"));
    };
    deploy_steps(old);
    host.start("test", Start::new().id(INSTANCE_ID)).unwrap();
    assert!(!host.run(INSTANCE_ID).unwrap().status.is_final(), "{old}");
    deploy_steps(new);
    let dry_run = host.with(async |host| host.migrate(INSTANCE_ID, None, true).await);
    let migration = host.with(async |host| host.migrate(INSTANCE_ID, None, false).await);
    assert_eq!(dry_run.is_ok(), migration.is_ok(), "{new}");
    migration.map(|_| host)
}

#[test]
fn read_of_an_unset_variable_is_rejected() {
    for (old, new) in [
        ("[WAIT]", "[{set: {v: 1}}, WAIT, {log: '${v}'}]"),
        ("[WAIT]", "[{set: {v: 1}}, WAIT], output: '${v.field}'"),
        ("[{add: 1, as: old}, WAIT]", "[{add: 1, as: v}, WAIT, {log: '${v}'}]"),
        ("[WAIT]", "[WAIT, {log: '${v}'}, {set: {v: 1}}]"),
        ("[WAIT]", "[{set: {v: 1}}, WAIT, {set: {v: '${v + 1}'}}]"),
        ("[WAIT]", "[{set: {v: 1}}, WAIT, {log: '${v | default(0)} ${v}'}]"),
        ("[WAIT]", "[{set: {v: 1}}, WAIT, {add: 1, key: '${v}'}]"),
        (
            "[WAIT]",
            "[{set: {v: 1}}, WAIT, {if: {test: true, then: {log: '${v}'}}}]",
        ),
        (
            "[WAIT]",
            "[{set: {v: 1}}, WAIT, {for-each: {in: [1], do: {set: {v: 2}}}}, {log: '${v}'}]",
        ),
        (
            "[WAIT, {set: {v: 1}}]",
            "[{set: {v: 1}}, WAIT, {log: '${v if true else 0}'}]",
        ),
        (
            "[{if: {test: false, then: {set: {v: 1}}}}, WAIT]",
            "[{set: {v: 1}}, WAIT, {log: '${v}'}]",
        ),
        (
            "{while: {test: true, do: [WAIT]}}",
            "{while: {test: true, do: [{set: {v: 1}}, WAIT, {log: '${v}'}]}}",
        ),
        (
            "[{while: {test: true, do: [WAIT]}}]",
            "[{set: {v: 1}}, {while: {test: '${v < 2}', do: [WAIT]}}]",
        ),
        (
            "[{if: {test: true, then: WAIT}}]",
            "[{if: {test: true, then: WAIT, else: {set: {v: 1}}}}, {log: '${v}'}]",
        ),
        (
            "{parallel: [WAIT, {log: a}]}",
            "{parallel: [[WAIT, {log: '${v}'}], {set: {v: 1}}]}",
        ),
        (
            "{for-each: {in: [1], do: WAIT}}",
            "{for-each: {in: [1], item: v, do: [WAIT, {log: '${v}'}]}}",
        ),
        (
            "{saga: [WAIT]}",
            "{saga: [{set: {v: 1}}, WAIT, {log: a, undo: {log: '${v}'}}]}",
        ),
        (
            "[{id: faulted, log: '${1 // 0}'}]",
            "[{set: {v: 1}}, {id: faulted, log: '${v}'}]",
        ),
    ] {
        let error = migrate_instance(old, new)
            .err()
            .unwrap_or_else(|| panic!("{new} was accepted"));
        assert!(
            error.to_string().contains("would read `v`, which was never set"),
            "{new}: {error}"
        );
    }
}

#[test]
fn safe_migration_is_accepted_and_completes() {
    let conditional = "[{if: {test: false, then: {set: {v: 1}}}}, WAIT, {if: {test: false, then: {log: '${v}'}}}]";
    let conditional_with_output = format!("{conditional}, output: '${{false and v}}'");
    for (old, new) in [
        (
            "[{set: {v: 1}}, WAIT]",
            "[{set: {v: 2}}, WAIT, {log: '${v}'}], output: '${v}'",
        ),
        ("[WAIT]", "[WAIT, {log: '${v}'}], vars: {v: 1}"),
        ("[WAIT]", "[{id: wait, receive: go, as: v}], output: '${v}'"),
        ("[WAIT]", "[WAIT, {set: {v: 1, w: '${v}'}}, {log: '${w}'}]"),
        (
            "[WAIT]",
            "[WAIT, {if: {test: true, then: {add: 1, as: v}}}], output: '${v}'",
        ),
        ("[WAIT]", "[{set: {v: 1}}, {log: '${v}'}, WAIT]"),
        (
            "[WAIT]",
            "[{set: {v: 1}}, WAIT, {log: '${v.a | default(0)} ${v if v is defined else 0}'}]",
        ),
        (
            "[WAIT]",
            "[{set: {v: 1}}, WAIT, {if: {test: '${v is defined}', then: {log: '${v}'}}}]",
        ),
        (
            "[WAIT]",
            "[WAIT, {retry: {until: '${v == attempt}', do: {set: {v: '${attempt}'}}}}]",
        ),
        (
            "[WAIT]",
            "[WAIT, {for-each: {in: [1], until: '${result == item}', do: [{add: 1, as: v}, {add: '${v}'}]}}]",
        ),
        (
            "[WAIT]",
            "[WAIT, {try: {do: {throw: a}, catch: [{do: {set: {v: '${fault}'}}}], finally: {log: '${v}'}}}]",
        ),
        (
            "{for-each: {in: [1], do: [{set: {v: 1}}, WAIT]}}",
            "{for-each: {in: [1], do: [{set: {v: 1}}, WAIT, {log: '${v + item}'}]}}",
        ),
        (
            "[{if: {test: true, then: WAIT}}]",
            "[{set: {v: 1}}, {if: {test: '${v == 1}', then: WAIT, else: {log: '${v}'}}}]",
        ),
        (
            "{race: [{wait: WAIT}]}",
            "[{race: [{wait: WAIT, do: {set: {v: '${event}'}}}]}, {log: '${v}'}]",
        ),
        (
            "{parallel: [{id: second, receive: go}, WAIT]}",
            "{parallel: [[{id: second, receive: go}, {receive: go}, {log: '${v}'}], [WAIT, {set: {v: 1}}]]}",
        ),
        (conditional, &conditional_with_output),
    ] {
        let host = migrate_instance(old, new).unwrap_or_else(|error| panic!("{new}: {error}"));
        let message_count = new.matches("receive: go").count() + new.matches("WAIT").count();
        for _ in 0..message_count {
            host.send(INSTANCE_ID, "go", &json!(1), None).unwrap();
            host.run(INSTANCE_ID).unwrap();
        }
        assert_eq!(host.instance(INSTANCE_ID).unwrap().status, Status::Completed, "{new}");
    }
}

#[test]
fn undo_can_be_repaired_although_later_steps_read_unset_variables() {
    let create_steps = |divisor: u32| {
        let undone = format!("{{log: a, undo: {{id: refund, log: '${{1 // {divisor}}}'}}}}");
        format!("[{{saga: [{undone}, {{throw: a, as: v}}]}}, {{log: '${{v}}'}}]")
    };
    assert!(migrate_instance(&create_steps(0), &create_steps(1)).is_ok());
}
