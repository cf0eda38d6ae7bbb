use crate::{Duration, Json, Value};
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use std::{borrow::Cow, fmt, ops};

/// A result whose error is a [`Fault`].
pub type Result<T, E = Fault> = std::result::Result<T, E>;

/// The error of a step. Workflows catch faults by their code.
///
/// `?` turns any error into a retryable fault with the code `error`.
///
/// ```
/// # use wend_sdk::{Fault, json};
/// let fault = Fault::permanent("card.declined", "the issuer declined the charge").with_data(json!({"bank": "ACME"}));
/// assert!(fault.matches("card.*") && !fault.retryable);
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct Fault(Box<FaultInfo>);

/// The fields of a [`Fault`].
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(default, rename_all = "kebab-case")]
#[non_exhaustive]
pub struct FaultInfo {
    /// A dot-separated identifier, such as `http.503`.
    pub code: String,
    /// A human-readable description.
    pub message: String,
    /// Structured details for handlers.
    pub data: Json,
    /// Whether a retry may succeed.
    pub retryable: bool,
    /// The id or path of the step that raised the fault. The engine sets it.
    pub step: String,
    /// The minimum delay before a retry, in seconds.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub retry_after: Option<f64>,
    /// Faults raised while this one was being unwound.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub suppressed: Vec<Fault>,
    /// Whether undos have run because of this fault. If nothing handles it, the instance fails.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub compensated: bool,
}

impl Fault {
    /// Creates a retryable fault.
    pub fn new(code: impl Into<String>, message: impl fmt::Display) -> Self {
        FaultInfo {
            code: code.into(),
            message: message.to_string(),
            retryable: true,
            ..Default::default()
        }
        .into()
    }

    /// Creates a fault that is not retryable.
    pub fn permanent(code: impl Into<String>, message: impl fmt::Display) -> Self {
        let mut fault = Self::new(code, message);
        fault.retryable = false;
        fault
    }

    /// Sets `data`, the structured details for handlers.
    pub fn with_data(mut self, data: Json) -> Self {
        self.data = data;
        self
    }

    /// Sets the minimum `delay` that `retry` waits before its next attempt.
    pub fn with_retry_after(mut self, delay: Duration) -> Self {
        self.retry_after = Some(delay.as_secs_f64());
        self
    }

    /// Whether the code equals `pattern`, or has the prefix of a wildcard `pattern` such as `http.*`.
    pub fn matches(&self, pattern: &str) -> bool {
        match pattern.strip_suffix('*') {
            Some(prefix) => self.code.starts_with(prefix),
            None => self.code == pattern,
        }
    }

    /// The `details` field of the ABI's `fault-info`: every field except `code`, `message` and `retryable`, as JSON.
    pub fn serialize_details(&self) -> String {
        let details = crate::json!({
            "data": self.data,
            "step": self.step,
            "retry-after": self.retry_after,
            "suppressed": self.suppressed,
            "compensated": self.compensated,
        });
        details.to_string()
    }

    /// Creates a fault from the fields of the ABI's `fault-info`.
    pub fn from_parts(code: String, message: String, retryable: bool, details: &str) -> serde_json::Result<Self> {
        Ok(FaultInfo {
            code,
            message,
            retryable,
            ..serde_json::from_str(details)?
        }
        .into())
    }
}

impl From<FaultInfo> for Fault {
    fn from(info: FaultInfo) -> Self {
        Self(Box::new(info))
    }
}

impl<E: std::error::Error> From<E> for Fault {
    fn from(error: E) -> Self {
        Self::new("error", error)
    }
}

impl From<&Fault> for Value {
    fn from(fault: &Fault) -> Self {
        crate::json!(fault).into()
    }
}

impl ops::Deref for Fault {
    type Target = FaultInfo;

    fn deref(&self) -> &FaultInfo {
        &self.0
    }
}

impl ops::DerefMut for Fault {
    fn deref_mut(&mut self) -> &mut FaultInfo {
        &mut self.0
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.code)?;
        if !self.message.is_empty() {
            write!(f, ": {}", self.message)?;
        }
        Ok(())
    }
}

/// Binary formats store JSON text, because bincode can deserialize neither `data` nor skipped fields.
impl Serialize for Fault {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        if serializer.is_human_readable() {
            return self.0.serialize(serializer);
        }
        serializer.serialize_str(&serde_json::to_string(&self.0).map_err(serde::ser::Error::custom)?)
    }
}

impl<'de> Deserialize<'de> for Fault {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        // Inside a tagged enum, serde reports every format as human-readable, so both branches may yield JSON text.
        let json = if deserializer.is_human_readable() {
            Json::deserialize(deserializer)?
        } else {
            Json::String(String::deserialize(deserializer)?)
        };
        let info = match json {
            Json::String(text) => serde_json::from_str(&text),
            fields => serde_json::from_value(fields),
        };
        info.map(Self).map_err(serde::de::Error::custom)
    }
}

impl schemars::JsonSchema for Fault {
    fn schema_name() -> Cow<'static, str> {
        "Fault".into()
    }

    fn json_schema(generator: &mut schemars::SchemaGenerator) -> schemars::Schema {
        FaultInfo::json_schema(generator)
    }
}
