//! Golden tests of saved state.

use crate::plugin::encode_state;
use crate::{Activity, Context, Json};

/// Asserts that `A` decodes `saved_state` and encodes the result to the same MessagePack bytes.
///
/// The names of fields and variants are part of an activity's saved state. Write `saved_state` as an instance has
/// stored it, with every `Option` set, and the test fails when a change would break or silently alter that instance.
///
/// ```
/// # use wend_sdk::{prelude::*, testing::assert_state_format};
/// # #[activity] struct Poll;
/// # impl Activity for Poll { type State = State;
/// #     fn execute(&self, _: &mut Context) -> Result<Status<State>> { Ok(Status::Cancelled) } }
/// #[data]
/// struct State {
///     #[serde(rename = "round")]
///     poll_count: u32,
///     last_result: Option<Value>,
/// }
///
/// assert_state_format::<Poll>(json!({"round": 2, "last_result": {"Inline": "true"}}));
/// ```
///
/// # Panics
/// `saved_state` does not decode, or encodes to different bytes.
#[track_caller]
pub fn assert_state_format<A: Activity>(saved_state: Json) {
    let expected_bytes = rmp_serde::to_vec(&PlainNumbers(&saved_state)).expect("JSON is representable in MessagePack");
    let encoded = Context::decode_state::<A::State>(&expected_bytes).and_then(|state| encode_state(&state));
    let actual_bytes = match encoded {
        Ok(saved) => saved.state,
        Err(fault) => panic!("the state {saved_state} does not round-trip: {fault}"),
    };
    if actual_bytes != expected_bytes {
        let actual_state = rmp_serde::from_slice::<Json>(&actual_bytes).unwrap_or_default();
        panic!("the state {saved_state} is re-encoded as {actual_state}");
    }
}

/// Serializes JSON numbers as integers or floats. With `exact-numbers`, `Json` serializes them as maps.
struct PlainNumbers<'a>(&'a Json);

impl serde::Serialize for PlainNumbers<'_> {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self.0 {
            Json::Array(items) => serializer.collect_seq(items.iter().map(PlainNumbers)),
            Json::Object(fields) => {
                serializer.collect_map(fields.iter().map(|(key, value)| (key, PlainNumbers(value))))
            }
            Json::Number(number) => match (number.as_u64(), number.as_i64()) {
                (Some(unsigned), _) => serializer.serialize_u64(unsigned),
                (_, Some(signed)) => serializer.serialize_i64(signed),
                _ => serializer.serialize_f64(number.as_f64().unwrap_or(f64::NAN)),
            },
            scalar => scalar.serialize(serializer),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::prelude::*;

    #[activity]
    struct Example;

    #[data]
    struct State {
        count: u64,
        last: Option<Outcome>,
    }

    impl Activity for Example {
        type State = State;

        fn execute(&self, _: &mut Context) -> Result<Status<State>> {
            Ok(Status::Cancelled)
        }
    }

    #[test]
    fn encode_state_writes_field_and_variant_names() {
        let last = Some(Outcome::Completed(Value::Held(7)));
        let saved = encode_state(&State { count: 300, last }).unwrap();
        assert_eq!(
            saved.state,
            b"\x82\xa5count\xcd\x01\x2c\xa4last\x81\xa9Completed\x81\xa4Held\x07"
        );
    }

    #[test]
    fn fault_in_state_keeps_every_field_name() {
        let suppressed = r#"{"code":"c","message":"","data":null,"retryable":false,"step":""}"#;
        let fault = format!(
            r#"{{"code":"a","message":"b","data":1,"retryable":true,"step":"s","retry-after":1.5,"suppressed":[{suppressed}],"compensated":true}}"#
        );
        assert_state_format::<Example>(json!({"count": 1, "last": {"Faulted": fault}}));
    }

    #[test]
    #[should_panic(expected = "is re-encoded as")]
    fn assertion_detects_renamed_optional_field() {
        assert_state_format::<Example>(json!({"count": 1, "previous": "Cancelled"}));
    }

    #[test]
    #[should_panic(expected = "missing field `count`")]
    fn assertion_detects_renamed_required_field() {
        assert_state_format::<Example>(json!({"total": 1, "last": null}));
    }
}
