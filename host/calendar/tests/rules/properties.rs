//! Compares random rules with an oracle that tests each minute around a real offset transition.

use std::collections::HashSet;

use fastrand::Rng;
use jiff::civil::{DateTime, Weekday};
use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp};
use wend_calendar::{Cadence, Rule};

use crate::support::*;

const MINUTE: SignedDuration = SignedDuration::from_mins(1);
const ZONES: [&str; 8] = [
    "Europe/Berlin",
    "America/New_York",
    "Australia/Lord_Howe",
    "America/Sao_Paulo",
    "America/Havana",
    "America/St_Johns",
    "Pacific/Apia",
    "Antarctica/Troll",
];

const MINUTES_PER_DAY: i32 = 1440;

/// A rule, and the oracle's description of it.
struct Case {
    cadence: Cadence,
    is_match: Box<dyn Fn(DateTime) -> bool>,
    /// Whether the rule fires at both occurrences of a repeated local time.
    fires_when_repeated: bool,
}

fn get_minute_of_day(time: DateTime) -> i32 {
    i32::from(time.hour()) * 60 + i32::from(time.minute())
}

fn generate_case(random: &mut Rng) -> Case {
    let hour = random.choice([0, 1, 2, 3, 23]).unwrap();
    let minute = random.choice([0, 1, 15, 30, 59]).unwrap();
    let step_minutes = random.choice([7, 20, 45, 60, 90, 120]).unwrap();
    let first_minute = random.i32(0..MINUTES_PER_DAY);
    let last_minute = random.i32(0..MINUTES_PER_DAY);
    match random.u8(0..6) {
        0 => Case {
            cadence: Cadence::Cron(format!("{minute} {hour} * * *")),
            is_match: Box::new(move |time| time.hour() == hour && time.minute() == minute),
            fires_when_repeated: false,
        },
        1 => Case {
            cadence: Cadence::Cron(format!("{minute} * * * *")),
            is_match: Box::new(move |time| time.minute() == minute),
            fires_when_repeated: true,
        },
        2 => Case {
            cadence: Cadence::Cron(format!("*/7 {hour} * * *")),
            is_match: Box::new(move |time| time.hour() == hour && time.minute() % 7 == 0),
            fires_when_repeated: true,
        },
        3 => Case {
            cadence: Cadence::Cron(format!("{minute} */2 * * SUN")),
            is_match: Box::new(move |time| {
                time.hour() % 2 == 0 && time.minute() == minute && time.weekday() == Weekday::Sunday
            }),
            fires_when_repeated: false,
        },
        4 => Case {
            cadence: Cadence::Script(format!("parser.SecondAt({})", step_minutes * 60)),
            is_match: Box::new(move |time| get_minute_of_day(time) % step_minutes == 0),
            fires_when_repeated: step_minutes <= 60,
        },
        _ => {
            let [first, last] = [first_minute, last_minute].map(|time| format!("'{}:{:02}'", time / 60, time % 60));
            let get_window_offset =
                move |minute_of_day: i32| (minute_of_day - first_minute).rem_euclid(MINUTES_PER_DAY);
            Case {
                cadence: Cadence::Script(format!("parser.EveryMinute().Between({first}, {last})")),
                is_match: Box::new(move |time| {
                    get_window_offset(get_minute_of_day(time)) <= get_window_offset(last_minute)
                }),
                fires_when_repeated: true,
            }
        }
    }
}

/// Returns the slots of `case` in `(start, end]`, by testing each minute.
fn scan_minutes(case: &Case, zone: &TimeZone, start: Timestamp, end: Timestamp) -> Vec<Timestamp> {
    let mut slots = Vec::new();
    let mut seen_local_times = HashSet::new();
    let mut instant = start;
    while instant < end {
        let gap_start = zone.to_datetime(instant) + MINUTE;
        instant += MINUTE;
        let local_time = zone.to_datetime(instant);
        let mut gap = gap_start
            .series(jiff::Span::new().minutes(1))
            .take_while(|time| *time < local_time);
        let is_first_occurrence = seen_local_times.insert(local_time);
        let is_due = (case.is_match)(local_time) && (is_first_occurrence || case.fires_when_repeated);
        if is_due || gap.any(&case.is_match) {
            slots.push(instant);
        }
    }
    slots
}

#[test]
fn next_slots_equal_those_of_a_minute_scan() {
    let mut random = Rng::with_seed(6);
    for _ in 0..400 {
        let name = random.choice(ZONES).unwrap();
        let zone = TimeZone::get(name).unwrap();
        let transition = zone
            .following(parse_timestamp("2010-01-01T00:00:00Z"))
            .nth(random.usize(0..16))
            .unwrap()
            .timestamp();
        let (start, end) = (transition - MINUTE * 1500, transition + MINUTE * 1500);
        let case = generate_case(&mut random);
        let rule = build_rule(&create_spec(case.cadence.clone(), name));
        let expected = scan_minutes(&case, &zone, start, end);
        let context = format!("{:?} in {name} around {transition}", case.cadence);

        let chain = std::iter::successors(rule.find_next_slot(start), |slot| rule.find_next_slot(*slot));
        let actual: Vec<_> = chain.take(expected.len() + 1).filter(|slot| *slot <= end).collect();
        assert_eq!(actual, expected, "{context}");
        for _ in 0..20 {
            let after = transition + SignedDuration::from_millis(random.i64(-8_000_000..8_000_000));
            let next = rule.find_next_slot(after).unwrap();
            assert!(next > after, "{context}");
            assert_eq!(
                (next <= end).then_some(&next),
                expected.iter().find(|slot| **slot > after),
                "{context}"
            );
        }
    }
}

#[test]
fn random_cron_expression_is_rejected_or_yields_a_later_slot() {
    let fragments = [
        "*", "0", "1", "7", "31", "59", "65535", "-", "/", ",", "L", "W", "#", "?", "+", "SUN", "FEB", "é",
    ];
    let mut random = Rng::with_seed(7);
    let mut accepted_count = 0;
    for _ in 0..5_000 {
        let mut fields = vec!["*".to_owned(); random.usize(5..=6)];
        for _ in 0..random.usize(1..=2) {
            let index = random.usize(..fields.len());
            fields[index] = (0..random.usize(1..=4))
                .map(|_| random.choice(fragments).unwrap())
                .collect();
        }
        if let Ok(rule) = Rule::new(&create_cron_spec(&fields.join(" "), "DE"), parse_timestamp(FRIDAY_NOON)) {
            assert!(
                rule.find_next_slot(parse_timestamp(FRIDAY_NOON)) > Some(parse_timestamp(FRIDAY_NOON)),
                "{fields:?}"
            );
            accepted_count += 1;
        }
    }
    assert!(accepted_count > 100, "{accepted_count}");
}
