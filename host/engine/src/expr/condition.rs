//! An expression outside any instance, such as the `when` of a schedule or a trigger.

use super::expression::NameResolver;
use super::input::parse_object;
use super::template::{Template, TextOptions};
use crate::json::{MAX_EXCERPT_BYTES, truncate_text};
use std::sync::Arc;
use wend_sdk::{Fault, Timestamp, Value};

/// A compiled `${…}` whose result is a boolean.
pub struct Condition(Template);

impl Condition {
    /// Compiles `text`, which may read the variables `variable_names`. The error is a message for the user.
    pub fn new(text: &str, variable_names: &[&str]) -> Result<Self, String> {
        let mut references = Vec::new();
        let template =
            Template::compile_text(text, TextOptions::default(), &mut references).map_err(|error| error.message)?;
        for reference in references {
            if !variable_names.contains(&&*reference.name) {
                let valid_names = variable_names.join("`, `");
                return Err(format!(
                    "unknown name `{}`; this expression can read `{valid_names}`",
                    reference.name
                ));
            }
        }
        match template {
            Template::Expression(_) => Ok(Self(template)),
            _ => Err("a condition must be exactly one expression, written as ${…}".into()),
        }
    }

    /// Evaluates the condition at the time `now`. `variables` has the name and the JSON text of each variable.
    pub fn is_satisfied(&self, variables: &[(&str, &str)], now: Timestamp) -> Result<bool, Fault> {
        let mut json = String::new();
        self.0.write_json(&mut FixedResolver { variables, now }, &mut json, 0)?;
        json.parse().map_err(|_| {
            let excerpt = truncate_text(&json, MAX_EXCERPT_BYTES);
            Fault::new("value.type", format_args!("expected true or false, not {excerpt}"))
        })
    }
}

/// Resolves names from a fixed list.
pub(super) struct FixedResolver<'a> {
    /// The name and the JSON text of each variable.
    pub variables: &'a [(&'a str, &'a str)],
    pub now: Timestamp,
}

impl NameResolver for FixedResolver<'_> {
    fn find_variable(&mut self, name: &Arc<str>) -> Option<Value> {
        let &(_, json) = self
            .variables
            .iter()
            .find(|(variable_name, _)| *variable_name == &**name)?;
        Some(Value::Inline(json.into()))
    }

    fn load_object(&mut self, value: &Value) -> Result<minijinja::Value, Fault> {
        match value {
            Value::Inline(json) => parse_object(json),
            Value::Held(_) => unreachable!("a `FixedResolver` returns only inline values"),
        }
    }

    fn get_current_time(&self) -> Timestamp {
        self.now
    }

    fn create_secret_placeholder(&self, secret_name: &str) -> String {
        secret_name.into()
    }
}
