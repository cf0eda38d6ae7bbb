//! Parses and formats durations and timestamps. Only the host does either, so that no plugin links a calendar library.

use crate::time::{Duration, Timestamp};
use jiff::{Span, SpanRelativeTo, SpanRound, Unit};
use std::fmt;

impl Duration {
    /// Parses `text` in any duration syntax that a workflow may use.
    ///
    /// # Errors
    /// `text` is a bare number, is negative, has months or years, or is malformed.
    pub fn parse(text: &str) -> Result<Self, String> {
        let text = text.trim();
        if text.parse::<f64>().is_ok_and(f64::is_finite) {
            return Err(format!(
                "the duration {text} has no unit; write it like {text}s, {text}m or {text}h"
            ));
        }
        // .NET puts the days before a dot: 1.02:00:00.
        let normalized = match text.split_once('.') {
            Some((days, clock)) if clock.contains(':') && !days.contains(':') => format!("{days}d {clock}"),
            _ => text.to_owned(),
        };
        let create_error = |cause: &str| format!("{text:?} is not a duration: {cause}");
        // `5M` could mean months, so it is not lower-cased to minutes.
        let is_case_significant = text.contains('M') && !text.contains(' ');
        let mut parsed = normalized.parse::<Span>();
        if parsed.is_err() && !is_case_significant {
            parsed = normalized.to_lowercase().parse();
        }
        let span = parsed.map_err(|_| create_error("write it like 250ms, 1h30m, 3d, 5 minutes, PT5M or 00:05:00"))?;
        if span.is_negative() {
            return Err(create_error("the value is negative"));
        }
        if span.get_months() != 0 || span.get_years() != 0 {
            return Err(create_error("months and years vary in length, so use days"));
        }
        let exact = span
            .to_duration(SpanRelativeTo::days_are_24_hours())
            .map_err(|_| create_error("the value is out of range"))?;
        Ok(exact.unsigned_abs().into())
    }
}

impl fmt::Display for Duration {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let balanced = Span::new()
            .try_microseconds(i64::try_from(self.as_micros()).unwrap_or(i64::MAX))
            .and_then(|span| span.round(SpanRound::new().largest(Unit::Day).days_are_24_hours()));
        match balanced {
            Ok(span) => write!(f, "{span:#}"),
            Err(_) => f.write_str("for ever"),
        }
    }
}

impl Timestamp {
    /// Parses `text` as an RFC 3339 time.
    ///
    /// # Errors
    /// `text` is not an RFC 3339 time with an offset.
    pub fn parse(text: &str) -> Result<Self, String> {
        let time: jiff::Timestamp = text.trim().parse().map_err(|_| {
            format!("{text:?} is not a time with an offset, such as 2030-01-31T09:00:00Z or 2030-01-31T09:00:00+01:00")
        })?;
        Ok(time.into())
    }
}

impl From<jiff::Timestamp> for Timestamp {
    fn from(time: jiff::Timestamp) -> Self {
        Self(time.as_microsecond())
    }
}

impl From<Timestamp> for jiff::Timestamp {
    fn from(time: Timestamp) -> Self {
        Self::from_microsecond(time.0).unwrap_or(if time.0 < 0 { Self::MIN } else { Self::MAX })
    }
}

impl fmt::Display for Timestamp {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        jiff::Timestamp::from(*self).fmt(f)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn parse_accepts_every_duration_syntax() {
        for (text, millis) in [
            ("250ms", 250),
            ("1h30m", 5_400_000),
            ("1.5h", 5_400_000),
            ("3d", 259_200_000),
            ("2 weeks", 1_209_600_000),
            ("5 minutes", 300_000),
            (" 5 Minutes ", 300_000),
            ("PT5M", 300_000),
            ("P1DT1S", 86_401_000),
            ("00:05:00", 300_000),
            ("00:00:01.5", 1_500),
            ("1.00:00:00", 86_400_000),
        ] {
            assert_eq!(Duration::parse(text), Ok(Duration::from_millis(millis)), "{text}");
        }
    }

    #[test]
    fn parse_error_names_the_cause() {
        for (text, cause) in [
            ("5", "no unit"),
            ("-5s", "negative"),
            ("1 month", "vary"),
            ("soon", "like 250ms"),
            ("5M", "like 250ms"),
        ] {
            assert!(Duration::parse(text).unwrap_err().contains(cause), "{text}");
        }
    }

    #[test]
    fn formatted_duration_round_trips() {
        let duration = Duration::from_millis(90_061_500);
        assert_eq!(duration.to_string(), "1d 1h 1m 1s 500ms");
        assert_eq!(Duration::parse(&duration.to_string()), Ok(duration));
    }
}
