//! Calendar rules, through [`Rule::new`].

use super::choices::Choices;
use jiff::civil::{Date, DateTime};
use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp, ToSpan};
use std::collections::BTreeSet;
use std::ops::RangeInclusive;
use wend_calendar::{Cadence, Error, Rule, Spec};

/// Zones, each with a time shortly before one of its offset transitions.
const TRANSITIONS: [(&str, &str); 5] = [
    ("Europe/Berlin", "2026-03-29T00:58:30Z"),
    ("Europe/Berlin", "2026-10-25T00:58:30Z"),
    ("Australia/Lord_Howe", "2026-04-04T14:58:30Z"),
    ("America/Sao_Paulo", "2018-11-04T02:58:30Z"),
    ("Pacific/Apia", "2011-12-30T09:58:30Z"),
];

const CHECKED_SLOT_COUNT: usize = 4;

/// February 29 recurs within 8 years, and every other date or weekday sooner.
const ORACLE_HORIZON_DAYS: usize = (CHECKED_SLOT_COUNT * 8 + 1) * 366;

/// Checks that:
/// - if `input` is a valid cron expression, time or script, its slots increase around an offset transition, and no
///   other starting point finds a slot between two consecutive ones;
/// - the cron expression that `input` selects has the same slots in UTC as a scan of every date and time.
pub fn check_calendar(input: &[u8]) {
    if let Ok(text) = str::from_utf8(input) {
        let (zone, start) = TRANSITIONS[input.len() % TRANSITIONS.len()];
        let start = start.parse().unwrap();
        let mut cadences = vec![Cadence::Cron(text.into()), Cadence::At(text.into())];
        // Starting a JavaScript engine takes far longer than the other checks.
        if text.contains("parser") {
            cadences.push(Cadence::Script(text.into()));
        }
        for cadence in cadences {
            if let Ok(rule) = build_rule(cadence, Some(zone), start) {
                assert_slots_are_consistent(&rule, start);
            }
        }
    }
    check_generated_cron(&mut Choices::new(input));
}

fn build_rule(cadence: Cadence, zone: Option<&str>, created_at: Timestamp) -> Result<Rule, Error> {
    let spec = Spec {
        cadence,
        zone: zone.map(String::from),
        except: Vec::new(),
    };
    Rule::new(&spec, created_at)
}

fn assert_slots_are_consistent(rule: &Rule, start: Timestamp) {
    let mut previous = start;
    for _ in 0..CHECKED_SLOT_COUNT {
        let Some(slot) = rule.find_next_slot(previous) else {
            return;
        };
        assert!(slot > previous, "the slot {slot} is not after {previous}");
        let midpoint = previous + slot.duration_since(previous) / 2;
        for after in [midpoint, slot - SignedDuration::from_nanos(1)] {
            assert_eq!(
                rule.find_next_slot(after),
                Some(slot),
                "from {previous} and from {after}"
            );
        }
        previous = slot;
    }
}

/// A field of a cron expression, and the values that it matches.
struct CronField {
    text: String,
    values: BTreeSet<i8>,
}

impl CronField {
    fn generate_in_range(choices: &mut Choices, range: RangeInclusive<i8>) -> Self {
        let mut items = Vec::new();
        let mut values = BTreeSet::new();
        for _ in 0..choices.choose_integer(0..=2) {
            let first = choices.choose_integer(range.clone());
            let last = choices.choose_integer(first..=*range.end());
            let step = choices.choose_integer(1..=7);
            let (item, item_values) = match choices.choose_integer(0..=2) {
                0 => (format!("{first}"), (first..=first).step_by(1)),
                1 => (format!("{first}-{last}"), (first..=last).step_by(1)),
                _ => (format!("{first}-{last}/{step}"), (first..=last).step_by(step)),
            };
            items.push(item);
            values.extend(item_values);
        }
        if items.is_empty() {
            items.push("*".into());
            values.extend(range);
        }
        Self {
            text: items.join(","),
            values,
        }
    }
}

fn check_generated_cron(choices: &mut Choices) {
    let start = Timestamp::from_second(choices.choose_integer(0..=u32::MAX.into())).unwrap();
    let fields =
        [0..=59, 0..=59, 0..=23, 1..=31, 1..=12, 0..=6].map(|range| CronField::generate_in_range(choices, range));
    let expression = fields.each_ref().map(|field| &*field.text).join(" ");
    let expected = scan_slots(&fields, TimeZone::UTC.to_datetime(start));
    let actual: Vec<DateTime> = match build_rule(Cadence::Cron(expression.clone()), None, start) {
        Ok(rule) => {
            let slots = std::iter::successors(rule.find_next_slot(start), |&slot| rule.find_next_slot(slot));
            slots
                .take(CHECKED_SLOT_COUNT)
                .map(|slot| TimeZone::UTC.to_datetime(slot))
                .collect()
        }
        Err(Error::NeverFires(_)) => Vec::new(),
        Err(error) => panic!("{error}"),
    };
    assert_eq!(actual, expected, "{expression:?} after {start}");
}

/// The oracle: returns the first [`CHECKED_SLOT_COUNT`] times after `start` that match `fields`.
fn scan_slots(fields: &[CronField; 6], start: DateTime) -> Vec<DateTime> {
    let [seconds, minutes, hours, days, months, weekdays] = fields;
    let is_matching_date = |date: &Date| {
        let has_day = days.values.contains(&date.day());
        let has_weekday = weekdays.values.contains(&date.weekday().to_sunday_zero_offset());
        // If both fields are restricted, cron requires only one of them to match.
        let is_matching_day = if days.text == "*" || weekdays.text == "*" {
            has_day && has_weekday
        } else {
            has_day || has_weekday
        };
        is_matching_day && months.values.contains(&date.month())
    };
    let mut slots = Vec::new();
    for date in start
        .date()
        .series(1.day())
        .take(ORACLE_HORIZON_DAYS)
        .filter(is_matching_date)
    {
        for &hour in hours
            .values
            .iter()
            .filter(|&&hour| date > start.date() || hour >= start.hour())
        {
            for &minute in &minutes.values {
                let times = seconds.values.iter().map(|&second| date.at(hour, minute, second, 0));
                slots.extend(times.filter(|&time| time > start));
                if slots.len() >= CHECKED_SLOT_COUNT {
                    slots.truncate(CHECKED_SLOT_COUNT);
                    return slots;
                }
            }
        }
    }
    slots
}
