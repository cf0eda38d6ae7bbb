//! The keys of sled's entries, and the index of blocks, which is kept both in sled and in memory.

use super::database::Database;
use super::error::Corruption;
use super::frame::compute_checksum;
use crate::error::Result;
use crate::scan::Scan;
use std::collections::BTreeMap;
use std::ops::Bound::{Excluded, Included, Unbounded};

const SUMMARY_KEY: &[u8] = &[0];
/// Followed by a block's first key, the key of its checksum.
const INDEX_PREFIX: &[u8] = &[1];
/// Followed by a block's first key, the key of its contents.
const BLOCK_PREFIX: &[u8] = &[2];
const CHUNK_PREFIX: u8 = 3;

pub fn encode_index_key(first_key: &[u8]) -> Vec<u8> {
    [INDEX_PREFIX, first_key].concat()
}

pub fn encode_block_key(first_key: &[u8]) -> Vec<u8> {
    [BLOCK_PREFIX, first_key].concat()
}

/// Returns the prefix that the chunks of the value of `key` share.
pub fn encode_chunk_prefix(key: &[u8]) -> Vec<u8> {
    [&[CHUNK_PREFIX, key.len() as u8], key].concat()
}

pub fn encode_chunk_key(key: &[u8], chunk_index: u32) -> Vec<u8> {
    [encode_chunk_prefix(key), chunk_index.to_be_bytes().into()].concat()
}

/// The new checksum of each modified block, by its first key. `None` removes the block.
pub type IndexChanges = BTreeMap<Vec<u8>, Option<u32>>;

/// One block's entry in the index.
#[derive(Clone, Copy)]
pub struct IndexEntry<'a> {
    pub first_key: &'a [u8],
    pub checksum: u32,
}

impl<'a> IndexEntry<'a> {
    fn from_pair((first_key, &checksum): (&'a Vec<u8>, &u32)) -> Self {
        Self { first_key, checksum }
    }

    /// Returns this entry's term in [`Summary::index_checksum`]. Its upper half counts the blocks.
    fn compute_hash(self) -> u64 {
        1 << 32 | u64::from(compute_checksum(self.checksum, self.first_key))
    }
}

/// The root of the chain of checksums.
#[derive(Clone, Copy, Default)]
pub struct Summary {
    /// The number of the last commit that is fully checkpointed.
    last_commit: u64,
    /// The wrapping sum of the hashes of all index entries.
    index_checksum: u64,
}

impl Summary {
    fn to_bytes(self) -> [u8; 16] {
        (u128::from(self.index_checksum) << 64 | u128::from(self.last_commit)).to_le_bytes()
    }
}

#[derive(Default)]
pub struct BlockIndex {
    /// The checksum of each block, by its first key.
    checksums: BTreeMap<Vec<u8>, u32>,
    summary: Summary,
}

impl BlockIndex {
    /// Reads the index from `database`, and checks it against the stored summary.
    pub fn load_index(database: &Database) -> Result<Self> {
        let mut index = Self::default();
        database.scan_prefix(INDEX_PREFIX, |first_key, checksum| {
            let checksum = checksum.try_into().map_or(0, u32::from_le_bytes);
            let hash = IndexEntry { first_key, checksum }.compute_hash();
            index.summary.index_checksum = index.summary.index_checksum.wrapping_add(hash);
            index.checksums.insert(first_key.into(), checksum);
        })?;
        let stored_summary = database.get_value(SUMMARY_KEY)?;
        let empty_summary = Summary::default().to_bytes();
        let stored_summary = stored_summary.as_deref().unwrap_or(&empty_summary);
        index.summary.last_commit = stored_summary.first_chunk().copied().map_or(0, u64::from_le_bytes);
        if stored_summary != index.summary.to_bytes() {
            return Err(Corruption::IndexChecksum.into());
        }
        Ok(index)
    }

    pub fn get_last_commit(&self) -> u64 {
        self.summary.last_commit
    }

    pub fn iter(&self) -> impl Iterator<Item = IndexEntry<'_>> {
        self.checksums.iter().map(IndexEntry::from_pair)
    }

    /// Returns the only block that can contain `key`.
    pub fn find_block(&self, key: &[u8]) -> Option<IndexEntry<'_>> {
        let mut candidates = self.checksums.range::<[u8], _>((Unbounded, Included(key)));
        candidates.next_back().map(IndexEntry::from_pair)
    }

    pub fn find_next_block(&self, entry: IndexEntry) -> Option<IndexEntry<'_>> {
        let mut successors = self.checksums.range::<[u8], _>((Excluded(entry.first_key), Unbounded));
        successors.next().map(IndexEntry::from_pair)
    }

    /// Iterates over the blocks that can contain rows of `scan`, in its direction.
    pub fn find_blocks_in_range(&self, scan: &Scan) -> impl Iterator<Item = IndexEntry<'_>> + use<'_> {
        let mut block_scan = scan.clone();
        if let Some(entry) = self.find_block(&scan.from) {
            block_scan.from = entry.first_key.into();
        }
        block_scan.iter_entries(&self.checksums).map(IndexEntry::from_pair)
    }

    /// Adds to `batch` the writes for `changes` and for the resulting summary, and returns that summary.
    pub fn stage_changes(&self, changes: &IndexChanges, last_commit: u64, batch: &mut sled::Batch) -> Summary {
        let mut index_checksum = self.summary.index_checksum;
        for (first_key, new_checksum) in changes {
            if let Some(&checksum) = self.checksums.get(first_key) {
                index_checksum = index_checksum.wrapping_sub(IndexEntry { first_key, checksum }.compute_hash());
            }
            let index_key = encode_index_key(first_key);
            if let Some(checksum) = *new_checksum {
                index_checksum = index_checksum.wrapping_add(IndexEntry { first_key, checksum }.compute_hash());
                batch.insert(index_key, &checksum.to_le_bytes());
            } else {
                batch.remove(index_key);
                batch.remove(encode_block_key(first_key));
            }
        }
        let summary = Summary {
            last_commit,
            index_checksum,
        };
        batch.insert(SUMMARY_KEY, &summary.to_bytes());
        summary
    }

    /// Applies `changes` in memory, once sled has applied the batch from [`stage_changes`](Self::stage_changes).
    pub fn apply_changes(&mut self, changes: IndexChanges, summary: Summary) {
        self.summary = summary;
        for (first_key, new_checksum) in changes {
            match new_checksum {
                Some(checksum) => self.checksums.insert(first_key, checksum),
                None => self.checksums.remove(&first_key),
            };
        }
    }
}
