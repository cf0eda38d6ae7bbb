//! Charging an evaluation for the data that Wend's own filters read and build.

use super::error::create_error;
use super::number::{as_literal, to_float};
use super::types::iterate_pairs;
use crate::limits::NESTING;
use minijinja::{Error, State, Value};

/// The bytes of data that minijinja allows for one unit of fuel.
pub const BYTES_PER_FUEL: usize = 64;

/// The size of a `Value`, which is the minimum cost of an item.
const ITEM_BYTES: usize = 24;

/// Accumulates costs that are smaller than one unit of fuel.
#[derive(Default)]
pub struct FuelMeter {
    uncharged_bytes: usize,
}

impl FuelMeter {
    pub fn charge_bytes(&mut self, state: &State, byte_count: usize) -> Result<(), Error> {
        let total = self.uncharged_bytes.saturating_add(byte_count);
        self.uncharged_bytes = total % BYTES_PER_FUEL;
        state.consume_fuel((total / BYTES_PER_FUEL) as u64)
    }

    /// Charges for `value` without its items.
    pub fn charge_item(&mut self, state: &State, value: &Value) -> Result<(), Error> {
        let text = value
            .as_str()
            .or_else(|| as_literal(value).map(|literal| &*literal.text));
        self.charge_bytes(state, ITEM_BYTES + text.map_or(0, str::len))
    }

    /// Charges for a new value with all its items, and rejects what JSON cannot represent.
    ///
    /// minijinja charges only for the top level, but items can be shared or lazy, and so far larger than their cost.
    pub fn charge_result(&mut self, state: &State, value: &Value) -> Result<(), Error> {
        self.charge_tree(state, value, 0)
    }

    fn charge_tree(&mut self, state: &State, value: &Value, depth: usize) -> Result<(), Error> {
        self.charge_item(state, value)?;
        if value.is_undefined() && depth > 0 {
            return Err(create_error("an item is undefined"));
        }
        if value.is_number() && !value.is_integer() && !to_float(value).is_finite() {
            return Err(create_error("the result is not a finite number"));
        }
        if depth >= 2 * NESTING {
            return Ok(());
        }
        for (key, item) in iterate_pairs(value) {
            self.uncharged_bytes += key.as_str().map_or(0, str::len);
            self.charge_tree(state, &item, depth + 1)?;
        }
        Ok(())
    }
}
