//! Stores an instance's [`CredentialSet`] in data rows, one page each, and prunes the set to its limits.

use super::blob::ValueStore;
use super::data_overlay::{DataKey, DataOverlay};
use super::node::NodeKind;
use super::state::Instance;
use crate::codec;
use crate::credentials::{Coverage, Credential, CredentialSet, Retention};
use crate::environment::{ReadError, TurnEnvironment};
use serde::{Deserialize, Serialize};
use std::collections::BTreeSet;
use wend_sdk::{Fault, Ticket, Value};

/// The number of credentials in one page. Adding a credential rewrites only the last page.
const PAGE_LENGTH: usize = 16;
/// The number of bytes of inline values that pruning searches for credentials that are still in use.
const MAX_SEARCHED_SIZE: usize = 256 << 10;

/// The credential metadata in the snapshot header.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct CredentialHeader {
    page_count: usize,
    /// The ids of sensitive blobs that are too large for the set. A value derived from such a blob is also sensitive.
    sensitive_blob_ids: BTreeSet<u64>,
    /// The instance comes from a version 1 snapshot, and its values have not been searched for credentials.
    pub needs_scan: bool,
}

impl CredentialHeader {
    pub fn for_upgraded_snapshot() -> Self {
        Self {
            needs_scan: true,
            ..Self::default()
        }
    }

    pub fn is_sensitive(&self, value: &Value) -> bool {
        matches!(value, Value::Held(id) if self.sensitive_blob_ids.contains(id))
    }

    pub fn remove_blob(&mut self, id: u64) {
        self.sensitive_blob_ids.remove(&id);
    }

    pub fn load_set(&self, environment: &dyn TurnEnvironment) -> Result<CredentialSet, ReadError> {
        if self.page_count == 0 {
            return Ok(CredentialSet::default());
        }
        let pages = environment.scan_rows(DataKey::CREDENTIAL_PAGE_PREFIX)?;
        // A reader can race with the commit that deletes the pages, and must not display the snapshot without them.
        if pages.len() < self.page_count {
            let cause = format!(
                "expected {} pages of credentials, but found {}",
                self.page_count,
                pages.len()
            );
            return Err(ReadError::Corrupt(cause));
        }
        let mut credentials = Vec::new();
        for (_, page) in &pages {
            credentials.extend(codec::decode_record::<Vec<Credential>>(page)?);
        }
        Ok(CredentialSet::from_stored(credentials))
    }
}

impl Instance {
    /// Returns the credentials to redact from any displayed data of this instance.
    pub fn get_credentials(&self) -> &CredentialSet {
        &self.credentials
    }

    /// Consumes an instance that has ended, and returns its credentials.
    pub fn into_credentials(self) -> CredentialSet {
        self.credentials
    }

    /// Writes the changed pages of credentials to `data`.
    pub(crate) fn save_credentials(&mut self, data: &mut DataOverlay) {
        let Some(first_unsaved_index) = self.credentials.take_first_unsaved_index() else {
            return;
        };
        let page_count = self.credentials.len().div_ceil(PAGE_LENGTH);
        for page_index in first_unsaved_index / PAGE_LENGTH..page_count {
            let credentials = self.credentials.iter_stored_credentials_from(page_index * PAGE_LENGTH);
            let page: Vec<Credential> = credentials.take(PAGE_LENGTH).collect();
            data.put_record(DataKey::CredentialPage(page_index as u64), &page);
        }
        for page_index in page_count..self.header.credentials.page_count {
            data.delete_record(DataKey::CredentialPage(page_index as u64));
        }
        self.header.credentials.page_count = page_count;
    }

    /// Drops the credentials that the instance is least likely to display again.
    pub(crate) fn prune_credentials(&mut self) {
        let small_values = self.concatenate_small_values();
        let Self {
            header,
            tree,
            credentials,
            ..
        } = self;
        credentials.prune_credentials(|credential, blob_id| {
            let occurs_in = |json: &str| crate::credentials::has_occurrence(json, credential);
            let is_in_input = match &header.input {
                Value::Inline(json) => occurs_in(json),
                Value::Held(input_id) => blob_id == Some(*input_id),
            };
            if is_in_input {
                Retention::InInput
            } else if occurs_in(&small_values) {
                Retention::InSmallValue
            } else if blob_id.is_some_and(|id| tree.get_node(Ticket(id)).is_some()) {
                Retention::InBlob
            } else {
                Retention::Unreferenced
            }
        });
    }

    fn concatenate_small_values(&self) -> String {
        // The oldest fault is displayed again after every turn.
        let mut text = self
            .get_oldest_fault()
            .map(|fault| fault.data.to_string())
            .unwrap_or_default();
        for value in self.iter_live_values() {
            if let Value::Inline(json) = value {
                text.extend([json, "\n"]);
            }
            if text.len() > MAX_SEARCHED_SIZE {
                break;
            }
        }
        text
    }

    /// Iterates over the values of variables, runs, task inputs and dequeued messages, oldest first.
    pub(crate) fn iter_live_values(&self) -> impl Iterator<Item = &Value> {
        self.tree.iter().flat_map(|(_, node)| match &node.kind {
            NodeKind::Variable(_, value) => vec![value],
            NodeKind::Run(run) => run.iter_values().collect(),
            NodeKind::Task(task) => vec![&task.input],
            NodeKind::Dequeued(message) => vec![&message.body],
            _ => Vec::new(),
        })
    }
}

impl ValueStore<'_, '_> {
    /// Adds `value` and its parts to the credentials. Returns `value`, as a blob if it is too large for the set.
    pub fn mark_value_sensitive(&mut self, value: Value) -> Result<Value, Fault> {
        if self.instance.header.credentials.is_sensitive(&value) {
            return Ok(value);
        }
        let json = self.read_json(&value)?;
        if self.instance.credentials.collect_sensitive_value(&json, &value) == Coverage::Complete {
            return Ok(value);
        }
        let stored = self.store_value(value)?;
        if let Value::Held(id) = stored {
            self.instance.header.credentials.sensitive_blob_ids.insert(id);
        }
        Ok(stored)
    }
}
