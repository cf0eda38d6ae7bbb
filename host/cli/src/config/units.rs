//! Parses the sizes, durations, rates and counts in `wend.toml`.

use serde::Deserialize;
use std::ops::RangeInclusive;
use toml::Value;
use wend_host::Duration;

const BYTES_PER_UNIT: [(&str, u32); 6] = [
    ("kib", 1 << 10),
    ("mib", 1 << 20),
    ("gib", 1 << 30),
    ("kb", 1_000),
    ("mb", 1_000_000),
    ("gb", 1_000_000_000),
];
const SIZE_RANGE_BYTES: RangeInclusive<f64> = 1e3..=(4u64 << 30) as f64;
const MAX_CONCURRENCY: i64 = 512;

#[derive(Deserialize)]
#[serde(try_from = "Value")]
pub struct ByteSize(pub usize);

/// A duration that is greater than zero.
#[derive(Deserialize)]
#[serde(try_from = "Value")]
pub struct TimeLimit(pub std::time::Duration);

/// Task starts per second.
#[derive(Deserialize)]
#[serde(try_from = "Value")]
pub struct RatePerSecond(pub f64);

/// The maximum number of concurrent tasks.
#[derive(Deserialize)]
#[serde(try_from = "Value")]
pub struct Concurrency(pub usize);

/// Converts a non-string `value` to text too, so that a bare number produces the error for a missing unit.
fn to_text(value: &Value) -> String {
    match value.as_str() {
        Some(text) => text.trim().into(),
        None => value.to_string(),
    }
}

/// Parses `text`, a number followed by a unit, as bytes.
fn parse_bytes(text: &str) -> Option<f64> {
    let (number, unit) = text.split_at(text.find(char::is_alphabetic)?);
    let (_, unit_bytes) = BYTES_PER_UNIT
        .iter()
        .find(|(name, _)| unit.eq_ignore_ascii_case(name))?;
    let number: f64 = number.trim().parse().ok()?;
    Some(number * f64::from(*unit_bytes))
}

impl TryFrom<Value> for ByteSize {
    type Error = String;

    fn try_from(value: Value) -> Result<Self, String> {
        let text = to_text(&value);
        match parse_bytes(&text) {
            Some(bytes) if SIZE_RANGE_BYTES.contains(&bytes) => Ok(Self(bytes as usize)),
            _ => Err(format!("{text:?} is not a size from 1 KB to 4 GiB, like \"64 MiB\"")),
        }
    }
}

impl TryFrom<Value> for TimeLimit {
    type Error = String;

    fn try_from(value: Value) -> Result<Self, String> {
        let text = to_text(&value);
        match Duration::parse(&text)? {
            Duration::ZERO => Err(format!("a time limit must be greater than zero, got {text:?}")),
            duration => Ok(Self(duration.into())),
        }
    }
}

impl TryFrom<Value> for RatePerSecond {
    type Error = String;

    fn try_from(value: Value) -> Result<Self, String> {
        let rate = wend_host::sdk::Rate::parse(&to_text(&value))?;
        Ok(Self(rate.as_per_second()))
    }
}

impl TryFrom<Value> for Concurrency {
    type Error = String;

    fn try_from(value: Value) -> Result<Self, String> {
        match value.as_integer() {
            Some(task_count @ 1..=MAX_CONCURRENCY) => Ok(Self(task_count as usize)),
            _ => Err(format!(
                "`concurrency` must be an integer from 1 to {MAX_CONCURRENCY}, got {value}"
            )),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sizes_parse_with_binary_and_decimal_units() {
        for (text, expected_bytes) in [("64 MiB", 64 << 20), ("1.5gib", 3 << 29), (" 10MB ", 10_000_000)] {
            assert_eq!(ByteSize::try_from(Value::from(text)).unwrap().0, expected_bytes);
        }
    }

    #[test]
    fn rates_convert_to_starts_per_second() {
        for (text, expected_rate) in [("5/s", 5.0), ("30 / minute", 0.5), ("90/15m", 0.1), ("1/100ms", 10.0)] {
            assert_eq!(RatePerSecond::try_from(Value::from(text)).unwrap().0, expected_rate);
        }
    }

    #[test]
    fn invalid_sizes_and_rates_are_rejected() {
        for text in ["64", "-1 MiB", "5 GiB", "1,5 MiB", "0/s", "5/0s", "NaN/s", "5/"] {
            assert!(ByteSize::try_from(Value::from(text)).is_err(), "{text}");
            assert!(RatePerSecond::try_from(Value::from(text)).is_err(), "{text}");
        }
    }
}
