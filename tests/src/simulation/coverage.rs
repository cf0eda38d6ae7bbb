//! Counts the situations that the seeds have reached.

use std::collections::BTreeMap;

/// The number of occurrences of each situation, by name.
#[derive(Debug, Default)]
pub struct CoverageCounts(pub BTreeMap<String, u64>);

impl CoverageCounts {
    pub fn add_count(&mut self, situation: &str, count: usize) {
        if let Some(total) = self.0.get_mut(situation) {
            *total += count as u64;
        } else {
            self.0.insert(situation.into(), count as u64);
        }
    }

    pub fn get_count(&self, situation: &str) -> u64 {
        self.0.get(situation).copied().unwrap_or(0)
    }
}
