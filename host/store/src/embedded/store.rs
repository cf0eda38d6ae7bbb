//! A commit is written to the log and to a memtable. When a log segment is full, a thread checkpoints it into sled.

use super::checkpoint::write_checkpoint;
use super::data_directory::DataDirectory;
use super::error::OperationError;
use super::log::Log;
use super::tree::Tree;
use crate::error::{Error, Result};
use crate::scan::Scan;
use crate::store::{Batch, Row, Store};
use parking_lot::{Mutex, RwLock};
use std::{path::Path, sync::Arc, thread::JoinHandle};

/// The default store: a directory that one process locks.
pub struct SledStore {
    tables: Arc<Tables>,
    writer: Mutex<Writer>,
    /// Declared last, so that the lock is released after every field that writes has been dropped.
    _directory: DataDirectory,
}

/// The state that readers, the writer and the checkpoint thread share.
struct Tables {
    tree: Tree,
    memtables: RwLock<Memtables>,
}

/// The durable changes that are not in the tree yet.
struct Memtables {
    /// The changes in the active log segment.
    active: Batch,
    /// The changes in the inactive segment, until their checkpoint finishes.
    immutable: Arc<Batch>,
}

struct Writer {
    log: Log,
    checkpoint_thread: Option<JoinHandle<Result<()>>>,
    /// The first write error. The state on disk is then unknown, so every later write returns this error.
    write_error: Option<Error>,
}

impl SledStore {
    /// Opens the store in `directory`. Creates the directory and the store if they do not exist.
    ///
    /// # Errors
    /// | Error | Cause |
    /// |---|---|
    /// | [`Error::Locked`] | Another handle or process has locked `directory`. |
    /// | [`Error::Newer`] | The store's format is newer than this version supports. |
    /// | [`Error::Damaged`] | A file is missing or corrupt. |
    /// | [`Error::Misconfigured`] | The path or its permissions are invalid. |
    /// | [`Error::Unavailable`] | Any other I/O error. |
    pub fn open(directory: impl AsRef<Path>) -> Result<Self> {
        let directory = DataDirectory::open(directory.as_ref())?;
        let tree = Tree::open(&directory.store_path)?;
        let recovered = Log::open(&directory.store_path, directory.salt, tree.get_last_commit())?;
        let memtables = RwLock::new(Memtables {
            active: recovered.active_changes,
            immutable: Arc::default(),
        });
        let tables = Arc::new(Tables { tree, memtables });
        let mut writer = Writer {
            log: recovered.log,
            checkpoint_thread: None,
            write_error: None,
        };
        if let Some(commits) = recovered.unfinished_checkpoint {
            tables.memtables.write().immutable = commits.changes.into();
            writer.start_checkpoint(&tables, commits.last_commit)?;
        }
        Ok(Self {
            tables,
            writer: Mutex::new(writer),
            _directory: directory,
        })
    }

    /// Whether `directory` contains a store, so that [`open`](Self::open) would not create one.
    pub fn exists(directory: impl AsRef<Path>) -> bool {
        DataDirectory::has_store(directory.as_ref())
    }

    /// Moves every commit from the log into sled. The store also does this whenever a log file is full.
    ///
    /// # Errors
    /// This write or an earlier one failed.
    pub fn checkpoint(&self) -> Result<()> {
        self.writer.lock().run_write_operation(|writer| {
            let has_changes = !self.tables.memtables.read().active.is_empty();
            if has_changes {
                writer.rotate_log(&self.tables)?;
            }
            writer.wait_for_checkpoint()
        })
    }
}

impl Writer {
    /// Spawns a thread that writes the immutable memtable, which ends at commit `last_commit`, to the tree.
    fn start_checkpoint(&mut self, tables: &Arc<Tables>, last_commit: u64) -> Result<()> {
        let tables = tables.clone();
        let thread = std::thread::Builder::new().name("wend-sled".into()).spawn(move || {
            let changes = tables.memtables.read().immutable.clone();
            write_checkpoint(&tables.tree, &changes, last_commit)?;
            tables.memtables.write().immutable = Arc::default();
            Ok(())
        });
        self.checkpoint_thread = Some(thread.map_err(OperationError::CheckpointSpawn)?);
        Ok(())
    }

    fn wait_for_checkpoint(&mut self) -> Result<()> {
        match self.checkpoint_thread.take() {
            Some(thread) => thread.join().map_err(|_| OperationError::CheckpointPanic)?,
            None => Ok(()),
        }
    }

    /// Activates the other log segment, and starts a checkpoint of the previous one.
    fn rotate_log(&mut self, tables: &Arc<Tables>) -> Result<()> {
        self.wait_for_checkpoint()?;
        self.log.rotate_segment()?;
        let mut memtables = tables.memtables.write();
        memtables.immutable = std::mem::take(&mut memtables.active).into();
        drop(memtables);
        self.start_checkpoint(tables, self.log.last_commit)
    }

    fn commit_batch(&mut self, tables: &Arc<Tables>, batch: &Batch) -> Result<()> {
        if self.checkpoint_thread.as_ref().is_some_and(JoinHandle::is_finished) {
            self.wait_for_checkpoint()?;
        }
        if self.log.is_segment_full() {
            self.rotate_log(tables)?;
        }
        self.log.append_commit(batch)?;
        let memtable = &mut tables.memtables.write().active;
        for (key, value) in batch {
            if let Some(old_value) = memtable.get_mut(key) {
                old_value.clone_from(value);
            } else {
                memtable.insert(key.clone(), value.clone());
            }
        }
        Ok(())
    }

    /// Runs `operation` and records its error, unless an earlier operation has failed.
    fn run_write_operation(&mut self, operation: impl FnOnce(&mut Self) -> Result<()>) -> Result<()> {
        if let Some(error) = &self.write_error {
            return Err(error.clone());
        }
        let result = operation(self);
        self.write_error = result.clone().err();
        result
    }
}

impl Store for SledStore {
    fn get(&self, key: &[u8]) -> Result<Option<Vec<u8>>> {
        let memtables = self.tables.memtables.read();
        if let Some(value) = memtables.active.get(key).or_else(|| memtables.immutable.get(key)) {
            return Ok(value.clone());
        }
        drop(memtables);
        self.tables.tree.get_value(key)
    }

    fn scan(&self, scan: &Scan) -> Result<Vec<Row>> {
        let memtables = self.tables.memtables.read();
        let changes = scan.collect_overlay([&memtables.active, &*memtables.immutable]);
        drop(memtables);
        scan.read_with_overlay(changes, |scan| self.tables.tree.scan_rows(scan))
    }

    fn commit(&self, batch: &Batch) -> Result<()> {
        let mut writer = self.writer.lock();
        writer.run_write_operation(|writer| writer.commit_batch(&self.tables, batch))
    }

    fn verify(&self) -> Result<()> {
        self.writer.lock().run_write_operation(Writer::wait_for_checkpoint)?;
        self.tables.tree.verify_checksums()
    }
}

impl Drop for SledStore {
    fn drop(&mut self) {
        _ = self.writer.get_mut().wait_for_checkpoint();
        let has_checkpoint_failed = !self.tables.memtables.read().immutable.is_empty();
        if has_checkpoint_failed {
            // sled flushes when it is dropped, and nothing may be written after a write error.
            std::mem::forget(self.tables.clone());
        }
    }
}
