//! The declared secrets of a sandbox, and a cache of their compiled redaction patterns.

use crate::policy::Secret;
use crate::redaction::SecretPattern;
use parking_lot::Mutex;
use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;
use wend_sdk::Fault;

/// The cache is cleared when its values exceed this total size. Rotated secrets and Basic credentials add entries.
const MAX_CACHED_VALUE_BYTES: usize = 64 << 10;
/// A shorter value counts as this size, which bounds the number of entries.
const MIN_ENTRY_BYTES: usize = 256;

pub struct SecretRegistry {
    secrets: BTreeMap<String, Secret>,
    patterns_by_value: Mutex<HashMap<String, Arc<SecretPattern>>>,
}

impl SecretRegistry {
    pub fn new(secrets: BTreeMap<String, Secret>) -> Self {
        Self {
            secrets,
            patterns_by_value: Mutex::default(),
        }
    }

    pub fn iter(&self) -> impl Iterator<Item = (&String, &Secret)> {
        self.secrets.iter()
    }

    pub fn get_secret(&self, name: &str) -> Option<&Secret> {
        self.secrets.get(name)
    }

    /// Returns the current value of the secret `name`, or the fault `secret.missing`.
    pub fn read_value(&self, name: &str) -> Result<String, Fault> {
        let cause = match self.get_secret(name).map(Secret::read_value) {
            Some(Ok(value)) => return Ok(value),
            Some(Err(error)) => error.to_string(),
            None => format!("add [secrets.{name}] to wend.toml, or pass --secret {name}@HOST"),
        };
        Err(Fault::new(
            "secret.missing",
            format_args!("the secret {name} has no value: {cause}"),
        ))
    }

    /// Returns the pattern that matches the encodings of `value`.
    pub fn get_pattern(&self, value: &str) -> Result<Arc<SecretPattern>, Fault> {
        if let Some(pattern) = self.patterns_by_value.lock().get(value) {
            return Ok(pattern.clone());
        }
        // The regex error is discarded, as it could quote `value`.
        let create_fault = |_| Fault::new("secret.missing", "a secret's value is too long to be redacted");
        let pattern = Arc::new(SecretPattern::compile_pattern(value).map_err(create_fault)?);
        let mut patterns = self.patterns_by_value.lock();
        let cached_bytes: usize = patterns.keys().map(|value| value.len().max(MIN_ENTRY_BYTES)).sum();
        if cached_bytes > MAX_CACHED_VALUE_BYTES {
            patterns.clear();
        }
        patterns.insert(value.into(), pattern.clone());
        Ok(pattern)
    }
}
