//! Cancellation of a step, and of its children and waits.

use super::activities::{CallResult, DEFAULT_SCRIPT, Script, Scripted, count_event, wait_for_events};
use super::case::{Case, Stub};
use wend_sdk::prelude::*;

fn start_child_and_shielded_child(step: &Scripted, cx: &mut Context) -> CallResult {
    step.get_branch(cx, 0).start(cx, 0)?;
    step.get_branch(cx, 1).start_shielded(cx, 1)?;
    wait_for_events(2)
}

fn add_child_stubs(case: Case) -> Case {
    case.with_stub("branches/0", Stub::new_without_result())
        .with_stub("branches/1", Stub::complete_after_delay("1h", 1))
}

fn receive_message(_: &Scripted, cx: &mut Context) -> CallResult {
    cx.receive("inbox")?;
    wait_for_events(1)
}

#[test]
fn cancelled_step_awaits_shielded_child() {
    let observation = add_child_stubs(Case::from_execute(start_child_and_shielded_child))
        .with_cancel("1m")
        .assert_step_cancelled();
    assert_eq!(observation.elapsed, Duration::from_secs(3600));
    assert_eq!(observation.cancelled_children, ["branches/0"]);
}

#[test]
fn cancel_callback_precedes_outcomes_of_children() {
    let case = Case::from_script(Script {
        execute: start_child_and_shielded_child,
        resume: |_, _, state, _| Ok(Status::Waiting(state)),
        cancel: |_, _, state| Ok(Status::Waiting(state)),
        ..DEFAULT_SCRIPT
    });
    let observation = add_child_stubs(case).with_cancel("1m").assert_step_cancelled();
    assert_eq!(
        observation.list_callbacks(),
        ["execute", "cancel -", "child 0 cancelled", "child 1 1"]
    );
}

#[test]
fn cancel_children_skips_shielded_child() {
    let case = Case::from_script(Script {
        execute: |step, cx| {
            start_child_and_shielded_child(step, cx)?;
            cx.sleep(Duration::from_secs(1))?;
            wait_for_events(3)
        },
        resume: |_, cx, state, _| {
            cx.cancel_children();
            count_event(state)
        },
        ..DEFAULT_SCRIPT
    });
    let observation = add_child_stubs(case).assert_result(());
    assert_eq!(
        observation.list_callbacks(),
        ["execute", "timer", "child 0 cancelled", "child 1 1"]
    );
}

#[test]
fn cancel_children_keeps_result_of_completed_child() {
    let case = Case::from_script(Script {
        execute: |step, cx| {
            step.get_branch(cx, 0).start(cx, 0)?;
            step.get_branch(cx, 1).start(cx, 1)?;
            wait_for_events(2)
        },
        resume: |_, cx, state, _| {
            cx.cancel_children();
            count_event(state)
        },
        ..DEFAULT_SCRIPT
    });
    let case = case
        .with_stub("branches/0", Stub::complete_after_delay("0s", 1))
        .with_stub("branches/1", Stub::complete_after_delay("0s", 2));
    assert_eq!(
        case.assert_result(()).list_callbacks(),
        ["execute", "child 0 1", "child 1 2"]
    );
}

#[test]
fn cancelled_timer_receive_and_task_report_no_event() {
    let case = Case::from_execute(|_, cx| {
        let task = cx.start_task("double-number", &json!({"number": 1}))?;
        for ticket in [task, cx.sleep(Duration::from_secs(1))?, cx.receive("inbox")?] {
            cx.cancel(ticket);
        }
        cx.sleep(Duration::from_secs(60))?;
        wait_for_events(1)
    });
    assert_eq!(
        case.with_message("2s", "inbox", 1).assert_result(()).elapsed,
        Duration::from_secs(60)
    );
}

#[test]
fn cancelled_step_may_wait_for_grace_period() {
    let case = Case::from_script(Script {
        execute: receive_message,
        cancel: |_, cx, state| {
            cx.sleep(Duration::from_secs(60))?;
            Ok(Status::Waiting(state))
        },
        resume: |_, _, _, _| Ok(Status::Cancelled),
        ..DEFAULT_SCRIPT
    });
    assert_eq!(
        case.with_cancel("1m").assert_step_cancelled().elapsed,
        Duration::from_secs(120)
    );
}

#[test]
fn wait_beyond_grace_period_raises_plugin_cancel() {
    let case = Case::from_script(Script {
        execute: receive_message,
        cancel: |_, cx, state| {
            cx.sleep(Duration::from_secs(61))?;
            Ok(Status::Waiting(state))
        },
        ..DEFAULT_SCRIPT
    });
    assert_eq!(
        case.with_cancel("1m").assert_fault("plugin.cancel").elapsed,
        Duration::from_secs(120)
    );
}

#[test]
fn cancelled_step_without_waits_closes_instead_of_being_stuck() {
    let script = Script {
        execute: receive_message,
        cancel: |_, _, state| Ok(Status::Waiting(state)),
        ..DEFAULT_SCRIPT
    };
    Case::from_script(script).with_cancel("1m").assert_step_cancelled();
}

#[test]
fn cancel_propagates_to_awaited_callee() {
    let case = Case::from_standard_activity("call", json!({"workflow": "callee"}));
    assert_eq!(
        case.with_cancel("1m").assert_step_cancelled().elapsed,
        Duration::from_secs(60)
    );
}

#[test]
fn timeout_cancels_its_body() {
    let case =
        Case::from_standard_activity("timeout", json!({"after": "1m"})).with_stub("do", Stub::new_without_result());
    assert_eq!(case.assert_fault("timeout").cancelled_children, ["do"]);
}

#[test]
fn race_cancels_losing_branch() {
    let case = Case::from_standard_activity("race", json!({}))
        .with_stub("branches/0/wait", Stub::new_without_result())
        .with_stub("branches/1/wait", Stub::complete_after_delay("1m", "winner"));
    assert_eq!(case.assert_result("winner").cancelled_children, ["branches/0/wait"]);
}
