//! Compares saved state with the result of a decode and encode round trip.

use rmpv::Value;
use std::collections::{HashMap, HashSet};

/// Bounds the decoder's recursion, in which each level of nesting counts twice.
const MAX_DEPTH: usize = 256;

/// Returns the paths of the fields that have a value in `before` and none in `after`.
///
/// The SDK saves MessagePack. State in any other format cannot be compared, and has no lost fields.
pub fn list_lost_fields(before: &[u8], after: &[u8]) -> Vec<String> {
    let mut paths = Vec::new();
    if let (Some(before), Some(after)) = (decode_state(before), decode_state(after)) {
        collect_lost_fields(&before, &after, "state", &mut paths);
    }
    paths
}

fn decode_state(mut bytes: &[u8]) -> Option<Value> {
    let state = rmpv::decode::read_value_with_max_depth(&mut bytes, MAX_DEPTH).ok()?;
    bytes.is_empty().then_some(state)
}

fn collect_lost_fields(before: &Value, after: &Value, path: &str, paths: &mut Vec<String>) {
    match (before, after) {
        (Value::Map(before), Value::Map(after)) => {
            let mut added: HashMap<_, _> = after.iter().map(|(key, value)| (format_key(key), value)).collect();
            let mut removed = Vec::new();
            for (key, value) in before {
                let key = format_key(key);
                match added.remove(&key) {
                    Some(kept) => collect_lost_fields(value, kept, &format!("{path}.{key}"), paths),
                    None => removed.push((key, value)),
                }
            }
            // A field that was renamed with an alias has its value under the new name.
            let added_values: HashSet<_> = added.values().map(ToString::to_string).collect();
            removed.retain(|(_, value)| !is_empty(value) && !added_values.contains(&value.to_string()));
            paths.extend(removed.into_iter().map(|(key, _)| format!("{path}.{key}")));
        }
        (Value::Array(before), Value::Array(after)) => {
            for (index, (before, after)) in before.iter().zip(after).enumerate() {
                collect_lost_fields(before, after, &format!("{path}.{index}"), paths);
            }
        }
        (_, Value::Nil) if !is_empty(before) => paths.push(path.into()),
        _ => {}
    }
}

fn format_key(key: &Value) -> String {
    key.as_str().map_or_else(|| key.to_string(), String::from)
}

/// Whether `value` contains no data. Zero and `false` are data, because `Some(0)` differs from `None`.
fn is_empty(value: &Value) -> bool {
    match value {
        Value::Nil => true,
        Value::Array(items) => items.is_empty(),
        Value::Map(entries) => entries.is_empty(),
        _ => false,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::{Value as Json, json};

    fn compare_states(before: Json, after: Json) -> Vec<String> {
        let encode = |state: Json| {
            let mut bytes = Vec::new();
            rmpv::encode::write_value(&mut bytes, &convert_to_messagepack(state)).unwrap();
            bytes
        };
        list_lost_fields(&encode(before), &encode(after))
    }

    fn convert_to_messagepack(json: Json) -> Value {
        match json {
            Json::Object(fields) => Value::Map(
                fields
                    .into_iter()
                    .map(|(key, value)| (key.into(), convert_to_messagepack(value)))
                    .collect(),
            ),
            Json::Array(items) => Value::Array(items.into_iter().map(convert_to_messagepack).collect()),
            scalar => scalar.as_u64().map_or(Value::Nil, Value::from),
        }
    }

    #[test]
    fn renamed_field_that_gets_its_default_is_reported_as_lost() {
        assert_eq!(compare_states(json!({"sum": 28}), json!({"total": 0})), ["state.sum"]);
        assert_eq!(
            compare_states(json!({"items": [{"id": 0}]}), json!({"items": [{"key": null}]})),
            ["state.items.0.id"]
        );
    }

    #[test]
    fn aliased_added_and_empty_fields_are_not_lost() {
        assert_eq!(
            compare_states(json!({"sum": 28}), json!({"total": 28, "count": 0})),
            [""; 0]
        );
        assert_eq!(compare_states(json!({"last": null, "seen": []}), json!({})), [""; 0]);
    }

    #[test]
    fn non_messagepack_state_has_no_lost_fields() {
        assert_eq!(list_lost_fields(br#"{"sum": 28}"#, b"{}"), [""; 0]);
    }
}
