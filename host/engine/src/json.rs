//! Parses and serializes JSON within the limits on values, and formats excerpts for error messages.

use crate::decimal::Decimal;
use crate::limits::{self, NESTING, VALUE_SIZE};
use serde_json::Number;
use wend_sdk::raw::{JsonViolation, find_json_violation};
use wend_sdk::{Fault, Json};

/// The length to which a value is truncated when an error message quotes it.
pub(crate) const MAX_EXCERPT_BYTES: usize = 60;

/// Parses `text`, which may start with a byte order mark, and checks the limits on size, nesting and numbers. The
/// message of a syntax error has its line and column.
pub fn parse_value(text: &str) -> Result<Json, Fault> {
    if text.len() > VALUE_SIZE {
        return Err(limits::create_value_size_fault());
    }
    let json = match serde_json::from_str(strip_byte_order_mark(text)) {
        Ok(json) => json,
        Err(error) if error.to_string().starts_with("recursion limit") => return Err(create_nesting_fault()),
        Err(error) => return Err(Fault::new("value.json", format_args!("not valid JSON: {error}"))),
    };
    match find_json_violation(text, NESTING) {
        Some(JsonViolation::Nesting) => return Err(create_nesting_fault()),
        Some(JsonViolation::Token(digits)) => {
            return Err(Fault::new("value.json", describe_unsupported_number(digits)));
        }
        None => {}
    }
    check_tree(&json, NESTING)?;
    Ok(json)
}

/// Validates the JSON in `text`, and returns it without whitespace between tokens.
pub fn compact_text(text: &str) -> Result<String, Fault> {
    Ok(parse_value(text)?.to_string())
}

/// Serializes `json`, or fails if it exceeds the limits on size, nesting or numbers.
pub fn serialize_value(json: &Json) -> Result<String, Fault> {
    check_tree(json, NESTING)?;
    let text = json.to_string();
    if text.len() > VALUE_SIZE {
        return Err(limits::create_value_size_fault());
    }
    Ok(text)
}

/// Returns `text` without its leading byte order marks.
pub fn strip_byte_order_mark(text: &str) -> &str {
    text.trim_start_matches('\u{feff}')
}

pub(crate) fn create_nesting_fault() -> Fault {
    let message = format!("a value is over the nesting limit of {NESTING} levels");
    Fault::new("limit.nesting", message)
}

/// Checks that `json` nests at most `max_depth` levels deep, and that its numbers are within the range of a float.
fn check_tree(json: &Json, max_depth: usize) -> Result<(), Fault> {
    match json {
        Json::Array(_) | Json::Object(_) if max_depth == 0 => Err(create_nesting_fault()),
        Json::Array(items) => items.iter().try_for_each(|item| check_tree(item, max_depth - 1)),
        Json::Object(fields) => fields.values().try_for_each(|item| check_tree(item, max_depth - 1)),
        Json::Number(number) if number.as_f64().is_none() => Err(Fault::new(
            "value.json",
            describe_unsupported_number(&number.to_string()),
        )),
        _ => Ok(()),
    }
}

pub(crate) fn describe_unsupported_number(number: &str) -> String {
    let is_finite = number.parse().is_ok_and(f64::is_finite);
    let cause = if is_finite {
        "does not fit in 64 bits"
    } else {
        "is too large a number"
    };
    let excerpt = truncate_text(number, MAX_EXCERPT_BYTES);
    format!("{excerpt} {cause}; put it in quotes to keep it as text")
}

/// Rewrites a decimal number such as `+1`, `007`, `.5` or `1.` in JSON's syntax.
pub(crate) fn to_number_syntax(number: &str) -> String {
    let sign = if number.starts_with('-') { "-" } else { "" };
    let unsigned = number.trim_prefix(['-', '+']);
    let (mantissa, exponent) = unsigned.split_at(unsigned.find(['e', 'E']).unwrap_or(unsigned.len()));
    let mantissa = mantissa.trim_start_matches('0');
    let has_integer_part = !mantissa.is_empty() && !mantissa.starts_with('.');
    let leading_zero = if has_integer_part { "" } else { "0" };
    let trailing_zero = if mantissa.ends_with('.') { "0" } else { "" };
    [sign, leading_zero, mantissa, trailing_zero, exponent].concat()
}

/// Whether `left` and `right` have the same value, as `19.90` and `19.9` do.
pub fn are_numbers_equal(left: &Number, right: &Number) -> bool {
    Decimal::parse(&left.to_string()) == Decimal::parse(&right.to_string())
}

/// Returns `text` as a JSON string literal.
pub fn quote_string(text: &str) -> String {
    Json::from(text).to_string()
}

/// Returns at most `max_bytes` of `text`, followed by `…` if it was truncated.
pub fn truncate_text(text: &str, max_bytes: usize) -> String {
    wend_sdk::raw::rules::truncate_text(text, max_bytes)
}
