//! Key ranges, and range reads through overlays of uncommitted writes.

use crate::error::Result;
use crate::store::{Batch, KEY_LENGTH, Row};
use std::collections::BTreeMap;
use std::ops::Bound;

/// A range of keys to read.
#[derive(Clone, Debug)]
pub struct Scan {
    /// The inclusive lower bound.
    pub from: Vec<u8>,
    /// The exclusive upper bound.
    pub to: Vec<u8>,
    /// Whether rows are returned in descending key order.
    pub reverse: bool,
    /// The maximum number of rows.
    pub limit: usize,
}

impl Scan {
    /// The range of all keys that start with `prefix`.
    pub fn prefix(prefix: &[u8]) -> Self {
        let mut upper_bound = prefix.to_vec();
        upper_bound.resize(KEY_LENGTH + 1, u8::MAX);
        Self {
            from: prefix.to_vec(),
            to: upper_bound,
            reverse: false,
            limit: usize::MAX,
        }
    }

    /// Returns at most `limit` rows.
    pub fn limit(self, limit: usize) -> Self {
        Self { limit, ..self }
    }

    /// Returns rows in descending key order.
    pub fn reverse(self) -> Self {
        Self { reverse: true, ..self }
    }

    /// The part of the range that follows `key` in scan order.
    pub fn after(mut self, key: &[u8]) -> Self {
        if self.reverse {
            self.to = self.to.min(key.to_vec());
        } else {
            let successor = [key, &[0]].concat();
            self.from = self.from.max(successor);
        }
        self
    }

    /// Iterates over the entries of `map` that are in the range, in scan order. It ignores `limit`.
    pub fn iter_entries<'m, V>(
        &self,
        map: &'m BTreeMap<Vec<u8>, V>,
    ) -> impl Iterator<Item = (&'m Vec<u8>, &'m V)> + use<'m, V> {
        // `BTreeMap::range` panics if the upper bound is below the lower bound.
        let upper_bound = self.to.as_slice().max(&self.from);
        let mut range = map.range::<[u8], _>((Bound::Included(&self.from[..]), Bound::Excluded(upper_bound)));
        let is_reverse = self.reverse;
        std::iter::from_fn(move || if is_reverse { range.next_back() } else { range.next() })
    }

    /// Merges the writes of `layers`, given newest first, that can affect the result of this scan. The result is the
    /// overlay for reading the underlying store.
    pub fn collect_overlay<'b>(&self, layers: impl IntoIterator<Item = &'b Batch>) -> Batch {
        let mut overlay = Batch::new();
        let mut delete_count = 0usize;
        for layer in layers {
            // Each delete in a newer layer may hide one put of this layer.
            let max_put_count = self.limit.saturating_add(delete_count);
            let mut put_count = 0;
            for (key, value) in self.iter_entries(layer) {
                if put_count == max_put_count {
                    break;
                }
                match value {
                    Some(_) => put_count += 1,
                    None => delete_count += 1,
                }
                overlay.entry(key.clone()).or_insert_with(|| value.clone());
            }
        }
        overlay
    }

    /// Reads the underlying rows with `read_rows`, and applies the writes of `overlay` to them.
    pub fn read_with_overlay(
        &self,
        mut overlay: Batch,
        read_rows: impl FnOnce(&Self) -> Result<Vec<Row>>,
    ) -> Result<Vec<Row>> {
        let delete_count = overlay.values().filter(|value| value.is_none()).count();
        let extended_scan = self.clone().limit(self.limit.saturating_add(delete_count));
        let underlying_rows = read_rows(&extended_scan)?;
        if overlay.is_empty() {
            return Ok(underlying_rows);
        }
        for (key, value) in underlying_rows {
            overlay.entry(key).or_insert(Some(value));
        }
        let rows = overlay.into_iter().filter_map(|(key, value)| Some((key, value?)));
        if self.reverse {
            Ok(rows.rev().take(self.limit).collect())
        } else {
            Ok(rows.take(self.limit).collect())
        }
    }
}
