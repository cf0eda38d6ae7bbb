//! Pins the saved state of every activity. Running instances use the host's current build of this crate, so a name in
//! these golden values can never change: rename a field or a variant only with `#[serde(rename)]`.

use crate::{branch, delay, for_each, handle, messages, operations, parallel, primitives, race, saga};
use crate::{state_machine, timeout, try_catch};
use wend_sdk::testing::assert_state_format;
use wend_sdk::{Json, json};

const FAULT: &str = r#"{"code":"a.b","message":"c","data":null,"retryable":true,"step":"d"}"#;

fn list_outcomes() -> [Json; 3] {
    [
        json!({"Completed": {"Inline": "1"}}),
        json!("Cancelled"),
        json!({"Faulted": FAULT}),
    ]
}

#[test]
fn stateless_activities_save_nil() {
    assert_state_format::<primitives::Sequence>(Json::Null);
    assert_state_format::<primitives::Set>(Json::Null);
    assert_state_format::<primitives::Log>(Json::Null);
    assert_state_format::<primitives::Throw>(Json::Null);
    assert_state_format::<branch::If>(Json::Null);
    assert_state_format::<branch::Switch>(Json::Null);
    assert_state_format::<branch::While>(Json::Null);
    assert_state_format::<delay::Delay>(Json::Null);
}

#[test]
fn operation_state_is_optional_ticket() {
    for state in [json!(7), Json::Null] {
        assert_state_format::<messages::Send>(state.clone());
        assert_state_format::<operations::Call>(state.clone());
        assert_state_format::<operations::Emit>(state.clone());
        assert_state_format::<operations::RecordGet>(state.clone());
        assert_state_format::<operations::RecordSet>(state.clone());
        assert_state_format::<operations::Suspend>(state.clone());
        assert_state_format::<operations::Terminate>(state);
    }
}

#[test]
fn receive_state_is_queue_name() {
    assert_state_format::<messages::Receive>(json!("orders"));
}

#[test]
fn timeout_state_is_boolean() {
    assert_state_format::<timeout::Timeout>(json!(true));
}

#[test]
fn for_each_state_format_is_stable() {
    assert_state_format::<for_each::ForEach>(json!({
        "items": {"Inline": "[1,2]"}, "results": {"Held": 4}, "name": "item", "next": 1, "end": 2, "running": 1,
        "most": u64::MAX, "collect": true, "gap": 200_000, "not_before": 1_893_456_000_000_000_i64, "timer": 9,
    }));
}

#[test]
fn handle_state_format_is_stable() {
    assert_state_format::<handle::Handle>(json!({
        "body": 3, "result": {"Inline": "1"}, "waits": [4, 5], "waiting": 2, "due": [[1, {"Held": 6}]], "serving": 7,
        "started": 3, "drain": {"cutoff": 1000, "timer": 8, "restarted_waits": [5]},
    }));
}

#[test]
fn parallel_state_format_is_stable() {
    assert_state_format::<parallel::Parallel>(json!({"results": {"Held": 4}, "left": 2}));
}

#[test]
fn race_state_format_is_stable() {
    assert_state_format::<race::Race>(json!({"Racing": {"left": 2, "winner": [1, {"Inline": "1"}]}}));
    assert_state_format::<race::Race>(json!("Won"));
}

#[test]
fn saga_state_format_is_stable() {
    assert_state_format::<saga::Saga>(json!("Running"));
    assert_state_format::<saga::Saga>(json!("Cancelling"));
    for outcome in list_outcomes() {
        assert_state_format::<saga::Saga>(json!({"Undoing": outcome}));
    }
}

#[test]
fn state_machine_state_format_is_stable() {
    let transition = json!([1, {"Inline": "null"}]);
    for phase in [
        json!("Entering"),
        json!("Waiting"),
        json!({"Stopping": transition}),
        json!({"Exiting": transition}),
        json!({"Moving": transition}),
    ] {
        let state = json!({"at": "open", "phase": phase, "waits": 2, "started": 3});
        assert_state_format::<state_machine::StateMachine>(state);
    }
}

#[test]
fn try_state_format_is_stable() {
    let finally_phases = list_outcomes().map(|outcome| json!({"Finally": outcome}));
    for phase in [json!("Body"), json!("Handler")].into_iter().chain(finally_phases) {
        assert_state_format::<try_catch::Try>(json!({"phase": phase, "cancelled": true}));
    }
}
