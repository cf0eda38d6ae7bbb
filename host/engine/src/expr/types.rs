//! The JSON type of an expression's value.

use super::number::as_literal;
use minijinja::value::{Value, ValueKind};
use std::fmt;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Type {
    Undefined,
    Null,
    Boolean,
    Number,
    Text,
    List,
    Map,
}

impl Type {
    pub fn from_value(value: &Value) -> Self {
        match value.kind() {
            ValueKind::None => Self::Null,
            ValueKind::Bool => Self::Boolean,
            ValueKind::Number => Self::Number,
            ValueKind::String => Self::Text,
            ValueKind::Seq | ValueKind::Iterable => Self::List,
            ValueKind::Map => Self::Map,
            _ if as_literal(value).is_some() => Self::Number,
            _ => Self::Undefined,
        }
    }
}

impl fmt::Display for Type {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Self::Undefined => "undefined",
            Self::Null => "null",
            Self::Boolean => "a boolean",
            Self::Number => "a number",
            Self::Text => "text",
            Self::List => "a list",
            Self::Map => "a map",
        })
    }
}

/// Iterates over the keys and values of a map, or the indexes and items of a list.
pub fn iterate_pairs(value: &Value) -> impl Iterator<Item = (Value, Value)> + use<> {
    let pairs = value.as_object().and_then(|object| object.try_iter_pairs());
    pairs.into_iter().flatten()
}
