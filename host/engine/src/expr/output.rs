//! An expression's result as JSON text. serde would write `null` for what JSON cannot represent.

use super::error::create_error;
use super::number::{as_literal, format_float, to_float};
use super::types::{Type, iterate_pairs};
use crate::json::{create_nesting_fault, quote_string};
use crate::limits::{NESTING, VALUE_SIZE, create_value_size_fault};
use minijinja::{Error, Value};
use std::borrow::Cow;
use wend_sdk::Fault;

/// The whitespace in JSON text.
#[derive(Clone, Copy, PartialEq)]
pub enum Layout {
    Compact,
    /// A space follows each `,` and `:`.
    Spaced,
    /// Each item is on its own line, indented by this many spaces per level.
    Indented(usize),
}

/// Formats `value` for interpolation: a string without quotes, and any other value as JSON.
pub fn format_interpolated_value(value: &Value) -> Result<Cow<'_, str>, Fault> {
    match value.as_str() {
        Some(text) => Ok(text.into()),
        None => format_json(value, Layout::Compact).map(Cow::Owned),
    }
}

/// Converts a value as [`format_interpolated_value`] does, where Jinja would write `None` and `True`.
pub fn to_text(value: &Value) -> Result<Value, Error> {
    if value.as_str().is_some() {
        return Ok(value.clone());
    }
    format_interpolated_value(value)
        .map(Value::from)
        .map_err(|fault| create_error(&fault.message))
}

pub fn format_json(value: &Value, layout: Layout) -> Result<String, Fault> {
    let mut json = String::new();
    JsonWriter {
        output: &mut json,
        layout,
    }
    .write_value(value, 0)?;
    Ok(json)
}

pub fn write_json(value: &Value, output: &mut String, depth: usize) -> Result<(), Fault> {
    JsonWriter {
        output,
        layout: Layout::Compact,
    }
    .write_value(value, depth)
}

/// Fails if `output` exceeds the size limit of a value.
pub fn check_size(output: &str) -> Result<(), Fault> {
    if output.len() > VALUE_SIZE {
        return Err(create_value_size_fault());
    }
    Ok(())
}

struct JsonWriter<'a> {
    output: &'a mut String,
    layout: Layout,
}

impl JsonWriter<'_> {
    fn write_value(&mut self, value: &Value, depth: usize) -> Result<(), Fault> {
        match Type::from_value(value) {
            Type::Undefined => return Err(Fault::new("expression", "the result is undefined")),
            Type::Null => self.output.push_str("null"),
            Type::Boolean => self.output.push_str(if value.is_true() { "true" } else { "false" }),
            Type::Number => self.output.push_str(&format_number(value)?),
            Type::Text => self.output.push_str(&quote_string(value.as_str().unwrap_or_default())),
            Type::List | Type::Map if depth >= NESTING => return Err(create_nesting_fault()),
            Type::List => self.write_items(['[', ']'], value.try_iter()?.map(|item| (None, item)), depth)?,
            Type::Map => {
                check_distinct_keys(value)?;
                self.write_items(
                    ['{', '}'],
                    iterate_pairs(value).map(|(key, item)| (Some(key), item)),
                    depth,
                )?;
            }
        }
        check_size(self.output)
    }

    fn write_items(
        &mut self,
        [open, close]: [char; 2],
        items: impl Iterator<Item = (Option<Value>, Value)>,
        depth: usize,
    ) -> Result<(), Fault> {
        self.output.push(open);
        let mut is_empty = true;
        for (key, item) in items {
            if !is_empty {
                self.output
                    .push_str(if self.layout == Layout::Spaced { ", " } else { "," });
            }
            is_empty = false;
            self.start_line(depth + 1);
            if let Some(key) = key {
                self.write_key(&key)?;
            }
            self.write_value(&item, depth + 1)?;
        }
        if !is_empty {
            self.start_line(depth);
        }
        self.output.push(close);
        Ok(())
    }

    fn write_key(&mut self, key: &Value) -> Result<(), Fault> {
        if key.as_str().is_none() && !key.is_integer() {
            return Err(Fault::new(
                "expression",
                format_args!("a map key must be text or an integer, not {}", Type::from_value(key)),
            ));
        }
        self.output.push_str(&quote_string(&key.to_string()));
        self.output
            .push_str(if self.layout == Layout::Compact { ":" } else { ": " });
        Ok(())
    }

    fn start_line(&mut self, depth: usize) {
        if let Layout::Indented(width) = self.layout {
            self.output.push('\n');
            self.output.extend(std::iter::repeat_n(' ', width * depth));
        }
    }
}

/// An integer key is written as text, so it must not equal a text key of the same map.
fn check_distinct_keys(map: &Value) -> Result<(), Fault> {
    let mut integer_keys = iterate_pairs(map).map(|(key, _)| key).filter(Value::is_integer);
    let has_text_key = |key: &Value| {
        map.get_item(&key.to_string().into())
            .is_ok_and(|item| !item.is_undefined())
    };
    match integer_keys.find(has_text_key) {
        Some(key) => Err(Fault::new(
            "expression",
            format_args!("a map has both of the keys {key} and '{key}'"),
        )),
        None => Ok(()),
    }
}

fn format_number(number: &Value) -> Result<String, Fault> {
    if let Some(literal) = as_literal(number) {
        return Ok(literal.text.to_string());
    }
    if number.is_integer() {
        let is_in_range = number.as_i64().is_some() || u64::try_from(number.clone()).is_ok();
        return if is_in_range {
            Ok(number.to_string())
        } else {
            Err(Fault::new(
                "expression",
                format_args!("the result {number} does not fit in 64 bits"),
            ))
        };
    }
    match to_float(number) {
        float if float.is_finite() => Ok(format_float(float)),
        _ => Err(Fault::new("expression", "the result is not a finite number")),
    }
}
