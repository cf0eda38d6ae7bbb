//! A minimal task.

use wend_sdk::prelude::*;

/// Adds one to a number.
#[task(icon = "+")]
fn add(
    /// The number to increment.
    value: i64,
) -> Result<i64> {
    value
        .checked_add(1)
        .ok_or_else(|| Fault::permanent("add.overflow", format!("{value} + 1 overflows a 64-bit integer")))
}

plugin!(add);
