//! The step key `sensitive`.

use super::compile::Compiler;
use super::yaml::Node;
use super::{Definition, StepId};
use wend_sdk::Json;

impl Compiler<'_> {
    /// Call this before compiling the steps inside `step`, which inherit the flag.
    pub(super) fn compile_sensitive_flag(&mut self, step: StepId, node: &Node) {
        match node.to_json() {
            Json::Bool(is_sensitive) => self.get_step_mut(step).is_sensitive |= is_sensitive,
            _ => self.report_error(&node.span, "`sensitive` must be `true` or `false`"),
        }
    }

    /// Records the sensitive steps that receive messages, so that accepting a message need not visit every step.
    pub(super) fn index_sensitive_receivers(&mut self) {
        let definition = &self.definition;
        let is_sensitive_receiver = |&step: &StepId| {
            definition[step].is_sensitive && definition.find_info(step).is_some_and(|info| info.consumes)
        };
        self.definition.sensitive_receivers = definition.iter_step_ids().filter(is_sensitive_receiver).collect();
    }
}

impl Definition {
    /// Whether a sensitive step may receive the messages of `queue`.
    pub(crate) fn has_sensitive_receiver(&self, queue: &str) -> bool {
        let mut receivers = self.sensitive_receivers.iter().filter_map(|&step| self[step].uses());
        receivers.any(|activity| may_name_queue(&activity.written, queue))
    }
}

/// The engine does not know which property names the queue, so any string, key or expression may.
fn may_name_queue(properties: &Json, queue: &str) -> bool {
    match properties {
        Json::String(text) => text == queue || text.contains("${"),
        Json::Number(number) => number.to_string() == queue,
        Json::Array(items) => items.iter().any(|item| may_name_queue(item, queue)),
        Json::Object(fields) => fields
            .iter()
            .any(|(name, value)| name == queue || may_name_queue(value, queue)),
        Json::Null | Json::Bool(_) => false,
    }
}
