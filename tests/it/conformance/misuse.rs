//! Callbacks that break the engine's rules. A callback that ignores the error of an import shows whether it is sticky.

use super::activities::{DEFAULT_SCRIPT, Script, State, complete_with_result, wait_for_events};
use super::case::{Case, Stub};
use wend_sdk::prelude::*;

const UNKNOWN_VALUE: Value = Value::Held(999_999);

#[test]
fn unknown_property_or_slot_is_misuse() {
    let cases = [
        Case::from_execute(|_, cx| complete_with_result(cx.as_raw_host().evaluate("unknown", &[]).is_ok())),
        Case::from_execute(|_, cx| complete_with_result(cx.as_raw_host().evaluate("branches/0", &[]).is_ok())),
        Case::from_execute(|_, cx| complete_with_result(cx.as_raw_host().start("delay", &[], 0, false).is_ok())),
        Case::from_execute(|step, cx| complete_with_result(step.get_branch(cx, 1).start(cx, 0).is_ok())),
    ];
    for case in cases {
        case.with_stub("branches/0", Stub::new_without_result())
            .assert_fault("plugin.misuse");
    }
}

#[test]
fn undeclared_variable_is_misuse() {
    let case = Case::from_execute(|_, cx| complete_with_result(cx.as_raw_host().assign("other", 1.into()).is_ok()));
    case.with_property("set", json!({"total": 1}))
        .assert_fault("plugin.misuse");
}

#[test]
fn unknown_ticket_is_misuse() {
    let case = Case::from_execute(|_, cx| {
        cx.cancel(Ticket(u64::MAX));
        complete_with_result(true)
    });
    case.assert_fault("plugin.misuse");
}

#[test]
fn unknown_held_value_is_misuse_in_every_import() {
    let cases = [
        Case::from_execute(|_, _| complete_with_result(UNKNOWN_VALUE)),
        Case::from_execute(|_, cx| complete_with_result(cx.read::<Json>(&UNKNOWN_VALUE).is_ok())),
        Case::from_execute(|_, cx| complete_with_result(cx.length(&UNKNOWN_VALUE).is_ok())),
        Case::from_execute(|_, cx| complete_with_result(cx.item(&UNKNOWN_VALUE, 0).is_ok())),
        Case::from_execute(|_, cx| complete_with_result(cx.put(&UNKNOWN_VALUE, 0, 1.into()).is_ok())),
        Case::from_execute(|_, cx| complete_with_result(cx.send("inbox", UNKNOWN_VALUE).is_ok())),
        Case::from_execute(|_, cx| complete_with_result(cx.as_raw_host().start_task("task", UNKNOWN_VALUE).is_ok())),
        Case::from_execute(|_, cx| complete_with_result(cx.as_raw_host().request("emit", UNKNOWN_VALUE).is_ok())),
        Case::from_execute(|step, cx| {
            cx.bind("local", UNKNOWN_VALUE);
            complete_with_result(cx.or_null(&step.value).is_ok())
        }),
        Case::from_execute(|_, cx| {
            cx.receive("inbox")?;
            Ok(Status::Waiting(State {
                value: Some(UNKNOWN_VALUE),
                ..State::default()
            }))
        }),
    ];
    for case in cases {
        case.with_property("value", 1).assert_fault("plugin.misuse");
    }
}

#[test]
fn undeclared_local_is_ignored() {
    let case = Case::from_execute(|step, cx| {
        cx.bind("undeclared", UNKNOWN_VALUE);
        complete_with_result(cx.or_null(&step.value)?)
    });
    case.with_property("value", 1).assert_result(1);
}

