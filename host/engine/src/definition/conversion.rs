//! Converts a value to the representation that its property declares.

use crate::json::{MAX_EXCERPT_BYTES, quote_string, truncate_text};
use wend_sdk::{Duration, Rate, Timestamp, json};

#[derive(Clone, Copy)]
pub(crate) enum Conversion {
    /// From text to microseconds.
    Duration,
    /// From text to microseconds since the epoch.
    Time,
    /// From text to events per second.
    Rate,
    /// From a number or a boolean to its text, as for a constant in the file.
    Text { is_required: bool },
    /// Leaves the value unchanged, but rejects a number outside the bounds.
    Bounded { minimum: f64, maximum: f64 },
}

impl Conversion {
    /// Converts the JSON text `json`, and returns JSON text or an error message.
    pub(crate) fn convert_json(self, json: &str) -> Result<String, String> {
        let unquote = || serde_json::from_str::<String>(json).unwrap_or_else(|_| json.to_owned());
        match self {
            Self::Duration => Ok(Duration::parse(&unquote())?.as_micros().to_string()),
            Self::Rate => Ok(json!(Rate::parse(&unquote())?).to_string()),
            Self::Time => Ok(Timestamp::parse(&unquote())?.0.to_string()),
            Self::Text { is_required } if json.starts_with('"') || (json == "null" && !is_required) => Ok(json.into()),
            Self::Text { .. } if json.starts_with(['[', '{', 'n']) => {
                Err(format!("expected text, not {}", truncate_text(json, MAX_EXCERPT_BYTES)))
            }
            Self::Text { .. } => Ok(quote_string(json)),
            Self::Bounded { minimum, maximum } => match json.parse::<f64>() {
                Ok(number) if number < minimum => Err(format!("{json} is less than the minimum of {minimum}")),
                Ok(number) if number > maximum => Err(format!("{json} is more than the maximum of {maximum}")),
                _ => Ok(json.into()),
            },
        }
    }
}
