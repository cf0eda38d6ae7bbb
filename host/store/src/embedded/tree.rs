//! The checkpointed rows, stored as blocks in sled.
//!
//! If its file is corrupt, sled may silently lose a page or return a stale one. Every read is therefore verified by a
//! chain of checksums: the summary covers the index, the index covers each block, and a block covers its chunked values.

use super::block::{BlockRow, StoredValue, decode_rows, decompress_block};
use super::block_index::{BlockIndex, IndexChanges, IndexEntry, encode_block_key, encode_chunk_prefix};
use super::database::Database;
use super::error::{Corruption, convert_io_error};
use crate::error::Result;
use crate::scan::Scan;
use crate::store::Row;
use parking_lot::{RwLock, RwLockReadGuard};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

pub struct Tree {
    database_path: PathBuf,
    /// Created by the first checkpoint, so that a small store consists only of its log.
    database: OnceLock<Database>,
    /// Readers hold this lock while they read `database`, so that the two are consistent.
    index: RwLock<BlockIndex>,
}

impl Tree {
    pub fn open(store_path: &Path) -> Result<Self> {
        let mut tree = Self {
            database_path: store_path.join("sled"),
            database: OnceLock::new(),
            index: RwLock::default(),
        };
        let path = &tree.database_path;
        if path.try_exists().map_err(convert_io_error(path))? {
            let database = Database::open(path)?;
            tree.index = BlockIndex::load_index(&database)?.into();
            tree.database = database.into();
        }
        Ok(tree)
    }

    /// Returns the number of the last commit that is fully checkpointed.
    pub fn get_last_commit(&self) -> u64 {
        self.lock_index().get_last_commit()
    }

    pub fn lock_index(&self) -> RwLockReadGuard<'_, BlockIndex> {
        self.index.read()
    }

    pub fn get_value(&self, key: &[u8]) -> Result<Option<Vec<u8>>> {
        let index = self.lock_index();
        let Some(entry) = index.find_block(key) else {
            return Ok(None);
        };
        let block = self.read_block(entry)?;
        let row = decode_rows(&block).find(|row| row.key == key);
        row.map(|row| self.read_value(row)).transpose()
    }

    pub fn scan_rows(&self, scan: &Scan) -> Result<Vec<Row>> {
        let index = self.lock_index();
        let key_range = &*scan.from..&*scan.to;
        let mut result = Vec::new();
        for entry in index.find_blocks_in_range(scan) {
            if result.len() == scan.limit {
                break;
            }
            let block = self.read_block(entry)?;
            let mut rows: Vec<_> = decode_rows(&block).filter(|row| key_range.contains(&row.key)).collect();
            if scan.reverse {
                rows.reverse();
            }
            rows.truncate(scan.limit - result.len());
            for row in rows {
                result.push((row.key.into(), self.read_value(row)?));
            }
        }
        Ok(result)
    }

    /// Reads every block and value, and returns the first error.
    pub fn verify_checksums(&self) -> Result<()> {
        for entry in self.lock_index().iter() {
            for row in decode_rows(&self.read_block(entry)?) {
                self.read_value(row)?;
            }
        }
        Ok(())
    }

    /// Returns the verified and decompressed block of `entry`.
    pub fn read_block(&self, entry: IndexEntry) -> Result<Vec<u8>> {
        let database = self.get_or_create_database()?;
        if let Some(compressed) = database.get_value(&encode_block_key(entry.first_key))?
            && crc32fast::hash(&compressed) == entry.checksum
            && let Some(block) = decompress_block(&compressed)
        {
            return Ok(block);
        }
        let first_key = entry.first_key.into();
        Err(Corruption::BlockChecksum { first_key }.into())
    }

    /// Atomically applies `batch` and `index_changes`, records `last_commit`, and syncs.
    pub fn apply_batch(&self, mut batch: sled::Batch, index_changes: IndexChanges, last_commit: u64) -> Result<()> {
        let database = self.get_or_create_database()?;
        let mut index = self.index.write();
        let summary = index.stage_changes(&index_changes, last_commit, &mut batch);
        database.apply_batch(batch)?;
        index.apply_changes(index_changes, summary);
        drop(index);
        database.sync_data()
    }

    fn read_value(&self, row: BlockRow) -> Result<Vec<u8>> {
        let (checksum, length) = match row.value {
            StoredValue::Inline(value) => return Ok(value.into()),
            StoredValue::Chunked { checksum, length } => (checksum, length),
        };
        let mut value = Vec::with_capacity(length as usize);
        let database = self.get_or_create_database()?;
        database.scan_prefix(&encode_chunk_prefix(row.key), |_, chunk| value.extend_from_slice(chunk))?;
        if crc32fast::hash(&value) != checksum {
            return Err(Corruption::ValueChecksum { key: row.key.into() }.into());
        }
        Ok(value)
    }

    fn get_or_create_database(&self) -> Result<&Database> {
        if let Some(database) = self.database.get() {
            return Ok(database);
        }
        let database = Database::create(&self.database_path)?;
        Ok(self.database.get_or_init(|| database))
    }
}
