//! A guest that exceeds a limit, traps or misuses the ABI faults only its own step.

use super::support::{assert_step_faults, create_policy_with_limits, create_test_limits, create_test_policy};
use crate::sandbox_support::{
    MockServer, create_directory_with_files, create_sandbox_builder, patch_test_plugin, run_to_output, start_host,
    start_steps,
};
use std::time::Duration;
use wend_host::{Clock, InstanceInfo, Manual, MemoryStore, Signal, Start, Status, VirtualClock};

const SHORT_TIME_LIMIT: Duration = Duration::from_millis(100);

#[tokio::test]
async fn trap_faults_only_its_step() {
    let host = start_host(create_test_policy());
    for activity in ["in-turn", "in-task"] {
        for (behavior, expected_code, expected_cause) in [
            ("allocate", "limit.memory", "memory limit of 16 MiB"),
            ("recurse", "limit.stack", "its stack"),
            ("panic", "plugin.panic", "injected panic"),
            ("exit", "plugin.trap", "trapped"),
            ("leak-handles", "plugin.trap", "trapped"),
        ] {
            assert_step_faults(
                &host,
                &format!("{{{activity}: {behavior}}}"),
                expected_code,
                expected_cause,
            )
            .await;
        }
    }
}

#[tokio::test]
async fn memory_limit_is_enforced_at_its_configured_size() {
    let mut limits = create_test_limits();
    let sufficient_host = start_host(create_policy_with_limits(limits));
    limits.memory = 8 << 20;
    let limited_host = start_host(create_policy_with_limits(limits));
    // Each of these steps grows its memory to about 10 MiB.
    for step in ["{in-turn: write-markers}", "{in-task: write-markers}"] {
        run_to_output(&sufficient_host, step).await;
        assert_step_faults(&limited_host, step, "limit.memory", "memory limit of 8 MiB").await;
    }
}

#[tokio::test]
async fn cpu_limit_stops_calls_and_tasks() {
    let mut limits = create_test_limits();
    limits.call_cpu = SHORT_TIME_LIMIT;
    limits.task_cpu = SHORT_TIME_LIMIT;
    let host = start_host(create_policy_with_limits(limits));
    for step in ["{in-turn: spin}", "{in-task: spin}"] {
        assert_step_faults(&host, step, "limit.cpu", "CPU limit of 100ms").await;
    }
}

#[tokio::test]
async fn blocked_call_faults_immediately_and_blocked_task_times_out() {
    let server = MockServer::start_server().await;
    let mut limits = create_test_limits();
    limits.task_time = SHORT_TIME_LIMIT;
    let host = start_host(create_policy_with_limits(limits));
    assert_step_faults(&host, "{in-turn: sleep}", "plugin.blocked", "only a task may").await;
    for step in ["{in-task: sleep}", &format!("{{fetch: '{}/hang'}}", server.url)] {
        assert_step_faults(&host, step, "limit.time", "time limit of 100ms").await;
    }
}

#[tokio::test]
async fn table_growth_is_limited() {
    // `memory.size; i32.const; i32.add; memory.grow`
    let grow_memory = b"\x3f\x00\x41\x8d\xe0\xb7\xdd\x01\x6a\x40\x00";
    // `ref.null; i32.const; table.grow`
    let grow_table = b"\xd0\x70\x41\x8d\xe0\xb7\xdd\x01\xfc\x0f\x00";
    let directory = create_directory_with_files(&[(
        "misbehave.wasm",
        &patch_test_plugin("misbehave", grow_memory, grow_table),
    )]);
    let host = create_sandbox_builder(create_test_policy(), &[directory.path()])
        .pooled(MemoryStore::default())
        .unwrap();
    assert_step_faults(&host, "{in-turn: grow-table}", "limit.memory", "table limit").await;
}

#[tokio::test]
async fn engine_limits_state_size_and_command_counts() {
    let host = start_host(create_test_policy());
    for (step, expected_code, expected_cause) in [
        ("{in-turn: huge-state}", "limit.state", "1 MiB"),
        ("{in-turn: flood-logs}", "limit.log", "100 lines"),
        ("{in-turn: flood-timers}", "limit.asks", "25000"),
        (
            "{in-turn: {behavior: flood-children, do: {delay: 1h}}}",
            "limit.asks",
            "25000",
        ),
    ] {
        assert_step_faults(&host, step, expected_code, expected_cause).await;
    }
}

