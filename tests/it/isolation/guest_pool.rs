//! When the guest pool is full, tasks and calls wait for a slot. They neither fault nor deadlock.

use super::support::create_test_policy;
use crate::sandbox_support::{get_grant_mut, run_to_output, start_host};
use std::sync::Arc;
use wend_host::{Plugin, json};

/// More than the slots of the largest pool.
const OVERSUBSCRIBED_GUEST_COUNT: usize = 6_000;

#[tokio::test]
async fn tasks_of_two_hosts_wait_for_pool_slots() {
    let mut policy = create_test_policy();
    get_grant_mut(&mut policy, "misbehave").concurrency = Some(512);
    let first_host = start_host(policy.clone());
    let second_host = start_host(policy);
    let steps =
        "{for-each: {in: '${range(700)}', concurrency: 700, do: [{in-task: sleep-briefly}, {in-turn: behave}]}}";
    let (first_output, second_output) =
        tokio::join!(run_to_output(&first_host, steps), run_to_output(&second_host, steps));
    let expected = json!(vec!["behaved"; 700]);
    assert_eq!(first_output, expected);
    assert_eq!(second_output, expected);
}

/// A turn or a compilation holds the guests of several plugins, and releases none of them while it creates the next.
#[tokio::test]
async fn holding_more_guests_than_pool_slots_does_not_deadlock() {
    let host = start_host(create_test_policy());
    let components = host.library().components();
    let component = components
        .iter()
        .find(|component| component.descriptor().name == "misbehave")
        .unwrap();
    let create_guest = || Arc::clone(component).guest().unwrap();
    let _held_guests: Vec<_> = (0..OVERSUBSCRIBED_GUEST_COUNT).map(|_| create_guest()).collect();

    std::thread::scope(|scope| {
        for _ in 0..32 {
            scope.spawn(|| {
                let mut guests = [create_guest(), create_guest()];
                for guest in &mut guests {
                    assert!(
                        guest
                            .validate("in-turn", r#"{"behavior": "behave"}"#)
                            .unwrap()
                            .is_empty()
                    );
                }
            });
        }
    });
    assert_eq!(
        run_to_output(&host, "[{in-task: behave}, {in-turn: behave}]").await,
        "behaved"
    );
}
