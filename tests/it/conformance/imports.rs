//! Valid uses of each `raw::Host` import.

use super::activities::{self, DEFAULT_SCRIPT, Script, State, complete_with_result, wait_for_events};
use super::case::{Case, Stub};
use super::observation::StepStatus;
use wend_sdk::prelude::*;

#[test]
fn shape_describes_each_kind_of_property() {
    let case = Case::from_execute(|_, cx| {
        let paths = [
            "value",
            "delay",
            "branches",
            "branches/0",
            "branches/1",
            "set",
            "unknown",
        ];
        let shapes = paths.map(|path| format!("{:?}", cx.as_raw_host().shape(path)));
        complete_with_result(shapes.join(" "))
    });
    case.with_stub("branches/0", Stub::new_without_result())
        .assert_result("Absent Leaf Items(1) Leaf Absent Absent Absent");
}

#[test]
fn evaluate_returns_literals_and_converts_durations() {
    let case = Case::from_execute(|step, cx| {
        let value = cx.optional(&step.value)?;
        complete_with_result(json!([value, step.delay.get(cx)?]))
    });
    let case = case
        .with_property("value", json!({"key": [1, "text"]}))
        .with_property("delay", "2s");
    case.assert_result(json!([{"key": [1, "text"]}, 2_000_000]));
}

#[test]
fn evaluate_returns_expression_fault() {
    let case = Case::from_execute(|step, cx| complete_with_result(cx.or_null(&step.value)?));
    case.with_failing_expression("value").assert_fault("expression");
}

#[test]
fn assign_sets_declared_variables() {
    let case = Case::from_execute(|step, cx| {
        step.set.as_ref().unwrap().apply(cx)?;
        complete_with_result(step.set.is_some())
    });
    let variables = json!({"total": 5, "tags": ["a"]});
    let observation = case.with_property("set", variables.clone()).assert_result(true);
    assert_eq!(observation.variables, variables);
}

#[test]
fn random_returns_distinct_numbers() {
    Case::from_execute(|_, cx| complete_with_result(cx.random() != cx.random())).assert_result(true);
}

#[test]
fn log_and_note_truncate_long_text() {
    let case = Case::from_execute(|_, cx| {
        cx.log(Level::Warn, &"x ".repeat(5000));
        cx.note(&"y ".repeat(100));
        cx.receive("inbox")?;
        wait_for_events(1)
    });
    let observation = case.assert_conformance();
    assert_eq!(
        observation.status,
        StepStatus::Waiting {
            note: Some(format!("{}…", "y ".repeat(64)))
        }
    );
    assert_eq!(observation.log_lines[1], format!("{}…", "x ".repeat(4096)));
}

#[test]
fn list_imports_read_and_write_items() {
    let case = Case::from_execute(|step, cx| {
        let items = cx.or_null(&step.value)?;
        let length = cx.length(&items)?;
        let list = cx.new_list()?;
        let last_item = cx.item(&items, length - 1)?;
        cx.put(&list, 2, last_item)?;
        cx.put(&list, 0, length.into())?;
        complete_with_result(list)
    });
    case.with_property("value", json!(["a", {"b": 1}]))
        .assert_result(json!([2, null, {"b": 1}]));
}

#[test]
fn list_imports_reject_wrong_type_and_index() {
    Case::from_execute(|_, cx| complete_with_result(cx.length(&"text".into())?)).assert_fault("value.type");
    Case::from_execute(|_, cx| complete_with_result(cx.item(&5.into(), 0)?)).assert_fault("value.type");
    Case::from_execute(|_, cx| complete_with_result(cx.item(&json!([1]).into(), 1)?)).assert_fault("value.index");
}

#[test]
fn held_value_in_state_is_readable_in_next_callback() {
    let case = Case::from_script(Script {
        execute: |step, cx| {
            cx.sleep(Duration::from_secs(1))?;
            Ok(Status::Waiting(State {
                value: Some(cx.or_null(&step.value)?),
                ..State::default()
            }))
        },
        resume: |_, cx, state, _| complete_with_result(cx.read::<String>(&state.value.unwrap())?.len()),
        ..DEFAULT_SCRIPT
    });
    case.with_property("value", "x".repeat(5000)).assert_result(5000);
}

#[test]
fn start_reports_occurrence_and_result() {
    let case = Case::from_execute(|step, cx| {
        step.get_branch(cx, 0).start(cx, 7)?;
        wait_for_events(1)
    });
    let observation = case
        .with_stub("branches/0", Stub::complete_after_delay("1m", "result"))
        .assert_result(());
    assert_eq!(observation.list_callbacks(), ["execute", r#"child 7 "result""#]);
}

#[test]
fn send_enqueues_message_for_receive() {
    let case = Case::from_execute(|_, cx| {
        cx.send("inbox", "own".into())?;
        cx.receive("inbox")?;
        wait_for_events(1)
    });
    assert!(case.assert_result(()).list_callbacks()[1].ends_with(r#""own""#));
}

#[test]
fn start_task_reports_result_and_input_fault() {
    let case = Case::from_execute(|_, cx| {
        cx.start_task("double-number", &json!({"number": 4}))?;
        cx.start_task("double-number", &json!({"number": "four"}))?;
        wait_for_events(2)
    });
    assert_eq!(
        case.assert_result(()).list_callbacks(),
        ["execute", "task 8", "task value.type"]
    );
}

#[test]
fn plain_task_completes_without_callbacks() {
    Case::new(activities::plugin(), "double-number", json!({"number": 4})).assert_result(8);
}

#[test]
fn request_reports_response() {
    let case = Case::from_execute(|_, cx| {
        cx.request("call", &json!({"workflow": "callee"}))?;
        wait_for_events(1)
    });
    assert_eq!(
        case.assert_result(()).list_callbacks(),
        ["execute", r#"task "callee output""#]
    );
}

#[test]
fn start_next_undo_runs_collected_undo_once() {
    let case = Case::from_script(Script {
        execute: |step, cx| {
            cx.collect_undos();
            step.get_branch(cx, 0).start(cx, 0)?;
            wait_for_events(1)
        },
        resume: |_, cx, state, _| match cx.start_next_undo()? {
            Some(_) => Ok(Status::Waiting(state)),
            None => complete_with_result("undone"),
        },
        ..DEFAULT_SCRIPT
    });
    let stub = Stub::complete_after_delay("1m", 1).with_undo(Stub::complete_after_delay("1m", ()));
    let observation = case.with_stub("branches/0", stub).assert_result("undone");
    assert_eq!(
        observation.started_children[1],
        (Duration::from_secs(60), "undo".into())
    );
}
