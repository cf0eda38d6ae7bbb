//! Callbacks at and beyond each limit.

use super::activities::{CallResult, DEFAULT_SCRIPT, Script, Scripted, State, complete_with_result, wait_for_events};
use super::case::{Case, Stub};
use super::observation::StepStatus;
use super::{host_runner, kit_runner};
use wend_sdk::prelude::*;
use wend_sdk::raw::rules;

/// Creates a JSON string of `byte_count` bytes, including its quotes.
fn create_string_value(byte_count: usize) -> Value {
    Value::Inline(format!("\"{}\"", " ".repeat(byte_count - 2)).into())
}

fn write_notes(cx: &mut Context, count: usize) -> CallResult {
    for _ in 0..count {
        cx.note("note");
    }
    complete_with_result(true)
}

#[test]
fn command_count_is_limited_per_callback() {
    Case::from_execute(|_, cx| write_notes(cx, rules::MAX_COMMANDS_PER_CALL)).assert_result(true);
    Case::from_execute(|_, cx| write_notes(cx, rules::MAX_COMMANDS_PER_CALL + 1)).assert_fault("limit.asks");
}

#[test]
fn consecutive_cancel_children_calls_count_as_one_command() {
    let case = Case::from_execute(|_, cx| {
        for _ in 0..=rules::MAX_COMMANDS_PER_CALL {
            cx.cancel_children();
        }
        complete_with_result(true)
    });
    case.assert_result(true);
}

#[test]
fn wait_count_is_limited_across_callbacks() {
    let case = Case::from_script(Script {
        execute: |_, cx| {
            for _ in 0..rules::MAX_COMMANDS_PER_CALL {
                cx.sleep(Duration::from_secs(1))?;
            }
            wait_for_events(1)
        },
        resume: |_, cx, _, _| {
            cx.receive("inbox")?;
            cx.log(Level::Info, "replaced the fired timer");
            complete_with_result(cx.receive("inbox").is_ok())
        },
        ..DEFAULT_SCRIPT
    });
    assert_eq!(
        case.assert_fault("limit.asks").log_lines.last().unwrap(),
        "replaced the fired timer"
    );
}

fn create_lists(cx: &mut Context, count: usize) -> CallResult {
    for _ in 0..count {
        _ = cx.new_list();
    }
    complete_with_result(true)
}

#[test]
fn held_values_count_towards_value_bytes_per_callback() {
    const MAX_LIST_COUNT: usize = rules::MAX_VALUE_BYTES_PER_CALL / rules::HELD_VALUE_OVERHEAD_BYTES;
    Case::from_execute(|_, cx| create_lists(cx, MAX_LIST_COUNT)).assert_result(true);
    Case::from_execute(|_, cx| create_lists(cx, MAX_LIST_COUNT + 1)).assert_fault("limit.asks");
}

/// Logs up to `total_count` lines, including the line that `scripted` logs for the callback.
fn write_log_lines(cx: &mut Context, total_count: usize) -> CallResult {
    for _ in 1..total_count {
        cx.log(Level::Info, "line");
    }
    complete_with_result(true)
}

#[test]
fn log_lines_are_limited_per_callback() {
    Case::from_execute(|_, cx| write_log_lines(cx, rules::MAX_LOG_LINES_PER_CALL)).assert_result(true);
    Case::from_execute(|_, cx| write_log_lines(cx, rules::MAX_LOG_LINES_PER_CALL + 1)).assert_fault("limit.log");
}

fn save_text(cx: &mut Context, byte_count: usize) -> CallResult {
    cx.sleep(Duration::from_secs(1))?;
    Ok(Status::Waiting(State {
        text: " ".repeat(byte_count),
        ..State::default()
    }))
}

#[test]
fn state_size_is_limited() {
    Case::from_execute(|_, cx| save_text(cx, rules::MAX_STATE_BYTES - 100)).assert_result(());
    Case::from_execute(|_, cx| save_text(cx, rules::MAX_STATE_BYTES)).assert_fault("limit.state");
}

#[test]
fn value_size_is_limited() {
    Case::from_execute(|_, _| complete_with_result(create_string_value(rules::MAX_VALUE_BYTES + 1)))
        .assert_fault("limit.value");
    let case = Case::from_execute(|_, cx| {
        let fault = cx
            .send("inbox", create_string_value(rules::MAX_VALUE_BYTES + 1))
            .unwrap_err();
        complete_with_result(fault.code.clone())
    });
    case.assert_result("limit.value");
}

#[test]
fn list_length_is_limited() {
    let case = Case::from_execute(|_, cx| {
        let list = cx.new_list()?;
        cx.put(&list, rules::MAX_LIST_LENGTH - 1, 1.into())?;
        let fault = cx.put(&list, rules::MAX_LIST_LENGTH, 1.into()).unwrap_err();
        complete_with_result(json!([cx.length(&list)?, fault.code]))
    });
    case.assert_result(json!([rules::MAX_LIST_LENGTH, "limit.value"]));
}

#[test]
fn queue_count_is_limited() {
    let case = Case::from_script(Script {
        execute: |_, cx| {
            for index in 0..rules::MAX_QUEUES {
                cx.send(&index.to_string(), Value::null())?;
            }
            cx.sleep(Duration::from_secs(1))?;
            wait_for_events(1)
        },
        resume: |_, cx, _, _| {
            cx.send("0", Value::null())?;
            complete_with_result(cx.send("new queue", Value::null()).unwrap_err().code.clone())
        },
        ..DEFAULT_SCRIPT
    });
    case.assert_result("limit.inbox");
}

/// Starts as many children as one callback may, and sets a timer for the next callback.
fn start_child_batch(step: &Scripted, cx: &mut Context) -> CallResult {
    let branch = step.get_branch(cx, 0);
    for _ in 1..rules::MAX_COMMANDS_PER_CALL {
        branch.start(cx, 0)?;
    }
    cx.sleep(Duration::ZERO)?;
    wait_for_events(1)
}

/// A stub is one node in the kit and several in a host, so only the final status is comparable.
#[test]
#[ignore = "creates a million nodes in a host"]
fn live_node_count_is_limited() {
    let script = Script {
        execute: start_child_batch,
        resume: |step, cx, _, _| start_child_batch(step, cx),
        ..DEFAULT_SCRIPT
    };
    let case = Case::from_script(script).with_stub("branches/0", Stub::new_without_result());
    let expected_status = StepStatus::Faulted {
        code: "limit.live".into(),
        is_compensated: false,
    };
    assert_eq!(kit_runner::run_case(&case).status, expected_status);
    assert_eq!(host_runner::run_case(&case).status, expected_status);
}
