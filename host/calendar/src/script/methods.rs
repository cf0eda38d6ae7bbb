//! The methods of `parser`, and the clause of a rule that a call of each one adds.

use std::ops::RangeInclusive;

use jiff::civil::Weekday::{self, Friday, Monday, Saturday, Sunday, Thursday, Tuesday, Wednesday};
use jiff::tz::TimeZone;

use super::calls::{Argument, MethodCall};
use crate::error::{find_closest_name, to_excerpt};
use crate::times::{SECONDS_PER_DAY, SECONDS_PER_HOUR, SECONDS_PER_MINUTE, TimeSet, TimeWindows, parse_time_of_day};
use crate::zone::find_zone;

const EVERY_DATE: &str = "* * *";
const MIDNIGHT: u32 = 0;

#[derive(PartialEq)]
pub(super) enum Frequency {
    Immediately,
    Recurring {
        /// The last three fields of a cron expression.
        date_fields: String,
        times: TimeSet,
    },
}

pub(super) enum RuleClause {
    Frequency(Frequency),
    Weekdays(&'static [Weekday]),
    Between(TimeWindows),
    UnlessBetween(TimeWindows),
    Zone(TimeZone),
    Predicate,
}

/// Converts a method's arguments, whose count has been checked. The error describes an invalid one.
type ParseArguments = fn(&[Argument]) -> Result<RuleClause, String>;

struct Method {
    name: &'static str,
    /// One example for each parameter, for error messages.
    example_arguments: &'static [&'static str],
    parse_arguments: ParseArguments,
}

impl Method {
    const fn new(
        name: &'static str,
        example_arguments: &'static [&'static str],
        parse_arguments: ParseArguments,
    ) -> Self {
        Self {
            name,
            example_arguments,
            parse_arguments,
        }
    }
}

const WINDOW_EXAMPLE: &[&str] = &["\"9:00\"", "\"17:30\""];
const PREDICATE_EXAMPLE: &[&str] = &["function (lastExecTime) { … }"];

const METHODS: &[Method] = &[
    Method::new("Immediately", &[], |_| {
        Ok(RuleClause::Frequency(Frequency::Immediately))
    }),
    Method::new("SecondAt", &["10"], parse_second_at_clause),
    Method::new("EveryMinute", &[], |_| Ok(create_interval(0, SECONDS_PER_MINUTE))),
    Method::new("EveryFiveMinutes", &[], |_| {
        Ok(create_interval(0, 5 * SECONDS_PER_MINUTE))
    }),
    Method::new("EveryTenMinutes", &[], |_| {
        Ok(create_interval(0, 10 * SECONDS_PER_MINUTE))
    }),
    Method::new("EveryThirtyMinutes", &[], |_| {
        Ok(create_interval(0, 30 * SECONDS_PER_MINUTE))
    }),
    Method::new("Hourly", &[], |_| Ok(create_interval(0, SECONDS_PER_HOUR))),
    Method::new("HourlyAt", &["17"], parse_hourly_at_clause),
    Method::new("Daily", &[], |_| Ok(create_fixed_times(EVERY_DATE, vec![MIDNIGHT]))),
    Method::new("DailyAt", &["\"13:00\""], parse_daily_times),
    Method::new("TwiceDaily", &["\"1:00\"", "\"13:00\""], parse_daily_times),
    Method::new("Weekly", &[], |_| Ok(create_fixed_times("* * SAT", vec![MIDNIGHT]))),
    Method::new("Monthly", &[], |_| Ok(create_fixed_times("1 * *", vec![MIDNIGHT]))),
    Method::new("MonthlyOn", &["4", "\"15:00\""], parse_monthly_on_clause),
    Method::new("Quarterly", &[], |_| {
        Ok(create_fixed_times("1 1,4,7,10 *", vec![MIDNIGHT]))
    }),
    Method::new("Yearly", &[], |_| Ok(create_fixed_times("1 1 *", vec![MIDNIGHT]))),
    Method::new("Weekdays", &[], |_| {
        Ok(RuleClause::Weekdays(&[Monday, Tuesday, Wednesday, Thursday, Friday]))
    }),
    Method::new("Mondays", &[], |_| Ok(RuleClause::Weekdays(&[Monday]))),
    Method::new("Tuesdays", &[], |_| Ok(RuleClause::Weekdays(&[Tuesday]))),
    Method::new("Wednesdays", &[], |_| Ok(RuleClause::Weekdays(&[Wednesday]))),
    Method::new("Thursdays", &[], |_| Ok(RuleClause::Weekdays(&[Thursday]))),
    Method::new("Fridays", &[], |_| Ok(RuleClause::Weekdays(&[Friday]))),
    Method::new("Saturdays", &[], |_| Ok(RuleClause::Weekdays(&[Saturday]))),
    Method::new("Sundays", &[], |_| Ok(RuleClause::Weekdays(&[Sunday]))),
    Method::new("Between", WINDOW_EXAMPLE, parse_between_clause),
    Method::new("UnlessBetween", WINDOW_EXAMPLE, parse_unless_between_clause),
    Method::new("UnlessBetweenBetween", WINDOW_EXAMPLE, parse_unless_between_clause),
    Method::new("When", PREDICATE_EXAMPLE, parse_predicate),
    Method::new("Skip", PREDICATE_EXAMPLE, parse_predicate),
    Method::new("TimeZone", &["\"Europe/Berlin\""], parse_zone),
];

