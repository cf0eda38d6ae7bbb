//! The policy and the assertion that the isolation tests share.

use crate::sandbox_support::{create_policy, get_grant_mut, run_to_fault};
use wend_host::sandbox::Limits;
use wend_host::{Host, Policy};

/// Returns 16 MiB of memory, and time limits that a test does not reach even on an overloaded machine.
pub fn create_test_limits() -> Limits {
    let mut limits = Limits::default();
    limits.call_cpu = limits.task_time;
    limits.task_cpu = limits.task_time;
    limits.memory = 16 << 20;
    limits
}

/// Returns a policy that grants loopback, and applies `limits` to the plugin `misbehave`.
pub fn create_policy_with_limits(limits: Limits) -> Policy {
    let mut policy = create_policy(&["127.0.0.1"]);
    get_grant_mut(&mut policy, "misbehave").limits = Some(limits);
    policy
}

pub fn create_test_policy() -> Policy {
    create_policy_with_limits(create_test_limits())
}

/// Asserts that `step` raises a catchable fault with `expected_code`, whose message names the plugin and contains
/// `expected_cause`, and that the plugin still works in the same instance afterwards.
pub async fn assert_step_faults(host: &Host, step: &str, expected_code: &str, expected_cause: &str) {
    let steps = format!(
        "[{{try: {{do: {step}, catch: [{{do: {{set: {{caught: '${{fault}}'}}}}}}]}}}}, {{in-turn: behave}}, \
         {{throw: {{code: continued, data: '${{caught}}'}}}}]"
    );
    let final_fault = run_to_fault(host, &steps).await;
    assert_eq!(final_fault.data["code"], expected_code, "{step}: {final_fault:?}");
    let message = final_fault.data["message"].as_str().unwrap();
    assert!(message.contains(expected_cause), "{step}: {message}");
    assert!(message.contains("`misbehave`"), "{step}: {message}");
}
