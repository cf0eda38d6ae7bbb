//! The description of one step, which both runners execute.

use super::activities::{self, CallResult, DEFAULT_SCRIPT, Script, Scripted, register_script};
use wend_sdk::{Context, Fault, Json, Plugin, json};

/// The offset at which both runners stop their clocks.
pub const END_TIME: &str = "1d";
/// A delay that does not end before [`END_TIME`].
pub const NEVER: &str = "1000d";

/// The outcome of a slot.
#[derive(Clone)]
pub struct Stub {
    pub delay: &'static str,
    pub result: Result<Json, Fault>,
    pub undo: Option<Box<Stub>>,
}

impl Stub {
    pub fn complete_after_delay(delay: &'static str, result: impl Into<Json>) -> Self {
        Self {
            delay,
            result: Ok(result.into()),
            undo: None,
        }
    }

    pub fn fault_after_delay(delay: &'static str, fault: Fault) -> Self {
        Self {
            delay,
            result: Err(fault),
            undo: None,
        }
    }

    pub fn new_without_result() -> Self {
        Self::complete_after_delay(NEVER, ())
    }

    pub fn with_undo(self, undo: Self) -> Self {
        Self {
            undo: Some(undo.into()),
            ..self
        }
    }
}

pub struct TimedMessage {
    pub offset: &'static str,
    pub queue: &'static str,
    pub body: Json,
}

pub struct Case {
    pub plugin: Plugin,
    pub activity: &'static str,
    pub properties: Json,
    /// By slot path.
    pub stubs: Vec<(&'static str, Stub)>,
    /// In time order.
    pub messages: Vec<TimedMessage>,
    pub cancel_offset: Option<&'static str>,
    /// The path of a property whose expression faults.
    pub failing_expression: Option<&'static str>,
}

impl Case {
    pub fn new(plugin: Plugin, activity: &'static str, properties: Json) -> Self {
        Self {
            plugin,
            activity,
            properties,
            stubs: Vec::new(),
            messages: Vec::new(),
            cancel_offset: None,
            failing_expression: None,
        }
    }

    pub fn from_standard_activity(activity: &'static str, properties: Json) -> Self {
        Self::new(wend_std::plugin(), activity, properties)
    }

    pub fn from_script(script: Script) -> Self {
        Self::new(
            activities::plugin(),
            "scripted",
            json!({"script": register_script(script)}),
        )
    }

    pub fn from_execute(execute: fn(&Scripted, &mut Context) -> CallResult) -> Self {
        Self::from_script(Script {
            execute,
            ..DEFAULT_SCRIPT
        })
    }

    pub fn with_property(mut self, name: &str, value: impl Into<Json>) -> Self {
        self.properties[name] = value.into();
        self
    }

    pub fn with_stub(mut self, path: &'static str, stub: Stub) -> Self {
        self.stubs.push((path, stub));
        self
    }

    pub fn with_message(mut self, offset: &'static str, queue: &'static str, body: impl Into<Json>) -> Self {
        self.messages.push(TimedMessage {
            offset,
            queue,
            body: body.into(),
        });
        self
    }

    pub fn with_cancel(self, offset: &'static str) -> Self {
        Self {
            cancel_offset: Some(offset),
            ..self
        }
    }

    pub fn with_failing_expression(self, path: &'static str) -> Self {
        Self {
            failing_expression: Some(path),
            ..self
        }
    }
}
