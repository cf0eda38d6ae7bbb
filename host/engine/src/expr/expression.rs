//! A single compiled expression, and the interface through which it reads variables.

use super::dates::format_utc;
use super::environment::ENVIRONMENT;
use super::rewrite::{NOW_VARIABLE, RewrittenExpression};
use crate::json::truncate_text;
use crate::limits::{self, MAX_FUEL_BYTES};
use minijinja::value::{Object, Value as JinjaValue};
use std::sync::Arc;
use wend_sdk::{Fault, Timestamp, Value};

/// The length to which an expression's source is truncated in a fault's message.
const MAX_SOURCE_EXCERPT_BYTES: usize = 200;

/// Provides the variables, the time and the secrets of an evaluation.
pub trait NameResolver {
    /// Returns the value of the variable `name`, if it is set.
    fn find_variable(&mut self, name: &Arc<str>) -> Option<Value>;
    /// Parses `value`, after reading it from the store if it is not inline.
    fn load_object(&mut self, value: &Value) -> Result<JinjaValue, Fault>;
    /// Returns the result of `now()`.
    fn get_current_time(&self) -> Timestamp;
    /// Returns the text that represents the secret `secret_name` until the host substitutes its value.
    fn create_secret_placeholder(&self, secret_name: &str) -> String;
}

pub struct Expression {
    source: String,
    compiled: minijinja::Expression<'static, 'static>,
    /// The variables that the expression reads, sorted and without duplicates.
    variable_names: Vec<Arc<str>>,
}

impl Expression {
    /// Compiles `rewritten`, the result of rewriting `source`.
    pub(super) fn new(source: &str, rewritten: &RewrittenExpression) -> Result<Self, String> {
        let compiled = ENVIRONMENT
            .compile_expression_owned(rewritten.source.clone())
            .map_err(|error| format!("invalid expression: {error}"))?;
        let mut variable_names: Vec<Arc<str>> = rewritten.reads.iter().map(|read| read.name.as_str().into()).collect();
        variable_names.sort();
        variable_names.dedup();
        Ok(Self {
            source: source.into(),
            compiled,
            variable_names,
        })
    }

    /// Returns the variable's name if the expression consists of nothing else.
    pub(super) fn as_variable_name(&self) -> Option<&Arc<str>> {
        match &self.variable_names[..] {
            [name] if **name == self.source => Some(name),
            _ => None,
        }
    }

    pub(super) fn compute_value(&self, resolver: &mut dyn NameResolver) -> Result<JinjaValue, Fault> {
        let mut variables = Vec::with_capacity(self.variable_names.len());
        for name in &self.variable_names {
            if &**name == NOW_VARIABLE {
                variables.push((name.clone(), format_utc(resolver.get_current_time().into()).into()));
            } else if let Some(value) = resolver.find_variable(name) {
                variables.push((name.clone(), resolver.load_object(&value)?));
            }
        }
        let context = JinjaValue::from_object(ResolvedVariables(variables));
        self.compiled
            .eval(context)
            .map_err(|error| self.add_context(to_fault(&error)))
    }

    /// Appends this expression's source to the message of `fault`.
    pub(super) fn add_context(&self, mut fault: Fault) -> Fault {
        let excerpt = truncate_text(&self.source, MAX_SOURCE_EXCERPT_BYTES);
        fault.message = format!("{}, in ${{{excerpt}}}", fault.message);
        fault
    }
}

fn to_fault(error: &minijinja::Error) -> Fault {
    let message = error.detail().map_or_else(|| error.kind().to_string(), str::to_owned);
    // minijinja rejects a very long `text * count` or `list * count` before it charges fuel for the result.
    let is_oversized_repetition = message.starts_with("repeated ");
    if error.kind() == minijinja::ErrorKind::OutOfFuel || is_oversized_repetition {
        let limit = limits::size(MAX_FUEL_BYTES);
        return Fault::new(
            "limit.fuel",
            format_args!("the expression is over the fuel limit of {limit} of data"),
        );
    }
    Fault::new("expression", message)
}

/// The context of one evaluation: the name and value of each variable that is set.
#[derive(Debug)]
struct ResolvedVariables(Vec<(Arc<str>, JinjaValue)>);

impl Object for ResolvedVariables {
    fn get_value(self: &Arc<Self>, key: &JinjaValue) -> Option<JinjaValue> {
        self.get_value_by_str(key.as_str()?)
    }

    fn get_value_by_str(self: &Arc<Self>, key: &str) -> Option<JinjaValue> {
        let (_, value) = self.0.iter().find(|(name, _)| &**name == key)?;
        Some(value.clone())
    }
}
