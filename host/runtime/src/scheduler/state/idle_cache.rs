//! The idle instances that stay in memory because they are expensive to load, or will run again shortly.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

/// A smaller instance loads in microseconds. Loading a larger one for each of its inputs would take quadratic time.
pub const MIN_CACHED_INSTANCE_BYTES: usize = 8 << 10;
pub const MAX_CACHE_BYTES: usize = 128 << 20;
pub const MAX_IDLE_TIME: Duration = Duration::from_secs(10);

#[derive(Default)]
pub struct IdleCache {
    /// By insertion order.
    entries: BTreeMap<u64, CacheEntry>,
    next_key: u64,
    total_bytes: usize,
}

struct CacheEntry {
    id: Arc<str>,
    bytes: usize,
    idle_since: Instant,
}

impl IdleCache {
    /// Returns the key by which to remove the entry.
    pub fn insert(&mut self, id: Arc<str>, bytes: usize, now: Instant) -> u64 {
        let key = self.next_key;
        self.next_key += 1;
        self.total_bytes += bytes;
        self.entries.insert(
            key,
            CacheEntry {
                id,
                bytes,
                idle_since: now,
            },
        );
        key
    }

    /// Returns the id of the instance, if `key` is in the cache.
    pub fn remove(&mut self, key: u64) -> Option<Arc<str>> {
        let entry = self.entries.remove(&key)?;
        self.total_bytes -= entry.bytes;
        Some(entry.id)
    }

    /// Removes the oldest entry if it has expired or the cache is too large. A sole entry may have any size.
    pub fn pop_evictable_entry(&mut self, now: Instant) -> Option<Arc<str>> {
        let (&key, oldest) = self.entries.first_key_value()?;
        let has_expired = now.duration_since(oldest.idle_since) > MAX_IDLE_TIME;
        let is_too_large = self.total_bytes > MAX_CACHE_BYTES && self.entries.len() > 1;
        if has_expired || is_too_large {
            self.remove(key)
        } else {
            None
        }
    }
}
