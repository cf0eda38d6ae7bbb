use crate::model::Result;
use serde::{Deserialize, Deserializer, de::Error as _};
use wend_sdk::{Duration, Json};

/// A duration in a scenario file: a string such as `1h30m`, or a number.
#[derive(Clone, Copy, Default)]
pub struct DurationLiteral(pub Duration);

impl<'de> Deserialize<'de> for DurationLiteral {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let text = match Json::deserialize(deserializer)? {
            Json::String(text) => text,
            other => other.to_string(),
        };
        Duration::parse(&text).map(Self).map_err(D::Error::custom)
    }
}
