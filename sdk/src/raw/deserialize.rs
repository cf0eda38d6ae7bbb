//! Deserializing typed data from JSON text.

use crate::Json;
use serde::de::DeserializeOwned;

/// Every decimal with this many digits converts to a float and back unchanged.
const MAX_EXACT_FLOAT_DIGITS: usize = f64::DIGITS as usize;

/// Deserializes `json`. The error names the path of the invalid field.
pub fn deserialize_json<T: DeserializeOwned>(json: &str) -> Result<T, String> {
    let mut deserializer = serde_json::Deserializer::from_str(json);
    let error = match serde_path_to_error::deserialize(&mut deserializer) {
        Ok(data) => {
            deserializer.end().map_err(|error| format_without_position(&error))?;
            return Ok(data);
        }
        Err(error) => error,
    };
    // With `exact-numbers`, serde buffers a float inside an enum or a flattened struct as a map, and then fails to read
    // it as an `f64`. A float in its shortest form is buffered correctly if it comes from a `Json`.
    if cfg!(feature = "exact-numbers")
        && let Ok(mut tree) = serde_json::from_str::<Json>(json)
    {
        shorten_floats(&mut tree);
        let is_buffering_error = error.inner().to_string().starts_with("invalid type: map, expected f");
        match serde_path_to_error::deserialize(tree) {
            Ok(data) => return Ok(data),
            Err(second_error) if is_buffering_error => return Err(format_with_path(&second_error)),
            Err(_) => {}
        }
    }
    Err(format_with_path(&error))
}

fn format_with_path(error: &serde_path_to_error::Error<serde_json::Error>) -> String {
    match error.path().iter().len() {
        0 => format_without_position(error.inner()),
        _ => format!("`{}`: {}", error.path(), format_without_position(error.inner())),
    }
}

/// Rewrites floats such as `19.90` and `1e3` in their shortest form, where that keeps their value.
fn shorten_floats(json: &mut Json) {
    match json {
        Json::Array(items) => items.iter_mut().for_each(shorten_floats),
        Json::Object(fields) => fields.values_mut().for_each(shorten_floats),
        Json::Number(number) if number.is_f64() => {
            let text = number.to_string();
            let mantissa = text.split(['e', 'E']).next().unwrap_or_default();
            let digits = mantissa.replace(['-', '.'], "");
            if digits.trim_matches('0').len() <= MAX_EXACT_FLOAT_DIGITS {
                *json = number.as_f64().into();
            }
        }
        _ => {}
    }
}

/// Omits the line and column, which refer to JSON that the user never saw.
fn format_without_position(error: &serde_json::Error) -> String {
    let text = error.to_string();
    text.rsplit_once(" at line ")
        .map_or(&*text, |(cause, _)| cause)
        .to_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[derive(Debug, PartialEq, serde::Deserialize)]
    #[serde(tag = "kind")]
    enum Discount {
        Percent { value: f64 },
    }

    #[test]
    fn float_inside_tagged_enum_is_deserialized() {
        for (text, value) in [
            ("19.90", 19.9),
            ("1e3", 1000.0),
            ("0.30000000000000004", 0.1 + 0.2),
            ("5", 5.0),
        ] {
            let json = format!(r#"{{"kind": "Percent", "value": {text}}}"#);
            assert_eq!(deserialize_json(&json), Ok(Discount::Percent { value }));
        }
    }
}
