//! Hashes requests, so that two requests with the same idempotency key can be compared without storing either.

use crate::instance::RequestFingerprint;
use crate::work_key::WorkKey;
use serde_json::value::RawValue;
use std::collections::BTreeMap;
use wend_sdk::Json;
use wend_sdk::descriptor::{ActivityInfo, Field, Kind};

/// The maximum size in bytes of JSON whose keys are sorted before hashing.
/// Larger values are hashed as text, because parsing them would cost more than the request.
const MAX_CANONICAL_SIZE: usize = 64 << 10;

type Properties<'a> = BTreeMap<String, &'a RawValue>;

/// Hashes JSON text. The order of the keys in a map does not affect the result.
pub fn hash_json(json: &str) -> WorkKey {
    let needs_sorting = json.starts_with(['{', '[']) && json.len() <= MAX_CANONICAL_SIZE && json.contains(':');
    if needs_sorting && let Ok(mut value) = serde_json::from_str::<Json>(json) {
        value.sort_all_objects();
        return WorkKey::from_content(value.to_string().as_bytes());
    }
    WorkKey::from_content(json.as_bytes())
}

/// Hashes each compared property of `input`, a request to the task that `info` describes.
///
/// Returns `None` if the descriptor excludes the whole request from the comparison.
pub fn create_fingerprint(info: &ActivityInfo, input: &str) -> Option<RequestFingerprint> {
    if info.ignores_key {
        return None;
    }
    let Ok(mut properties) = serde_json::from_str::<Properties>(input) else {
        return Some(RequestFingerprint(vec![("input".into(), hash_json(input))]));
    };
    properties.retain(|_, value| value.get() != "null");
    let fields: &[Field] = if let Kind::Record { fields } = &info.properties {
        fields
    } else {
        &[]
    };
    let replaces_key =
        |field: &Field| field.replaces_key && properties.get(&field.name).is_some_and(|value| value.get() != "true");
    let is_excluded = info
        .ignores_key_when
        .iter()
        .any(|condition| matches_condition(&properties, condition));
    if is_excluded || fields.iter().any(replaces_key) {
        return None;
    }
    for field in fields.iter().filter(|field| field.uncompared || field.replaces_key) {
        properties.remove(&field.name);
    }
    let hashes = properties
        .into_iter()
        .map(|(name, value)| (name.into(), hash_json(value.get())));
    Some(RequestFingerprint(hashes.collect()))
}

fn matches_condition(properties: &Properties, condition: &BTreeMap<String, Vec<Json>>) -> bool {
    condition.iter().all(|(name, expected_values)| {
        let actual = properties.get(name).map_or("null", |value| value.get());
        expected_values
            .iter()
            .any(|expected| expected.to_string().eq_ignore_ascii_case(actual))
    })
}

impl RequestFingerprint {
    /// Returns the names of the properties that differ between this request and `other`.
    pub fn list_differences<'a>(&'a self, other: &'a Self) -> Vec<&'a str> {
        let changed = self.0.iter().filter(|property| !other.0.contains(property));
        let added = other
            .0
            .iter()
            .filter(|(name, _)| self.0.iter().all(|(own_name, _)| own_name != name));
        changed.chain(added).map(|(name, _)| &**name).collect()
    }

    /// Returns `key` combined with the name and the hash of every property.
    pub fn combine_with_key(&self, key: WorkKey) -> WorkKey {
        self.0
            .iter()
            .fold(key, |key, (name, hash)| key.derive_child(name, 0).combine_hash(*hash))
    }

    /// Drops the properties of a composite's request that come from its step's `volatile_properties`, which read
    /// `now()` or `attempt`. Returns `None` if the request has one of them under another name.
    pub fn exclude_volatile_properties(mut self, volatile_properties: &[String]) -> Option<Self> {
        for volatile_name in volatile_properties {
            let index = self.0.iter().position(|(name, _)| **name == **volatile_name)?;
            self.0.remove(index);
        }
        Some(self)
    }
}
