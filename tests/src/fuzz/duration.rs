//! The duration syntax, through [`Duration::parse`].

use super::choices::Choices;
use wend_sdk::Duration;

/// The longest duration that `Display` formats in units: the limit of jiff's `Span`, which is 7,304,484 days.
const MAX_FORMATTED_DURATION: Duration = Duration::from_secs(7_304_484 * 86_400);

/// Checks that:
/// - if `input` parses, formatting and parsing the result returns the same duration;
/// - each syntax for the components that `input` selects parses to their sum, and its negation is rejected.
pub fn check_duration(input: &[u8]) {
    if let Ok(text) = str::from_utf8(input)
        && let Ok(duration) = Duration::parse(text)
        && duration <= MAX_FORMATTED_DURATION
    {
        assert_eq!(Duration::parse(&duration.to_string()), Ok(duration), "{text:?}");
    }
    check_components(&mut Choices::new(input));
}

fn check_components(choices: &mut Choices) {
    let days: u64 = choices.choose_integer(0..=1_000_000);
    let hours: u64 = choices.choose_integer(0..=23);
    let minutes: u64 = choices.choose_integer(0..=59);
    let seconds: u64 = choices.choose_integer(0..=59);
    let microseconds: u64 = choices.choose_integer(1..=999_999);
    let total_hours = days * 24 + hours;
    let total_seconds = (total_hours * 60 + minutes) * 60 + seconds;
    let expected = Duration::from_micros(total_seconds * 1_000_000 + microseconds);
    for text in [
        expected.to_string(),
        format!("{days}d{hours}h{minutes}m{seconds}s{microseconds}us"),
        format!(" {days} Days, {hours} Hours, {minutes} Minutes, {seconds}.{microseconds:06} Seconds "),
        format!(
            "{}w {}d {hours}h {minutes}m {seconds}s {microseconds}µs",
            days / 7,
            days % 7
        ),
        format!("{total_seconds}.{microseconds:06}s"),
        format!("P{days}DT{hours}H{minutes}M{seconds}.{microseconds:06}S"),
        format!("{total_hours:02}:{minutes:02}:{seconds:02}.{microseconds:06}"),
        format!("{days}.{hours:02}:{minutes:02}:{seconds:02}.{microseconds:06}"),
    ] {
        assert_eq!(Duration::parse(&text), Ok(expected), "{text:?}");
        let negated = format!("-{}", text.trim());
        assert!(Duration::parse(&negated).is_err(), "{negated:?} was accepted");
    }
}
