//! The decisions for some slots of a schedule. Their instances, their log entries and the new timer are one commit.
//!
//! A script may be slow, so slots are evaluated outside any transaction. The transaction then checks only what the
//! plan depends on, so that a schedule which fires often cannot invalidate a slow plan indefinitely.

use super::bindings::{BindingRecord, FiringOutcome, FirstRun, read_binding};
use super::overlap::BindingStart;
use crate::context::RuntimeContext;
use crate::model::{
    BindingKind, Overlap, Result, ScheduleSpec, SlotFilter, StartRequest, VersionSelector, format_slot,
    get_scheduled_workflow,
};
use crate::storage::{CommitHandle, ReadRows, StoreKey, TimerTarget, Transaction};
use jiff::tz::TimeZone;
use std::sync::Arc;
use wend_calendar::Rule;
use wend_sdk::Timestamp;

/// The parts of a schedule that must be unchanged when a plan commits.
#[derive(Clone, Copy, PartialEq)]
pub enum Precondition {
    /// The specification.
    Rule,
    /// The specification, the next slot and the pause state.
    RuleAndTimer,
}

impl Precondition {
    fn is_met(self, planned: &BindingRecord, current: &BindingRecord) -> bool {
        let has_same_rule = planned.spec == current.spec && planned.created_at == current.created_at;
        let has_same_timer = planned.next_slot == current.next_slot && planned.paused_at == current.paused_at;
        has_same_rule && (self == Self::Rule || has_same_timer)
    }
}

/// The change that a plan makes to the timer of its schedule.
#[derive(Clone, Copy)]
pub enum TimerChange {
    Keep,
    Advance { next_slot: Option<Timestamp> },
    Pause,
    Resume { next_slot: Option<Timestamp> },
}

/// The overlap policy for an evaluated slot.
#[derive(Clone, Copy, PartialEq)]
pub enum SlotTiming {
    /// The schedule's `overlap` applies.
    OnTime,
    /// The slot is one of several that start together, so it queues instead of being skipped or replacing a run.
    CatchingUp,
}

enum SlotAction {
    Start(Overlap),
    /// The slot is skipped for this reason.
    Skip(String),
}

struct PlannedSlot {
    slot: Timestamp,
    action: SlotAction,
}

pub struct FiringPlan<'a> {
    runtime: &'a RuntimeContext,
    name: &'a str,
    /// The schedule as it was when planning began.
    pub record: BindingRecord,
    pub spec: ScheduleSpec,
    pub now: Timestamp,
    /// The last slot that has run or is planned to run.
    last_run: Option<Timestamp>,
    /// The time zone of the rule that produced the slots.
    zone: TimeZone,
    slots: Vec<PlannedSlot>,
}

/// Builds a plan for the schedule `name` with `fill_plan` and commits it, and repeats that until `precondition` is met.
/// Returns the ids of the started instances.
pub fn build_and_commit_plan(
    runtime: &RuntimeContext,
    name: &str,
    precondition: Precondition,
    fill_plan: impl Fn(&mut FiringPlan) -> Result<TimerChange>,
) -> Result<(Vec<String>, CommitHandle)> {
    loop {
        let mut plan = FiringPlan::new(runtime, name)?;
        let timer_change = fill_plan(&mut plan)?;
        let (started_ids, commit) = runtime
            .transactions
            .run_transaction(|transaction| plan.apply_plan(transaction, precondition, timer_change))?;
        if let Some(started_ids) = started_ids {
            return Ok((started_ids, commit));
        }
    }
}

impl<'a> FiringPlan<'a> {
    fn new(runtime: &'a RuntimeContext, name: &'a str) -> Result<Self> {
        let record = read_binding(BindingKind::Schedule, &runtime.transactions, name)?;
        Ok(Self {
            runtime,
            name,
            spec: record.parse_spec()?,
            now: runtime.now(),
            last_run: record.last_run,
            zone: TimeZone::UTC,
            record,
            slots: Vec::new(),
        })
    }

    pub fn count_slots(&self) -> usize {
        self.slots.len()
    }

    /// Fails if the schedule's workflow is broken.
    pub fn check_workflow(&self) -> Result<()> {
        let workflow = get_scheduled_workflow(self.name, &self.spec);
        match self
            .runtime
            .catalog
            .find_problem(&self.runtime.transactions, &workflow)?
        {
            Some(problem) => Err(problem.into()),
            None => Ok(()),
        }
    }

    pub fn skip_slot(&mut self, slot: Timestamp, reason: impl Into<String>) {
        let action = SlotAction::Skip(reason.into());
        self.slots.push(PlannedSlot { slot, action });
    }

    /// Plans to start `slot` without evaluating `rule` or `when`.
    pub fn start_slot(&mut self, rule: &Rule, slot: Timestamp, overlap: Overlap) {
        self.zone = rule.zone().clone();
        self.last_run = Some(slot);
        let action = SlotAction::Start(overlap);
        self.slots.push(PlannedSlot { slot, action });
    }

