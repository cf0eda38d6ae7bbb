//! Cron expressions. croner parses them and matches dates. Its search for the next time is not used, because it
//! handles a repeated hour differently and does not support a script's constraints.

use croner::parser::{CronParser, Year};
use croner::{CronComponent, CronError, CronPattern};

use crate::days::DaySet;
use crate::error::{Error, to_excerpt};
use crate::pattern::{Constraints, Pattern, RepeatedHour};
use crate::times::TimeSet;

const MAX_EXPRESSION_BYTES: usize = 1024;
const FIELD_DESCRIPTIONS: [&str; 6] = [
    "second (0-59)",
    "minute (0-59)",
    "hour (0-23)",
    "day of month (1-31)",
    "month (1-12 or JAN-DEC)",
    "day of week (0-7 or SUN-SAT)",
];

/// The number of fields that select dates. They are the last ones of an expression.
const DATE_FIELD_COUNT: usize = 3;

/// Parses a cron expression, and rejects one that matches no date.
pub(crate) fn parse_expression(expression: &str) -> Result<Pattern, Error> {
    Error::check_size("the cron expression", expression.len(), MAX_EXPRESSION_BYTES, "bytes")?;
    let cron = parse_fields(expression)?;
    let pattern = Pattern {
        times: TimeSet::Fields {
            hours: to_bit_set(&cron.hours),
            minutes: to_bit_set(&cron.minutes),
            seconds: to_bit_set(&cron.seconds),
        },
        repeated_hour: select_repeated_hour(&cron),
        days: DaySet::new(cron),
        constraints: Constraints::default(),
    };
    if !pattern.has_matching_date() || !pattern.has_matching_time() {
        let reason = format!("no date matches the cron expression {:?}", to_excerpt(expression));
        return Err(Error::NeverFires(reason));
    }
    Ok(pattern)
}

/// Parses `fields`, which are the day of month, month and day of week, as in `1 */3 *`.
pub(crate) fn parse_date_fields(fields: &str) -> Result<DaySet, Error> {
    parse_fields(&format!("0 0 {fields}")).map(DaySet::new)
}

fn to_bit_set(field: &CronComponent) -> u64 {
    field.values().iter().fold(0, |bits, value| bits | 1 << value)
}

/// An expression with an interval of an hour or less fires in both occurrences of a repeated hour. Wildcards, ranges
/// and steps express an interval, whereas a list such as `0,30 2` enumerates fixed times.
fn select_repeated_hour(cron: &CronPattern) -> RepeatedHour {
    let mut time_fields = cron.as_str().split_whitespace().rev().skip(DATE_FIELD_COUNT);
    let hour_field = time_fields.next().unwrap_or_default();
    let hours = to_bit_set(&cron.hours);
    let has_consecutive_hours = hours & (hours >> 1) != 0;
    let is_hourly = hours.count_ones() == 24 || (hour_field.contains('-') && has_consecutive_hours);

    let is_interval =
        |(text, field): (&str, &CronComponent)| text.contains(['*', '-', '/']) && to_bit_set(field).count_ones() > 1;
    let is_sub_hourly = time_fields.zip([&cron.minutes, &cron.seconds]).any(is_interval);
    if is_hourly || is_sub_hourly {
        RepeatedHour::Both
    } else {
        RepeatedHour::First
    }
}

/// Rejects a Quartz-style expression, which has a `?`, if it gives a day of the week by number.
///
/// Quartz and Amazon EventBridge number Sunday 1. Spring and Kubernetes also accept `?`, and number Sunday 0.
pub(crate) fn check_weekday_numbering(expression: &str) -> Result<(), Error> {
    let weekday_field = expression.split_whitespace().next_back().unwrap_or_default();
    // A number after `/` or `#` is a step or an occurrence, not a day.
    let mut days = weekday_field
        .split(',')
        .filter_map(|item| item.split(['/', '#']).next());
    if !expression.contains('?') || !days.any(|day| day.contains(|character: char| character.is_ascii_digit())) {
        return Ok(());
    }
    let reason = format!(
        "the day of week {:?} is ambiguous with `?`, because Sunday is 1 in Quartz and 0 in cron; use day names, such \
         as MON-FRI, FRI#3 or FRIL",
        to_excerpt(weekday_field)
    );
    Err(Error::Cron {
        expression: to_excerpt(expression),
        reason,
    })
}

fn parse_fields(expression: &str) -> Result<CronPattern, Error> {
    // `sloppy_ranges` accepts Quartz's `0/15`.
    let parser = CronParser::builder().year(Year::Disallowed).sloppy_ranges(true).build();
    let create_error = |reason| Error::Cron {
        expression: to_excerpt(expression),
        reason,
    };
    let is_nickname = expression.trim_start().starts_with('@');
    let fields: Vec<&str> = expression.split_whitespace().collect();
    if !is_nickname && !matches!(fields.len(), 5 | 6) {
        let reason = format!("expected 5 fields, or 6 with seconds first, but found {}", fields.len());
        return Err(create_error(reason));
    }
    match parser.parse(expression) {
        Ok(cron) => Ok(cron.pattern),
        Err(_) if is_nickname => {
            let reason = "the names are @yearly, @annually, @monthly, @weekly, @daily, @midnight and @hourly";
            Err(create_error(reason.to_owned()))
        }
        Err(error) => {
            let reason = describe_invalid_field(&parser, &fields).unwrap_or_else(|| format_cron_error(error));
            Err(create_error(reason))
        }
    }
}

/// croner's errors do not identify the field, so this parses each of `fields` with wildcards in the other positions.
fn describe_invalid_field(parser: &CronParser, fields: &[&str]) -> Option<String> {
    let first_index = FIELD_DESCRIPTIONS.len() - fields.len();
    for (index, field) in (first_index..).zip(fields) {
        let mut isolated_fields = ["*"; FIELD_DESCRIPTIONS.len()];
        isolated_fields[index] = field;
        if let Err(error) = parser.parse(&isolated_fields.join(" ")) {
            let description = FIELD_DESCRIPTIONS[index];
            let cause = format_cron_error(error);
            return Some(format!("{:?} is not a valid {description}: {cause}", to_excerpt(field)));
        }
    }
    None
}

fn format_cron_error(error: CronError) -> String {
    match error {
        CronError::InvalidPattern(text) | CronError::IllegalCharacters(text) | CronError::ComponentError(text) => {
            to_excerpt(&text).escape_debug().to_string().replace("\\'", "'")
        }
        other => other.to_string(),
    }
}
