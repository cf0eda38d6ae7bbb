//! Starts the instance of a slot or an event, under the `overlap` and `concurrency` of its schedule or trigger.

use super::bindings::{BindingRecord, FiringOutcome};
use super::semaphore::{acquire_permit, find_permit_holder, list_permit_owners, lock_semaphore_state};
use crate::model::{
    BindingKind, BranchState, OutboxMessage, Overlap, Result, ScheduleSpec, SemaphoreKind, SemaphoreRef, StartRequest,
    Status, TriggerSpec, decode_instance_row, hash_parts,
};
use crate::storage::{ReadRows, StoreKey, Transaction};
use std::num::NonZeroU32;
use std::sync::Arc;
use wend_engine::Signal;

/// The queued runs of one schedule beyond which slots are skipped. A trigger has no limit, so that no event is lost.
const MAX_QUEUED_RUNS: u64 = 100_000;

/// The parameters for starting the instance `id` from the schedule or trigger `name`.
pub(super) struct BindingStart<'a> {
    pub kind: BindingKind,
    pub name: &'a str,
    pub id: Arc<str>,
    pub request: StartRequest,
    pub overlap: Overlap,
    pub concurrency: Option<NonZeroU32>,
    pub subject: Option<&'a str>,
}

impl BindingStart<'_> {
    /// Enqueues the start, unless the overlap policy skips it.
    pub fn start_instance(mut self, transaction: &mut Transaction) -> Result<FiringOutcome> {
        let mut semaphores = Vec::new();
        semaphores.extend(self.build_subject_semaphore());
        semaphores.extend(build_concurrency_semaphore(
            self.kind,
            self.name,
            self.overlap,
            self.concurrency,
        ));
        // The first permit is requested here, so that instances are queued in the order of their slots or events.
        if let Some(first_semaphore) = semaphores.first() {
            if let Some(skip_reason) = self.apply_overlap_policy(transaction, first_semaphore)? {
                return Ok(FiringOutcome::Skipped(skip_reason));
            }
            let is_granted = acquire_permit(first_semaphore, transaction, &self.id)?;
            self.request.start_context.requested_count = 1;
            self.request.start_context.granted_count = is_granted.into();
        }
        self.request.start_context.semaphores = semaphores;
        transaction.enqueue_message(self.id.clone(), OutboxMessage::Start(self.request));
        Ok(FiringOutcome::Started(self.id))
    }

    /// Handles the runs that occupy `semaphore`, and returns the reason if this start must be skipped.
    fn apply_overlap_policy(&self, transaction: &mut Transaction, semaphore: &SemaphoreRef) -> Result<Option<String>> {
        let state = lock_semaphore_state(semaphore, transaction)?;
        let has_free_permit = state.granted_count < semaphore.permit_count && state.queued_count == 0;
        if has_free_permit {
            return Ok(None);
        }
        match self.overlap {
            Overlap::Skip => {
                if self.subject.is_some() && is_held_by_faulted_run(transaction, semaphore)? {
                    return Ok(None);
                }
                Ok(Some("an earlier run was still active".into()))
            }
            Overlap::Replace => {
                cancel_oldest_runs(transaction, semaphore)?;
                Ok(None)
            }
            Overlap::Queue | Overlap::Allow => {
                if self.kind == BindingKind::Schedule && state.queued_count >= MAX_QUEUED_RUNS {
                    return Ok(Some(format!("{MAX_QUEUED_RUNS} earlier runs were already queued")));
                }
                Ok(None)
            }
        }
    }

    /// The semaphore that serializes a trigger's runs for one subject, unless `overlap` allows concurrent runs.
    fn build_subject_semaphore(&self) -> Option<SemaphoreRef> {
        if self.kind == BindingKind::Schedule || self.overlap == Overlap::Allow {
            return None;
        }
        let subject = self.subject.unwrap_or_default();
        // A faulted run must not cause later events to be skipped, nor block the unrelated events that have no subject.
        let kind = if self.overlap == Overlap::Skip || subject.is_empty() {
            SemaphoreKind::Overlap
        } else {
            SemaphoreKind::Subject
        };
        let label = self.kind.format_semaphore_label(self.name);
        Some(SemaphoreRef {
            id: hash_parts(&[&label, subject]),
            permit_count: 1,
            label,
            kind,
            owner: None,
        })
    }
}

/// Signals enough of the oldest members of `semaphore` to free a permit for one more. Their ids sort by time.
fn cancel_oldest_runs(transaction: &mut Transaction, semaphore: &SemaphoreRef) -> Result<()> {
    let owners = list_permit_owners(semaphore, transaction)?;
    let excess_count = (owners.len() + 1).saturating_sub(semaphore.permit_count as usize);
    for owner in owners.into_iter().take(excess_count) {
        transaction.enqueue_message(owner.into(), OutboxMessage::Signal(Signal::Replace));
    }
    Ok(())
}

/// Whether the permit of `semaphore` is held by a run that waits for an operator. That is possible under `skip` if the
/// run started under another policy. Events then queue behind the run instead of being skipped.
fn is_held_by_faulted_run(transaction: &Transaction, semaphore: &SemaphoreRef) -> Result<bool> {
    let Some(holder) = find_permit_holder(semaphore, transaction)? else {
        return Ok(false);
    };
    let Some(row) = transaction.read_row(StoreKey::Instance(&holder))? else {
        return Ok(false);
    };
    let Ok((metadata, _)) = decode_instance_row(&row) else {
        return Ok(false);
    };
    Ok(metadata.status == Status::Faulted && metadata.branches == BranchState::Idle)
}

/// The semaphore that limits all runs of the schedule or trigger `name` together, if they are limited.
fn build_concurrency_semaphore(
    kind: BindingKind,
    name: &str,
    overlap: Overlap,
    concurrency: Option<NonZeroU32>,
) -> Option<SemaphoreRef> {
    let permit_count = match concurrency {
        Some(limit) => limit.get(),
        None if kind == BindingKind::Schedule && overlap != Overlap::Allow => 1,
        None => return None,
    };
    let label = kind.format_semaphore_label(name);
    Some(SemaphoreRef {
        id: hash_parts(&[&label]),
        permit_count,
        label,
        kind: SemaphoreKind::Overlap,
        owner: None,
    })
}

/// As [`build_concurrency_semaphore`], with the stored settings of the binding `name`.
pub fn read_concurrency_semaphore(kind: BindingKind, rows: &impl ReadRows, name: &str) -> Result<Option<SemaphoreRef>> {
    let Some(record) = rows.read_record::<BindingRecord>(StoreKey::Binding(kind, name))? else {
        return Ok(None);
    };
    let (overlap, concurrency) = match kind {
        BindingKind::Schedule => {
            let spec: ScheduleSpec = record.parse_spec()?;
            (spec.overlap, spec.concurrency)
        }
        BindingKind::Trigger => {
            let spec: TriggerSpec = record.parse_spec()?;
            (spec.overlap, spec.concurrency)
        }
    };
    let overlap = overlap.unwrap_or(Overlap::Queue);
    Ok(build_concurrency_semaphore(kind, name, overlap, concurrency))
}
