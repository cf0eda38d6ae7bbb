//! Comparing the outcome of a run with a scenario's `expect`.

use super::duration_literal::DurationLiteral;
use super::stub::TaskStub;
use super::trace::{TraceLine, format_traces};
use crate::model::{InstanceInfo, Result, Status};
use serde::{Deserialize, Deserializer};
use std::collections::BTreeMap;
use std::sync::Arc;
use wend_sdk::{Duration, Json, json};

const DIFF_CONTEXT_LINES: usize = 5;
const MAX_DIFF_LINES: usize = 200;
/// The actual value of an expectation that names an unknown stub.
const UNKNOWN_STUB: &str = "no such stand-in";

#[derive(Deserialize)]
pub struct Expectation {
    status: Option<Status>,
    #[serde(default, deserialize_with = "deserialize_present_value")]
    output: Option<Json>,
    /// A code, or some of the fault's fields.
    #[serde(default, deserialize_with = "deserialize_present_value")]
    fault: Option<Json>,
    elapsed: Option<DurationLiteral>,
    trace: Option<Vec<String>>,
    #[serde(default)]
    calls: BTreeMap<String, Json>,
    #[serde(default)]
    keys: BTreeMap<String, Json>,
}

/// Distinguishes an expected `null` from an absent expectation.
fn deserialize_present_value<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Json>, D::Error> {
    Json::deserialize(deserializer).map(Some)
}

pub struct ScenarioOutcome {
    pub instance: InstanceInfo,
    pub elapsed: Duration,
    pub trace: Vec<TraceLine>,
    pub stubs: BTreeMap<String, Arc<TaskStub>>,
}

impl Expectation {
    pub const KEYS: [&str; 7] = ["status", "output", "fault", "elapsed", "trace", "calls", "keys"];

    /// Describes each difference between `outcome` and the expectation.
    pub fn list_mismatches(&self, outcome: &ScenarioOutcome) -> Vec<String> {
        let instance = &outcome.instance;
        let mut mismatches = Vec::from_iter(self.compare_status(instance));
        if let Some(DurationLiteral(expected)) = self.elapsed
            && expected != outcome.elapsed
        {
            mismatches.push(format!("elapsed: expected {expected}, got {}", outcome.elapsed));
        }
        if let Some(expected) = &self.output {
            mismatches.extend(compare_json(
                "output",
                expected,
                &instance.output_as().unwrap_or_default(),
            ));
        }
        if let Some(expected) = &self.fault {
            let fault = json!(instance.fault);
            let actual = if expected.is_string() {
                fault["code"].clone()
            } else {
                select_fields(expected, fault)
            };
            mismatches.extend(compare_json("fault", expected, &actual));
        }
        for (name, expected) in &self.calls {
            let actual = match outcome.stubs.get(name) {
                Some(stub) if expected.is_number() => json!(stub.list_properties().len()),
                Some(stub) => select_fields(expected, stub.list_properties().into()),
                None => UNKNOWN_STUB.into(),
            };
            mismatches.extend(compare_json(&format!("calls of {name}"), expected, &actual));
        }
        for (name, expected) in &self.keys {
            let actual = outcome
                .stubs
                .get(name)
                .map_or(UNKNOWN_STUB.into(), |stub| stub.list_key_numbers());
            mismatches.extend(compare_json(&format!("keys of {name}"), expected, &actual));
        }
        if let Some(expected) = &self.trace {
            let (expected_text, actual_text) = format_traces(expected, &outcome.trace);
            if expected_text != actual_text {
                mismatches.push(format_diff("trace", &expected_text, &actual_text));
            }
        }
        mismatches
    }

    fn compare_status(&self, instance: &InstanceInfo) -> Option<String> {
        let expected = match (self.status, &self.fault) {
            (Some(status), _) => status,
            (None, None) => Status::Completed,
            (None, Some(_)) => return None,
        };
        if instance.status == expected {
            return None;
        }
        let mut message = format!("status: expected {expected}, got {}", instance.status);
        if let Some(fault) = &instance.fault {
            message += &format!("\n  at {}: {fault}", fault.step);
        }
        for wait in &instance.waiting {
            message += &format!("\n  waiting for {wait}");
        }
        Some(message)
    }
}

/// Returns the diff of `subject` if `expected` and `actual` differ.
fn compare_json(subject: &str, expected: &Json, actual: &Json) -> Option<String> {
    if is_json_equal(expected, actual) {
        return None;
    }
    Some(format_diff(
        subject,
        &format!("{expected:#}\n"),
        &format!("{actual:#}\n"),
    ))
}

/// `3` equals `3.0`, and the order of keys is ignored.
fn is_json_equal(left: &Json, right: &Json) -> bool {
    match (left, right) {
        (Json::Number(left), Json::Number(right)) => wend_engine::json::are_numbers_equal(left, right),
        (Json::Array(left), Json::Array(right)) => {
            left.len() == right.len() && left.iter().zip(right).all(|(left, right)| is_json_equal(left, right))
        }
        (Json::Object(left), Json::Object(right)) => {
            let has_equal_field = |(key, value)| right.get(key).is_some_and(|other| is_json_equal(value, other));
            left.len() == right.len() && left.iter().all(has_equal_field)
        }
        _ => left == right,
    }
}

/// `actual`, without the fields that `pattern` does not have.
fn select_fields(pattern: &Json, actual: Json) -> Json {
    match (pattern, actual) {
        (Json::Object(pattern_fields), Json::Object(mut fields)) => pattern_fields
            .iter()
            .filter_map(|(key, field_pattern)| Some((key.clone(), select_fields(field_pattern, fields.remove(key)?))))
            .collect(),
        (Json::Array(_), Json::Array(items)) => items
            .into_iter()
            .enumerate()
            .map(|(index, item)| select_fields(&pattern[index], item))
            .collect(),
        (_, actual) => actual,
    }
}

fn format_diff(subject: &str, expected: &str, actual: &str) -> String {
    let diff = similar::TextDiff::from_lines(expected, actual);
    let diff_text = diff.unified_diff().context_radius(DIFF_CONTEXT_LINES).to_string();
    let mut message = format!("{subject} (- expected, + actual):");
    for line in diff_text
        .lines()
        .filter(|line| !line.starts_with("@@"))
        .take(MAX_DIFF_LINES)
    {
        message += &format!("\n  {line}");
    }
    message
}
