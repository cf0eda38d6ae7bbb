//! The credentials that one instance tracks.

use super::fields::find_credential_fields;
use super::matching::has_occurrence;
use super::schema::find_passwords;
use crate::limits::INLINE_SIZE;
use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use std::sync::Arc;
use wend_sdk::{Fault, Json, Value};

/// Above either of these limits, the set is pruned to half of both.
const MAX_CREDENTIAL_COUNT: usize = 1024;
const MAX_TOTAL_BYTES: usize = 256 << 10;
/// One value contributes at most this many credentials, and this many bytes.
const MAX_COUNT_PER_VALUE: usize = MAX_CREDENTIAL_COUNT / 4;
const MAX_BYTES_PER_VALUE: usize = MAX_TOTAL_BYTES / 4;
/// Only this many bytes of a credential are tracked. It exceeds the length of a log line and of a fault's message.
const MAX_CREDENTIAL_BYTES: usize = 16 << 10;
/// A shorter field is redacted where it is, but its copies cannot be distinguished from other data.
const MIN_TRACKED_BYTES: usize = 4;
/// Pruning prefers this many of the newest credentials, which may not have been assigned to anything yet.
const RECENT_CREDENTIAL_COUNT: usize = 32;

/// A credential, as it is stored.
#[derive(Serialize, Deserialize)]
pub(crate) struct Credential {
    value: Arc<str>,
    /// The id of the blob in which it was last found.
    blob_id: Option<u64>,
}

crate::record!(Credential);

/// How likely a credential is to be displayed again. Pruning keeps the variants in this order.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Retention {
    InInput,
    InSmallValue,
    Recent,
    InBlob,
    Unreferenced,
}

/// Whether a set tracks every part of a sensitive value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Coverage {
    Complete,
    /// Nothing was added. Such a value is always over [`INLINE_SIZE`], so it can be tracked by its id.
    TooLarge,
}

/// The values to redact. The default is empty, and redacts by field name only.
#[derive(Default)]
pub struct CredentialSet {
    /// Oldest first, each with the id of the blob in which it was last found.
    entries: IndexMap<Arc<str>, Option<u64>>,
    total_bytes: usize,
    /// The index of the first entry that differs from the store.
    first_unsaved_index: Option<usize>,
}

impl CredentialSet {
    pub(crate) fn from_stored(credentials: impl IntoIterator<Item = Credential>) -> Self {
        let entries: IndexMap<_, _> = credentials
            .into_iter()
            .map(|entry| (entry.value, entry.blob_id))
            .collect();
        Self {
            total_bytes: entries.keys().map(|value| value.len()).sum(),
            entries,
            first_unsaved_index: None,
        }
    }

    /// Creates the set for data that belongs to no instance: the `known` credentials, and the named fields of `json`.
    pub fn from_json(json: &str, known: &[Arc<str>]) -> Self {
        let mut credentials = Self::default();
        credentials.insert_values(known, &Value::null());
        credentials.collect_named_fields(json, &Value::null());
        credentials
    }

    pub(crate) fn len(&self) -> usize {
        self.entries.len()
    }

    /// Iterates over the stored form of the entries from `start_index` on, which must not exceed the length.
    pub(crate) fn iter_stored_credentials_from(&self, start_index: usize) -> impl Iterator<Item = Credential> {
        self.entries[start_index..].iter().map(|(value, &blob_id)| Credential {
            value: value.clone(),
            blob_id,
        })
    }

    /// Returns the index from which the entries have changed since the last call, if any have.
    pub(crate) fn take_first_unsaved_index(&mut self) -> Option<usize> {
        self.first_unsaved_index.take()
    }

    pub(super) fn iter_values(&self) -> impl Iterator<Item = &Arc<str>> {
        self.entries.keys()
    }

    /// Lists the credentials that occur in `text`, for the instance that is to receive it.
    pub fn list_credentials_in_text(&self, text: &str) -> Vec<Arc<str>> {
        self.iter_values()
            .filter(|value| has_occurrence(text, value))
            .cloned()
            .collect()
    }

