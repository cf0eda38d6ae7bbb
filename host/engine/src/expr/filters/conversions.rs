//! Filters that convert a value to another type.

use crate::decimal::Decimal;
use crate::expr::error::create_error;
use crate::expr::input::parse_object;
use crate::expr::number::{is_integer, to_decimal, to_float};
use crate::expr::output::{Layout, format_interpolated_value, format_json, to_text};
use crate::expr::signature::{ParameterType, Signature};
use crate::expr::types::Type;
use crate::json::{MAX_EXCERPT_BYTES, truncate_text};
use minijinja::{Error, Value};

const MAX_JSON_INDENT: usize = 16;

pub fn declare_filters() -> Vec<Signature> {
    vec![
        Signature::new("bool", ParameterType::Any, Value::from_function(convert_to_boolean)),
        Signature::new(
            "default",
            ParameterType::AnyOrUndefined,
            Value::from_function(apply_default_filter),
        )
        .with_optional("default_value", ParameterType::Any)
        .with_optional("boolean", ParameterType::Boolean),
        Signature::new("float", ParameterType::Any, Value::from_function(convert_to_float))
            .with_optional("default", ParameterType::Any),
        Signature::new("fromjson", ParameterType::Text, Value::from_function(parse_json)),
        Signature::new("int", ParameterType::Any, Value::from_function(convert_to_integer))
            .with_optional("default", ParameterType::Any)
            .with_optional("base", ParameterType::Integer),
        Signature::from_builtin("list", ParameterType::Iterable),
        Signature::new("string", ParameterType::Any, Value::from_function(to_text)),
        Signature::new("tojson", ParameterType::Any, Value::from_function(convert_to_json))
            .with_optional("indent", ParameterType::Any),
    ]
}

fn convert_to_boolean(value: &Value) -> Result<bool, Error> {
    let Some(text) = value.as_str() else {
        return Ok(value.is_true());
    };
    match &*text.trim().to_ascii_lowercase() {
        "true" | "yes" | "on" | "1" => Ok(true),
        "false" | "no" | "off" | "0" | "" => Ok(false),
        _ => Err(create_error(format_args!(
            "`bool` cannot convert {:?}; the valid values are true, false, yes, no, on, off, 1, 0 and empty text",
            truncate_text(text, MAX_EXCERPT_BYTES)
        ))),
    }
}

fn apply_default_filter(value: Value, default: Value, replaces_falsy: Option<bool>) -> Value {
    let is_missing = value.is_undefined() || (replaces_falsy == Some(true) && !value.is_true());
    if !is_missing {
        return value;
    }
    if default.is_undefined() { "".into() } else { default }
}

fn convert_to_float(value: &Value, default: Value) -> Result<Value, Error> {
    let float = match Type::from_value(value) {
        Type::Boolean => Some(f64::from(value.is_true())),
        Type::Number => Some(to_float(value)),
        _ => value.as_str().and_then(|text| text.trim().parse().ok()),
    };
    match float.filter(|float| float.is_finite()) {
        Some(float) => Ok(float.into()),
        None => get_default_or_fail("float", value, default),
    }
}

fn convert_to_integer(value: &Value, default: Value, base: Option<u32>) -> Result<Value, Error> {
    let base = base.unwrap_or(10);
    if !(2..=36).contains(&base) {
        return Err(create_error(format_args!(
            "`int` expects a `base` from 2 to 36, not {base}"
        )));
    }
    let integer = match Type::from_value(value) {
        Type::Boolean => Some(i128::from(value.is_true())),
        Type::Number if is_integer(value) => return Ok(value.clone()),
        Type::Number => to_decimal(value).to_i128(),
        _ => value.as_str().and_then(|text| parse_integer(text.trim(), base)),
    };
    match integer {
        Some(integer) => Ok(integer.into()),
        None => get_default_or_fail("int", value, default),
    }
}

/// Parses an integer. In base 10, a fraction is truncated.
fn parse_integer(text: &str, base: u32) -> Option<i128> {
    let prefix = match base {
        10 => return Decimal::parse(text)?.to_i128(),
        2 => "0b",
        8 => "0o",
        16 => "0x",
        _ => "",
    };
    let unsigned = text.trim_prefix(['-', '+']);
    let sign = if text.starts_with('-') { '-' } else { '+' };
    let signed_digits = format!("{sign}{}", unsigned.to_ascii_lowercase().trim_prefix(prefix));
    i128::from_str_radix(&signed_digits, base).ok()
}

fn get_default_or_fail(filter: &str, value: &Value, default: Value) -> Result<Value, Error> {
    if !default.is_undefined() {
        return Ok(default);
    }
    let description = match Type::from_value(value) {
        Type::Text => format!(
            "{:?}",
            truncate_text(value.as_str().unwrap_or_default(), MAX_EXCERPT_BYTES)
        ),
        Type::Number => truncate_text(&format_interpolated_value(value).unwrap_or_default(), MAX_EXCERPT_BYTES),
        other => other.to_string(),
    };
    Err(create_error(format_args!("`{filter}` cannot convert {description}")))
}

fn parse_json(text: &str) -> Result<Value, Error> {
    crate::json::compact_text(text)
        .and_then(|json| parse_object(&json))
        .map_err(|fault| create_error(&fault.message))
}

fn convert_to_json(value: &Value, indent: &Value) -> Result<String, Error> {
    let layout = match (Type::from_value(indent), indent.as_usize()) {
        (Type::Boolean, _) if indent.is_true() => Layout::Indented(2),
        (Type::Undefined | Type::Null | Type::Boolean, _) => Layout::Spaced,
        (Type::Number, Some(width @ ..=MAX_JSON_INDENT)) => Layout::Indented(width),
        _ => {
            return Err(create_error(format_args!(
                "`tojson` expects an integer from 0 to {MAX_JSON_INDENT} for `indent`"
            )));
        }
    };
    let json = format_json(value, layout).map_err(|fault| create_error(&fault.message))?;
    // As in Jinja, the result can be embedded in HTML. These characters occur only inside JSON strings.
    Ok(json
        .replace('<', "\\u003c")
        .replace('>', "\\u003e")
        .replace('&', "\\u0026")
        .replace('\'', "\\u0027"))
}
