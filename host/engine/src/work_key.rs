//! The hash-derived keys that identify work, and the labels that separate their derivations.

use serde::{Deserialize, Serialize};
use std::fmt;

/// Identifies a unit of work across crashes and retries. Idempotency keys are derived from these.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct WorkKey(pub [u8; 16]);

impl WorkKey {
    /// Returns the first 16 bytes of the BLAKE3 hash of `bytes`.
    pub fn from_content(bytes: &[u8]) -> Self {
        let hash = blake3::hash(bytes);
        Self(std::array::from_fn(|index| hash.as_bytes()[index]))
    }

    /// Returns the key of the part of this work that `label` and `number` identify.
    pub fn derive_child(self, label: &str, number: u64) -> Self {
        let mut input = Vec::with_capacity(24 + label.len());
        input.extend_from_slice(&self.0);
        input.extend_from_slice(&number.to_le_bytes());
        input.extend_from_slice(label.as_bytes());
        Self::from_content(&input)
    }

    /// Returns the key of the part of this work that `content_hash` identifies.
    pub(crate) fn combine_hash(self, content_hash: Self) -> Self {
        Self::from_content([self.0, content_hash.0].as_flattened())
    }

    /// Returns the placeholder of the secret `secret_name` in the run that has this key. Input data cannot predict the
    /// placeholder, and no escaping scheme changes it.
    pub(crate) fn to_secret_placeholder(self, secret_name: &str) -> String {
        format!("wend-secret-{}", self.derive_child(secret_name, u64::MAX))
    }
}

impl fmt::Display for WorkKey {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{:032x}", u128::from_be_bytes(self.0))
    }
}

/// The labels of key derivations. They are hashed into idempotency keys, callee ids, ledger rows and random numbers, so
/// their values are part of the stored format.
pub(crate) mod labels {
    /// Work that only a number identifies, such as a step without an id.
    pub const UNNAMED: &str = "";
    /// A task or a request, by its sequence number in its run.
    pub const REQUEST: &str = "task";
    /// An entity outside the instance, such as a callee, by the ticket of its request.
    pub const EXTERNAL: &str = "outside";
    /// A random number, by the instance's `random_counter`.
    pub const RANDOM_NUMBER: &str = "random draw";
    /// The `undo` of a step.
    pub const UNDO: &str = "undo";
    /// Work that is executed again after it was undone, by its undo count.
    pub const AFTER_UNDO: &str = "after undo";
    /// A request that has become new work, by its generation.
    pub const GENERATION: &str = "generation";
    /// A composite step that an operator retries with `--new-key`.
    pub const NEW_KEY: &str = "new key";
    /// A step that has an explicit `key`.
    pub const EXPLICIT_KEY: &str = "key";
    /// Work that a message identifies, by the message's number.
    pub const MESSAGE: &str = "message";
    /// A loop item, by its index among equal items.
    pub const ITEM: &str = "item";
    /// The ledger entry of an item that is absent from the latest list.
    pub const REMOVED_ITEM: &str = "removed item";
    /// The ledger entry that counts a loop's item values.
    pub const ITEM_COUNTS: &str = "item counts";
    /// The ledger entry that stores a callee's key history.
    pub const CALLEE_HISTORY: &str = "callee";
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The integration test `derived_keys` pins the labels that a task can observe.
    #[test]
    fn ledger_labels_match_stored_format() {
        assert_eq!(
            [labels::REMOVED_ITEM, labels::ITEM_COUNTS, labels::CALLEE_HISTORY],
            ["removed item", "item counts", "callee"]
        );
    }

    #[test]
    fn secret_placeholder_matches_stored_format() {
        let hash = blake3::hash(&[&[7; 16][..], &[0xff; 8], b"TOKEN"].concat()).to_hex();
        assert_eq!(
            WorkKey([7; 16]).to_secret_placeholder("TOKEN"),
            format!("wend-secret-{hash:.32}")
        );
    }
}
