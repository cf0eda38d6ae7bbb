//! Reading a field of a map, or an item of a list or of text.

use super::error::create_error;
use super::number::to_operand;
use super::output::format_interpolated_value;
use super::types::Type;
use crate::json::truncate_text;
use crate::limits::NAME_LENGTH;
use crate::suggestion::suggest;
use minijinja::{Error, Value};

/// The number of a map's fields that are searched for a spelling suggestion.
const MAX_COMPARED_FIELDS: usize = 100;

/// Returns `container[key]`, if it exists.
pub fn find_item(container: &Value, key: &Value) -> Option<Value> {
    let find = |key: &Value| container.get_item(key).ok().filter(|item| !item.is_undefined());
    match (Type::from_value(container), Type::from_value(key)) {
        // An integer key becomes text when its map is stored, so the two forms name the same field.
        (Type::Map, Type::Number) => find(key).or_else(|| find(&key.to_string().into())),
        (Type::Map, Type::Text) => find(key).or_else(|| find(&parse_index(key.as_str()?)?)),
        (_, Type::Number) => find(&to_operand(key.clone()).ok()?),
        (_, Type::Text) => find(key),
        _ => None,
    }
}

/// Returns `container[key]`. The error refers to the container as `container_name`.
pub fn get_item(container: &Value, key: &Value, container_name: &str) -> Result<Value, Error> {
    if let Some(item) = find_item(container, key) {
        return Ok(item);
    }
    let key = truncate_text(&format_interpolated_value(key).unwrap_or_default(), NAME_LENGTH);
    Err(create_error(match (Type::from_value(container), container.len()) {
        (Type::Map, _) => {
            let fields: Vec<String> = container
                .try_iter()?
                .take(MAX_COMPARED_FIELDS)
                .map(|field| field.to_string())
                .collect();
            let hint = suggest(&key, fields.iter().map(String::as_str)).map(|hint| format!("; {hint}"));
            format!("{container_name} has no field `{key}`{}", hint.unwrap_or_default())
        }
        (Type::List, Some(length)) => format!("{container_name} has length {length}, and has no index `{key}`"),
        (container_type, _) => format!("{container_name} is {container_type}, and has no `{key}`"),
    }))
}

fn parse_index(text: &str) -> Option<Value> {
    let index: i64 = text.parse().ok()?;
    let is_canonical = index.to_string() == text;
    is_canonical.then(|| index.into())
}

/// The `attribute` argument of a filter, such as `lines.0.price`. The empty path selects the item itself.
pub struct AttributePath(Vec<Value>);

impl AttributePath {
    pub fn parse(attribute: Option<&str>) -> Self {
        let segments = attribute.into_iter().flat_map(|path| path.split('.'));
        let to_key = |segment: &str| parse_index(segment).unwrap_or_else(|| segment.into());
        Self(segments.map(to_key).collect())
    }

    pub fn find_value(&self, item: &Value) -> Option<Value> {
        self.0
            .iter()
            .try_fold(item.clone(), |container, key| find_item(&container, key))
    }

    pub fn get_value(&self, item: &Value) -> Result<Value, Error> {
        self.0
            .iter()
            .try_fold(item.clone(), |container, key| get_item(&container, key, "an item"))
    }

    /// Returns the attribute of `item`, or else `default` if that is defined.
    pub fn get_attribute_or_default(&self, item: &Value, default: &Value) -> Result<Value, Error> {
        if default.is_undefined() {
            return self.get_value(item);
        }
        Ok(self.find_value(item).unwrap_or_else(|| default.clone()))
    }
}
