//! The operations that start or skip the slots of a schedule: firing, pausing, resuming, manual runs and backfills.

use super::backlog::defer_schedule;
use super::firing_plan::{FiringPlan, Precondition, SlotTiming, TimerChange, build_and_commit_plan};
use crate::context::RuntimeContext;
use crate::model::{CatchUp, InvalidRequest, Overlap, Result, find_first_slot, find_next_slot};
use crate::storage::CommitHandle;
use wend_calendar::Rule;
use wend_sdk::{Duration, Timestamp};

/// A slot that is evaluated later than this after its time counts as missed.
const MISFIRE_THRESHOLD: Duration = Duration::from_secs(60);
/// The delay before a rule that has failed is evaluated again. A script that timed out may succeed then.
const RULE_RETRY_DELAY: Duration = Duration::from_secs(60);
const MAX_SLOTS_PER_COMMIT: usize = 1_000;
const MAX_BACKFILL_SLOTS: usize = 10_000;
/// The paused slots that a resume counts in the log.
const MAX_COUNTED_PAUSED_SLOTS: usize = 10_000;

/// Starts or skips the due slots of the schedule `name`. It remains due if there are too many for one commit.
pub fn fire_schedule(runtime: &RuntimeContext, name: &str) -> Result<CommitHandle> {
    if let Some(commit) = defer_schedule(runtime, name)? {
        return Ok(commit);
    }
    let (_, commit) = build_and_commit_plan(runtime, name, Precondition::RuleAndTimer, |plan| {
        let next_slot = plan_due_slots(plan, runtime.started_at)?;
        Ok(TimerChange::Advance { next_slot })
    })?;
    Ok(commit)
}

/// Adds the due slots to `plan` according to `catch-up`, and returns the slot that follows them.
fn plan_due_slots(plan: &mut FiringPlan, host_started_at: Timestamp) -> Result<Option<Timestamp>> {
    let now = plan.now;
    let Some(first_due_slot) = plan.record.next_slot.filter(|&slot| slot <= now) else {
        return Ok(plan.record.next_slot);
    };
    let rule = match plan.spec.rule(plan.record.created_at) {
        Ok(rule) => rule,
        Err(error) => {
            let reason = format!("the schedule's rule failed, and is retried in one minute: {error}");
            plan.skip_slot(first_due_slot, reason);
            return Ok(Some(now + RULE_RETRY_DELAY));
        }
    };
    // After a failure of the rule, the stored time is that of the retry, which need not be a slot.
    let mut next_slot = find_first_slot(&rule, first_due_slot);
    while let Some(slot) = next_slot
        && slot <= now
        && plan.count_slots() < MAX_SLOTS_PER_COMMIT
    {
        next_slot = find_next_slot(&rule, slot);
        let is_superseded = next_slot.is_some_and(|next_slot| next_slot <= now);
        let is_missed = is_superseded || slot < host_started_at || now - slot > MISFIRE_THRESHOLD;
        match plan.spec.catch_up {
            CatchUp::None if is_missed => plan.skip_slot(slot, "the slot was missed, and `catch-up` is `none`"),
            CatchUp::Latest if is_superseded => plan.skip_slot(slot, "the slot was missed, and a later slot was due"),
            CatchUp::Latest => plan.evaluate_latest_slot(&rule, slot)?,
            CatchUp::All if is_missed || plan.count_slots() > 0 => {
                plan.evaluate_slot(&rule, slot, SlotTiming::CatchingUp)?;
            }
            CatchUp::None | CatchUp::All => plan.evaluate_slot(&rule, slot, SlotTiming::OnTime)?,
        }
    }
    Ok(next_slot)
}

/// Pauses or resumes the schedule `name`. The slots that pass while it is paused never run.
pub fn set_paused(runtime: &RuntimeContext, name: &str, is_paused: bool) -> Result<(Vec<String>, CommitHandle)> {
    if is_paused {
        build_and_commit_plan(runtime, name, Precondition::Rule, |_| Ok(TimerChange::Pause))
    } else {
        build_and_commit_plan(runtime, name, Precondition::RuleAndTimer, plan_resume)
    }
}

