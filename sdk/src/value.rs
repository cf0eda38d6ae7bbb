use crate::raw::to_finite_json;
use crate::{Json, Result};
use serde::{Deserialize, Deserializer, Serialize, Serializer, ser::Error};
use serde_json::value::RawValue;
use std::{borrow::Cow, cell::RefCell, collections::BTreeMap, sync::Arc};

/// A JSON value of any size, which is cheap to clone and to save in state.
///
/// Create one with `into()` or [`Context::value`](crate::Context::value), and deserialize it with
/// [`Context::read`](crate::Context::read). Only a context can fetch a held value, so do not use values in `json!`. A
/// task has no context, and uses [`Json`] for its arguments and result.
///
/// ```
/// # use wend_sdk::Value;
/// assert_eq!(Value::from("five"), Value::Inline(r#""five""#.into()));
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Value {
    /// JSON text.
    Inline(Arc<str>),
    /// The id of a large value that the host stores.
    Held(u64),
}

impl Value {
    /// JSON's `null`.
    pub fn null() -> Self {
        Self::Inline("null".into())
    }
}

/// The ids of held values, each with its JSON text once that has been fetched.
type HeldValueTexts = BTreeMap<u64, Option<String>>;

thread_local! {
    /// The held values that the current `track_held_values` has encountered. `None` outside that function.
    static HELD_VALUES: RefCell<Option<HeldValueTexts>> = const { RefCell::new(None) };
}

/// Runs `operation`, and also returns the held values that it serialized. `fetched` has the texts to write as JSON.
pub(crate) fn track_held_values<T>(fetched: HeldValueTexts, operation: impl FnOnce() -> T) -> (T, HeldValueTexts) {
    HELD_VALUES.set(Some(fetched));
    let result = operation();
    (result, HELD_VALUES.take().unwrap_or_default())
}

/// Serializes `data` as JSON. `read` fetches the text of each held value inside it.
pub(crate) fn serialize_with_held_values(
    data: &impl Serialize,
    mut read: impl FnMut(u64) -> Result<String>,
) -> Result<String> {
    let (text, mut held) = track_held_values(BTreeMap::new(), || to_finite_json(data));
    if held.is_empty() {
        return text;
    }
    for (id, text) in &mut held {
        *text = Some(read(*id)?);
    }
    track_held_values(held, || to_finite_json(data)).0
}

/// JSON contains the value itself. The binary format of saved state contains the reference.
impl Serialize for Value {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let serialize_raw = |text: &str, serializer: S| {
            serde_json::from_str::<&RawValue>(text)
                .map_err(S::Error::custom)?
                .serialize(serializer)
        };
        match self {
            Self::Inline(text) if serializer.is_human_readable() => serialize_raw(text, serializer),
            Self::Inline(text) => serializer.serialize_newtype_variant("Value", 0, "Inline", text),
            Self::Held(id) => HELD_VALUES.with_borrow_mut(|held_values| {
                let tracked_text = held_values.as_mut().map(|texts| texts.entry(*id).or_default());
                if !serializer.is_human_readable() {
                    return serializer.serialize_newtype_variant("Value", 1, "Held", id);
                }
                match tracked_text {
                    Some(text) => serialize_raw(text.as_deref().unwrap_or("null"), serializer),
                    None => Err(S::Error::custom(
                        "a held value can be serialized only by `Context::value`",
                    )),
                }
            }),
        }
    }
}

/// Deserializes the value itself from JSON, and the reference from saved state.
impl<'de> Deserialize<'de> for Value {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        #[derive(Deserialize)]
        #[serde(remote = "Value")]
        enum Reference {
            Inline(Arc<str>),
            Held(u64),
        }
        // Inside a tagged enum, serde reports every format as human-readable. State is decoded in `track_held_values`.
        let is_decoding_state = HELD_VALUES.with_borrow(Option::is_some);
        if deserializer.is_human_readable() && !is_decoding_state {
            return Json::deserialize(deserializer).map(Self::from);
        }
        Reference::deserialize(deserializer)
    }
}

impl schemars::JsonSchema for Value {
    fn schema_name() -> Cow<'static, str> {
        "Value".into()
    }

    fn json_schema(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
        true.into()
    }
}

macro_rules! implement_from_json {
    ($($kind:ty),*) => {$(
        impl From<$kind> for Value {
            fn from(data: $kind) -> Self {
                Self::Inline(Json::from(data).to_string().into())
            }
        }
    )*};
}
implement_from_json!(Json, bool, i32, i64, u32, u64, usize, &str, String);

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn json_inlines_held_values() {
        let text = serialize_with_held_values(&(Value::from(1), Value::Held(7)), |id| Ok(format!("[{id}]"))).unwrap();
        assert_eq!(text, "[1,[7]]");
    }

    #[test]
    fn state_preserves_references_inside_tagged_enums() {
        #[derive(Debug, PartialEq, Serialize, Deserialize)]
        #[serde(tag = "phase")]
        enum State {
            Busy {
                small: Value,
                large: Value,
                fault: crate::Fault,
                extra: Json,
            },
        }
        let fault = crate::Fault::new("a", "b").with_data(crate::json!({"z": 1, "a": u64::MAX}));
        let state = State::Busy {
            small: 1.into(),
            large: Value::Held(7),
            fault,
            extra: crate::json!([null, 1.5]),
        };
        let (bytes, held) = track_held_values(BTreeMap::new(), || rmp_serde::to_vec_named(&state).unwrap());
        assert_eq!(held.into_keys().collect::<Vec<_>>(), [7]);
        assert_eq!(crate::Context::decode_state::<State>(&bytes).unwrap(), state);
    }

    #[test]
    fn any_json_deserializes_as_inline_value() {
        let values: Vec<Value> = serde_json::from_str(r#"[5, {"Held": 7}]"#).unwrap();
        assert_eq!(values, [5.into(), crate::json!({"Held": 7}).into()]);
    }
}
