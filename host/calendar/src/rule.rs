//! The model that cron, `every`, `at` and scripts all compile to.

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use jiff::civil::Date;
use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp, ZonedDateTime};

use crate::error::{Error, to_excerpt};
use crate::script::{Predicates, Worker, parse_script};
use crate::slots::Slots;
use crate::verdict::{Rejection, RejectionScope, Verdict};
use crate::{cron, zone};

const MAX_EXCLUDED_DATES: usize = 10_000;

/// The number of slots that a search for the next run may skip. Three days of one-second slots are within it.
const MAX_SKIPPED_SLOTS: u32 = 300_000;
/// The calendar time that a search for the next run may cover: 50 years.
const MAX_SEARCH_HORIZON: SignedDuration = SignedDuration::from_hours(50 * 8_766);
/// The wall-clock time that a search for the next run may take.
const SEARCH_TIMEOUT: Duration = Duration::from_secs(10);

/// The times at which a rule is due.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Cadence {
    /// A cron expression of 5 fields, or 6 with seconds first.
    Cron(String),
    /// A fixed period of elapsed time. The first slot is one period after creation.
    Every(Duration),
    /// One time: RFC 3339, or a civil date-time in the rule's zone.
    At(String),
    /// JavaScript in the fluent syntax of the surging framework.
    Script(String),
}

impl Cadence {
    /// Rejects a cadence that other schedulers interpret differently. Call this only for a new rule, because a stored
    /// one must keep the meaning that [`Rule::new`] gives it.
    ///
    /// # Errors
    ///
    /// A cron expression has both a `?` and a numeric day of the week.
    pub fn reject_ambiguous_cadence(&self) -> Result<(), Error> {
        match self {
            Self::Cron(expression) => cron::check_weekday_numbering(expression),
            _ => Ok(()),
        }
    }
}

/// The unvalidated source of a rule.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Spec {
    /// The times at which the rule is due.
    pub cadence: Cadence,
    /// An IANA name or an alias; UTC by default. A script's `TimeZone()` must agree with it.
    pub zone: Option<String>,
    /// Dates in the zone, as `YYYY-MM-DD`, on which slots are skipped.
    pub except: Vec<String>,
}

/// A validated rule. The results of its methods depend only on their arguments.
#[derive(Clone, Debug)]
pub struct Rule {
    slots: Slots,
    zone: TimeZone,
    excluded_dates: BTreeSet<Date>,
    predicates: Option<Predicates>,
}

impl Rule {
    /// Validates `spec` and builds its rule. `created_at` is the anchor of `every`, and the only slot of `Immediately`.
    ///
    /// # Errors
    ///
    /// `spec` is malformed, exceeds a limit, or can never fire. An `at` in the past is not an error. A script's `When`
    /// and `Skip` functions are not called here.
    pub fn new(spec: &Spec, created_at: Timestamp) -> Result<Self, Error> {
        let excluded_dates = parse_excluded_dates(&spec.except)?;
        let explicit_zone = spec.zone.as_deref().map(zone::find_zone).transpose()?;
        let mut zone = explicit_zone.clone().unwrap_or(TimeZone::UTC);
        let mut predicates = None;
        let slots = match &spec.cadence {
            Cadence::Cron(expression) => Slots::Recurring(cron::parse_expression(expression)?),
            Cadence::Every(period) => Slots::from_period(*period, created_at)?,
            Cadence::At(text) => Slots::from_time_text(text, &zone)?,
            Cadence::Script(text) => {
                let script = parse_script(text, explicit_zone, created_at)?;
                zone = script.zone;
                predicates = script.predicates;
                script.slots
            }
        };
        if let Slots::Once(instant) = slots
            && let Some(date) = excluded_dates.get(&zone.to_datetime(instant).date())
        {
            return Err(Error::NeverFires(format!(
                "the only slot is on {date}, which is an excluded date"
            )));
        }
        Ok(Self {
            slots,
            zone,
            excluded_dates,
            predicates,
        })
    }

    /// The time zone in which the rule's dates and times of day are interpreted.
    pub fn zone(&self) -> &TimeZone {
        &self.zone
    }

    /// Returns the first slot strictly after `after`, by the frequency and constraints such as `Weekdays` and `Between`.
    ///
    /// To include the slot of `Immediately`, pass an `after` that precedes the rule's `created_at`.
    pub fn find_next_slot(&self, after: Timestamp) -> Option<Timestamp> {
        self.slots.find_next_slot(&self.zone, after)
    }

