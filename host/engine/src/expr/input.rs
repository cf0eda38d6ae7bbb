//! Parses JSON text to the values that expressions operate on.

use super::number::parse_number;
use minijinja::Value;
use serde::de::{Deserialize, Deserializer, Error, MapAccess, SeqAccess, Visitor};
use std::fmt;
use wend_sdk::Fault;

/// With `arbitrary_precision`, serde_json presents a number as a map from this key to the number's text.
const NUMBER_KEY: &str = "$serde_json::private::Number";

/// Parses JSON that is within the limits on values.
pub fn parse_object(json: &str) -> Result<Value, Fault> {
    match serde_json::from_str(json) {
        Ok(ParsedValue(value)) => Ok(value),
        Err(error) if error.is_data() => Err(Fault::new("value.json", error)),
        Err(_) => Err(crate::json::create_nesting_fault()),
    }
}

struct ParsedValue(Value);

impl<'de> Deserialize<'de> for ParsedValue {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(ValueVisitor).map(Self)
    }
}

struct ValueVisitor;

impl<'de> Visitor<'de> for ValueVisitor {
    type Value = Value;

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("a JSON value")
    }

    fn visit_unit<E>(self) -> Result<Value, E> {
        Ok(().into())
    }

    fn visit_bool<E>(self, value: bool) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_i64<E>(self, value: i64) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_u64<E>(self, value: u64) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_f64<E>(self, value: f64) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_str<E>(self, value: &str) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut list: A) -> Result<Value, A::Error> {
        let mut items = Vec::new();
        while let Some(ParsedValue(item)) = list.next_element()? {
            items.push(item);
        }
        Ok(items.into())
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Value, A::Error> {
        let mut pairs = Vec::new();
        while let Some(ParsedValue(key)) = map.next_key()? {
            if pairs.is_empty() && key.as_str() == Some(NUMBER_KEY) {
                // A document can contain this key too, so the text is validated.
                let number: serde_json::Number = map.next_value::<String>()?.parse().map_err(A::Error::custom)?;
                return parse_number(&number.to_string()).map_err(A::Error::custom);
            }
            pairs.push((key, map.next_value::<ParsedValue>()?.0));
        }
        Ok(Value::from_pairs(pairs))
    }
}
