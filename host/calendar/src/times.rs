//! Sets of local times of day. Each time is a number of seconds from `00:00:00`.

use std::ops::Range;

use jiff::civil::DateTime;

pub(crate) const SECONDS_PER_MINUTE: u32 = 60;
pub(crate) const SECONDS_PER_HOUR: u32 = 3_600;
pub(crate) const SECONDS_PER_DAY: u32 = 86_400;

/// The times of day at which a frequency is due.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum TimeSet {
    /// Every combination of cron's three time fields, each of which is a bit set.
    Fields { hours: u64, minutes: u64, seconds: u64 },
    /// `first`, and every `step` seconds from then until midnight. `step` is not 0.
    Stepped { first: u32, step: u32 },
    /// The times in a sorted list.
    Listed(Vec<u32>),
}

impl TimeSet {
    /// Returns the first time at or after `earliest` that is inside `windows`.
    pub(crate) fn find_first_time_in_windows(&self, windows: &TimeWindows, earliest: u32) -> Option<u32> {
        windows.0.iter().find_map(|window| {
            let time = self.find_first_time(window.start.max(earliest))?;
            (time < window.end).then_some(time)
        })
    }

    /// Returns the first time at or after `earliest`.
    fn find_first_time(&self, earliest: u32) -> Option<u32> {
        match *self {
            Self::Fields {
                hours,
                minutes,
                seconds,
            } => iter_set_bits(hours, earliest / SECONDS_PER_HOUR).find_map(|hour| {
                let hour_start = hour * SECONDS_PER_HOUR;
                Some(hour_start + find_first_second_in_hour(minutes, seconds, earliest.saturating_sub(hour_start))?)
            }),
            Self::Stepped { first, step } => {
                let time = first + earliest.saturating_sub(first).next_multiple_of(step);
                (time < SECONDS_PER_DAY).then_some(time)
            }
            Self::Listed(ref times) => times.iter().copied().find(|&time| time >= earliest),
        }
    }
}

/// Returns the first second of an hour, at or after `earliest`, that is in the bit sets `minutes` and `seconds`.
fn find_first_second_in_hour(minutes: u64, seconds: u64, earliest: u32) -> Option<u32> {
    iter_set_bits(minutes, earliest / SECONDS_PER_MINUTE).find_map(|minute| {
        let minute_start = minute * SECONDS_PER_MINUTE;
        let second = iter_set_bits(seconds, earliest.saturating_sub(minute_start)).next()?;
        Some(minute_start + second)
    })
}

/// Iterates over the indexes of the 1 bits in `bits`, from `first_index` to 59.
fn iter_set_bits(bits: u64, first_index: u32) -> impl Iterator<Item = u32> {
    (first_index..60).filter(move |index| bits >> index & 1 == 1)
}

/// Sorted, disjoint ranges of times of day.
#[derive(Clone, Debug)]
pub(crate) struct TimeWindows(Vec<Range<u32>>);

impl TimeWindows {
    pub(crate) fn from_whole_day() -> Self {
        Self::from_inclusive_bounds(0, SECONDS_PER_DAY - 1)
    }

    /// Creates the window from `first` to `last`, which wraps around midnight if `last` is less than `first`.
    pub(crate) fn from_inclusive_bounds(first: u32, last: u32) -> Self {
        let end = last + 1;
        if first <= last {
            Self(Vec::from([Range { start: first, end }]))
        } else {
            Self(vec![0..end, first..SECONDS_PER_DAY])
        }
    }

    /// Returns the times of day that are outside every window.
    pub(crate) fn to_complement(&self) -> Self {
        let mut gaps = Vec::new();
        let mut gap_start = 0;
        for window in &self.0 {
            gaps.push(gap_start..window.start);
            gap_start = window.end;
        }
        gaps.push(gap_start..SECONDS_PER_DAY);
        gaps.retain(|gap| !gap.is_empty());
        Self(gaps)
    }

    /// Returns the times that are in both `self` and `other`.
    pub(crate) fn intersect_windows(&self, other: &Self) -> Self {
        let mut overlaps = Vec::new();
        for left in &self.0 {
            for right in &other.0 {
                overlaps.push(left.start.max(right.start)..left.end.min(right.end));
            }
        }
        overlaps.retain(|overlap| !overlap.is_empty());
        Self(overlaps)
    }

    pub(crate) fn contains(&self, time: u32) -> bool {
        self.0.iter().any(|window| window.contains(&time))
    }
}

/// Parses `H:MM` or `H:MM:SS`.
pub(crate) fn parse_time_of_day(text: &str) -> Option<u32> {
    let (hour, rest) = text.trim().split_once(':')?;
    let (minute, second) = rest.split_once(':').unwrap_or((rest, "0"));
    let hour = parse_time_field(hour, 23)?;
    let minute = parse_time_field(minute, 59)?;
    let second = parse_time_field(second, 59)?;
    Some(hour * SECONDS_PER_HOUR + minute * SECONDS_PER_MINUTE + second)
}

/// Parses one or two `digits`, whose value must be at most `maximum`.
fn parse_time_field(digits: &str, maximum: u32) -> Option<u32> {
    if digits.len() > 2 || !digits.bytes().all(|byte| byte.is_ascii_digit()) {
        return None;
    }
    digits.parse().ok().filter(|&value| value <= maximum)
}

/// Returns the time of day of `local_time`, without its fraction of a second.
pub(crate) fn to_second_of_day(local_time: DateTime) -> u32 {
    let fields = [local_time.hour(), local_time.minute(), local_time.second()];
    let [hour, minute, second] = fields.map(|field| u32::from(field.unsigned_abs()));
    hour * SECONDS_PER_HOUR + minute * SECONDS_PER_MINUTE + second
}
