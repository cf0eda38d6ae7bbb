//! Decides whether an instance can make further progress in this process.

use wend_host::{InstanceInfo, Status, Waiting};
use wend_service::Service;

/// Whether `instance` has ended, or is faulted with no branch that can continue.
pub fn has_stopped(instance: &InstanceInfo) -> bool {
    instance.status.is_settled() && !instance.has_live_branch
}

/// Whether `instance` can continue only after a message, a permit or a signal from outside this process.
pub async fn is_blocked(service: &Service, instance: &InstanceInfo) -> bool {
    match instance.status {
        Status::Suspended => return true,
        Status::Faulted if !instance.has_live_branch => return true,
        Status::Waiting | Status::Faulted => {}
        _ => return false,
    }
    // `instance.waiting` can be truncated, but checking it first usually avoids the cost of inspecting every step.
    if !are_waits_external(service, &instance.waiting).await {
        return false;
    }
    let Ok(detail) = service.inspect_instance(&instance.id).await else {
        return false;
    };
    if detail.truncated || detail.instance.updated_at != instance.updated_at {
        return false;
    }
    for step in &detail.steps {
        if !are_waits_external(service, &step.waiting).await {
            return false;
        }
    }
    true
}

/// Whether nothing in this process can end any of `waits`.
async fn are_waits_external(service: &Service, waits: &[Waiting]) -> bool {
    for wait in waits {
        let is_external = match wait {
            Waiting::Message { .. } | Waiting::Turn { .. } | Waiting::Blocker { .. } => true,
            Waiting::Instance {
                instance: callee_id, ..
            } => match service.get_instance(callee_id).await {
                Ok(callee) => Box::pin(is_blocked(service, &callee)).await,
                Err(_) => false,
            },
            _ => false,
        };
        if !is_external {
            return false;
        }
    }
    true
}
