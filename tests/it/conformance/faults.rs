//! The search for a fault's handler, and the unwinding that follows.

use super::activities::{CallResult, DEFAULT_SCRIPT, Script, Scripted, wait_for_events};
use super::case::{Case, Stub};
use super::observation::StepStatus;
use wend_sdk::prelude::*;

fn start_two_children(step: &Scripted, cx: &mut Context) -> CallResult {
    step.get_branch(cx, 0).start(cx, 0)?;
    step.get_branch(cx, 1).start(cx, 1)?;
    wait_for_events(2)
}

/// The first child completes after an hour, and the second raises `fault` after a minute.
fn create_faulting_child_case(script: Script, fault: Fault) -> Case {
    Case::from_script(Script {
        execute: start_two_children,
        ..script
    })
    .with_stub("branches/0", Stub::complete_after_delay("1h", 1))
    .with_stub("branches/1", Stub::fault_after_delay("1m", fault))
}

#[test]
fn faulted_callback_discards_commands_and_keeps_logs() {
    let case = Case::from_execute(|step, cx| {
        step.get_branch(cx, 0).start(cx, 0)?;
        Err(Fault::permanent("own", ""))
    });
    let observation = case
        .with_stub("branches/0", Stub::new_without_result())
        .assert_fault("own");
    assert_eq!(observation.started_children, []);
    assert_eq!(observation.list_callbacks(), ["execute"]);
}

#[test]
fn handled_fault_resumes_activity_and_keeps_siblings() {
    let script = Script {
        fault: |_, _| Verdict::Handle,
        ..DEFAULT_SCRIPT
    };
    let observation = create_faulting_child_case(script, Fault::new("child", "")).assert_result(());
    assert_eq!(
        observation.list_callbacks(),
        ["execute", "fault child", "child 1 child", "child 0 1"]
    );
}

#[test]
fn passed_retryable_fault_stops_step_without_cancelling() {
    let observation = create_faulting_child_case(DEFAULT_SCRIPT, Fault::new("child", "")).assert_fault("child");
    assert_eq!(observation.list_callbacks(), ["execute", "fault child"]);
    assert!(observation.cancelled_children.is_empty());
}

#[test]
fn passed_permanent_fault_cancels_activity_with_cause() {
    let script = Script {
        cancel: |_, _, state| Ok(Status::Waiting(state)),
        ..DEFAULT_SCRIPT
    };
    let observation = create_faulting_child_case(script, Fault::permanent("child", "")).assert_fault("child");
    let expected = [
        "execute",
        "fault child",
        "cancel child",
        "child 1 cancelled",
        "child 0 cancelled",
    ];
    assert_eq!(observation.list_callbacks(), expected);
}

#[test]
fn fault_in_cancel_callback_does_not_replace_cause() {
    let script = Script {
        cancel: |_, _, _| Err(Fault::new("later", "")),
        ..DEFAULT_SCRIPT
    };
    create_faulting_child_case(script, Fault::permanent("child", "")).assert_fault("child");
}

#[test]
fn failed_evaluation_in_fault_callback_is_raised() {
    let script = Script {
        fault: |step, cx| {
            _ = cx.or_null(&step.value);
            Verdict::Handle
        },
        ..DEFAULT_SCRIPT
    };
    create_faulting_child_case(script, Fault::new("child", ""))
        .with_failing_expression("value")
        .assert_fault("expression");
}

#[test]
fn violation_in_fault_callback_is_raised() {
    let script = Script {
        fault: |_, cx| {
            cx.cancel(Ticket(u64::MAX));
            Verdict::Pass
        },
        ..DEFAULT_SCRIPT
    };
    create_faulting_child_case(script, Fault::permanent("child", "")).assert_fault("plugin.misuse");
}

fn create_try_finally_case(body: Stub, finally: Stub) -> Case {
    Case::from_standard_activity("try", json!({}))
        .with_stub("do", body)
        .with_stub("finally", finally)
}

#[test]
fn cleanup_slot_runs_after_permanent_fault_only() {
    for (fault, expected_child_count) in [(Fault::permanent("body", ""), 2), (Fault::new("body", ""), 1)] {
        let case = create_try_finally_case(
            Stub::fault_after_delay("1s", fault),
            Stub::complete_after_delay("1s", ()),
        );
        assert_eq!(case.assert_fault("body").started_children.len(), expected_child_count);
    }
}

#[test]
fn fault_in_cleanup_stops_cancelled_step() {
    let case = create_try_finally_case(
        Stub::new_without_result(),
        Stub::fault_after_delay("1s", Fault::permanent("cleanup", "")),
    );
    case.with_cancel("1m").assert_fault("cleanup");
}

#[test]
fn cancelled_saga_without_undos_closes() {
    let case = Case::from_standard_activity("saga", json!({})).with_stub("do", Stub::new_without_result());
    case.with_cancel("1m").assert_step_cancelled();
}

#[test]
fn saga_without_undos_reraises_fault_uncompensated() {
    for fault in [Fault::permanent("body", ""), Fault::new("body", "")] {
        let case =
            Case::from_standard_activity("saga", json!({})).with_stub("do", Stub::fault_after_delay("1s", fault));
        assert_eq!(
            case.assert_conformance().status,
            StepStatus::Faulted {
                code: "body".into(),
                is_compensated: false
            }
        );
    }
}

/// The first child registers `undo`, and the second then raises `fault`, which the activity handles like a saga.
fn create_compensating_case(undo: Stub, fault: Fault) -> Case {
    let case = Case::from_script(Script {
        execute: |step, cx| {
            cx.collect_undos();
            start_two_children(step, cx)
        },
        fault: |_, _| Verdict::Handle,
        resume: |_, cx, mut state, event| {
            state.pending_count = state.pending_count.saturating_sub(1);
            if state.pending_count > 0 || cx.start_next_undo()?.is_some() {
                return Ok(Status::Waiting(state));
            }
            Err(Fault::new("compensated", format!("{event:?}")))
        },
        ..DEFAULT_SCRIPT
    });
    case.with_stub("branches/0", Stub::complete_after_delay("1s", 1).with_undo(undo))
        .with_stub("branches/1", Stub::fault_after_delay("2s", fault))
}

#[test]
fn fault_after_undo_is_marked_compensated() {
    let observation =
        create_compensating_case(Stub::complete_after_delay("1s", ()), Fault::new("child", "")).assert_conformance();
    assert_eq!(
        observation.status,
        StepStatus::Faulted {
            code: "compensated".into(),
            is_compensated: true
        }
    );
}

#[test]
fn defect_bypasses_collector_with_undos() {
    let case = create_compensating_case(Stub::complete_after_delay("1s", ()), Fault::new("value.type", ""));
    assert_eq!(
        case.assert_fault("value.type").list_callbacks(),
        ["execute", "child 0 1"]
    );
}

#[test]
fn fault_in_undo_bypasses_handler() {
    let undo = Stub::fault_after_delay("1s", Fault::permanent("undo", ""));
    let observation = create_compensating_case(undo, Fault::new("child", "")).assert_fault("undo");
    assert_eq!(observation.list_callbacks().last(), Some(&"child 1 child"));
}
