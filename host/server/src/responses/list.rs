//! Lists without pagination.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// A complete list, which is not paginated.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "{T}List")]
pub struct List<T> {
    pub items: Vec<T>,
}
