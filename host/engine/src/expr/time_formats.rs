//! Recognizes dates and times in text: RFC 3339 and its variants, RFC 2822, and the dates of HTTP.

use jiff::fmt::{rfc2822, temporal::Pieces};
use jiff::{SignedDuration, ZonedDateTime, civil, tz::Offset};
use std::borrow::Cow;

/// Exceeds the length of any time with nanoseconds, an offset and a zone name.
const MAX_TIME_LENGTH: usize = 100;
/// The length of `2030-01-31`.
const DATE_LENGTH: usize = 10;
const WEEKDAYS: [&str; 7] = ["Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun"];
/// The abbreviations that RFC 2822 defines. jiff reads any other as UTC.
const RFC_2822_ZONES: [&str; 12] = [
    "UT", "UTC", "GMT", "Z", "EST", "EDT", "CST", "CDT", "MST", "MDT", "PST", "PDT",
];
/// The obsolete formats of an HTTP date, and that of a cookie's expiry. All are in UTC.
const HTTP_DATE_FORMATS: [&str; 3] = ["%a, %d-%b-%Y %T GMT", "%A, %d-%b-%y %T GMT", "%a %b %e %T %Y"];

/// A time whose zone is an abbreviation such as `CEST` or `IST`, which does not identify an offset.
pub struct AmbiguousZone;

/// The classification of a string, which determines how it is compared.
#[derive(Clone, Copy)]
pub enum TextKind {
    Plain,
    /// A date without a time of day. Both fields are its midnight.
    Date(ClockTimes),
    Time(ClockTimes),
    AmbiguousTime,
}

/// An instant as UTC and as local time. These are not timestamps, whose range excludes `9999-12-31T23:59:59Z`.
#[derive(Clone, Copy)]
pub struct ClockTimes {
    pub utc: civil::DateTime,
    /// The time at the offset that the text specifies.
    pub local: civil::DateTime,
}

pub fn classify_text(text: &str) -> TextKind {
    match convert_to_rfc_3339(text) {
        Ok(Some(text)) => parse_rfc_3339(&text).unwrap_or(TextKind::Plain),
        Ok(None) => TextKind::Plain,
        Err(AmbiguousZone) => TextKind::AmbiguousTime,
    }
}

fn parse_rfc_3339(text: &str) -> Option<TextKind> {
    let pieces = Pieces::parse(text).ok()?;
    if pieces.time_zone_annotation().is_some()
        && let Ok(time) = text.parse::<ZonedDateTime>()
    {
        let utc = Offset::UTC.to_datetime(time.timestamp());
        let local = time.datetime();
        return Some(TextKind::Time(ClockTimes { utc, local }));
    }
    let Some(time_of_day) = pieces.time() else {
        let midnight = pieces.date().to_datetime(civil::Time::midnight());
        return Some(TextKind::Date(ClockTimes {
            utc: midnight,
            local: midnight,
        }));
    };
    let offset = match (pieces.to_numeric_offset(), pieces.time_zone_annotation()) {
        (Some(offset), _) => offset,
        (None, None) => Offset::UTC,
        (None, Some(_)) => return Some(TextKind::AmbiguousTime),
    };
    let local = pieces.date().to_datetime(time_of_day);
    let utc = local.saturating_sub(SignedDuration::from_secs(offset.seconds().into()));
    Some(TextKind::Time(ClockTimes { utc, local }))
}

/// Rewrites `text` in the syntax of RFC 3339, or returns `None` if it is evidently not a time.
pub fn convert_to_rfc_3339(text: &str) -> Result<Option<Cow<'_, str>>, AmbiguousZone> {
    if text.len() > MAX_TIME_LENGTH {
        return Ok(None);
    }
    if matches!(text.as_bytes(), [b'0'..=b'9', _, _, _, b'-', _, _, b'-', _, _, ..]) {
        return attach_zone(text).map(Some);
    }
    let starts_with_day = matches!(
        text.as_bytes(),
        [b'0'..=b'9', b' ', ..] | [b'0'..=b'9', b'0'..=b'9', b' ', ..]
    );
    let starts_with_weekday = WEEKDAYS.iter().any(|weekday| text.starts_with(weekday));
    if (starts_with_day || starts_with_weekday) && text.contains(':') {
        return Ok(convert_internet_date(text)?.map(Cow::Owned));
    }
    Ok(None)
}

/// Removes the space before the zone in `2030-01-31 09:00:00 +0100`, and rewrites `UTC` and `Europe/Berlin` there.
fn attach_zone(text: &str) -> Result<Cow<'_, str>, AmbiguousZone> {
    let zone_separator = text
        .match_indices(' ')
        .map(|(index, _)| index)
        .find(|&index| index > DATE_LENGTH);
    let Some(zone_separator) = zone_separator else {
        return Ok(text.into());
    };
    let time = &text[..zone_separator];
    let zone = &text[zone_separator + 1..];
    let is_offset = |word: &str| word.starts_with(['+', '-']);
    Ok(match zone.split(' ').collect::<Vec<_>>()[..] {
        ["UTC" | "GMT" | "Z"] => format!("{time}Z").into(),
        [offset] if is_offset(offset) => format!("{time}{offset}").into(),
        // Go prints both, as in `+0100 CET`.
        [offset, name] if is_offset(offset) && (is_offset(name) || is_zone_abbreviation(name)) => {
            format!("{time}{offset}").into()
        }
        [name] if name.contains('/') && jiff::tz::TimeZone::get(name).is_ok() => format!("{time}[{name}]").into(),
        [name] if is_zone_abbreviation(name) && time.parse::<civil::DateTime>().is_ok() => return Err(AmbiguousZone),
        _ => text.into(),
    })
}

/// Converts a date of RFC 2822 or of HTTP.
fn convert_internet_date(text: &str) -> Result<Option<String>, AmbiguousZone> {
    let Ok(time) = rfc2822::DateTimeParser::new()
        .relaxed_weekday(true)
        .parse_zoned_datetime(text)
    else {
        let time = HTTP_DATE_FORMATS
            .iter()
            .find_map(|format| civil::DateTime::strptime(format, text).ok());
        return Ok(time.map(|time| format!("{time}Z")));
    };
    let without_comment = text.split_once('(').map_or(text, |(date, _)| date);
    let zone = without_comment.split_whitespace().next_back().unwrap_or_default();
    if !zone.starts_with(['+', '-']) && !RFC_2822_ZONES.iter().any(|known| zone.eq_ignore_ascii_case(known)) {
        return Err(AmbiguousZone);
    }
    Ok(Some(time.timestamp().display_with_offset(time.offset()).to_string()))
}

fn is_zone_abbreviation(word: &str) -> bool {
    let is_uppercase = word.bytes().all(|byte| byte.is_ascii_uppercase());
    matches!(word, "UTC" | "MSK") || (is_uppercase && matches!(word.len(), 3 | 4) && word.ends_with('T'))
}
