//! The binary arithmetic operators. minijinja's operators convert an integer to a float even if that loses precision.

use super::error::create_error;
use super::guards::get_operand;
use super::number::{to_decimal, to_float, to_float_operand};
use super::types::Type;
use crate::decimal::Decimal;
use minijinja::{Error, Value};

/// Evaluates `left OPERATOR right`. The caller charges for the result, and rejects one that is not finite.
pub fn evaluate_arithmetic(left: Value, operator: &str, right: Value) -> Result<Value, Error> {
    let is_sequence = |value: &Value| matches!(Type::from_value(value), Type::Text | Type::List);
    if operator == "+" && (is_sequence(&left) || is_sequence(&right)) {
        return concatenate_values(&left, &right);
    }
    let left = get_operand(left, operator)?;
    let right = get_operand(right, operator)?;
    let is_reciprocal = operator == "**" && to_float(&right) < 0.0;
    let divides_by_zero = match operator {
        "/" | "//" | "%" => !right.is_true(),
        _ => is_reciprocal && !left.is_true(),
    };
    if divides_by_zero {
        return Err(create_error("division by 0"));
    }
    if left.is_integer() && right.is_integer() && operator != "/" && !is_reciprocal {
        let result = calculate_integers(left.try_into()?, operator, right.try_into()?);
        let result =
            result.ok_or_else(|| create_error(format_args!("the result of `{operator}` does not fit in 64 bits")))?;
        return Ok(i64::try_from(result).map_or(result.into(), Value::from));
    }
    let left = to_float_operand(&left)?;
    let right = to_float_operand(&right)?;
    Ok(match operator {
        "+" => left + right,
        "-" => left - right,
        "*" => left * right,
        "/" => left / right,
        "//" => divide_floats(left, right).quotient,
        "%" => divide_floats(left, right).remainder,
        "**" => left.powf(right),
        _ => return Err(create_error(format_args!("`{operator}` is not an arithmetic operator"))),
    }
    .into())
}

/// Whether `dividend` is a multiple of `divisor`, by their decimal digits.
pub fn is_divisible(dividend: Value, divisor: Value) -> Result<bool, Error> {
    let scaled = Decimal::scale_to_integers(&to_decimal(&dividend), &to_decimal(&divisor));
    match scaled.and_then(|(dividend, divisor, _)| divide_integers(dividend, divisor)) {
        Some(division) => Ok(division.remainder == 0),
        None => Ok(!evaluate_arithmetic(dividend, "%", divisor)?.is_true()),
    }
}

fn concatenate_values(left: &Value, right: &Value) -> Result<Value, Error> {
    match (Type::from_value(left), Type::from_value(right)) {
        (Type::Text, Type::Text) => Ok([left, right]
            .map(|text| text.as_str().unwrap_or_default())
            .concat()
            .into()),
        (Type::List, Type::List) => Ok(left.try_iter()?.chain(right.try_iter()?).collect()),
        (left, right) => Err(create_error(format_args!(
            "`+` has operands of unsupported types: {left} and {right}"
        ))),
    }
}

/// Returns `None` on overflow.
fn calculate_integers(left: i128, operator: &str, right: i128) -> Option<i128> {
    match operator {
        "+" => left.checked_add(right),
        "-" => left.checked_sub(right),
        "*" => left.checked_mul(right),
        "//" => Some(divide_integers(left, right)?.quotient),
        "%" => Some(divide_integers(left, right)?.remainder),
        "**" => left.checked_pow(right.try_into().ok()?),
        _ => None,
    }
}

/// A division whose quotient is rounded down, so that its remainder has the sign of the divisor.
struct FloorDivision<T> {
    quotient: T,
    remainder: T,
}

fn divide_integers(dividend: i128, divisor: i128) -> Option<FloorDivision<i128>> {
    let quotient = dividend.checked_div(divisor)?;
    let remainder = dividend.checked_rem(divisor)?;
    if remainder != 0 && (remainder < 0) != (divisor < 0) {
        return Some(FloorDivision {
            quotient: quotient - 1,
            remainder: remainder + divisor,
        });
    }
    Some(FloorDivision { quotient, remainder })
}

/// Divides the decimal digits where they fit in integers. In binary, `19.9 % 0.01` is almost 0.01 and not 0.
fn divide_floats(dividend: f64, divisor: f64) -> FloorDivision<f64> {
    let scaled = Decimal::scale_to_integers(&to_decimal(&dividend.into()), &to_decimal(&divisor.into()));
    if let Some((dividend, divisor, scale)) = scaled
        && let Some(FloorDivision { quotient, remainder }) = divide_integers(dividend, divisor)
    {
        return FloorDivision {
            quotient: quotient as f64,
            remainder: Decimal::from_scaled(remainder, scale).to_f64(),
        };
    }
    let truncated_remainder = dividend % divisor;
    let has_opposite_sign = truncated_remainder != 0.0 && (truncated_remainder < 0.0) != (divisor < 0.0);
    let remainder = if has_opposite_sign {
        truncated_remainder + divisor
    } else {
        truncated_remainder
    };
    FloorDivision {
        quotient: ((dividend - remainder) / divisor).round(),
        remainder,
    }
}