    /// Plans to start `slot`, or to skip it if `rule` or `when` rejects it.
    pub fn evaluate_slot(&mut self, rule: &Rule, slot: Timestamp, timing: SlotTiming) -> Result<()> {
        let filter = SlotFilter::new(&self.spec, self.record.created_at)?;
        if let Some(reason) = filter.find_skip_reason(rule, slot, self.last_run) {
            self.skip_slot(slot, reason);
            return Ok(());
        }
        let overlap = match self.spec.overlap.unwrap_or(Overlap::Skip) {
            Overlap::Skip | Overlap::Replace if timing == SlotTiming::CatchingUp => Overlap::Queue,
            overlap => overlap,
        };
        self.start_slot(rule, slot, overlap);
        Ok(())
    }

    /// Evaluates `latest_slot`. If it is rejected, evaluates the planned missed slots, newest first, until one starts.
    pub fn evaluate_latest_slot(&mut self, rule: &Rule, latest_slot: Timestamp) -> Result<()> {
        let mut evaluated_slots = Vec::new();
        let mut slot = latest_slot;
        loop {
            self.evaluate_slot(rule, slot, SlotTiming::OnTime)?;
            evaluated_slots.extend(self.slots.pop());
            if self.last_run == Some(slot) {
                break;
            }
            match self.slots.pop() {
                Some(missed) => slot = missed.slot,
                None => break,
            }
        }
        self.slots.extend(evaluated_slots.into_iter().rev());
        Ok(())
    }

    /// Applies the plan, and returns the ids of the started instances. Returns `None` if `precondition` is not met.
    fn apply_plan(
        &self,
        transaction: &mut Transaction,
        precondition: Precondition,
        timer_change: TimerChange,
    ) -> Result<Option<Vec<String>>> {
        let current = BindingRecord::lock_and_read_binding(transaction, BindingKind::Schedule, self.name)?;
        let Some(current) = current.filter(|current| precondition.is_met(&self.record, current)) else {
            return Ok(None);
        };
        let mut record = current.clone();
        let mut started_ids = Vec::new();
        for &PlannedSlot { slot, ref action } in &self.slots {
            let outcome = match action {
                SlotAction::Start(overlap) => self.start_instance(transaction, &current, slot, *overlap)?,
                SlotAction::Skip(reason) => FiringOutcome::Skipped(reason.clone()),
            };
            if let FiringOutcome::Started(id) = &outcome {
                started_ids.push(id.to_string());
                let first_run = record.first_run.get_or_insert(FirstRun {
                    started_at: self.now,
                    earliest_slot: slot,
                });
                first_run.earliest_slot = first_run.earliest_slot.min(slot);
            }
            record.log_slot(transaction, self.name, slot, outcome)?;
        }
        self.apply_timer_change(&mut record, timer_change);
        transaction.move_timer(TimerTarget::Schedule(self.name), current.next_slot, record.next_slot);
        transaction.put_record(StoreKey::Binding(BindingKind::Schedule, self.name), &record);
        Ok(Some(started_ids))
    }

    fn apply_timer_change(&self, record: &mut BindingRecord, timer_change: TimerChange) {
        match timer_change {
            TimerChange::Keep => {}
            TimerChange::Advance { next_slot } => record.next_slot = next_slot,
            TimerChange::Pause => {
                let now = self.runtime.now();
                let first_skipped_time = record.next_slot.map_or(now, |next_slot| next_slot.min(now));
                record.paused_at.get_or_insert(first_skipped_time);
                record.next_slot = None;
            }
            TimerChange::Resume { next_slot } => {
                record.paused_at = None;
                record.next_slot = next_slot;
            }
        }
    }

    fn start_instance(
        &self,
        transaction: &mut Transaction,
        record: &BindingRecord,
        slot: Timestamp,
        overlap: Overlap,
    ) -> Result<FiringOutcome> {
        // The id contains the slot, so neither a backfill nor a clock rollback can run it twice.
        let id: Arc<str> = format!("{}@{slot}", self.name).into();
        if transaction.has_row(StoreKey::Instance(&id))? {
            return Ok(FiringOutcome::Skipped("the slot had already run".into()));
        }
        if self.is_possibly_purged(record, slot) {
            let reason = "the slot may have run, and is older than the retention period";
            return Ok(FiringOutcome::Skipped(reason.into()));
        }
        let workflow = get_scheduled_workflow(self.name, &self.spec);
        let input = self.spec.input.to_string();
        let mut request = StartRequest::new(workflow.into(), VersionSelector::Scheduled, input.into());
        request.start_context.scheduled_at = Some(format_slot(slot, &self.zone).into());
        let start = BindingStart {
            kind: BindingKind::Schedule,
            name: self.name,
            id,
            request,
            overlap,
            concurrency: self.spec.concurrency,
            subject: None,
        };
        start.start_instance(transaction)
    }

    /// Whether `slot` may have had an instance that retention has since purged.
    fn is_possibly_purged(&self, record: &BindingRecord, slot: Timestamp) -> bool {
        let (Some(first_run), Some(last_run)) = (record.first_run, record.last_run) else {
            return false;
        };
        let is_expired = |time: Timestamp| time + self.runtime.config.retention <= self.now;
        (first_run.earliest_slot..=last_run).contains(&slot) && is_expired(first_run.started_at) && is_expired(slot)
    }
}
