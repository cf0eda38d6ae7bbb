//! The starts that are deferred while their workflow is broken.
//!
//! A workflow's backlog consists of a header row, ordered entries and a timer. When the timer fires and the workflow
//! links, the entries are released. A change that may repair a workflow makes the timer due. Otherwise it backs off.

use super::bindings::{BindingRecord, FiringOutcome, LogEntry, read_binding};
use super::overlap::BindingStart;
use super::semaphore::acquire_permit;
use crate::context::RuntimeContext;
use crate::model::{
    BindingKind, Error, OutboxMessage, Overlap, Result, StartRequest, VersionSelector, get_scheduled_workflow,
};
use crate::storage::{
    CommitHandle, KeyKind, KeyRange, LockKey, ReadRows, StoreKey, TimerTarget, Transaction, decode_key_name,
};
use serde::{Deserialize, Serialize};
use std::num::NonZeroU32;
use std::sync::Arc;
use wend_engine::{CredentialSet, codec};
use wend_sdk::{Duration, Timestamp};

/// The bounds of the time between two checks of a broken workflow.
const MIN_RETRY_DELAY: Duration = Duration::from_secs(1);
const MAX_RETRY_DELAY: Duration = Duration::from_secs(60);
const MAX_ENTRIES_PER_COMMIT: usize = 256;

#[derive(Serialize, Deserialize)]
pub struct Backlog {
    created_at: Timestamp,
    /// The deadline of the backlog's timer.
    pub retry_at: Timestamp,
    next_index: u64,
}

#[derive(Serialize, Deserialize)]
pub enum DeferredStart {
    Event(MatchedEvent),
    /// The name of a schedule whose timer has been removed. Its next slot is unchanged.
    Schedule(String),
    /// A start that was enqueued just before the workflow broke. `message` is an encoded [`OutboxMessage::Start`].
    Enqueued {
        id: Arc<str>,
        message: Vec<u8>,
    },
}

/// An event that a trigger has matched, with the trigger's settings at that time.
#[derive(Serialize, Deserialize)]
pub struct MatchedEvent {
    pub trigger: String,
    pub subject: Option<String>,
    /// The JSON text of the instance's input.
    pub input: Arc<str>,
    /// The credentials that are known to be in `input`.
    pub credentials: Vec<Arc<str>>,
    /// The triggers that led to the event, including `trigger`.
    pub causes: Vec<String>,
    pub overlap: Overlap,
    pub concurrency: Option<NonZeroU32>,
}

/// Whether a backlog has more entries that can be released now.
enum ReleaseProgress {
    MoreEntries,
    Finished,
}

impl MatchedEvent {
    /// Starts an instance of `workflow`, unless the overlap policy skips the event.
    pub(super) fn start_instance(
        &self,
        transaction: &mut Transaction,
        runtime: &RuntimeContext,
        workflow: &str,
    ) -> Result<FiringOutcome> {
        let mut request = StartRequest::new(workflow.into(), VersionSelector::Triggered, self.input.clone());
        request.credentials.clone_from(&self.credentials);
        request.start_context.causes.clone_from(&self.causes);
        let start = BindingStart {
            kind: BindingKind::Trigger,
            name: &self.trigger,
            id: format!("{}@{}", self.trigger, runtime.generate_id()).into(),
            request,
            overlap: self.overlap,
            concurrency: self.concurrency,
            subject: self.subject.as_deref(),
        };
        start.start_instance(transaction)
    }
}

impl Backlog {
    pub fn read_header(rows: &impl ReadRows, workflow: &str) -> Result<Option<Self>> {
        rows.read_record(StoreKey::Backlog(workflow))
    }

    /// Locks the backlog of `workflow` for the rest of `transaction`, and reads its header.
    fn lock_and_read_header(transaction: &mut Transaction, workflow: &str) -> Result<Option<Self>> {
        transaction.acquire_exclusive_lock(LockKey::Backlog(workflow))?;
        Self::read_header(transaction, workflow)
    }

    /// Writes the header, and sets the timer to `retry_at`.
    fn save_with_timer(mut self, transaction: &mut Transaction, workflow: &str, retry_at: Timestamp) {
        let target = TimerTarget::Backlog(workflow);
        // The timer is set even if its deadline is unchanged, so that the scheduler is notified of it.
        transaction.delete_row(StoreKey::Timer(self.retry_at, target));
        transaction.move_timer(target, None, Some(retry_at));
        self.retry_at = retry_at;
        transaction.put_record(StoreKey::Backlog(workflow), &self);
    }
}

