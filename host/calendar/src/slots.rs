//! The instants at which a rule is due, before excluded dates and predicates are applied.

use std::time::Duration;

use jiff::fmt::temporal::Pieces;
use jiff::tz::TimeZone;
use jiff::{Timestamp, ZonedDateTime};

use crate::error::{Error, to_excerpt};
use crate::pattern::Pattern;
use crate::zone::find_first_instant;

const MIN_PERIOD: Duration = Duration::from_millis(1);

#[derive(Clone, Debug)]
pub(crate) enum Slots {
    Once(Timestamp),
    /// `anchor` plus each positive multiple of `period_nanoseconds`, which is positive.
    Periodic {
        anchor: Timestamp,
        period_nanoseconds: i128,
    },
    Recurring(Pattern),
}

impl Slots {
    pub(crate) fn from_period(period: Duration, anchor: Timestamp) -> Result<Self, Error> {
        if period < MIN_PERIOD {
            return Err(Error::Period(period));
        }
        if anchor.checked_add(period).is_err() {
            return Err(Error::NeverFires(format!(
                "a period of {period:?} ends after the year 9999"
            )));
        }
        Ok(Self::Periodic {
            anchor,
            period_nanoseconds: period.as_nanos().cast_signed(),
        })
    }

    /// Creates the single slot of `at`. If `text` has no offset or zone, it is a local time in `zone`.
    pub(crate) fn from_time_text(text: &str, zone: &TimeZone) -> Result<Self, Error> {
        let reason = match parse_instant(text.trim(), zone) {
            Ok(Some(instant)) => return Ok(Self::Once(instant)),
            Ok(None) => "out of range".to_owned(),
            Err(error) => to_excerpt(&error.to_string()),
        };
        Err(Error::At {
            text: to_excerpt(text),
            reason,
        })
    }

    /// Returns the first slot strictly after `after`.
    pub(crate) fn find_next_slot(&self, zone: &TimeZone, after: Timestamp) -> Option<Timestamp> {
        match self {
            Self::Once(instant) => (*instant > after).then_some(*instant),
            Self::Periodic {
                anchor,
                period_nanoseconds,
            } => {
                let elapsed_nanoseconds = (after.as_nanosecond() - anchor.as_nanosecond()).max(0);
                let period_count = elapsed_nanoseconds / period_nanoseconds + 1;
                Timestamp::from_nanosecond(anchor.as_nanosecond() + period_count * period_nanoseconds).ok()
            }
            Self::Recurring(pattern) => pattern.find_next_slot(zone, after),
        }
    }
}

/// Returns `None` if `text` is a local time whose instant in `default_zone` is out of range.
fn parse_instant(text: &str, default_zone: &TimeZone) -> Result<Option<Timestamp>, jiff::Error> {
    let pieces = Pieces::parse(text)?;
    if pieces.time_zone_annotation().is_some() {
        return Ok(Some(text.parse::<ZonedDateTime>()?.timestamp()));
    }
    if pieces.offset().is_some() {
        return Ok(Some(text.parse()?));
    }
    let local_time = pieces.date().to_datetime(pieces.time().unwrap_or_default());
    Ok(find_first_instant(default_zone, local_time))
}