/// Returns the canonical name of the method that `call` names in any letter case, and the clause that `call` adds.
pub(super) fn parse_method_call(call: &MethodCall) -> Result<(&'static str, RuleClause), String> {
    let Some(method) = METHODS
        .iter()
        .find(|method| method.name.eq_ignore_ascii_case(&call.name))
    else {
        return Err(describe_unknown_method(&call.name));
    };
    let name = method.name;
    let example = method.example_arguments.join(", ");
    let Some(arguments) = &call.arguments else {
        return Err(format!("{name} is not called: write {name}({example})"));
    };
    if arguments.len() != method.example_arguments.len() {
        return Err(format!("wrong number of arguments: write {name}({example})"));
    }
    let clause = (method.parse_arguments)(arguments).map_err(|reason| format!("{name}: {reason}"))?;
    Ok((name, clause))
}

fn describe_unknown_method(name: &str) -> String {
    let message = format!("parser has no method {}", to_excerpt(name).escape_debug());
    match find_closest_name(name, METHODS.iter().map(|method| method.name)) {
        Some(closest_name) => format!("{message}; did you mean {closest_name}?"),
        None => message,
    }
}

/// Creates the frequency that is due each day at the second `first`, and then every `step` seconds.
fn create_interval(first: u32, step: u32) -> RuleClause {
    RuleClause::Frequency(Frequency::Recurring {
        date_fields: EVERY_DATE.to_owned(),
        times: TimeSet::Stepped { first, step },
    })
}

fn create_fixed_times(date_fields: &str, mut times: Vec<u32>) -> RuleClause {
    times.sort_unstable();
    RuleClause::Frequency(Frequency::Recurring {
        date_fields: date_fields.to_owned(),
        times: TimeSet::Listed(times),
    })
}

fn parse_second_at_clause(arguments: &[Argument]) -> Result<RuleClause, String> {
    let step = parse_integer(&arguments[0], 1..=SECONDS_PER_DAY)?;
    Ok(create_interval(0, step))
}

fn parse_hourly_at_clause(arguments: &[Argument]) -> Result<RuleClause, String> {
    let minute = parse_integer(&arguments[0], 0..=59)?;
    Ok(create_interval(minute * SECONDS_PER_MINUTE, SECONDS_PER_HOUR))
}

fn parse_daily_times(arguments: &[Argument]) -> Result<RuleClause, String> {
    let times = arguments.iter().map(parse_time).collect::<Result<_, _>>()?;
    Ok(create_fixed_times(EVERY_DATE, times))
}

fn parse_monthly_on_clause(arguments: &[Argument]) -> Result<RuleClause, String> {
    let day_of_month = parse_integer(&arguments[0], 1..=31)?;
    let time = parse_time(&arguments[1])?;
    Ok(create_fixed_times(&format!("{day_of_month} * *"), vec![time]))
}

fn parse_between_clause(arguments: &[Argument]) -> Result<RuleClause, String> {
    parse_window(arguments).map(RuleClause::Between)
}

fn parse_unless_between_clause(arguments: &[Argument]) -> Result<RuleClause, String> {
    parse_window(arguments).map(RuleClause::UnlessBetween)
}

fn parse_predicate(arguments: &[Argument]) -> Result<RuleClause, String> {
    match &arguments[0] {
        Argument::Function => Ok(RuleClause::Predicate),
        other => Err(describe_invalid_argument("a function", other)),
    }
}

fn parse_zone(arguments: &[Argument]) -> Result<RuleClause, String> {
    match &arguments[0] {
        Argument::Text(name) => find_zone(name).map(RuleClause::Zone).map_err(|error| error.to_string()),
        other => Err(describe_invalid_argument("the name of a zone", other)),
    }
}

fn parse_window(arguments: &[Argument]) -> Result<TimeWindows, String> {
    let first = parse_time(&arguments[0])?;
    let last = parse_time(&arguments[1])?;
    Ok(TimeWindows::from_inclusive_bounds(first, last))
}

fn parse_integer(argument: &Argument, range: RangeInclusive<u32>) -> Result<u32, String> {
    if let Argument::Number(number) = *argument {
        let integer = number as u32;
        if f64::from(integer) == number && range.contains(&integer) {
            return Ok(integer);
        }
    }
    let expected = format!("an integer from {} to {}", range.start(), range.end());
    Err(describe_invalid_argument(&expected, argument))
}

fn parse_time(argument: &Argument) -> Result<u32, String> {
    if let Argument::Text(text) = argument
        && let Some(time) = parse_time_of_day(text)
    {
        return Ok(time);
    }
    Err(describe_invalid_argument(
        "a time from \"0:00\" to \"23:59:59\"",
        argument,
    ))
}

fn describe_invalid_argument(expected: &str, actual: &Argument) -> String {
    match actual {
        Argument::Number(number) => format!("expected {expected}, not {number}"),
        Argument::Text(text) => format!("expected {expected}, not {:?}", to_excerpt(text)),
        Argument::Function | Argument::Other => format!("expected {expected}"),
    }
}
