use super::action::{Action, InstanceSummary, TurnJob, TurnReport};
use super::idle_cache::{MAX_CACHE_BYTES, MAX_IDLE_TIME, MIN_CACHED_INSTANCE_BYTES};
use super::machine::SchedulerState;
use super::policy::SchedulerPolicy;
use super::quarantine::MAX_OBSERVATION_TIME;
use super::wake_sources::{Wake, WakePages, WakeWait};
use super::wakes::MAX_CONCURRENT_WAKES;
use crate::config::RuntimeConfig;
use crate::instance::{Input, InstanceEntry, TurnMode};
use crate::model::{OutboxMessage, get_shard};
use crate::storage::{StoreKey, TimerTarget};
use futures_util::future::AbortHandle;
use std::sync::Arc;
use std::time::{Duration, Instant};
use wend_engine::Signal;
use wend_engine::{Native, Task};
use wend_sdk::{Attempt, Ticket, Timestamp};

const NOW: Timestamp = Timestamp(1_000);

fn create_state(max_running: usize, max_resident: usize) -> SchedulerState {
    let config = RuntimeConfig {
        max_running,
        max_resident,
        ..RuntimeConfig::default()
    };
    SchedulerState::new(SchedulerPolicy::for_concurrent_host(&config), false, Instant::now())
}

fn create_shared_state(max_running: usize) -> SchedulerState {
    let config = RuntimeConfig {
        max_running,
        ..RuntimeConfig::default()
    };
    SchedulerState::new(SchedulerPolicy::for_concurrent_host(&config), true, Instant::now())
}

#[expect(clippy::vec_box, reason = "`complete_fetch` takes the boxes back")]
fn take_fetches(state: &mut SchedulerState) -> Vec<Box<InstanceEntry>> {
    let to_entry = |action| match action {
        Action::FetchRow(entry) => Some(entry),
        Action::RunTurn(_) => panic!("a turn started before its fetch"),
        _ => None,
    };
    take_actions(state).into_iter().filter_map(to_entry).collect()
}

fn enqueue_message(state: &mut SchedulerState, id: &str) {
    let input = Input::Message(Vec::new(), OutboxMessage::Signal(Signal::Resume));
    assert!(
        state.enqueue_input(id.into(), input).is_none(),
        "the input of {id} was rejected"
    );
}

fn take_actions(state: &mut SchedulerState) -> Vec<Action> {
    std::iter::from_fn(|| state.take_action()).collect()
}

fn take_turns(state: &mut SchedulerState) -> Vec<TurnJob> {
    let to_turn = |action| match action {
        Action::RunTurn(job) => Some(job),
        _ => None,
    };
    take_actions(state).into_iter().filter_map(to_turn).collect()
}

/// Takes the only turn that is ready, which must be that of the instance `id`.
fn take_turn(state: &mut SchedulerState, id: &str) -> TurnJob {
    let mut turns = take_turns(state);
    assert_eq!(list_ids(&turns), [id]);
    turns.remove(0)
}

fn list_ids(turns: &[TurnJob]) -> Vec<&str> {
    turns.iter().map(|turn| &*turn.entry.id).collect()
}

fn create_report(job: TurnJob, summary: InstanceSummary) -> TurnReport {
    TurnReport {
        entry: job.entry,
        summary,
        started_tasks: Vec::new(),
        aborted_tasks: Vec::new(),
        unapplied_inputs: Default::default(),
        has_more_work: summary.has_work,
    }
}

fn finish_turn(state: &mut SchedulerState, job: TurnJob, summary: InstanceSummary) {
    state.finish_execution();
    state.complete_turn(create_report(job, summary), NOW);
}

/// Completes `job` with one started task, and returns the handle that shows whether the task is aborted.
fn finish_turn_with_task(state: &mut SchedulerState, job: TurnJob) -> AbortHandle {
    let summary = InstanceSummary {
        is_running: true,
        ..InstanceSummary::default()
    };
    let mut report = create_report(job, summary);
    report.started_tasks.push(Task {
        ticket: Ticket(1),
        step: "do".into(),
        plugin: Arc::new(Native::new(wend_std::plugin())),
        name: "work".into(),
        input: "null".into(),
        attempt: Attempt {
            idempotency_key: "key".into(),
            number: 1,
        },
        secrets: Vec::new(),
    });
    state.finish_execution();
    state.complete_turn(report, NOW);
    match state.take_action() {
        Some(Action::StartTask(job)) => job.abort_registration.handle(),
        _ => panic!("expected the start of the task"),
    }
}

fn create_timer_wakes(count: usize) -> Vec<Wake> {
    (0..count)
        .map(|index| Wake::Timer {
            id: format!("timer-{index}").into(),
            deadline: NOW,
        })
        .collect()
}

fn has_quiescence_notification(actions: &[Action]) -> bool {
    actions.iter().any(|action| matches!(action, Action::NotifyQuiescent))
}