/// The reason for deferring a start of `workflow`, if the workflow is broken or has unreleased earlier starts.
pub(super) fn find_deferral_reason(
    transaction: &mut Transaction,
    runtime: &RuntimeContext,
    workflow: &str,
    now: Timestamp,
) -> Result<Option<String>> {
    if let Some(problem) = runtime.catalog.find_problem(transaction, workflow)? {
        return Ok(Some(problem.to_string()));
    }
    // The usual case takes no lock. The caller's trigger lock excludes the earlier starts that this one must follow.
    if !transaction.has_row(StoreKey::Backlog(workflow))? {
        return Ok(None);
    }
    let Some(backlog) = Backlog::lock_and_read_header(transaction, workflow)? else {
        return Ok(None);
    };
    backlog.save_with_timer(transaction, workflow, now);
    Ok(Some(format!(
        "earlier deferred starts of workflow `{workflow}` have not been released yet"
    )))
}

/// Appends `start` to the backlog of `workflow`.
pub fn defer_start(transaction: &mut Transaction, workflow: &str, start: &DeferredStart, now: Timestamp) -> Result<()> {
    let mut backlog = Backlog::lock_and_read_header(transaction, workflow)?.unwrap_or(Backlog {
        created_at: now,
        retry_at: now + MIN_RETRY_DELAY,
        next_index: 0,
    });
    let index = backlog.next_index;
    transaction.put_record(StoreKey::DeferredStart { workflow, index }, start);
    backlog.next_index += 1;
    let retry_at = backlog.retry_at;
    backlog.save_with_timer(transaction, workflow, retry_at);
    Ok(())
}

/// Removes the timer of the schedule `name` if it is due and its workflow is broken. Once the timer is restored, the
/// slots that have passed count as missed. Returns `None` if the workflow is not broken.
pub(super) fn defer_schedule(runtime: &RuntimeContext, name: &str) -> Result<Option<CommitHandle>> {
    let transactions = &runtime.transactions;
    let spec = read_binding(BindingKind::Schedule, transactions, name)?.parse_spec()?;
    let workflow = get_scheduled_workflow(name, &spec);
    let Some(problem) = runtime.catalog.find_problem(transactions, &workflow)? else {
        return Ok(None);
    };
    let ((), commit) = transactions.run_transaction(|transaction| {
        transaction.acquire_exclusive_lock(LockKey::Binding(BindingKind::Schedule, name))?;
        let mut record = read_binding(BindingKind::Schedule, transaction, name)?;
        let now = runtime.now();
        let Some(slot) = record.next_slot.filter(|&slot| slot <= now) else {
            return Ok(());
        };
        transaction.move_timer(TimerTarget::Schedule(name), Some(slot), None);
        record.log_slot(transaction, name, slot, FiringOutcome::Deferred(problem.to_string()))?;
        transaction.put_record(StoreKey::Binding(BindingKind::Schedule, name), &record);
        defer_start(transaction, &workflow, &DeferredStart::Schedule(name.into()), now)
    })?;
    Ok(Some(commit))
}

/// Makes the timer of every backlog due, because its workflow may have been repaired.
pub fn wake_backlogs(transaction: &mut Transaction, now: Timestamp) -> Result<()> {
    transaction.acquire_exclusive_lock(LockKey::Catalog)?;
    for (key, row) in transaction.scan_rows(&KeyKind::Backlog.to_scan())? {
        let backlog: Backlog = codec::decode_record(&row)?;
        backlog.save_with_timer(transaction, decode_key_name(&key)?, now);
    }
    Ok(())
}

/// Wakes the backlogs, because a plugin may have been restored while no host was running. On a shared store, the other
/// hosts are already checking them.
pub fn wake_backlogs_at_startup(runtime: &RuntimeContext) -> Result<()> {
    let transactions = &runtime.transactions;
    let is_store_shared = transactions.committed.get_session().is_some();
    if !is_store_shared && !transactions.scan_rows(&KeyKind::Backlog.to_scan().limit(1))?.is_empty() {
        transactions.run_exclusive_transaction(|transaction| wake_backlogs(transaction, runtime.now()))?;
    }
    Ok(())
}

