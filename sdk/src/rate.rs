use crate::Duration;
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Serialize};
use std::borrow::Cow;

/// A number of events per unit of time. As a property, it is written like `5/s` or `100/15m`.
///
/// ```
/// # use wend_sdk::{Duration, Rate};
/// assert_eq!(Rate::parse("100/15m").map(Rate::to_interval), Ok(Duration::from_secs(9)));
/// ```
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd, Serialize, Deserialize)]
pub struct Rate(f64);

impl Rate {
    /// Parses `COUNT/PERIOD`, where the period is a duration or only its unit. As for durations, the host does this
    /// before a plugin sees the property.
    ///
    /// # Errors
    /// `text` has another form, or the count or the period is not positive.
    #[cfg(not(target_arch = "wasm32"))]
    pub fn parse(text: &str) -> Result<Self, String> {
        match parse_events_per_second(text) {
            Some(rate) if rate.is_finite() && rate > 0.0 => Ok(Self(rate)),
            _ => Err(format!(
                "{text:?} is not a rate above zero, like \"5/s\" or \"100/15m\""
            )),
        }
    }

    /// The number of events per second.
    pub const fn as_per_second(self) -> f64 {
        self.0
    }

    /// The time between two evenly spaced events.
    pub fn to_interval(self) -> Duration {
        Duration::from_secs_f64(self.0.recip())
    }
}

#[cfg(not(target_arch = "wasm32"))]
fn parse_events_per_second(text: &str) -> Option<f64> {
    let (count, period) = text.split_once('/')?;
    let count: f64 = count.trim().parse().ok()?;
    let period = period.trim();
    let is_bare_unit = period.chars().all(char::is_alphabetic);
    let period = if is_bare_unit {
        Duration::parse(&format!("1{period}"))
    } else {
        Duration::parse(period)
    };
    Some(count / period.ok()?.as_secs_f64())
}

impl JsonSchema for Rate {
    fn schema_name() -> Cow<'static, str> {
        "Rate".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({"type": "string", "format": "rate"})
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn parse_accepts_a_unit_or_any_duration() {
        for (text, interval_millis) in [
            ("5/s", 200),
            ("5/sec", 200),
            (".5/second", 2_000),
            (" 30 / minute ", 2_000),
            ("60/min", 1_000),
            ("60/m", 1_000),
            ("1/h", 3_600_000),
            ("24/day", 3_600_000),
            ("100/15m", 9_000),
            ("100/PT15M", 9_000),
            ("90/1h30m", 60_000),
            ("1/100ms", 100),
        ] {
            assert_eq!(
                Rate::parse(text).map(Rate::to_interval),
                Ok(Duration::from_millis(interval_millis)),
                "{text}"
            );
        }
    }

    #[test]
    fn parse_rejects_malformed_and_non_positive_rates() {
        for text in [
            "5", "5/", "/s", "0/s", "-1/s", "NaN/s", "inf/s", "5/0s", "5/15", "5/.5s", "5/month", "1,5/s",
        ] {
            assert!(Rate::parse(text).is_err(), "{text}");
        }
    }
}