#[test]
fn turns_start_in_arrival_order_up_to_max_running() {
    let mut state = create_state(2, 100);
    for id in ["c", "a", "c", "b"] {
        enqueue_message(&mut state, id);
    }
    let turns = take_turns(&mut state);
    assert_eq!(list_ids(&turns), ["c", "a"]);
    assert_eq!(turns[0].inputs.len(), 2);
    state.finish_execution();
    take_turn(&mut state, "b");
}

#[test]
fn input_waits_until_the_previous_turn_is_durable() {
    let mut state = create_state(8, 100);
    enqueue_message(&mut state, "a");
    let first_turn = take_turn(&mut state, "a");
    enqueue_message(&mut state, "a");
    state.finish_execution();
    assert!(take_turns(&mut state).is_empty());
    state.complete_turn(create_report(first_turn, InstanceSummary::default()), NOW);
    assert_eq!(take_turn(&mut state, "a").inputs.len(), 1);
}

#[test]
fn busy_instance_continues_after_the_queued_instances() {
    let mut state = create_state(1, 100);
    enqueue_message(&mut state, "busy");
    enqueue_message(&mut state, "other");
    let busy_turn = take_turn(&mut state, "busy");
    finish_turn(
        &mut state,
        busy_turn,
        InstanceSummary {
            is_running: true,
            has_work: true,
            ..InstanceSummary::default()
        },
    );
    let other_turn = take_turn(&mut state, "other");
    finish_turn(&mut state, other_turn, InstanceSummary::default());
    take_turn(&mut state, "busy");
}

#[test]
fn only_large_idle_instances_stay_resident_until_they_expire() {
    let mut state = create_state(1, 100);
    for (id, estimated_bytes) in [
        ("small", MIN_CACHED_INSTANCE_BYTES),
        ("large", MIN_CACHED_INSTANCE_BYTES + 1),
    ] {
        enqueue_message(&mut state, id);
        let turn = take_turn(&mut state, id);
        finish_turn(
            &mut state,
            turn,
            InstanceSummary {
                estimated_bytes,
                ..InstanceSummary::default()
            },
        );
    }
    assert!(state.get_entry("small").is_none());
    state.advance_time(state.monotonic_now + MAX_IDLE_TIME);
    assert!(state.get_entry("large").is_some());
    state.advance_time(state.monotonic_now + Duration::from_millis(1));
    assert_eq!(state.count_resident(), 0);
}

#[test]
fn idle_cache_evicts_the_oldest_instance_when_too_large() {
    let mut state = create_state(1, 100);
    for id in ["first", "second", "third"] {
        enqueue_message(&mut state, id);
        let turn = take_turn(&mut state, id);
        finish_turn(
            &mut state,
            turn,
            InstanceSummary {
                estimated_bytes: MAX_CACHE_BYTES / 2,
                ..InstanceSummary::default()
            },
        );
    }
    assert!(state.get_entry("first").is_none());
    assert_eq!(state.count_resident(), 2);
}

#[test]
fn wakes_in_progress_are_limited() {
    let mut state = create_state(1_024, 10_000);
    state.queue_wakes(create_timer_wakes(MAX_CONCURRENT_WAKES + 5));
    let mut turns = take_turns(&mut state);
    assert_eq!(turns.len(), MAX_CONCURRENT_WAKES);
    assert_eq!(state.begin_wake_poll(NOW).err(), Some(WakeWait::Backlog));
    finish_turn(&mut state, turns.remove(0), InstanceSummary::default());
    assert_eq!(take_turns(&mut state).len(), 1);
}

#[test]
fn wakes_are_throttled_past_twice_max_resident() {
    let mut state = create_state(100, 2);
    state.queue_wakes(create_timer_wakes(10));
    assert_eq!(take_turns(&mut state).len(), 4);
    assert_eq!(state.begin_wake_poll(NOW).err(), Some(WakeWait::Throttle));
    state.grant_throttle_credit();
    assert_eq!(take_turns(&mut state).len(), 1);
}

#[test]
fn timer_fires_again_after_clock_rollback_before_its_turn() {
    let mut state = create_state(1, 100);
    let deadline = Timestamp(NOW.0 + 1);
    let timer_key = StoreKey::Timer(deadline, TimerTarget::Instance("a")).encode();
    state.begin_wake_poll(deadline).ok().unwrap();
    state.finish_wake_poll(
        WakePages {
            recovery: None,
            timers: Some(vec![(timer_key.clone(), Vec::new())]),
        },
        deadline,
    );
    let turn = take_turn(&mut state, "a");
    finish_turn(
        &mut state,
        turn,
        InstanceSummary {
            deadline: Some(deadline),
            ..InstanceSummary::default()
        },
    );
    let scan = state.begin_wake_poll(NOW).ok().unwrap().timers.unwrap();
    assert!(scan.from <= timer_key);
}

