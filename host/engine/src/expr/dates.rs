//! Filters for times and durations, both of which are text in a workflow.

use super::error::create_error;
use super::number::to_float;
use super::signature::{ParameterType, Signature};
use super::time_formats::convert_to_rfc_3339;
use super::types::Type;
use crate::json::{MAX_EXCERPT_BYTES, truncate_text};
use jiff::{Span, Timestamp, ZonedDateTime, civil, tz::TimeZone};
use minijinja::{Error, Value};
use wend_sdk::Duration;

pub fn declare_filters() -> Vec<Signature> {
    vec![
        Signature::new("date", ParameterType::Time, Value::from_function(format_with_pattern))
            .with_optional("format", ParameterType::Text),
        Signature::new("duration", ParameterType::Number, Value::from_function(format_duration)),
        Signature::new("minus", ParameterType::Time, Value::from_function(subtract_span))
            .with_required("length", ParameterType::Text),
        Signature::new("plus", ParameterType::Time, Value::from_function(add_span))
            .with_required("length", ParameterType::Text),
        Signature::new("seconds", ParameterType::Text, Value::from_function(convert_to_seconds)),
        Signature::new("since", ParameterType::Time, Value::from_function(get_elapsed_seconds))
            .with_required("earlier", ParameterType::Time),
        Signature::new(
            "start_of_day",
            ParameterType::Time,
            Value::from_function(get_start_of_day),
        ),
        Signature::new(
            "unix",
            ParameterType::Time,
            Value::from_function(convert_to_unix_seconds),
        ),
        Signature::new("weekday", ParameterType::Time, Value::from_function(get_weekday)),
        Signature::new("zone", ParameterType::Time, Value::from_function(convert_zone))
            .with_required("name", ParameterType::Text),
    ]
}

/// Formats `time` with the strftime pattern `pattern`, which defaults to an ISO 8601 date.
fn format_with_pattern(time: &Value, pattern: Option<&str>) -> Result<String, Error> {
    let time = to_zoned_time(time, &TimeZone::UTC)?;
    jiff::fmt::strtime::format(pattern.unwrap_or("%F"), &time).map_err(create_error)
}

fn convert_zone(time: &Value, zone_name: &str) -> Result<String, Error> {
    let Ok(zone) = TimeZone::get(zone_name) else {
        return Err(create_error(format_args!("{zone_name:?} is not an IANA time zone")));
    };
    let time = to_zoned_time(time, &zone)?;
    Ok(format_time(&time.with_time_zone(zone)))
}

fn add_span(time: &Value, length: &str) -> Result<String, Error> {
    shift_time(time, parse_span(length)?)
}

fn subtract_span(time: &Value, length: &str) -> Result<String, Error> {
    shift_time(time, parse_span(length)?.negate())
}

fn get_start_of_day(time: &Value) -> Result<String, Error> {
    let start = to_zoned_time(time, &TimeZone::UTC)?
        .start_of_day()
        .map_err(create_error)?;
    Ok(format_time(&start))
}

/// Returns 1 for Monday, up to 7 for Sunday.
fn get_weekday(time: &Value) -> Result<i8, Error> {
    Ok(to_zoned_time(time, &TimeZone::UTC)?.weekday().to_monday_one_offset())
}

fn convert_to_unix_seconds(time: &Value) -> Result<i64, Error> {
    Ok(to_zoned_time(time, &TimeZone::UTC)?.timestamp().as_second())
}

fn get_elapsed_seconds(time: &Value, earlier: &Value) -> Result<Value, Error> {
    let time = to_zoned_time(time, &TimeZone::UTC)?;
    let earlier = to_zoned_time(earlier, &TimeZone::UTC)?;
    Ok(to_seconds_value(time.duration_since(&earlier).as_secs_f64()))
}

fn convert_to_seconds(length: &str) -> Result<Value, Error> {
    let duration = Duration::parse(length).map_err(create_error)?;
    Ok(to_seconds_value(duration.as_secs_f64()))
}

fn format_duration(seconds: &Value) -> Result<String, Error> {
    if to_float(seconds) < 0.0 {
        return Err(create_error(format_args!(
            "a duration cannot be negative, got {:?} seconds",
            to_float(seconds)
        )));
    }
    let text = Duration::from_secs_f64(to_float(seconds)).to_string();
    if Duration::parse(&text).is_err() {
        return Err(create_error(format_args!(
            "a duration of {seconds} seconds is out of range"
        )));
    }
    Ok(text)
}

/// Formats `time` in UTC with exactly three decimals.
pub fn format_utc(time: Timestamp) -> String {
    format!("{time:.3}")
}

/// Formats `time` with its zone's name if it has one, and otherwise with its offset.
fn format_time(time: &ZonedDateTime) -> String {
    match time.time_zone() {
        zone if *zone == TimeZone::UTC => format_utc(time.timestamp()),
        zone if zone.iana_name().is_some() => time.to_string(),
        _ => time.timestamp().display_with_offset(time.offset()).to_string(),
    }
}

/// Converts `time`, which is Unix seconds or text. Text without an offset is a local time in `default_zone`.
fn to_zoned_time(time: &Value, default_zone: &TimeZone) -> Result<ZonedDateTime, Error> {
    if Type::from_value(time) == Type::Number {
        let microseconds = (to_float(time) * 1e6).round() as i64;
        let timestamp = Timestamp::from_microsecond(microseconds).map_err(create_error)?;
        return Ok(timestamp.to_zoned_datetime(default_zone.clone()));
    }
    let text = time.as_str().unwrap_or_default();
    let converted = convert_to_rfc_3339(text).ok().flatten();
    parse_time(converted.as_deref().unwrap_or(text), default_zone).map_err(|_| {
        let excerpt = truncate_text(text, MAX_EXCERPT_BYTES);
        create_error(format_args!("{excerpt:?} is not a time such as 2030-01-31T09:00:00Z"))
    })
}

fn parse_time(text: &str, default_zone: &TimeZone) -> Result<ZonedDateTime, jiff::Error> {
    let pieces = jiff::fmt::temporal::Pieces::parse(text)?;
    match (pieces.time_zone_annotation(), pieces.to_numeric_offset()) {
        (Some(_), _) => text.parse(),
        (None, Some(offset)) => Ok(text.parse::<Timestamp>()?.to_zoned_datetime(TimeZone::fixed(offset))),
        (None, None) => text.parse::<civil::DateTime>()?.to_zoned_datetime(default_zone.clone()),
    }
}

/// Parses `length` as a span, in which days and months are calendar units, unlike in a duration.
fn parse_span(length: &str) -> Result<Span, Error> {
    if let Ok(span) = length.parse() {
        return Ok(span);
    }
    let duration = std::time::Duration::from(Duration::parse(length).map_err(create_error)?);
    Span::try_from(duration).map_err(create_error)
}

fn shift_time(time: &Value, span: Span) -> Result<String, Error> {
    let shifted = to_zoned_time(time, &TimeZone::UTC)?
        .checked_add(span)
        .map_err(create_error)?;
    Ok(format_time(&shifted))
}

/// Converts `seconds` to an integer value if it has no fraction, and otherwise to a float.
fn to_seconds_value(seconds: f64) -> Value {
    if seconds.fract() == 0.0 {
        Value::from(seconds as i64)
    } else {
        Value::from(seconds)
    }
}
