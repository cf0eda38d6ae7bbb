//! Simulates an unreliable service.

use std::hash::{BuildHasher, RandomState};
use wend_sdk::prelude::*;

/// Fails at random, with the retryable fault `flaky.failed`. Otherwise the result is `value`.
#[task(icon = "⚄")]
fn flaky(
    /// The probability of failure, from 0 to 1.
    #[property(minimum = 0, maximum = 1)]
    rate: f64,
    /// The result on success.
    value: Option<Json>,
) -> Result<Option<Json>> {
    // The standard library seeds each hasher from the host's randomness.
    let sample = (RandomState::new().hash_one(()) >> 11) as f64 / (1u64 << 53) as f64;
    if sample < rate {
        Err(Fault::new("flaky.failed", "the service did not respond"))
    } else {
        Ok(value)
    }
}

plugin!(flaky);
