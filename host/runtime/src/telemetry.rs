//! The counters behind [`Stats`].

use parking_lot::Mutex;
use std::collections::BTreeMap;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

/// A host's totals since it started, and its current load.
#[derive(Clone, Debug, Default, serde::Serialize)]
#[non_exhaustive]
pub struct Stats {
    pub turns: u64,
    /// Groups of transactions that have been synced.
    pub commits: u64,
    /// Tasks started.
    pub tasks: u64,
    /// Timers fired.
    pub timers: u64,
    /// Requests rejected because the host was at capacity.
    pub refused: u64,
    /// Turns in which the engine panicked. Each is a bug in Wend, and faults only its own instance.
    pub panics: u64,
    /// Instances in memory now.
    pub resident: usize,
    /// How many of a shared store's 256 shards this host owns now.
    pub shards: Option<usize>,
    /// Faults raised, by the plugin of the step that raised them.
    pub faults: BTreeMap<String, u64>,
}

#[derive(Default)]
pub struct Counter(AtomicU64);

impl Counter {
    pub fn increment_count(&self) {
        self.add(1);
    }

    pub fn add(&self, amount: u64) {
        self.0.fetch_add(amount, Relaxed);
    }

    pub fn get(&self) -> u64 {
        self.0.load(Relaxed)
    }
}

#[derive(Default)]
pub struct Counters {
    pub turns: Counter,
    pub commits: Counter,
    pub tasks: Counter,
    pub timers: Counter,
    pub rejected_requests: Counter,
    pub panics: Counter,
    faults_by_plugin: Mutex<BTreeMap<String, u64>>,
}

impl Counters {
    pub fn count_fault(&self, plugin_name: &str) {
        *self.faults_by_plugin.lock().entry(plugin_name.into()).or_default() += 1;
    }

    /// The totals. The fields that describe the current load have their defaults.
    pub fn to_stats(&self) -> Stats {
        Stats {
            turns: self.turns.get(),
            commits: self.commits.get(),
            tasks: self.tasks.get(),
            timers: self.timers.get(),
            refused: self.rejected_requests.get(),
            panics: self.panics.get(),
            faults: self.faults_by_plugin.lock().clone(),
            ..Stats::default()
        }
    }
}