#[test]
fn held_value_missing_from_keeps_is_misuse() {
    let case = Case::from_script(Script {
        execute: |_, cx| {
            let Value::Held(untracked_value_id) = cx.new_list()? else {
                panic!("`new_list` returned an inline value")
            };
            cx.sleep(Duration::from_secs(1))?;
            Ok(Status::Waiting(State {
                untracked_value_id,
                ..State::default()
            }))
        },
        resume: |_, cx, state, _| complete_with_result(cx.length(&Value::Held(state.untracked_value_id))?),
        ..DEFAULT_SCRIPT
    });
    case.assert_fault("plugin.misuse");
}

#[test]
fn put_to_evaluated_list_returns_misuse_error() {
    for list in [json!([1]), json!(vec!["item"; 1000])] {
        let case = Case::from_execute(|step, cx| {
            let list = cx.or_null(&step.value)?;
            complete_with_result(cx.put(&list, 0, 2.into()).unwrap_err().code.clone())
        });
        case.with_property("value", list).assert_result("plugin.misuse");
    }
}

#[test]
fn invalid_queue_task_and_operation_names_return_errors() {
    let case = Case::from_execute(|_, cx| {
        let mut codes = Vec::new();
        for name in ["", "line\nbreak", &"n".repeat(129)] {
            let faults = [
                cx.receive(name).err(),
                cx.send(name, Value::null()).err(),
                cx.start_task(name, &()).err(),
                cx.request(name, &()).err(),
            ];
            codes.extend(faults.map(|fault| fault.map(|fault| fault.code.clone())));
        }
        cx.receive(&"n".repeat(128))?;
        complete_with_result(json!(codes))
    });
    case.assert_result(json!(vec!["value.name"; 12]));
}

#[test]
fn unknown_task_reports_misuse_in_its_event() {
    let case = Case::from_execute(|_, cx| {
        cx.start_task("unknown", &json!({}))?;
        wait_for_events(1)
    });
    assert_eq!(
        case.assert_result(()).list_callbacks(),
        ["execute", "task plugin.misuse"]
    );
}

#[test]
fn second_undo_in_one_callback_is_misuse() {
    let case = Case::from_script(Script {
        execute: |step, cx| {
            cx.collect_undos();
            step.get_branch(cx, 0).start(cx, 0)?;
            wait_for_events(1)
        },
        resume: |_, cx, _, _| {
            cx.start_next_undo()?;
            complete_with_result(cx.start_next_undo().is_ok())
        },
        ..DEFAULT_SCRIPT
    });
    let stub = Stub::complete_after_delay("1s", 1).with_undo(Stub::complete_after_delay("1s", ()));
    assert_eq!(
        case.with_stub("branches/0", stub)
            .assert_fault("plugin.misuse")
            .started_children
            .len(),
        1
    );
}

#[test]
fn receive_after_cancel_is_misuse() {
    let case = Case::from_script(Script {
        execute: |_, cx| {
            cx.receive("inbox")?;
            wait_for_events(1)
        },
        cancel: |_, cx, _| complete_with_result(cx.receive("inbox").is_ok()),
        ..DEFAULT_SCRIPT
    });
    case.with_cancel("1m").assert_fault("plugin.misuse");
}

#[test]
fn waiting_without_waits_is_stuck() {
    Case::from_execute(|_, _| wait_for_events(1)).assert_fault("plugin.stuck");
    let after_cancelling_timer = Case::from_execute(|_, cx| {
        let timer = cx.sleep(Duration::from_secs(1))?;
        cx.cancel(timer);
        wait_for_events(1)
    });
    after_cancelling_timer.assert_fault("plugin.stuck");
    let after_last_event = Case::from_execute(|_, cx| {
        cx.sleep(Duration::from_secs(1))?;
        wait_for_events(2)
    });
    after_last_event.assert_fault("plugin.stuck");
}

#[test]
fn unserializable_state_raises_plugin_state() {
    let case = Case::from_execute(|_, cx| {
        cx.receive("inbox")?;
        Ok(Status::Waiting(State {
            unserializable: Some(()),
            ..State::default()
        }))
    });
    case.assert_fault("plugin.state");
}
