//! An in-memory model of a store, and generators of random keys and batches.

use fastrand::Rng;
use std::collections::BTreeMap;
use wend_store::{Batch, KEY_LENGTH, Scan, Store};

/// The rows that a store is expected to contain.
pub type Model = BTreeMap<Vec<u8>, Vec<u8>>;

pub fn read_all_rows(store: &impl Store) -> Model {
    store.scan(&Scan::prefix(&[])).unwrap().into_iter().collect()
}

/// Applies `batch` to both `store` and `model`.
pub fn commit_batch(store: &impl Store, model: &mut Model, batch: &Batch) {
    store.commit(batch).unwrap();
    for (key, value) in batch.clone() {
        match value {
            Some(value) => model.insert(key, value),
            None => model.remove(&key),
        };
    }
}

pub fn generate_bytes(rng: &mut Rng, length: usize) -> Vec<u8> {
    let mut bytes = vec![0; length];
    rng.fill(&mut bytes);
    bytes
}

/// Returns a key over a small alphabet with the extreme bytes, so that keys often collide or prefix each other.
pub fn generate_key(rng: &mut Rng) -> Vec<u8> {
    const ALPHABET: [u8; 5] = [0, 1, b'a', 0x80, 0xff];
    let length = rng.usize(1..6);
    let mut key: Vec<u8> = (0..length).map(|_| ALPHABET[rng.usize(..ALPHABET.len())]).collect();
    if rng.u8(..20) == 0 {
        key.resize(KEY_LENGTH, key[0]);
    }
    key
}

/// Returns random writes and deletions. One batch in five also deletes a range of the keys in `model`.
pub fn generate_batch(rng: &mut Rng, model: &Model) -> Batch {
    let mut batch = Batch::new();
    if rng.u8(..5) == 0 {
        let deleted_rows = model.range(generate_key(rng)..).take(rng.usize(..150));
        batch.extend(deleted_rows.map(|(key, _)| (key.clone(), None)));
    }
    for _ in 0..rng.usize(1..60) {
        let value_length = match rng.u8(..20) {
            0 => 0,
            // Within one byte of the embedded store's inline limit or of a chunk boundary.
            1 => rng.usize(1..5) * 2048 + rng.usize(..3) - 1,
            _ => rng.usize(..300),
        };
        let key = generate_key(rng);
        let is_deletion = rng.u8(..5) == 0;
        let value = if is_deletion {
            None
        } else {
            Some(generate_bytes(rng, value_length))
        };
        batch.insert(key, value);
    }
    batch
}