/// Handles the timer of the backlog of `workflow`: releases every entry, or sets the timer again if it is still broken.
pub fn release_backlog(runtime: &RuntimeContext, workflow: &str) -> Result<CommitHandle> {
    let transactions = &runtime.transactions;
    // Linking may be slow, so the first check is outside the transaction, which then finds its result in the cache.
    runtime.catalog.find_problem(transactions, workflow)?;
    loop {
        match transactions.run_transaction(|transaction| release_batch(transaction, runtime, workflow))? {
            (ReleaseProgress::MoreEntries, _) => {}
            (ReleaseProgress::Finished, commit) => return Ok(commit),
        }
    }
}

fn release_batch(transaction: &mut Transaction, runtime: &RuntimeContext, workflow: &str) -> Result<ReleaseProgress> {
    let Some(backlog) = Backlog::lock_and_read_header(transaction, workflow)? else {
        return Ok(ReleaseProgress::Finished);
    };
    let now = runtime.now();
    if runtime.catalog.find_problem(transaction, workflow)?.is_some() {
        let delay = (now - backlog.created_at).clamp(MIN_RETRY_DELAY, MAX_RETRY_DELAY);
        backlog.save_with_timer(transaction, workflow, now + delay);
        return Ok(ReleaseProgress::Finished);
    }
    let scan = KeyRange::DeferredStarts(workflow).to_scan();
    let entries = transaction.scan_rows(&scan.limit(MAX_ENTRIES_PER_COMMIT))?;
    let is_full_batch = entries.len() == MAX_ENTRIES_PER_COMMIT;
    for (key, row) in entries {
        transaction.delete_row(key);
        match codec::decode_record(&row)? {
            DeferredStart::Event(event) => release_event(transaction, runtime, workflow, event, now)?,
            DeferredStart::Schedule(name) => restore_schedule_timer(transaction, &name)?,
            DeferredStart::Enqueued { id, message } => requeue_start(transaction, id, &message)?,
        }
    }
    if is_full_batch {
        return Ok(ReleaseProgress::MoreEntries);
    }
    transaction.move_timer(TimerTarget::Backlog(workflow), Some(backlog.retry_at), None);
    transaction.delete_row(StoreKey::Backlog(workflow));
    Ok(ReleaseProgress::Finished)
}

fn release_event(
    transaction: &mut Transaction,
    runtime: &RuntimeContext,
    workflow: &str,
    mut event: MatchedEvent,
    now: Timestamp,
) -> Result<()> {
    // The events overlap only because they are released together.
    if event.overlap == Overlap::Skip {
        event.overlap = Overlap::Queue;
    }
    let record = BindingRecord::lock_and_read_binding(transaction, BindingKind::Trigger, &event.trigger)?;
    let outcome = event.start_instance(transaction, runtime, workflow)?;
    let Some(mut record) = record else {
        return Ok(());
    };
    let credentials = CredentialSet::from_json(&event.input, &event.credentials);
    let subject = event.subject.as_deref().map(|subject| credentials.to_redacted(subject));
    let entry = LogEntry {
        at: now,
        subject,
        outcome,
    };
    record.log_firing(transaction, BindingKind::Trigger, &event.trigger, entry)?;
    transaction.put_record(StoreKey::Binding(BindingKind::Trigger, &event.trigger), &record);
    Ok(())
}

fn restore_schedule_timer(transaction: &mut Transaction, name: &str) -> Result<()> {
    if let Some(record) = BindingRecord::lock_and_read_binding(transaction, BindingKind::Schedule, name)? {
        transaction.move_timer(TimerTarget::Schedule(name), None, record.next_slot);
    }
    Ok(())
}

fn requeue_start(transaction: &mut Transaction, id: Arc<str>, encoded_message: &[u8]) -> Result<()> {
    let OutboxMessage::Start(mut request) = codec::decode_record(encoded_message)? else {
        return Err(Error::from_corruption(format_args!(
            "the deferred start of instance {id:?} is not a start message"
        )));
    };
    // The permit may have been granted meanwhile, when no instance existed to receive the notification.
    if let Some(first_semaphore) = request.start_context.semaphores.first() {
        let is_granted = acquire_permit(first_semaphore, transaction, &id)?;
        request.start_context.granted_count = is_granted.into();
    }
    transaction.enqueue_message(id, OutboxMessage::Start(request));
    Ok(())
}

wend_engine::record!(Backlog, DeferredStart);