fn plan_resume(plan: &mut FiringPlan) -> Result<TimerChange> {
    let Some(paused_at) = plan.record.paused_at else {
        return Ok(TimerChange::Keep);
    };
    let rule = plan.spec.rule(plan.record.created_at)?;
    let from = paused_at.max(plan.record.created_at);
    for slot in iter_slots(&rule, from, plan.now).take(MAX_COUNTED_PAUSED_SLOTS) {
        plan.skip_slot(slot, "the schedule was paused");
    }
    if plan.count_slots() == MAX_COUNTED_PAUSED_SLOTS {
        let reason = format!("the schedule was paused; only its first {MAX_COUNTED_PAUSED_SLOTS} slots are counted");
        plan.skip_slot(plan.now, reason);
    }
    let next_slot = find_next_slot(&rule, plan.now);
    Ok(TimerChange::Resume { next_slot })
}

/// Starts a run of the schedule `name` now, regardless of its rule and `when`. Under `overlap: skip`, the run queues.
pub fn run_schedule_now(runtime: &RuntimeContext, name: &str) -> Result<(Vec<String>, CommitHandle)> {
    build_and_commit_plan(runtime, name, Precondition::Rule, |plan| {
        plan.check_workflow()?;
        let overlap = match plan.spec.overlap {
            None | Some(Overlap::Skip) => Overlap::Queue,
            Some(overlap) => overlap,
        };
        let rule = plan.spec.rule(plan.record.created_at)?;
        plan.start_slot(&rule, plan.now, overlap);
        Ok(TimerChange::Keep)
    })
}

/// Queues, in order, the slots from `from` to `to` inclusive that have not run.
pub fn backfill_schedule(
    runtime: &RuntimeContext,
    name: &str,
    from: Timestamp,
    to: Timestamp,
) -> Result<(Vec<String>, CommitHandle)> {
    build_and_commit_plan(runtime, name, Precondition::Rule, |plan| {
        if from > to || to > plan.now {
            let (from, to) = (from.to_string(), to.to_string());
            return Err(InvalidRequest::BackfillRange { from, to }.into());
        }
        plan.check_workflow()?;
        let rule = plan.spec.rule(find_backfill_origin(plan, from))?;
        let slots: Vec<Timestamp> = iter_slots(&rule, from, to).take(MAX_BACKFILL_SLOTS + 1).collect();
        if slots.len() > MAX_BACKFILL_SLOTS {
            let max_slots = MAX_BACKFILL_SLOTS;
            return Err(InvalidRequest::BackfillTooLong { max_slots }.into());
        }
        for slot in slots {
            plan.evaluate_slot(&rule, slot, SlotTiming::CatchingUp)?;
        }
        Ok(TimerChange::Keep)
    })
}

/// The time that a backfill's rule counts from. An `every` rule has no slots before its origin, so the origin is moved
/// back by whole periods to before `from`.
fn find_backfill_origin(plan: &FiringPlan, from: Timestamp) -> Timestamp {
    let created_at = plan.record.created_at;
    let Some(Ok(period)) = plan.spec.every.as_deref().map(Duration::parse) else {
        return created_at;
    };
    let period_micros = period.as_micros();
    let period_count = (created_at - from).as_micros() / period_micros.max(1) + 1;
    let offset_micros = period_count.saturating_mul(period_micros);
    Timestamp(created_at.0.saturating_sub_unsigned(offset_micros))
}

/// Iterates over the slots of `rule` from `from` to `to` inclusive.
fn iter_slots(rule: &Rule, from: Timestamp, to: Timestamp) -> impl Iterator<Item = Timestamp> {
    let slots = std::iter::successors(find_first_slot(rule, from), |&slot| find_next_slot(rule, slot));
    slots.take_while(move |&slot| slot <= to)
}
