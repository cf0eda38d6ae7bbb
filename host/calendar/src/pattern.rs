//! Recurring local times, and their conversion to instants across offset transitions. Cron and scripts compile to this.

use jiff::civil::{Date, DateTime, Weekday, date};
use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp};

use crate::days::DaySet;
use crate::times::{TimeSet, TimeWindows, to_second_of_day};

/// A year has one of 14 calendars, by its first weekday and its length, and each calendar recurs within 40 years.
const MAX_CALENDAR_CYCLE_YEARS: i16 = 40;

const ONE_SECOND: SignedDuration = SignedDuration::from_secs(1);
const NANOSECONDS_PER_SECOND: i128 = 1_000_000_000;

/// The occurrences in which a pattern fires when a transition repeats one of its local times.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum RepeatedHour {
    First,
    Both,
}

/// The weekdays and times of day to which a script restricts its frequency.
#[derive(Clone, Debug)]
pub(crate) struct Constraints {
    /// One bit for each allowed weekday. Bit 0 is Sunday.
    weekday_bits: u8,
    /// The times that `Between` and `UnlessBetween` both allow.
    allowed_times: TimeWindows,
    /// The times that `UnlessBetween` allows, regardless of `Between`.
    unexcluded_times: TimeWindows,
}

impl Default for Constraints {
    fn default() -> Self {
        Self {
            weekday_bits: u8::MAX,
            allowed_times: TimeWindows::from_whole_day(),
            unexcluded_times: TimeWindows::from_whole_day(),
        }
    }
}

impl Constraints {
    pub(crate) fn restrict_weekdays(&mut self, weekdays: &[Weekday]) {
        self.weekday_bits &= weekdays.iter().fold(0, |bits, &weekday| bits | to_weekday_bit(weekday));
    }

    pub(crate) fn restrict_times(&mut self, windows: &TimeWindows) {
        self.allowed_times = self.allowed_times.intersect_windows(windows);
    }

    pub(crate) fn exclude_times(&mut self, windows: &TimeWindows) {
        let complement = windows.to_complement();
        self.restrict_times(&complement);
        self.unexcluded_times = self.unexcluded_times.intersect_windows(&complement);
    }

    pub(crate) fn allows_time(&self, local_time: DateTime) -> bool {
        self.allows_date(local_time.date()) && self.allowed_times.contains(to_second_of_day(local_time))
    }

    fn allows_date(&self, date: Date) -> bool {
        self.weekday_bits & to_weekday_bit(date.weekday()) != 0
    }
}

fn to_weekday_bit(weekday: Weekday) -> u8 {
    1 << weekday.to_sunday_zero_offset()
}

/// Each of `times` on each of `days`, subject to `constraints`.
#[derive(Clone, Debug)]
pub(crate) struct Pattern {
    pub(crate) days: DaySet,
    pub(crate) times: TimeSet,
    pub(crate) repeated_hour: RepeatedHour,
    pub(crate) constraints: Constraints,
}

impl Pattern {
    pub(crate) fn has_matching_date(&self) -> bool {
        self.find_first_date(date(2000, 1, 1)).is_some()
    }

    pub(crate) fn has_matching_time(&self) -> bool {
        self.find_first_second(0).is_some()
    }

    /// Returns the first slot strictly after `after`.
    ///
    /// Between two transitions of `zone` the offset is constant, so local times have the same order as instants. The
    /// search visits one such interval at a time, which guarantees that the result is later than `after`.
    pub(crate) fn find_next_slot(&self, zone: &TimeZone, after: Timestamp) -> Option<Timestamp> {
        let whole_seconds = after.as_nanosecond().div_euclid(NANOSECONDS_PER_SECOND);
        let mut interval_start = Timestamp::from_nanosecond(whole_seconds * NANOSECONDS_PER_SECOND).ok()?;
        let mut offset = zone.to_offset(interval_start);
        let mut earliest_local_time = offset.to_datetime(interval_start).checked_add(ONE_SECOND).ok()?;
        loop {
            let local_time = self.find_first_local_time(earliest_local_time)?;
            let instant = offset.to_timestamp(local_time).ok()?;
            if let Some(transition) = zone.following(interval_start).next()
                && transition.timestamp() <= instant
            {
                interval_start = transition.timestamp();
                offset = transition.offset();
                earliest_local_time = offset.to_datetime(interval_start);
                // A local time in a gap fires at the end of the gap, unless `UnlessBetween` excludes that time.
                let is_in_gap = local_time < earliest_local_time;
                if is_in_gap
                    && self
                        .constraints
                        .unexcluded_times
                        .contains(to_second_of_day(earliest_local_time))
                {
                    return Some(interval_start);
                }
                continue;
            }
            if self.repeated_hour == RepeatedHour::Both || !is_second_occurrence(zone, local_time, instant) {
                return Some(instant);
            }
            earliest_local_time = local_time.checked_add(ONE_SECOND).ok()?;
        }
    }

    /// Returns the first matching local time at or after `earliest`.
    fn find_first_local_time(&self, earliest: DateTime) -> Option<DateTime> {
        let date = self.find_first_date(earliest.date())?;
        let earliest_second = if date == earliest.date() {
            to_second_of_day(earliest)
        } else {
            0
        };
        let (date, second_of_day) = match self.find_first_second(earliest_second) {
            Some(second_of_day) => (date, second_of_day),
            None => (self.find_first_date(date.tomorrow().ok()?)?, self.find_first_second(0)?),
        };
        let midnight = date.at(0, 0, 0, 0);
        midnight
            .checked_add(SignedDuration::from_secs(second_of_day.into()))
            .ok()
    }

    /// Returns the first matching second of a day at or after `earliest_second`.
    fn find_first_second(&self, earliest_second: u32) -> Option<u32> {
        self.times
            .find_first_time_in_windows(&self.constraints.allowed_times, earliest_second)
    }

    /// Returns the first matching date at or after `earliest`.
    fn find_first_date(&self, earliest: Date) -> Option<Date> {
        let mut date = earliest;
        while date.year() <= earliest.year() + MAX_CALENDAR_CYCLE_YEARS {
            if !self.days.contains_month(date) {
                date = date.last_of_month();
            } else if self.constraints.allows_date(date) && self.days.contains_day(date) {
                return Some(date);
            }
            date = date.tomorrow().ok()?;
        }
        None
    }
}

/// Whether `local_time` also occurred in `zone` before `instant`.
fn is_second_occurrence(zone: &TimeZone, local_time: DateTime, instant: Timestamp) -> bool {
    let first_occurrence = zone.to_ambiguous_timestamp(local_time).earlier();
    first_occurrence.is_ok_and(|first_occurrence| first_occurrence < instant)
}
