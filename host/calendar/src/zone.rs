//! Looks up time zones by name, and converts local times to instants.

use jiff::Timestamp;
use jiff::civil::DateTime;
use jiff::tz::{AmbiguousOffset, TimeZone};

use crate::error::{Error, find_closest_name, to_excerpt};

/// The surging framework's zone names, each with its IANA name.
const ALIASES: [(&str, &str); 11] = [
    ("China", "Asia/Shanghai"),
    ("Italy", "Europe/Rome"),
    ("US", "America/Los_Angeles"),
    ("CA", "America/Los_Angeles"),
    ("GB", "Europe/London"),
    ("DE", "Europe/Berlin"),
    ("FR", "Europe/Paris"),
    ("JP", "Asia/Tokyo"),
    ("ES", "Europe/Madrid"),
    ("MX", "America/Mexico_City"),
    ("AU", "Australia/Brisbane"),
];

/// Looks up `name`, which is an IANA name or an alias, ignoring case.
pub(crate) fn find_zone(name: &str) -> Result<TimeZone, Error> {
    if name.eq_ignore_ascii_case("utc") {
        return Ok(TimeZone::UTC);
    }
    if name.eq_ignore_ascii_case("local") {
        return Ok(TimeZone::system());
    }
    let iana_name = match ALIASES.iter().find(|(alias, _)| alias.eq_ignore_ascii_case(name)) {
        Some((_, iana_name)) => iana_name,
        None => name,
    };
    match TimeZone::get(iana_name) {
        Ok(zone) if !zone.is_unknown() => Ok(zone),
        _ => Err(create_unknown_zone_error(name)),
    }
}

fn create_unknown_zone_error(name: &str) -> Error {
    let known_names: Vec<String> = jiff::tz::db().available().map(|name| name.to_string()).collect();
    let city = name.replace(' ', "_");
    let has_city = |known_name: &&String| {
        let last_segment = known_name.rsplit('/').next().unwrap_or_default();
        last_segment.eq_ignore_ascii_case(&city)
    };
    let city_match = known_names.iter().find(has_city);
    let hint = match city_match.or_else(|| find_closest_name(name, &known_names)) {
        Some(suggested_name) => format!("did you mean {suggested_name:?}?"),
        None => "use an IANA name such as \"Europe/Berlin\"".to_owned(),
    };
    Error::Zone {
        name: to_excerpt(name),
        hint,
    }
}

/// Whether `left` and `right` are equal, or are links to the same IANA zone.
pub(crate) fn is_same_zone(left: &TimeZone, right: &TimeZone) -> bool {
    let primary_name = left.primary_iana_name();
    left == right || (primary_name.is_some() && primary_name == right.primary_iana_name())
}

/// Returns the first instant at which `zone` has `local_time`. For a time in a gap, that is the end of the gap.
pub(crate) fn find_first_instant(zone: &TimeZone, local_time: DateTime) -> Option<Timestamp> {
    let candidates = zone.to_ambiguous_timestamp(local_time);
    let is_in_gap = matches!(candidates.offset(), AmbiguousOffset::Gap { .. });
    let earlier = candidates.earlier().ok()?;
    if is_in_gap {
        return Some(zone.following(earlier).next()?.timestamp());
    }
    Some(earlier)
}

/// Returns the last nanosecond before the next local midnight after `instant`, or before the next transition if that is
/// earlier, because a transition can change the date in either direction.
pub(crate) fn find_end_of_date(zone: &TimeZone, instant: Timestamp) -> Option<Timestamp> {
    let offset = zone.to_offset(instant);
    let next_date = offset.to_datetime(instant).date().tomorrow().ok()?;
    let mut end = offset.to_timestamp(next_date.at(0, 0, 0, 0)).ok()?;
    if let Some(transition) = zone.following(instant).next() {
        end = end.min(transition.timestamp());
    }
    Timestamp::from_nanosecond(end.as_nanosecond() - 1).ok()
}
