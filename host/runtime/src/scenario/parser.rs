//! Parsing a scenario file, with the location of each error.

use super::duration_literal::DurationLiteral;
use super::expect::Expectation;
use super::file::{Scenario, ScenarioAction, ScenarioEvent, WorkflowSource};
use super::stub::StubResponse;
use crate::files;
use crate::model::Result;
use serde::de::DeserializeOwned;
use std::path::Path;
use wend_engine::Signal;
use wend_engine::definition::Problem;
use wend_engine::definition::yaml::{self, Data, Node};
use wend_sdk::Timestamp;

const SCENARIO_KEYS: [&str; 9] = [
    "name",
    "workflow",
    "workflows",
    "input",
    "start",
    "stand-ins",
    "events",
    "until",
    "expect",
];
const EVENT_OPTIONS: [&str; 4] = ["at", "value", "step", "new-key"];
const EVENT_ACTIONS: [&str; 7] = ["send", "cancel", "terminate", "suspend", "resume", "retry", "skip"];

/// 2030-01-01T00:00:00Z, a Tuesday.
const DEFAULT_START: Timestamp = Timestamp(1_893_456_000_000_000);

pub(super) struct ScenarioParser<'a> {
    pub path: &'a Path,
    pub source: &'a str,
}

impl ScenarioParser<'_> {
    pub fn parse_file(&self) -> Result<Vec<Scenario>, Problem> {
        let documents = yaml::parse_all(self.source)?;
        if documents.is_empty() {
            return Err(Problem::error(&(0..0), "the file is empty"));
        }
        (1..)
            .zip(&documents)
            .map(|(number, document)| self.parse_scenario(document, number))
            .collect()
    }

    fn parse_scenario(&self, root: &Node, number: usize) -> Result<Scenario, Problem> {
        check_keys(root, &SCENARIO_KEYS)?;
        let get_required = |key| {
            root.get(key)
                .ok_or_else(|| Problem::error(&root.span, format!("the scenario has no `{key}`")))
        };
        let workflow = get_required("workflow")?;
        let expect = get_required("expect")?;
        if check_keys(expect, &Expectation::KEYS)?.is_empty() {
            return Err(Problem::error(&expect.span, "`expect` must not be empty"));
        }
        let stubs = root.get("stand-ins").map(parse_stubs).transpose()?.unwrap_or_default();
        let mut events = list_items(root.get("events"))
            .iter()
            .map(parse_event)
            .collect::<Result<Vec<_>, _>>()?;
        events.sort_by_key(|event| event.offset);
        let mut workflows = vec![self.read_workflow(workflow)?];
        for callee in list_items(root.get("workflows")) {
            workflows.push(self.read_workflow(callee)?);
        }
        let start = match root.get("start") {
            Some(node) => {
                Timestamp::parse(node.text().unwrap_or_default()).map_err(|cause| Problem::error(&node.span, cause))?
            }
            None => DEFAULT_START,
        };
        Ok(Scenario {
            name: root
                .get("name")
                .and_then(Node::text)
                .map_or_else(|| format!("scenario {number}"), String::from),
            workflows,
            workflow_path: workflow
                .text()
                .map_or(self.path.into(), |file| self.path.with_file_name(file)),
            input: root.get("input").map(Node::to_json).unwrap_or_default(),
            start,
            stubs,
            events,
            until: parse_optional_field(root, "until")?.map(|DurationLiteral(until)| until),
            expectation: parse_node(expect)?,
        })
    }

    /// Reads the workflow that `node` names by its file, or contains inline.
    fn read_workflow(&self, node: &Node) -> Result<WorkflowSource, Problem> {
        let Some(file_name) = node.text() else {
            return Ok(WorkflowSource {
                file: self.path.display().to_string(),
                source: self.extract_inline_source(node),
            });
        };
        let path = self.path.with_file_name(file_name);
        let source = files::read_source(&path).map_err(|error| Problem::error(&node.span, error.to_string()))?;
        Ok(WorkflowSource {
            file: path.display().to_string(),
            source,
        })
    }

    /// The text of `node`, padded with whitespace so that its problems have their line and column in this file.
    fn extract_inline_source(&self, node: &Node) -> String {
        let (before, rest) = self.source.split_at(self.source.floor_char_boundary(node.span.start));
        let (node_text, after) = rest.split_at(rest.floor_char_boundary(node.span.len()));
        // The span of a block whose last value is empty ends before that key's colon.
        let is_flow_map = node_text.starts_with('{');
        let line_end = if is_flow_map {
            ""
        } else {
            after.lines().next().unwrap_or_default()
        };
        let blank_lines = "\n".repeat(before.matches('\n').count());
        let line_start = before.rsplit('\n').next().unwrap_or_default();
        let indentation = " ".repeat(line_start.chars().count());
        format!("{blank_lines}{indentation}{node_text}{line_end}\n")
    }
}

