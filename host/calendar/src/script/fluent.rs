//! Runs a script, and combines its calls on `parser` into the parts of a rule.

use jiff::Timestamp;
use jiff::tz::TimeZone;

use super::calls::MethodCall;
use super::methods::{Frequency, RuleClause, parse_method_call};
use super::predicates::Predicates;
use super::source::Source;
use super::worker::Worker;
use crate::cron::parse_date_fields;
use crate::error::{Error, SourcePosition};
use crate::pattern::{Constraints, Pattern, RepeatedHour};
use crate::slots::Slots;
use crate::times::{SECONDS_PER_HOUR, TimeSet};
use crate::zone::is_same_zone;

/// The parts of a rule that a script defines.
pub(crate) struct Script {
    pub(crate) slots: Slots,
    pub(crate) zone: TimeZone,
    pub(crate) predicates: Option<Predicates>,
}

/// Runs the script `text` at the time `created_at`. `zone` is the one that the rule's spec sets, if any.
pub(crate) fn parse_script(text: &str, zone: Option<TimeZone>, created_at: Timestamp) -> Result<Script, Error> {
    let (source, mut worker) = compile_source(Source::new(text)?, zone.as_ref().unwrap_or(&TimeZone::UTC))?;
    let mut builder = ScriptBuilder {
        frequency: None,
        zone,
        constraints: Constraints::default(),
        predicate_positions: Vec::new(),
    };
    for call in worker.run_job(move |engine| engine.list_method_calls(created_at))? {
        builder.apply_call(&call).map_err(|message| Error::Script {
            position: call.position,
            message,
        })?;
    }
    builder.build_script(source, created_at)
}

/// Compiles `source` or, if that fails, `source` with C#'s doubled quotes unescaped. Returns the one that compiled.
fn compile_source(source: Source, zone: &TimeZone) -> Result<(Source, Worker), Error> {
    let original_error = match Worker::spawn_thread(&source, zone) {
        Ok(worker) => return Ok((source, worker)),
        Err(error) => error,
    };
    let Some(unescaped_source) = source.to_unescaped() else {
        return Err(original_error);
    };
    match Worker::spawn_thread(&unescaped_source, zone) {
        Ok(worker) => Ok((unescaped_source, worker)),
        // The interpretation whose syntax error is later in the text is more likely the intended one.
        Err(error) if get_error_position(&error) > get_error_position(&original_error) => Err(error),
        Err(_) => Err(original_error),
    }
}

fn get_error_position(error: &Error) -> Option<SourcePosition> {
    match error {
        Error::Script { position, .. } => *position,
        _ => None,
    }
}

struct FrequencyCall {
    method_name: &'static str,
    frequency: Frequency,
}

/// The clauses of the calls that have been applied so far.
struct ScriptBuilder {
    frequency: Option<FrequencyCall>,
    zone: Option<TimeZone>,
    constraints: Constraints,
    predicate_positions: Vec<Option<SourcePosition>>,
}

impl ScriptBuilder {
    fn apply_call(&mut self, call: &MethodCall) -> Result<(), String> {
        let (method_name, clause) = parse_method_call(call)?;
        match clause {
            RuleClause::Frequency(frequency) => self.set_frequency(method_name, frequency)?,
            RuleClause::Zone(zone) => self.set_zone(zone)?,
            RuleClause::Weekdays(weekdays) => self.constraints.restrict_weekdays(weekdays),
            RuleClause::Between(windows) => self.constraints.restrict_times(&windows),
            RuleClause::UnlessBetween(windows) => self.constraints.exclude_times(&windows),
            RuleClause::Predicate => self.predicate_positions.push(call.position),
        }
        Ok(())
    }

    fn set_frequency(&mut self, method_name: &'static str, frequency: Frequency) -> Result<(), String> {
        if let Some(previous) = &self.frequency
            && previous.frequency != frequency
        {
            let previous_name = previous.method_name;
            return Err(format!(
                "{method_name} contradicts the earlier {previous_name}: a rule has one frequency"
            ));
        }
        self.frequency = Some(FrequencyCall { method_name, frequency });
        Ok(())
    }

    fn set_zone(&mut self, zone: TimeZone) -> Result<(), String> {
        if let Some(previous_zone) = &self.zone
            && !is_same_zone(previous_zone, &zone)
        {
            let [name, previous_name] = [&zone, previous_zone].map(|zone| zone.iana_name().unwrap_or("local"));
            return Err(format!(
                "TimeZone sets {name}, but the rule's zone is already {previous_name}"
            ));
        }
        self.zone = Some(zone);
        Ok(())
    }

    fn build_script(self, source: Source, created_at: Timestamp) -> Result<Script, Error> {
        let Some(FrequencyCall { method_name, frequency }) = self.frequency else {
            return Err(Error::from_script_message(
                "no frequency is set: call a method such as parser.EveryMinute() or parser.DailyAt(\"13:00\")",
            ));
        };
        let zone = self.zone.unwrap_or(TimeZone::UTC);
        let slots = match frequency {
            Frequency::Immediately if self.constraints.allows_time(zone.to_datetime(created_at)) => {
                Slots::Once(created_at)
            }
            Frequency::Immediately => {
                return Err(Error::NeverFires(format!(
                    "`Immediately` fires at the creation time {created_at}, which the constraints exclude"
                )));
            }
            Frequency::Recurring { date_fields, times } => {
                Slots::Recurring(create_pattern(method_name, &date_fields, times, self.constraints)?)
            }
        };
        let positions = self.predicate_positions;
        let predicates = (!positions.is_empty()).then_some(Predicates { source, positions });
        Ok(Script {
            slots,
            zone,
            predicates,
        })
    }
}

/// Creates the pattern of the frequency `method_name`. Fails if `constraints` exclude all of its times or dates.
fn create_pattern(
    method_name: &str,
    date_fields: &str,
    times: TimeSet,
    constraints: Constraints,
) -> Result<Pattern, Error> {
    let repeated_hour = match times {
        TimeSet::Stepped { step, .. } if step <= SECONDS_PER_HOUR => RepeatedHour::Both,
        _ => RepeatedHour::First,
    };
    let pattern = Pattern {
        days: parse_date_fields(date_fields)?,
        times,
        repeated_hour,
        constraints,
    };
    if !pattern.has_matching_time() {
        return Err(Error::NeverFires(format!(
            "Between and UnlessBetween exclude every time of {method_name}"
        )));
    }
    if !pattern.has_matching_date() {
        let hint = if method_name == "Weekly" {
            "Weekly fires on Saturdays"
        } else {
            "a day must satisfy every constraint"
        };
        return Err(Error::NeverFires(format!(
            "the weekday constraints exclude every day of {method_name} ({hint})"
        )));
    }
    Ok(pattern)
}