    pub fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }

    /// Adds the values of the fields of `json` that have a credential's name. `stored` is `json` as it is stored.
    pub(crate) fn collect_named_fields(&mut self, json: &str, stored: &Value) {
        let fields = find_credential_fields(json);
        let values = fields.iter().flat_map(|field| field.extract_values(json));
        self.insert_values(values.filter(|value| value.len() >= MIN_TRACKED_BYTES), stored);
    }

    pub(crate) fn collect_from_fault(&mut self, fault: &Fault) {
        let json = wend_sdk::json!(fault).to_string();
        self.collect_named_fields(&json, &Value::null());
    }

    /// Adds the data of a sensitive step's fault as a whole, and as many of its strings and numbers as the limits allow.
    pub(crate) fn collect_sensitive_fault(&mut self, fault: &Fault) {
        match &fault.data {
            Json::Null | Json::Bool(_) => {}
            Json::String(_) | Json::Number(_) => self.insert_values(list_scalars(&fault.data), &Value::null()),
            Json::Array(_) | Json::Object(_) => {
                let parts = [fault.data.to_string()].into_iter().chain(list_scalars(&fault.data));
                self.insert_values(parts.filter(|part| part.len() >= MIN_TRACKED_BYTES), &Value::null());
            }
        }
    }

    /// Whether the whole of `value` is a credential, also if only its start is tracked.
    pub(super) fn contains_value(&self, value: &str) -> bool {
        self.entries.contains_key(get_tracked_part(value))
    }

    /// Adds the parts of `value` that `schema` declares as `format: password`.
    pub(crate) fn collect_passwords(&mut self, schema: &Json, value: &Json, stored: &Value) {
        let passwords = find_passwords(schema, value).into_iter().flat_map(list_scalars);
        self.insert_values(passwords, stored);
    }

    /// Adds the value of a variable whose own name is a credential's.
    pub(crate) fn collect_string(&mut self, json: &str, stored: &Value) {
        let value = serde_json::from_str::<String>(json)
            .ok()
            .filter(|value| value.len() >= MIN_TRACKED_BYTES);
        self.insert_values(value, stored);
    }

    /// Adds `json` as a whole, and each string and number in it.
    pub(crate) fn collect_sensitive_value(&mut self, json: &str, stored: &Value) -> Coverage {
        if json.len() > MAX_CREDENTIAL_BYTES {
            return Coverage::TooLarge;
        }
        let value: Json = serde_json::from_str(json).unwrap_or_default();
        let mut parts = list_scalars(&value);
        // A larger value is previewed as its size.
        if (value.is_object() || value.is_array()) && json.len() <= INLINE_SIZE {
            parts.push(json.to_owned());
        }
        parts.retain(|part| part.len() >= MIN_TRACKED_BYTES);
        if parts.len() > MAX_COUNT_PER_VALUE {
            return Coverage::TooLarge;
        }
        self.insert_values(parts, stored);
        Coverage::Complete
    }

    /// Adds `json` if it is a string or a number that is too short for the other methods to track.
    pub(crate) fn collect_short_scalar(&mut self, json: &str) {
        let content = json.trim_matches('"');
        if content.len() < MIN_TRACKED_BYTES && !json.starts_with(['[', '{']) {
            self.insert_values([content], &Value::null());
        }
    }

    /// Adds `values`, up to the limits for one value.
    pub(crate) fn insert_values(&mut self, values: impl IntoIterator<Item = impl AsRef<str>>, stored: &Value) {
        let blob_id = if let Value::Held(id) = *stored { Some(id) } else { None };
        let count_limit = self.entries.len() + MAX_COUNT_PER_VALUE;
        let size_limit = self.total_bytes + MAX_BYTES_PER_VALUE;
        for value in values {
            let value = get_tracked_part(value.as_ref());
            let has_capacity = self.entries.len() < count_limit && self.total_bytes + value.len() <= size_limit;
            let changed_index = match self.entries.get_full_mut(value) {
                Some((index, _, last_blob_id)) if blob_id.is_some() && *last_blob_id != blob_id => {
                    *last_blob_id = blob_id;
                    index
                }
                None if has_capacity && !value.is_empty() => {
                    self.total_bytes += value.len();
                    self.entries.insert_full(value.into(), blob_id).0
                }
                _ => continue,
            };
            self.first_unsaved_index = Some(self.first_unsaved_index.unwrap_or(changed_index).min(changed_index));
        }
    }

    pub(crate) fn is_over_limit(&self) -> bool {
        self.entries.len() > MAX_CREDENTIAL_COUNT || self.total_bytes > MAX_TOTAL_BYTES
    }

    /// Shrinks the set to half of its limits. `get_retention` takes a credential and the id of its blob.
    pub(crate) fn prune_credentials(&mut self, get_retention: impl Fn(&str, Option<u64>) -> Retention) {
        let first_recent_index = self.entries.len().saturating_sub(RECENT_CREDENTIAL_COUNT);
        let mut indexes: Vec<usize> = (0..self.entries.len()).rev().collect();
        indexes.sort_by_cached_key(|&index| {
            let (value, &blob_id) = self.entries.get_index(index).expect("the index is below the length");
            let retention = get_retention(value, blob_id);
            if index >= first_recent_index {
                retention.min(Retention::Recent)
            } else {
                retention
            }
        });
        let mut is_retained = vec![false; indexes.len()];
        self.total_bytes = 0;
        for index in indexes.into_iter().take(MAX_CREDENTIAL_COUNT / 2) {
            let size = self.entries.keys()[index].len();
            if self.total_bytes + size <= MAX_TOTAL_BYTES / 2 {
                self.total_bytes += size;
                is_retained[index] = true;
            }
        }
        let mut is_retained = is_retained.into_iter();
        self.entries.retain(|_, _| is_retained.next() == Some(true));
        self.first_unsaved_index = Some(0);
    }
}

fn get_tracked_part(value: &str) -> &str {
    let value = value.trim();
    value[..value.floor_char_boundary(MAX_CREDENTIAL_BYTES)].trim_end()
}

/// Lists the strings and numbers in `value`, in document order.
fn list_scalars(value: &Json) -> Vec<String> {
    match value {
        Json::String(text) => vec![text.clone()],
        Json::Number(number) => vec![number.to_string()],
        Json::Array(items) => items.iter().flat_map(list_scalars).collect(),
        Json::Object(fields) => fields.values().flat_map(list_scalars).collect(),
        Json::Null | Json::Bool(_) => Vec::new(),
    }
}