#[test]
fn suspects_restart_their_tasks_one_at_a_time() {
    let mut state = create_state(8, 100);
    let suspect = InstanceSummary {
        is_running: true,
        has_interrupted_tasks: true,
        is_suspect: true,
        ..InstanceSummary::default()
    };
    for id in ["a", "b", "c"] {
        enqueue_message(&mut state, id);
    }
    for turn in take_turns(&mut state) {
        assert_eq!(turn.mode, TurnMode::ExecuteWithoutSuspects);
        finish_turn(&mut state, turn, suspect);
    }
    let turn = take_turn(&mut state, "a");
    assert_eq!(turn.mode, TurnMode::Execute);
    finish_turn(
        &mut state,
        turn,
        InstanceSummary {
            has_interrupted_tasks: false,
            ..suspect
        },
    );
    assert!(take_turns(&mut state).is_empty());

    // The task of `a` outlasts its observation, and that of `b` ends at once.
    state.advance_time(state.monotonic_now + MAX_OBSERVATION_TIME);
    let turn = take_turn(&mut state, "b");
    finish_turn(&mut state, turn, InstanceSummary::default());
    assert_eq!(take_turn(&mut state, "c").mode, TurnMode::Execute);
}

#[test]
fn draining_aborts_a_task_that_a_turn_in_progress_starts() {
    let mut state = create_state(1, 100);
    enqueue_message(&mut state, "a");
    let turn = take_turn(&mut state, "a");
    state.begin_drain();
    state.abort_all_tasks();
    let task = finish_turn_with_task(&mut state, turn);
    let turn = take_turn(&mut state, "a");
    assert!(task.is_aborted());
    assert_eq!(turn.mode, TurnMode::InputsOnly);
    assert!(!state.is_quiescent());
    finish_turn(&mut state, turn, InstanceSummary::default());
    assert!(has_quiescence_notification(&take_actions(&mut state)));
    assert!(state.is_quiescent());
}

#[test]
fn handover_keeps_a_shard_until_its_tasks_are_aborted_and_that_is_durable() {
    let now = Instant::now();
    let abort_at = now + Duration::from_secs(3);
    let mut state = create_shared_state(32);
    let shard = get_shard("a");
    state.acquire_shards(&[shard], Vec::new());
    enqueue_message(&mut state, "a");
    let entry = take_fetches(&mut state).remove(0);
    state.complete_fetch(entry);
    let turn = take_turn(&mut state, "a");
    let task = finish_turn_with_task(&mut state, turn);

    state.begin_handover(1, Some(abort_at));
    let message = Input::Message(Vec::new(), OutboxMessage::Signal(Signal::Resume));
    assert!(state.enqueue_input("a".into(), message).is_some());
    assert!(state.continue_handover(now).is_empty());
    assert!(take_turns(&mut state).is_empty() && !task.is_aborted());

    assert!(state.continue_handover(abort_at).is_empty());
    let turn = take_turn(&mut state, "a");
    assert!(task.is_aborted());
    assert!(state.continue_handover(abort_at).is_empty());
    finish_turn(
        &mut state,
        turn,
        InstanceSummary {
            is_running: true,
            ..InstanceSummary::default()
        },
    );
    assert!(has_quiescence_notification(&take_actions(&mut state)));
    assert_eq!(state.continue_handover(abort_at), [shard]);
    assert_eq!(state.count_resident(), 0);
}

#[test]
fn stopping_aborts_tasks_and_rejects_inputs() {
    let mut state = create_state(1, 100);
    enqueue_message(&mut state, "a");
    let turn = take_turn(&mut state, "a");
    let task = finish_turn_with_task(&mut state, turn);
    drop(state.stop_scheduling());
    assert!(task.is_aborted());
    assert!(state.enqueue_input("a".into(), Input::TasksAborted).is_some());
}

#[test]
fn running_instance_without_a_response_expires_from_memory() {
    let mut state = create_state(1, 100);
    enqueue_message(&mut state, "a");
    let turn = take_turn(&mut state, "a");
    finish_turn(
        &mut state,
        turn,
        InstanceSummary {
            is_running: true,
            ..InstanceSummary::default()
        },
    );
    assert_eq!(state.count_resident(), 1);
    state.advance_time(state.monotonic_now + 2 * MAX_IDLE_TIME);
    assert_eq!(state.count_resident(), 0);
}

#[test]
fn fetches_take_no_execution_slot() {
    let mut state = create_shared_state(1);
    state.acquire_shards(&Vec::from_iter(0..=u8::MAX), Vec::new());
    for id in ["a", "b", "c"] {
        enqueue_message(&mut state, id);
    }
    let mut entries = take_fetches(&mut state);
    assert_eq!(entries.len(), 3);
    state.complete_fetch(entries.remove(2));
    assert_eq!(take_turn(&mut state, "c").inputs.len(), 1);
}

#[test]
fn due_timers_precede_throttled_recovery() {
    let mut state = create_state(100, 1);
    enqueue_message(&mut state, "a");
    enqueue_message(&mut state, "b");
    state.restart_wake_scans();
    let scans = state.begin_wake_poll(NOW).ok().unwrap();
    assert!(scans.timers.is_some() && scans.recovery.is_none());
    state.finish_wake_poll(
        WakePages {
            recovery: None,
            timers: Some(Vec::new()),
        },
        NOW,
    );
    assert!(state.begin_wake_poll(NOW).ok().unwrap().recovery.is_some());
}
