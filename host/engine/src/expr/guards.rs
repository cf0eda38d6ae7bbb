//! The internal filters that [`rewrite`](super::rewrite) emits for variables, field access and operators.
//! Each fails where Jinja would return a wrong result.

use super::access::{find_item, get_item};
use super::arithmetic::evaluate_arithmetic;
use super::compare::evaluate_comparison;
use super::error::create_error;
use super::fuel::FuelMeter;
use super::number::{negate_number, parse_number, to_operand};
use super::output::to_text;
use super::types::Type;
use minijinja::value::Rest;
use minijinja::{Environment, Error, State, Value};

pub fn register_guards(environment: &mut Environment<'static>) {
    environment.add_filter("_defined", require_defined_value);
    environment.add_filter("_fail", |message: &str| Err::<Value, _>(create_error(message)));
    environment.add_filter("_get", get_item);
    environment.add_filter("_find", |container: &Value, key: &Value| {
        find_item(container, key).unwrap_or_default()
    });
    environment.add_filter("_sliceable", require_sliceable_value);
    environment.add_filter("_bound", |bound: Value| {
        if bound.is_none() {
            Ok(bound)
        } else {
            get_operand(bound, "[:]")
        }
    });
    environment.add_filter("_literal", parse_number);
    environment.add_filter("_negate", |number: Value| negate_number(&require_number(number, "-")?));
    environment.add_filter("_operand", get_operand);
    environment.add_filter("_calculate", evaluate_arithmetic);
    environment.add_filter("_text", |value: &Value| to_text(value));
    environment.add_filter("_compare", evaluate_comparison_chain);
    environment.add_filter("_result", |state: &State, value: Value| {
        FuelMeter::default().charge_result(state, &value).map(|()| value)
    });
}

fn require_defined_value(value: Value, message: &str) -> Result<Value, Error> {
    if value.is_undefined() {
        Err(create_error(message))
    } else {
        Ok(value)
    }
}

fn require_sliceable_value(value: Value) -> Result<Value, Error> {
    match Type::from_value(&value) {
        Type::Text | Type::List => Ok(value),
        other => Err(create_error(format_args!("`[:]` expects text or a list, not {other}"))),
    }
}

fn require_number(value: Value, operator: &str) -> Result<Value, Error> {
    match Type::from_value(&value) {
        Type::Number => Ok(value),
        other => Err(create_error(format_args!("`{operator}` expects a number, not {other}"))),
    }
}

pub fn get_operand(value: Value, operator: &str) -> Result<Value, Error> {
    to_operand(require_number(value, operator)?)
}

/// Evaluates `a < b <= c`, given as `a` followed by alternating operators and operands.
fn evaluate_comparison_chain(state: &State, first: &Value, rest: Rest<Value>) -> Result<bool, Error> {
    let mut left = first;
    for [operator, right] in rest.as_chunks().0 {
        if !evaluate_comparison(state, left, operator.as_str().unwrap_or_default(), right)? {
            return Ok(false);
        }
        left = right;
    }
    Ok(true)
}
