//! The slots of a schedule, which are the times at which its rule is due, and the selection of those that run.

use super::binding_specs::{ScheduleSpec, reject_rule};
use crate::model::error::host_error::Result;
use crate::model::error::invalid_request::InvalidRequest;
use jiff::tz::TimeZone;
use std::time::{Duration, Instant};
use wend_calendar::{Rule, Verdict};
use wend_engine::Condition;
use wend_sdk::{Json, Timestamp, json};

/// The maximum time for which a preview searches for a slot that `when` accepts.
const PREVIEW_SEARCH_TIMEOUT: Duration = Duration::from_secs(3);

/// The first slot at or after `from`.
pub fn find_first_slot(rule: &Rule, from: Timestamp) -> Option<Timestamp> {
    find_next_slot(rule, Timestamp(from.0.saturating_sub(1)))
}

/// Slots are rounded up to the engine's microseconds, so that the next one always advances.
pub fn find_next_slot(rule: &Rule, after: Timestamp) -> Option<Timestamp> {
    rule.find_next_slot(after.into())
        .map(|slot| Timestamp::from(slot).max(Timestamp(after.0.saturating_add(1))))
}

/// Formats `slot` for expressions, as the `zone` filter would.
pub fn format_slot(slot: Timestamp, zone: &TimeZone) -> String {
    let slot = jiff::Timestamp::from(slot);
    if *zone == TimeZone::UTC {
        return format!("{slot:.3}");
    }
    let zoned = slot.to_zoned_datetime(zone.clone());
    match zone.iana_name() {
        Some(_) => zoned.to_string(),
        None => slot.display_with_offset(zoned.offset()).to_string(),
    }
}

/// Decides which slots of a schedule run, by its rule's exclusions and its `when`.
pub struct SlotFilter<'a> {
    condition: Option<Condition>,
    input: &'a Json,
    created_at: Timestamp,
}

impl<'a> SlotFilter<'a> {
    pub fn new(spec: &'a ScheduleSpec, created_at: Timestamp) -> Result<Self> {
        Ok(Self {
            condition: spec.parse_condition()?,
            input: &spec.input,
            created_at,
        })
    }

    /// The reason for skipping `slot`, if `rule` or `when` rejects it.
    pub fn find_skip_reason(&self, rule: &Rule, slot: Timestamp, last_run: Option<Timestamp>) -> Option<String> {
        match rule.evaluate_slot(slot.into(), last_run.unwrap_or(self.created_at).into()) {
            Err(error) => return Some(error.to_string()),
            Ok(Verdict::Skip(reason)) => return Some(reason),
            Ok(Verdict::Run) => {}
        }
        let condition = self.condition.as_ref()?;
        let to_json = |time: Option<Timestamp>| json!(time.map(|time| format_slot(time, rule.zone()))).to_string();
        let variables = [
            ("scheduled_at", &*to_json(Some(slot))),
            ("last_run", &to_json(last_run)),
            ("input", &self.input.to_string()),
        ];
        match condition.is_satisfied(&variables, slot) {
            Ok(true) => None,
            Ok(false) => Some("`when` was false".into()),
            Err(fault) => Some(format!("`when` failed: {fault}")),
        }
    }

    /// The first slot strictly after `after` that is not skipped.
    fn find_next_run(
        &self,
        rule: &Rule,
        after: Timestamp,
        last_run: Option<Timestamp>,
    ) -> Result<Option<jiff::Timestamp>> {
        if self.condition.is_none() {
            // The calendar's own search detects when the result of a script can no longer change.
            let last_run = last_run.unwrap_or(self.created_at);
            return rule.find_next_run(after.into(), last_run.into()).map_err(reject_rule);
        }
        let started_at = Instant::now();
        let mut previous_slot = after.into();
        while let Some(slot) = rule.find_next_slot(previous_slot) {
            let Some(skip_reason) = self.find_skip_reason(rule, slot.into(), last_run) else {
                return Ok(Some(slot));
            };
            if started_at.elapsed() > PREVIEW_SEARCH_TIMEOUT {
                let last_slot = slot.to_string();
                return Err(InvalidRequest::NoRunnableSlot { last_slot, skip_reason }.into());
            }
            previous_slot = slot;
        }
        Ok(None)
    }
}

impl ScheduleSpec {
    /// The times strictly after `after` at which the schedule would run, if it was created and last ran at `after`.
    ///
    /// # Errors
    /// The rule is invalid. If the search finds only skipped slots, the last item is an error.
    pub fn upcoming(&self, after: Timestamp) -> Result<impl Iterator<Item = Result<jiff::ZonedDateTime>>> {
        self.check_new_schedule()?;
        self.iter_runs_after(after, after, Some(after))
    }

    pub(crate) fn iter_runs_after(
        &self,
        after: Timestamp,
        created_at: Timestamp,
        mut last_run: Option<Timestamp>,
    ) -> Result<impl Iterator<Item = Result<jiff::ZonedDateTime>>> {
        let rule = self.rule(created_at)?;
        let filter = SlotFilter::new(self, created_at)?;
        // It is `None` after the last run or an error.
        let mut cursor = Some(after);
        Ok(std::iter::from_fn(move || {
            let run = match filter.find_next_run(&rule, cursor.take()?, last_run) {
                Ok(run) => run?,
                Err(error) => return Some(Err(error)),
            };
            cursor = Some(run.into());
            last_run = cursor;
            Some(Ok(run.to_zoned_datetime(rule.zone().clone())))
        }))
    }
}
