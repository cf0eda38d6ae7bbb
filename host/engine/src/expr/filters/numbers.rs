//! Numeric filters.

use crate::decimal::Rounding;
use crate::expr::access::AttributePath;
use crate::expr::arithmetic::evaluate_arithmetic;
use crate::expr::error::create_error;
use crate::expr::fuel::FuelMeter;
use crate::expr::guards::get_operand;
use crate::expr::number::{is_integer, negate_number, parse_number, to_decimal, to_float, to_operand};
use crate::expr::signature::{ParameterType, Signature};
use crate::json::{MAX_EXCERPT_BYTES, truncate_text};
use minijinja::{Error, State, Value};

/// Exceeds the decimal exponent of every float.
const MAX_PRECISION: u64 = 400;

pub fn declare_filters() -> Vec<Signature> {
    vec![
        Signature::new("abs", ParameterType::Number, Value::from_function(get_absolute_value)),
        Signature::new("round", ParameterType::Number, Value::from_function(round_number))
            .with_optional("precision", ParameterType::Integer)
            .with_optional("method", ParameterType::Text),
        Signature::new("sum", ParameterType::List, Value::from_function(sum_items))
            .with_optional("attribute", ParameterType::Text)
            .with_optional("start", ParameterType::Number),
    ]
}

fn get_absolute_value(number: Value) -> Result<Value, Error> {
    if to_float(&number) < 0.0 {
        negate_number(&number)
    } else {
        Ok(number)
    }
}

/// Rounds the decimal digits. Scaling the float would round 1.1 up to 1.11, because `1.1 * 100` exceeds 110.
fn round_number(number: &Value, precision: Option<i64>, method: Option<&str>) -> Result<Value, Error> {
    let rounding = match method.unwrap_or("common") {
        "common" => Rounding::HalfEven,
        "ceil" => Rounding::Ceiling,
        "floor" => Rounding::Floor,
        method => {
            let excerpt = truncate_text(method, MAX_EXCERPT_BYTES);
            return Err(create_error(format_args!(
                "`round` expects common, ceil or floor for `method`, not {excerpt:?}"
            )));
        }
    };
    let precision = precision.unwrap_or(0);
    if precision.unsigned_abs() > MAX_PRECISION {
        return Err(create_error(format_args!(
            "`round` expects a `precision` from -{MAX_PRECISION} to {MAX_PRECISION}, not {precision}"
        )));
    }
    let rounded = to_decimal(number).round_to_precision(precision, rounding);
    let float = Value::from(rounded.to_f64());
    let is_float_exact = !is_integer(number) && to_decimal(&float) == rounded;
    if is_float_exact {
        Ok(float)
    } else {
        parse_number(&rounded.to_string())
    }
}

fn sum_items(state: &State, items: &Value, attribute: Option<&str>, start: Option<Value>) -> Result<Value, Error> {
    let path = AttributePath::parse(attribute);
    let mut meter = FuelMeter::default();
    let mut total = to_operand(start.unwrap_or(0.into()))?;
    for item in items.try_iter()? {
        let addend = get_operand(path.get_value(&item)?, "sum")?;
        meter.charge_item(state, &addend)?;
        total = evaluate_arithmetic(total, "+", addend)?;
    }
    Ok(total)
}
