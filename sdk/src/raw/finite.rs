//! Serializing to JSON without turning NaN and infinity into `null`, as serde_json does.

use crate::{Fault, Result};
use serde::ser::{self, Serialize, Serializer};
use std::fmt::Display;

/// Serializes `value` as JSON.
///
/// # Errors
/// `value.type`, with the path of the field, if `value` contains a float that is NaN or infinite.
pub fn to_finite_json(value: &(impl Serialize + ?Sized)) -> Result<String> {
    let json = serde_json::to_string(value)?;
    if !json.contains("null") {
        return Ok(json);
    }
    let Err(error) = serde_path_to_error::serialize(value, FloatChecker) else {
        return Ok(json);
    };
    Err(match error.path().iter().len() {
        0 => Fault::new("value.type", error.inner()),
        _ => Fault::new("value.type", format_args!("`{}`: {}", error.path(), error.inner())),
    })
}

/// A serializer that writes nothing, and fails at the first float that is not finite.
struct FloatChecker;

type CheckResult<T = ()> = std::result::Result<T, serde_json::Error>;

macro_rules! define_accepting_methods {
    ($($method:ident($($argument:ty),*) -> $output:ty = $value:expr;)*) => {$(
        fn $method(self $(, _: $argument)*) -> CheckResult<$output> {
            Ok($value)
        }
    )*};
    ($($method:ident($($argument:ty),*);)*) => {
        define_accepting_methods! { $($method($($argument),*) -> () = ();)* }
    };
}

impl Serializer for FloatChecker {
    type Ok = ();
    type Error = serde_json::Error;
    type SerializeSeq = Self;
    type SerializeTuple = Self;
    type SerializeTupleStruct = Self;
    type SerializeTupleVariant = Self;
    type SerializeMap = Self;
    type SerializeStruct = Self;
    type SerializeStructVariant = Self;

    fn serialize_f64(self, float: f64) -> CheckResult {
        if float.is_finite() {
            return Ok(());
        }
        Err(ser::Error::custom(format_args!(
            "{float} is not a finite number, so JSON cannot represent it"
        )))
    }

    fn serialize_f32(self, float: f32) -> CheckResult {
        self.serialize_f64(float.into())
    }

    fn serialize_some<T: Serialize + ?Sized>(self, value: &T) -> CheckResult {
        value.serialize(self)
    }

    fn serialize_newtype_struct<T: Serialize + ?Sized>(self, _: &str, value: &T) -> CheckResult {
        value.serialize(self)
    }

    fn serialize_newtype_variant<T: Serialize + ?Sized>(self, _: &str, _: u32, _: &str, value: &T) -> CheckResult {
        value.serialize(self)
    }

    fn collect_str<T: Display + ?Sized>(self, _: &T) -> CheckResult {
        Ok(())
    }

    define_accepting_methods! {
        serialize_bool(bool);
        serialize_i8(i8);
        serialize_i16(i16);
        serialize_i32(i32);
        serialize_i64(i64);
        serialize_i128(i128);
        serialize_u8(u8);
        serialize_u16(u16);
        serialize_u32(u32);
        serialize_u64(u64);
        serialize_u128(u128);
        serialize_char(char);
        serialize_str(&str);
        serialize_bytes(&[u8]);
        serialize_none();
        serialize_unit();
        serialize_unit_struct(&str);
        serialize_unit_variant(&str, u32, &str);
    }

    define_accepting_methods! {
        serialize_seq(Option<usize>) -> Self = Self;
        serialize_tuple(usize) -> Self = Self;
        serialize_tuple_struct(&str, usize) -> Self = Self;
        serialize_tuple_variant(&str, u32, &str, usize) -> Self = Self;
        serialize_map(Option<usize>) -> Self = Self;
        serialize_struct(&str, usize) -> Self = Self;
        serialize_struct_variant(&str, u32, &str, usize) -> Self = Self;
    }
}

macro_rules! check_elements {
    ($($compound:ident { $($method:ident($($name:ty)?)),+ })*) => {$(
        impl ser::$compound for FloatChecker {
            type Ok = ();
            type Error = serde_json::Error;

            $(fn $method<T: Serialize + ?Sized>(&mut self, $(_: $name,)? element: &T) -> CheckResult {
                element.serialize(Self)
            })+

            fn end(self) -> CheckResult {
                Ok(())
            }
        }
    )*};
}

check_elements! {
    SerializeSeq { serialize_element() }
    SerializeTuple { serialize_element() }
    SerializeTupleStruct { serialize_field() }
    SerializeTupleVariant { serialize_field() }
    SerializeMap { serialize_key(), serialize_value() }
    SerializeStruct { serialize_field(&str) }
    SerializeStructVariant { serialize_field(&str) }
}

#[cfg(test)]
mod tests {
    use crate::prelude::*;
    use crate::testing::Step;

    #[data]
    struct Report {
        note: Option<String>,
        ratios: Vec<Option<f32>>,
    }

    #[task]
    fn divide(dividend: f64, divisor: f64) -> Result<f64> {
        Ok(dividend / divisor)
    }

    #[task]
    fn create_report(divisor: f32) -> Result<Report> {
        Ok(Report {
            note: None,
            ratios: vec![None, Some(1.0 / divisor)],
        })
    }

    plugin!(divide, create_report);

    #[test]
    fn non_finite_result_faults_with_field_path() {
        for (task, input, expected_message) in [
            (
                "divide",
                json!({"dividend": 0, "divisor": 0}),
                "NaN is not a finite number",
            ),
            (
                "divide",
                json!({"dividend": -1, "divisor": 0}),
                "-inf is not a finite number",
            ),
            (
                "create-report",
                json!({"divisor": 0}),
                "`ratios[1]`: inf is not a finite number",
            ),
        ] {
            let report = Step::new(plugin(), task, input).run();
            let fault = report.fault();
            assert!(
                fault.code == "value.result" && fault.message.starts_with(expected_message),
                "{fault}"
            );
        }
    }

    #[test]
    fn null_in_result_is_preserved() {
        let report = Step::new(plugin(), "create-report", json!({"divisor": 2})).run();
        assert_eq!(report.result(), json!({"note": null, "ratios": [null, 0.5]}));
    }
}
