//! Numbers in expressions. One that minijinja would print differently stays a [`Literal`] until it is an operand.

use super::error::create_error;
use crate::decimal::Decimal;
use crate::json::{MAX_EXCERPT_BYTES, truncate_text};
use minijinja::value::{Object, ObjectRepr};
use minijinja::{Error, Value};
use std::{cmp::Ordering, fmt, sync::Arc};
use wend_sdk::Json;

/// From this magnitude up, rounding to a float can change a number's hundredths.
const COARSE_FLOAT_MAGNITUDE: f64 = 1e13;

/// A JSON number with its source text, such as `19.90` or `12345678901234567.89`.
#[derive(Debug)]
pub struct Literal {
    pub text: Box<str>,
    nearest_float: f64,
}

impl Object for Literal {
    fn repr(self: &Arc<Self>) -> ObjectRepr {
        ObjectRepr::Plain
    }

    fn is_true(self: &Arc<Self>) -> bool {
        self.nearest_float != 0.0
    }

    fn render(self: &Arc<Self>, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.text)
    }
}

/// Converts a number in JSON syntax to a value that is written back with the same digits.
pub fn parse_number(text: &str) -> Result<Value, Error> {
    if let Ok(integer) = text.parse::<i64>()
        && text != "-0"
    {
        return Ok(integer.into());
    }
    if let Ok(integer) = text.parse::<u64>() {
        return Ok(integer.into());
    }
    let nearest_float = text.parse().ok().filter(|float: &f64| float.is_finite());
    let nearest_float = nearest_float.ok_or_else(|| {
        create_error(format_args!(
            "the number {} is out of range",
            truncate_text(text, MAX_EXCERPT_BYTES)
        ))
    })?;
    if format_float(nearest_float) == text {
        return Ok(nearest_float.into());
    }
    Ok(Value::from_object(Literal {
        text: text.into(),
        nearest_float,
    }))
}

/// Formats a finite float as JSON.
pub fn format_float(float: f64) -> String {
    Json::from(float).to_string()
}

pub fn as_literal(value: &Value) -> Option<&Literal> {
    value.downcast_object_ref()
}

/// Whether `value` is a number without a fraction or an exponent.
pub fn is_integer(value: &Value) -> bool {
    value.is_integer() || as_literal(value).is_some_and(|literal| !literal.text.contains(['.', 'e', 'E']))
}

/// Returns the float that is nearest to `number`.
pub fn to_float(number: &Value) -> f64 {
    match as_literal(number) {
        Some(literal) => literal.nearest_float,
        None if number.is_integer() => i128::try_from(number.clone()).map_or(f64::NAN, |integer| integer as f64),
        None => f64::try_from(number.clone()).unwrap_or(f64::NAN),
    }
}

/// Returns the value of `number` as it is printed.
pub fn to_decimal(number: &Value) -> Decimal {
    let is_exact = number.is_integer() || as_literal(number).is_some();
    let text = if is_exact {
        number.to_string()
    } else {
        format_float(to_float(number))
    };
    // A finite number fails to parse only if its exponent is so small that it underflows to zero.
    Decimal::parse(&text).unwrap_or_default()
}

/// Converts `number` to an integer or a float for arithmetic, unless that would lose significant digits.
pub fn to_operand(number: Value) -> Result<Value, Error> {
    let Some(Literal { text, nearest_float }) = as_literal(&number) else {
        return Ok(number);
    };
    if let Ok(integer) = text.parse::<i128>() {
        return Ok(integer.into());
    }
    let float = Value::from(*nearest_float);
    let is_coarse = nearest_float.abs() >= COARSE_FLOAT_MAGNITUDE && !text.contains(['e', 'E']);
    if is_coarse && to_decimal(&float) != to_decimal(&number) {
        return Err(create_precision_error(text));
    }
    Ok(float)
}

/// Converts a result of [`to_operand`] to a float, unless it is an integer whose digits that would change.
pub fn to_float_operand(operand: &Value) -> Result<f64, Error> {
    let float = to_float(operand);
    let is_large_integer = operand.is_integer() && float.abs() >= COARSE_FLOAT_MAGNITUDE;
    if is_large_integer && to_decimal(&float.into()) != to_decimal(operand) {
        return Err(create_precision_error(&operand.to_string()));
    }
    Ok(float)
}

fn create_precision_error(number: &str) -> Error {
    create_error(format_args!(
        "arithmetic would lose digits of {}; use `| float` to accept that",
        truncate_text(number, MAX_EXCERPT_BYTES)
    ))
}

/// Negates `number`, preserving its digits.
pub fn negate_number(number: &Value) -> Result<Value, Error> {
    if !number.is_true() {
        return Ok(number.clone());
    }
    if let Some(Literal { text, .. }) = as_literal(number) {
        return parse_number(&text.strip_prefix('-').map_or_else(|| format!("-{text}"), str::to_owned));
    }
    if !number.is_integer() {
        return Ok(Value::from(-to_float(number)));
    }
    let negated = i128::try_from(number.clone())?.checked_neg();
    negated
        .map(Value::from)
        .ok_or_else(|| create_error("integer overflow in `-`"))
}

/// Compares two numbers exactly.
pub fn compare_numbers(left: &Value, right: &Value) -> Ordering {
    if left.is_integer() && right.is_integer() {
        return left.cmp(right);
    }
    // Rounding to a float is monotonic, so only a tie needs the digits.
    let by_float = to_float(left).partial_cmp(&to_float(right)).unwrap_or(Ordering::Equal);
    by_float.then_with(|| to_decimal(left).cmp(&to_decimal(right)))
}
