//! The responses about records.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// The version of a record after a write.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct RecordVersion {
    pub version: u64,
}
