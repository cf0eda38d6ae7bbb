//! Merges the changes of a log segment into the blocks of the tree.

use super::block::{BlockRow, MAX_BLOCK_BYTES, MAX_INLINE_BYTES, StoredValue, decode_rows, split_into_blocks};
use super::block_index::{IndexChanges, IndexEntry, encode_block_key, encode_chunk_key};
use super::database::MAX_VALUE_BYTES;
use super::tree::Tree;
use crate::error::Result;
use crate::store::Batch;
use std::collections::btree_map;
use std::iter::Peekable;

/// The number of block and chunk writes after which a sled batch is applied. Applying a batch blocks readers.
const MAX_BATCH_WRITES: usize = 256;
/// A rewritten block that is smaller than this is merged with its successor.
const MIN_BLOCK_BYTES: usize = MAX_BLOCK_BYTES / 4;

type PendingChanges<'a> = Peekable<btree_map::Iter<'a, Vec<u8>, Option<Vec<u8>>>>;

/// Writes `changes`, the result of the commits up to number `last_commit`, to `tree`, and syncs them.
///
/// An interrupted checkpoint can be repeated, because the log still contains `changes`. Calls must not overlap.
pub fn write_checkpoint(tree: &Tree, changes: &Batch, last_commit: u64) -> Result<()> {
    let mut changes = changes.iter().peekable();
    loop {
        let mut batch = CheckpointBatch::default();
        while batch.write_count < MAX_BATCH_WRITES && changes.peek().is_some() {
            batch.rewrite_next_block(tree, &mut changes)?;
        }
        if changes.peek().is_none() {
            return tree.apply_batch(batch.writes, batch.index_changes, last_commit);
        }
        tree.apply_batch(batch.writes, batch.index_changes, tree.get_last_commit())?;
    }
}

/// One sled batch of block and chunk writes, and its effect on the index.
#[derive(Default)]
struct CheckpointBatch {
    writes: sled::Batch,
    write_count: usize,
    index_changes: IndexChanges,
}

impl CheckpointBatch {
    /// Rewrites the block that contains the next key of `changes`, and consumes all changes to that block.
    fn rewrite_next_block(&mut self, tree: &Tree, changes: &mut PendingChanges) -> Result<()> {
        let index = tree.lock_index();
        let containing_entry = changes.peek().and_then(|(key, _)| index.find_block(key));
        let mut current_entry = containing_entry.or_else(|| index.iter().next());
        let mut encoded_rows = Vec::new();
        loop {
            let mut old_block = Vec::new();
            let mut next_entry = None;
            if let Some(entry) = current_entry {
                old_block = tree.read_block(entry)?;
                next_entry = index.find_next_block(entry);
                self.index_changes.insert(entry.first_key.into(), None);
            }
            self.merge_rows(&old_block, changes, next_entry, &mut encoded_rows);
            let is_undersized = (1..MIN_BLOCK_BYTES).contains(&encoded_rows.len());
            if next_entry.is_none() || !is_undersized {
                break;
            }
            current_entry = next_entry;
        }
        for block in split_into_blocks(&encoded_rows) {
            let checksum = crc32fast::hash(&block.bytes);
            self.index_changes.insert(block.first_key.into(), Some(checksum));
            self.insert_entry(encode_block_key(block.first_key), &block.bytes);
        }
        Ok(())
    }

    /// Appends to `output` the rows of `old_block`, updated with the `changes` whose keys precede `next_entry`.
    fn merge_rows(
        &mut self,
        old_block: &[u8],
        changes: &mut PendingChanges,
        next_entry: Option<IndexEntry>,
        output: &mut Vec<u8>,
    ) {
        let is_in_block = |key: &[u8]| next_entry.is_none_or(|entry| key < entry.first_key);
        let mut old_rows = decode_rows(old_block).peekable();
        while let Some((key, new_value)) = changes.next_if(|(key, _)| is_in_block(key)) {
            let key = key.as_slice();
            while let Some(unchanged_row) = old_rows.next_if(|row| row.key < key) {
                unchanged_row.encode_into(output);
            }
            if let Some(replaced_row) = old_rows.next_if(|row| row.key == key) {
                self.remove_chunks(replaced_row);
            }
            if let Some(new_value) = new_value {
                let value = self.store_value(key, new_value);
                BlockRow { key, value }.encode_into(output);
            }
        }
        for unchanged_row in old_rows {
            unchanged_row.encode_into(output);
        }
    }

    /// Returns the representation of `value` in its row. A value over `MAX_INLINE_BYTES` is written as chunks.
    fn store_value<'v>(&mut self, key: &[u8], value: &'v [u8]) -> StoredValue<'v> {
        if value.len() <= MAX_INLINE_BYTES {
            return StoredValue::Inline(value);
        }
        for (chunk_index, chunk) in (0..).zip(value.chunks(MAX_VALUE_BYTES)) {
            self.insert_entry(encode_chunk_key(key, chunk_index), chunk);
        }
        StoredValue::Chunked {
            checksum: crc32fast::hash(value),
            length: value.len() as u32,
        }
    }

    fn remove_chunks(&mut self, row: BlockRow) {
        let StoredValue::Chunked { length, .. } = row.value else {
            return;
        };
        for chunk_index in 0..length.div_ceil(MAX_VALUE_BYTES as u32) {
            self.write_count += 1;
            self.writes.remove(encode_chunk_key(row.key, chunk_index));
        }
    }

    fn insert_entry(&mut self, key: Vec<u8>, value: &[u8]) {
        self.write_count += 1;
        self.writes.insert(key, value);
    }
}