    /// Decides whether `slot` runs, by the excluded dates and the script's `When` and `Skip` functions, which receive
    /// `last_run`.
    ///
    /// # Errors
    ///
    /// A function threw an exception, returned no value, or exceeded a limit.
    pub fn evaluate_slot(&self, slot: Timestamp, last_run: Timestamp) -> Result<Verdict, Error> {
        Ok(match self.find_rejection(&mut None, slot, last_run)? {
            Some(rejection) => Verdict::Skip(rejection.reason),
            None => Verdict::Run,
        })
    }

    /// Iterates over the slots that would run, strictly after `after`. The `last_run` of the first is `after`, and that
    /// of each other is the previous item.
    ///
    /// An error is the last item: one from [`Self::evaluate_slot`], or [`Error::Stalled`] or [`Error::SearchLimit`] if
    /// consecutive slots are all skipped.
    pub fn iter_runs(&self, after: Timestamp) -> impl Iterator<Item = Result<ZonedDateTime, Error>> {
        let mut pending_after = Some(after);
        std::iter::from_fn(move || {
            let last_run = pending_after.take()?;
            match self.find_next_run(last_run, last_run) {
                Ok(Some(run)) => {
                    pending_after = Some(run);
                    Some(Ok(run.to_zoned_datetime(self.zone.clone())))
                }
                Ok(None) => None,
                Err(error) => Some(Err(error)),
            }
        })
    }

    /// Returns the first slot strictly after `after` that would run, given `last_run`.
    ///
    /// # Errors
    ///
    /// As for [`Self::iter_runs`].
    pub fn find_next_run(&self, after: Timestamp, last_run: Timestamp) -> Result<Option<Timestamp>, Error> {
        let started_at = Instant::now();
        let mut worker = None;
        let mut candidate = self.find_next_slot(after);
        let mut skipped_count = 0;
        while let Some(slot) = candidate {
            let is_worker_reused = worker.is_some();
            let Some(Rejection { reason, scope }) = self.find_rejection(&mut worker, slot, last_run)? else {
                if !is_worker_reused {
                    return Ok(Some(slot));
                }
                // The scheduler evaluates each slot in a new engine, without state from earlier slots. Confirm in one.
                worker = None;
                continue;
            };
            candidate = match scope {
                RejectionScope::Date => {
                    zone::find_end_of_date(&self.zone, slot).and_then(|end| self.find_next_slot(end))
                }
                RejectionScope::Slot | RejectionScope::UntilNextRun => self.find_next_slot(slot),
            };
            if candidate.is_none() {
                break;
            }
            if scope == RejectionScope::UntilNextRun {
                return Err(Error::Stalled { last_run, reason });
            }
            skipped_count += 1;
            let is_over_limit = skipped_count >= MAX_SKIPPED_SLOTS
                || slot.duration_since(after) > MAX_SEARCH_HORIZON
                || started_at.elapsed() > SEARCH_TIMEOUT;
            if is_over_limit {
                return Err(Error::SearchLimit {
                    after,
                    until: slot,
                    reason,
                });
            }
        }
        Ok(None)
    }

    /// Returns the reason to skip `slot`, if there is one. Starts `worker` if it is `None` and the script has
    /// predicates. Starting an engine costs far more than one evaluation, so a caller with many slots reuses `worker`.
    fn find_rejection(
        &self,
        worker: &mut Option<Worker>,
        slot: Timestamp,
        last_run: Timestamp,
    ) -> Result<Option<Rejection>, Error> {
        let date = self.zone.to_datetime(slot).date();
        if self.excluded_dates.contains(&date) {
            return Ok(Some(Rejection {
                reason: format!("{date} is an excluded date"),
                scope: RejectionScope::Date,
            }));
        }
        let Some(predicates) = &self.predicates else {
            return Ok(None);
        };
        let worker = match worker {
            Some(worker) => worker,
            None => worker.insert(predicates.start_worker(&self.zone)?),
        };
        predicates.find_rejection(worker, slot, last_run)
    }
}

fn parse_excluded_dates(texts: &[String]) -> Result<BTreeSet<Date>, Error> {
    Error::check_size("the list of excluded dates", texts.len(), MAX_EXCLUDED_DATES, "dates")?;
    let parse_date = |text: &String| match text.parse::<Date>() {
        // jiff also accepts a date-time, and discards its time.
        Ok(date) if date.to_string() == *text => Ok(date),
        _ => Err(Error::ExcludedDate(to_excerpt(text))),
    };
    texts.iter().map(parse_date).collect()
}