#[tokio::test]
async fn engine_rejects_forged_references_and_invalid_results() {
    let host = start_host(create_test_policy());
    let cancel_sibling = "{parallel: [{delay: 10ms}, {in-turn: cancel-others}]}";
    let read_other_value = "[{set: {private: \"${'x' * 5000}\"}}, {in-turn: forge-value}]";
    for (step, expected_code, expected_cause) in [
        ("{in-turn: forge-ticket}", "plugin.misuse", "ticket"),
        (cancel_sibling, "plugin.misuse", "ticket"),
        (read_other_value, "plugin.misuse", "not given"),
        ("{in-turn: return-forged-value}", "plugin.misuse", "not given"),
        ("{in-turn: bad-json}", "value.json", "not valid JSON"),
        ("{bad-json: {}}", "value.json", "not valid JSON"),
        ("{in-turn: wait-on-nothing}", "plugin.stuck", "nothing to wait for"),
    ] {
        assert_step_faults(&host, step, expected_code, expected_cause).await;
    }
}

#[tokio::test]
async fn history_retains_only_the_last_lines_of_task_output() {
    let host = start_host(create_test_policy());
    let id = start_steps(&host, "{in-task: print}").await;
    assert_eq!(host.wait(&id).await.unwrap().status, Status::Completed);
    let mut log_entries = host.history(&id, 0, 500).unwrap().items;
    log_entries.retain(|entry| &*entry.kind == "log");
    assert_eq!(log_entries.len(), 100);
    assert_eq!(&*log_entries[99].detail, "output line 19999");
}

/// Starts the instance `a` of `steps` on a manual host, and runs it until it waits.
fn start_in_virtual_time(steps: &str) -> (Manual, VirtualClock) {
    let clock = VirtualClock::at(wend_tests::parse_time("2030-01-01T00:00:00Z"));
    let host = create_sandbox_builder(create_test_policy(), &[&wend_tests::build_test_plugin("misbehave")])
        .clock(clock.clone())
        .manual(MemoryStore::default())
        .unwrap();
    host.deploy("a.yaml", &format!("{{name: a, do: {steps}}}")).unwrap();
    host.start("a", Start::new().id("a")).unwrap();
    host.run("a").unwrap();
    (host, clock)
}

/// Fires the timers of the instance `a` until it settles. Panics if that takes longer than `CANCEL_GRACE`.
fn fire_timers_until_settled(host: &Manual, clock: &VirtualClock) -> InstanceInfo {
    let deadline = clock.now() + wend_host::limits::CANCEL_GRACE;
    loop {
        let instance = host.run("a").unwrap();
        if instance.status.is_settled() {
            return instance;
        }
        clock.set(host.next_timer("a").unwrap().expect("the instance has a timer"));
        assert!(
            clock.now() <= deadline,
            "the instance has not settled within CANCEL_GRACE"
        );
    }
}

#[test]
fn cancel_ends_an_activity_that_ignores_it_or_traps() {
    for behavior in ["ignore-cancel", "trap-in-cancel"] {
        let (host, clock) = start_in_virtual_time(&format!("{{in-turn: {behavior}}}"));
        host.signal("a", Signal::Cancel).unwrap();
        assert_eq!(
            fire_timers_until_settled(&host, &clock).status,
            Status::Cancelled,
            "{behavior}"
        );
    }
}

#[test]
fn panic_in_the_fault_callback_is_a_catchable_fault() {
    let (host, clock) = start_in_virtual_time(
        "{try: {do: {in-turn: {behavior: trap-in-fault, do: {throw: inner}}}, \
         catch: [{do: {throw: {code: caught, data: '${fault}'}}}]}}",
    );
    let fault = fire_timers_until_settled(&host, &clock).fault.unwrap();
    assert_eq!(fault.data["code"], "plugin.panic", "{fault:?}");
    assert!(
        fault.data["message"].as_str().unwrap().contains("`misbehave`"),
        "{fault:?}"
    );
}
