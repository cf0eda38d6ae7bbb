//! The values that the mock host passes by reference.

use crate::raw::{JsonViolation, MAX_NESTING_DEPTH, find_json_violation, rules};
use crate::{Fault, Json, Result, Value};
use std::borrow::Cow;

struct HeldValue {
    json: Json,
    byte_count: usize,
    /// Whether `new_list` created it, so that `put` may write to it.
    is_writable: bool,
}

/// Indexed by the id in [`Value::Held`]. Callers check that the activity may reference an id.
#[derive(Default)]
pub struct HeldValues(Vec<HeldValue>);

impl HeldValues {
    /// Converts `json` to a value, by reference if a value of its type could be large.
    pub fn insert(&mut self, json: Json) -> Result<Value> {
        if matches!(json, Json::Null | Json::Bool(_) | Json::Number(_)) {
            return Ok(json.into());
        }
        let byte_count = json.to_string().len();
        rules::check_value_size(byte_count)?;
        Ok(self.push(HeldValue {
            json,
            byte_count,
            is_writable: false,
        }))
    }

    pub fn create_list(&mut self) -> Value {
        self.push(HeldValue {
            json: Json::Array(Vec::new()),
            byte_count: 0,
            is_writable: true,
        })
    }

    fn push(&mut self, value: HeldValue) -> Value {
        let id = self.0.len() as u64;
        self.0.push(value);
        Value::Held(id)
    }

    pub fn get_byte_count(&self, value: &Value) -> usize {
        match value {
            Value::Inline(text) => text.len(),
            Value::Held(id) => self.0[*id as usize].byte_count,
        }
    }

    /// Whether a real host would also pass `value` by reference.
    pub fn is_held_by_host(&self, value: &Value) -> bool {
        let Value::Held(id) = value else { return false };
        let held = &self.0[*id as usize];
        held.is_writable || held.byte_count > rules::MAX_INLINE_VALUE_BYTES
    }

    pub fn get_json(&self, value: &Value) -> Result<Cow<'_, Json>> {
        match value {
            Value::Inline(text) => parse_value(text).map(Cow::Owned),
            Value::Held(id) => Ok(Cow::Borrowed(&self.0[*id as usize].json)),
        }
    }

    pub fn get_items(&self, list: &Value) -> Result<Cow<'_, [Json]>> {
        match self.get_json(list)? {
            Cow::Borrowed(Json::Array(items)) => Ok(Cow::Borrowed(items)),
            Cow::Owned(Json::Array(items)) => Ok(Cow::Owned(items)),
            other => Err(Fault::new("value.type", format_args!("expected a list, got {other}"))),
        }
    }

    pub fn put_item(&mut self, list: &Value, index: u64, item: Json) -> Result<()> {
        let held = match list {
            Value::Held(id) => self.0.get_mut(*id as usize),
            Value::Inline(_) => None,
        };
        let Some(HeldValue {
            json: Json::Array(items),
            byte_count,
            is_writable: true,
        }) = held
        else {
            return Err(Fault::new(
                "plugin.misuse",
                "`put` requires a list that this activity created with `new_list`",
            ));
        };
        let item_bytes = item.to_string().len();
        rules::check_list_item(index, *byte_count, item_bytes)?;
        *byte_count += item_bytes + 1;
        let index = index as usize;
        items.resize(items.len().max(index + 1), Json::Null);
        items[index] = item;
        Ok(())
    }
}

/// Parses JSON from the plugin, within the limits on values.
pub fn parse_value(text: &str) -> Result<Json> {
    rules::check_value_size(text.len())?;
    match find_json_violation(text, MAX_NESTING_DEPTH) {
        Some(JsonViolation::Nesting) => {
            let message = format!("a value is over the nesting limit of {MAX_NESTING_DEPTH} levels");
            Err(Fault::new("limit.nesting", message))
        }
        Some(JsonViolation::Token(token)) => {
            Err(Fault::new("value.json", format_args!("unsupported JSON token {token}")))
        }
        None => {
            serde_json::from_str(text).map_err(|error| Fault::new("value.json", format_args!("invalid JSON: {error}")))
        }
    }
}
