//! Values that are derived from instance ids. Every derivation here is part of the stored format.

use std::sync::Arc;
use wend_engine::Instance;
use wend_sdk::Ticket;

/// Separates the root's id from the suffix in the id of a callee.
pub const CALLEE_SEPARATOR: char = '~';

/// The first `N` bytes of the BLAKE3 hash of `parts`, each of which is prefixed with its length.
pub fn hash_parts<const N: usize>(parts: &[&str]) -> [u8; N] {
    let mut hasher = blake3::Hasher::new();
    for part in parts {
        hasher.update(&part.len().to_le_bytes());
        hasher.update(part.as_bytes());
    }
    let hash = hasher.finalize();
    std::array::from_fn(|index| hash.as_bytes()[index])
}

/// The id of the root of the call tree that contains the instance `id`.
pub fn get_root_id(id: &str) -> &str {
    id.split_once(CALLEE_SEPARATOR).map_or(id, |(root_id, _)| root_id)
}

/// The shard of the instance `id`. All instances of a call tree are in one shard.
pub fn get_shard(id: &str) -> u8 {
    let [shard] = hash_parts(&[get_root_id(id)]);
    shard
}

/// The id of the instance that the call `request` of the instance `caller_id` starts.
pub fn derive_callee_id(caller_id: &str, caller: &Instance, request: Ticket) -> Arc<str> {
    // A caller that is itself called again has the same keys but another id, so the hash covers both.
    let suffix = wend_engine::WorkKey(hash_parts(&[
        caller_id,
        &caller.derive_external_key(request).to_string(),
    ]));
    format!("{}{CALLEE_SEPARATOR}{:.20}", get_root_id(caller_id), suffix.to_string()).into()
}
