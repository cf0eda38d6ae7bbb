//! Which concurrency permits an instance holds, and which it must acquire before it runs.
//!
//! Permits are always acquired in order, an ancestor's before a callee's, so the instances of one call tree cannot
//! deadlock.

use super::turn_context::TurnContext;
use crate::context::RuntimeContext;
use crate::model::{BindingKind, OutboxMessage, Result, SemaphoreKind, SemaphoreRef, StartContext, get_root_id};
use crate::services::{ServiceCommand, acquire_permit, read_concurrency_semaphore, release_permit};
use crate::storage::Transaction;
use std::sync::Arc;
use wend_sdk::Timestamp;

struct AcquirePermit {
    semaphore: SemaphoreRef,
    id: Arc<str>,
}

impl ServiceCommand for AcquirePermit {
    fn apply_command(&self, transaction: &mut Transaction, _: &RuntimeContext, _: Timestamp) -> Result<()> {
        let is_granted = acquire_permit(&self.semaphore, transaction, &self.id)?;
        if is_granted {
            transaction.enqueue_message(self.id.clone(), OutboxMessage::PermitGranted(self.semaphore.id));
        }
        Ok(())
    }
}

struct ReleasePermit {
    semaphore: SemaphoreRef,
    id: Arc<str>,
}

impl ServiceCommand for ReleasePermit {
    fn apply_command(&self, transaction: &mut Transaction, _: &RuntimeContext, _: Timestamp) -> Result<()> {
        release_permit(&self.semaphore, transaction, &self.id)
    }
}

/// Adds the `semaphore` of the instance's own workflow. If an ancestor is under that limit, its permit is shared.
pub(super) fn add_workflow_semaphore(start_context: &mut StartContext, semaphore: SemaphoreRef) {
    let shared = start_context
        .ancestor_semaphores
        .iter()
        .find(|shared| shared.id == semaphore.id);
    start_context.semaphores.push(shared.cloned().unwrap_or(semaphore));
}

/// The `ancestor_semaphores` of an instance that the instance `caller_id` calls and awaits.
pub(super) fn list_semaphores_for_callee(start_context: &StartContext, caller_id: &Arc<str>) -> Vec<SemaphoreRef> {
    let mut semaphores = start_context.ancestor_semaphores.clone();
    for semaphore in &start_context.semaphores {
        // A subject's permit is held until its owner ends, so a callee never has to acquire it.
        if semaphore.owner.is_none() && semaphore.kind != SemaphoreKind::Subject {
            semaphores.push(SemaphoreRef {
                owner: Some(caller_id.clone()),
                ..semaphore.clone()
            });
        }
    }
    semaphores
}

/// Requests the permit of the pending semaphore, unless that request is already queued.
pub(super) fn request_next_permit(start_context: &mut StartContext, turn: &mut TurnContext) {
    if start_context.requested_count != start_context.granted_count {
        return;
    }
    if let Some(semaphore) = start_context.get_pending_semaphore() {
        turn.add_service_command(AcquirePermit {
            semaphore: semaphore.clone(),
            id: turn.id.clone(),
        });
        start_context.requested_count += 1;
    }
}

/// Ignores a grant that is not for the pending semaphore, because the instance has withdrawn that request.
pub(super) fn record_granted_permit(start_context: &mut StartContext, semaphore_id: [u8; 16]) {
    if start_context
        .get_pending_semaphore()
        .is_some_and(|pending| pending.id == semaphore_id)
    {
        start_context.granted_count = start_context.requested_count;
    }
}

/// Releases the permits of an instance that has faulted and has no live branch, except that of its event's subject.
///
/// Its ancestors release theirs too. It can be retried without them, so from now on it must also acquire their permits.
pub(super) fn release_permits_after_fault(start_context: &mut StartContext, turn: &mut TurnContext) {
    let is_subject = |semaphore: &&SemaphoreRef| semaphore.kind == SemaphoreKind::Subject;
    let kept_count = start_context.semaphores.iter().take_while(is_subject).count();
    release_permits_from(start_context, kept_count, turn);
    start_context.semaphores.retain(|semaphore| semaphore.owner.is_none());
    start_context.semaphores.splice(
        kept_count..kept_count,
        start_context.ancestor_semaphores.iter().cloned(),
    );
    start_context.bypasses_semaphores = false;
}

/// Lets a cancelled instance run its clean-up at once. It keeps the permits that it has, and acquires no more.
pub(super) fn bypass_semaphores(start_context: &mut StartContext, turn: &mut TurnContext) {
    release_permits_from(start_context, start_context.granted_count, turn);
    start_context.bypasses_semaphores = true;
}

pub(super) fn release_all_permits(start_context: &mut StartContext, turn: &mut TurnContext) {
    release_permits_from(start_context, 0, turn);
}

/// Releases the granted permits, and withdraws the queued request, from the semaphore at `first_index` on.
fn release_permits_from(start_context: &mut StartContext, first_index: usize, turn: &mut TurnContext) {
    let requested = start_context.semaphores.iter().take(start_context.requested_count);
    for semaphore in requested.skip(first_index) {
        turn.add_service_command(ReleasePermit {
            semaphore: semaphore.clone(),
            id: turn.id.clone(),
        });
    }
    start_context.requested_count = start_context.requested_count.min(first_index);
    start_context.granted_count = start_context.granted_count.min(first_index);
}

/// Restores the semaphore of the schedule or trigger that started the instance, if release 0.1.0 dropped it.
pub(super) fn restore_overlap_semaphore(start_context: &mut StartContext, turn: &TurnContext) -> Result<()> {
    let was_lost = std::mem::take(&mut start_context.has_lost_overlap_semaphore);
    if !was_lost || get_root_id(&turn.id) != &*turn.id {
        return Ok(());
    }
    let Some((binding_name, _)) = turn.id.split_once('@') else {
        return Ok(());
    };
    let kind = if start_context.scheduled_at.is_some() {
        BindingKind::Schedule
    } else if start_context.causes.iter().any(|trigger| trigger == binding_name) {
        BindingKind::Trigger
    } else {
        return Ok(());
    };
    if let Some(semaphore) = read_concurrency_semaphore(kind, &turn.runtime.transactions, binding_name)? {
        start_context.semaphores.insert(0, semaphore);
    }
    Ok(())
}
