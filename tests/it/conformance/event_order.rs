//! The order of events that are ready at the same time.

use super::activities::{CallResult, Scripted, wait_for_events};
use super::case::{Case, Stub};
use wend_sdk::prelude::*;

fn list_event_kinds(case: Case) -> Vec<String> {
    let observation = case.assert_result(());
    let callbacks = observation.list_callbacks();
    callbacks[1..]
        .iter()
        .map(|callback| callback.split(' ').next().unwrap().to_owned())
        .collect()
}

#[test]
fn immediate_child_precedes_message_timer_and_new_task() {
    let case = Case::from_execute(|step, cx| {
        cx.start_task("double-number", &json!({"number": 1}))?;
        cx.sleep(Duration::ZERO)?;
        cx.receive("inbox")?;
        step.get_branch(cx, 0).start(cx, 0)?;
        wait_for_events(4)
    });
    let case = case
        .with_stub("branches/0", Stub::complete_after_delay("0s", 1))
        .with_message("0s", "inbox", 1);
    assert_eq!(list_event_kinds(case), ["child", "message", "timer", "task"]);
}

#[test]
fn message_at_deadline_precedes_timer() {
    let case = Case::from_execute(|_, cx| {
        cx.sleep(Duration::from_secs(60))?;
        cx.receive("inbox")?;
        wait_for_events(2)
    });
    assert_eq!(
        list_event_kinds(case.with_message("1m", "inbox", 1)),
        ["message", "timer"]
    );
}

#[test]
fn message_numbers_count_every_queue() {
    let case = Case::from_execute(|_, cx| {
        cx.receive("second")?;
        cx.receive("first")?;
        wait_for_events(2)
    });
    let case = case
        .with_message("1s", "unread", 0)
        .with_message("2s", "first", "a")
        .with_message("2s", "second", "b");
    let expected = [
        "execute",
        r#"message 2 2030-01-01T00:00:02Z "a""#,
        r#"message 3 2030-01-01T00:00:02Z "b""#,
    ];
    assert_eq!(case.assert_result(()).list_callbacks(), expected);
}

fn set_past_timer_and_receive(_: &Scripted, cx: &mut Context) -> CallResult {
    cx.sleep_until(Timestamp(0))?;
    cx.receive("inbox")?;
    wait_for_events(2)
}

#[test]
fn past_deadline_precedes_message_only_with_backdates_timers() {
    let create_case = || Case::from_execute(set_past_timer_and_receive).with_message("0s", "inbox", 1);
    assert_eq!(list_event_kinds(create_case()), ["message", "timer"]);
    assert_eq!(
        list_event_kinds(Case {
            activity: "backdating",
            ..create_case()
        }),
        ["timer", "message"]
    );
}

#[test]
fn for_each_starts_items_at_its_rate() {
    let case = Case::from_standard_activity(
        "for-each",
        json!({"in": [1, 2, 3], "concurrency": 2, "rate": "100/15m"}),
    );
    let observation = case
        .with_stub("do", Stub::complete_after_delay("20s", "done"))
        .assert_result(json!(vec!["done"; 3]));
    assert_eq!(observation.elapsed, Duration::from_secs(40));
}
