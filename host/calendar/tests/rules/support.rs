use jiff::Timestamp;
use wend_calendar::{Cadence, Rule, Spec};

pub const FRIDAY_NOON: &str = "2026-01-09T12:00:00Z";

pub fn parse_timestamp(text: &str) -> Timestamp {
    text.parse().unwrap()
}

/// An empty `zone` selects the default.
pub fn create_spec(cadence: Cadence, zone: &str) -> Spec {
    Spec {
        cadence,
        zone: (!zone.is_empty()).then(|| zone.to_owned()),
        except: vec![],
    }
}

pub fn create_cron_spec(expression: &str, zone: &str) -> Spec {
    create_spec(Cadence::Cron(expression.to_owned()), zone)
}

pub fn create_script_spec(text: &str) -> Spec {
    create_spec(Cadence::Script(text.to_owned()), "")
}

pub fn build_rule(spec: &Spec) -> Rule {
    Rule::new(spec, parse_timestamp(FRIDAY_NOON)).unwrap_or_else(|error| panic!("{spec:?}: {error}"))
}

#[track_caller]
pub fn get_error_message(spec: &Spec) -> String {
    Rule::new(spec, parse_timestamp(FRIDAY_NOON)).unwrap_err().to_string()
}

/// Asserts that the runs of `spec` after `after` start with `expected`: times with offsets, separated by spaces, whose
/// seconds are omitted if they are zero.
#[track_caller]
pub fn assert_next_runs(spec: &Spec, after: &str, expected: &str) {
    let expected: Vec<&str> = expected.split_whitespace().collect();
    let format_time = |time: jiff::ZonedDateTime| {
        let seconds = if time.second() == 0 { "" } else { ":%S" };
        time.strftime(&format!("%Y-%m-%dT%H:%M{seconds}%:z"))
            .to_string()
            .replace("+00:00", "Z")
    };
    let actual: Vec<String> = build_rule(spec)
        .iter_runs(parse_timestamp(after))
        .take(expected.len())
        .map(|time| format_time(time.unwrap()))
        .collect();
    assert_eq!(actual, expected, "{spec:?}");
}