fn parse_stubs(node: &Node) -> Result<Vec<(String, Vec<StubResponse>)>, Problem> {
    let mut stubs = Vec::new();
    for pair in get_pairs(node)? {
        let responses = list_items(Some(&pair.value))
            .iter()
            .map(parse_node)
            .collect::<Result<Vec<_>, _>>()?;
        if responses.is_empty() {
            return Err(Problem::error(
                &pair.value.span,
                format!("the stub `{}` has no response", pair.key),
            ));
        }
        stubs.push((pair.key.clone(), responses));
    }
    Ok(stubs)
}

fn parse_event(node: &Node) -> Result<ScenarioEvent, Problem> {
    let pairs = check_keys(node, &[&EVENT_OPTIONS[..], &EVENT_ACTIONS].concat())?;
    let actions: Vec<_> = pairs
        .iter()
        .filter(|pair| EVENT_ACTIONS.contains(&&*pair.key))
        .collect();
    let [action] = actions[..] else {
        return Err(Problem::error(
            &node.span,
            format!("an event must have exactly one of `{}`", EVENT_ACTIONS.join("`, `")),
        ));
    };
    for (option, allowed_actions) in [("step", &["retry", "skip"][..]), ("new-key", &["retry"])] {
        if let Some(value) = node.get(option)
            && !allowed_actions.contains(&&*action.key)
        {
            return Err(Problem::error(
                &value.span,
                format!("`{option}` applies only to `{}`", allowed_actions.join("` and `")),
            ));
        }
    }
    let text = action.value.text().unwrap_or_default().to_owned();
    let step: Option<String> = parse_optional_field(node, "step")?;
    let new_key = parse_optional_field(node, "new-key")?.unwrap_or(false);
    let action = match &*action.key {
        key @ ("cancel" | "resume" | "retry") if action.value.to_json() != true => {
            return Err(Problem::error(&action.value.span, format!("write `{key}: true`")));
        }
        "send" => ScenarioAction::Send {
            queue: text,
            value: node.get("value").map(Node::to_json).unwrap_or_default(),
        },
        "cancel" => ScenarioAction::Signal(Signal::Cancel),
        "terminate" => ScenarioAction::Signal(Signal::Terminate(text)),
        "suspend" => ScenarioAction::Signal(Signal::Suspend(text)),
        "resume" => ScenarioAction::Signal(Signal::Resume),
        "retry" => ScenarioAction::Signal(Signal::RetryStep { step, new_key }),
        _ => ScenarioAction::Signal(Signal::skip(step, action.value.to_json().to_string())),
    };
    let DurationLiteral(offset) = parse_optional_field(node, "at")?.unwrap_or_default();
    Ok(ScenarioEvent { offset, action })
}

fn parse_node<T: DeserializeOwned>(node: &Node) -> Result<T, Problem> {
    serde_json::from_value(node.to_json()).map_err(|error| Problem::error(&node.span, error.to_string()))
}

fn parse_optional_field<T: DeserializeOwned>(map: &Node, key: &str) -> Result<Option<T>, Problem> {
    map.get(key).map(parse_node).transpose()
}

/// The items of `node` if it is a list, and otherwise `node` itself.
fn list_items(node: Option<&Node>) -> &[Node] {
    match node {
        Some(Node {
            data: Data::List(items),
            ..
        }) => items,
        Some(node) => std::slice::from_ref(node),
        None => &[],
    }
}

fn get_pairs(node: &Node) -> Result<&[yaml::Pair], Problem> {
    match &node.data {
        Data::Map(pairs) => Ok(pairs),
        _ => Err(Problem::error(&node.span, "expected a map")),
    }
}

/// The pairs of `node`, which must be a map with only `known_keys`.
fn check_keys<'a>(node: &'a Node, known_keys: &[&str]) -> Result<&'a [yaml::Pair], Problem> {
    let pairs = get_pairs(node)?;
    match pairs.iter().find(|pair| !known_keys.contains(&&*pair.key)) {
        Some(pair) => Err(Problem::unknown(
            &pair.key_span,
            "key",
            &pair.key,
            known_keys.iter().copied(),
        )),
        None => Ok(pairs),
    }
}
