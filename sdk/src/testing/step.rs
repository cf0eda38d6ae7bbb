use super::answer::{Answer, AnswerSequence, parse_duration};
use super::inbox::ScheduledMessage;
use super::properties::Properties;
use crate::descriptor::ActivityInfo;
use crate::raw::Guest;
use crate::{Json, Plugin, Problem, Result, Timestamp};
use std::collections::BTreeMap;

/// 2030-01-01T00:00:00Z, the start time of scenarios too.
pub const START_TIME: Timestamp = Timestamp(1_893_456_000_000_000);

type ExpressionStub = Box<dyn FnMut(&Json) -> Result<Json>>;

/// One step under test, with its stubs and external events. Its clock starts at 2030-01-01T00:00:00Z.
///
/// ```
/// # use wend_sdk::{prelude::*, testing::Step};
/// #[task]
/// fn halve(number: i64) -> Result<i64> {
///     if number % 2 == 0 { Ok(number / 2) } else { Err(Fault::permanent("halve.odd", format!("{number} is odd"))) }
/// }
/// plugin!(halve);
///
/// assert_eq!(Step::new(plugin(), "halve", json!({"number": 8})).run().result(), 4);
/// assert_eq!(Step::new(plugin(), "halve", json!({"number": 7})).run().fault().code, "halve.odd");
/// ```
///
/// # Panics
/// A method panics on an invalid argument, such as an unknown name or a malformed duration, and names that argument.
#[must_use = "a step has no effect until `run` is called"]
pub struct Step {
    pub(super) plugin: Plugin,
    pub(super) activity: ActivityInfo,
    properties: Json,
    pub(super) slots: BTreeMap<String, AnswerSequence>,
    pub(super) expressions: BTreeMap<String, ExpressionStub>,
    pub(super) tasks: BTreeMap<String, AnswerSequence>,
    pub(super) requests: BTreeMap<String, AnswerSequence>,
    pub(super) messages: Vec<ScheduledMessage>,
    pub(super) cancel_time: Option<Timestamp>,
    pub(super) end_time: Option<Timestamp>,
}

impl Step {
    /// Creates a step of `activity`. `properties` is an object in workflow syntax, to which defaults are added. Omit
    /// the properties that [`slot`](Self::slot) and [`expression`](Self::expression) stub.
    #[track_caller]
    pub fn new(plugin: Plugin, activity: &str, properties: Json) -> Self {
        let activities = plugin.describe().activities;
        let Some(activity) = activities.iter().find(|info| info.name == activity).cloned() else {
            let names: Vec<_> = activities.iter().map(|info| &info.name).collect();
            panic!("the plugin has no activity `{activity}`; its activities are {names:?}");
        };
        Self {
            plugin,
            activity,
            properties,
            slots: BTreeMap::new(),
            expressions: BTreeMap::new(),
            tasks: BTreeMap::new(),
            requests: BTreeMap::new(),
            messages: Vec::new(),
            cancel_time: None,
            end_time: None,
        }
    }

    /// Stubs the slot at `path`, such as `do` or `branches/1`. Each start takes the next of `answers`, and the last one
    /// repeats.
    #[track_caller]
    pub fn slot(mut self, path: &str, answers: impl IntoIterator<Item = Answer>) -> Self {
        self.slots.insert(path.into(), AnswerSequence::new(answers));
        self
    }

    /// Stubs a `${…}` at `path`. Each evaluation calls `evaluate` with an object of the locals in scope.
    pub fn expression<T: Into<Json>>(
        mut self,
        path: &str,
        mut evaluate: impl FnMut(&Json) -> Result<T> + 'static,
    ) -> Self {
        self.expressions
            .insert(path.into(), Box::new(move |scope| evaluate(scope).map(Into::into)));
        self
    }

    /// Stubs the task `name`. Without a stub, the plugin's own task runs.
    #[track_caller]
    pub fn task(mut self, name: &str, answers: impl IntoIterator<Item = Answer>) -> Self {
        self.tasks.insert(name.into(), AnswerSequence::new(answers));
        self
    }

    /// Stubs the engine operation `operation`, such as `call`. Without a stub, each request completes with `null`.
    #[track_caller]
    pub fn request(mut self, operation: &str, answers: impl IntoIterator<Item = Answer>) -> Self {
        self.requests.insert(operation.into(), AnswerSequence::new(answers));
        self
    }

    /// Sends `body` to `queue` at the offset `at` from the start. It is delivered before a timer with the same deadline.
    #[track_caller]
    pub fn message(mut self, at: &str, queue: &str, body: impl Into<Json>) -> Self {
        self.messages.push(ScheduledMessage {
            arrives_at: START_TIME + parse_duration(at),
            queue: queue.into(),
            body: body.into(),
        });
        self
    }

    /// Cancels the step at the offset `at` from the start.
    #[track_caller]
    pub fn cancel_at(self, at: &str) -> Self {
        Self {
            cancel_time: Some(START_TIME + parse_duration(at)),
            ..self
        }
    }

    /// Ends the test at the offset `at` from the start, for an activity that never closes.
    #[track_caller]
    pub fn until(self, at: &str) -> Self {
        Self {
            end_time: Some(START_TIME + parse_duration(at)),
            ..self
        }
    }

    /// Returns the result of [`Activity::validate`](crate::Activity::validate) for the properties.
    pub fn problems(&self) -> Vec<Problem> {
        let unevaluated = self.index_properties().unevaluated.to_string();
        if self.activity.task {
            return Vec::new();
        }
        let mut plugin = self.plugin;
        plugin
            .validate(&self.activity.name, &unevaluated)
            .unwrap_or_else(|fault| panic!("{fault}"))
    }

    pub(super) fn index_properties(&self) -> Properties {
        let slot_paths: Vec<&str> = self.slots.keys().map(String::as_str).collect();
        let expression_paths: Vec<&str> = self.expressions.keys().map(String::as_str).collect();
        Properties::new(&self.activity, &self.properties, &slot_paths, &expression_paths)
    }
}
