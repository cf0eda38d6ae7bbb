//! A wrapper that restricts sled to the operations that survive a power failure.

use super::error::{Corruption, OperationError, convert_io_error};
use super::filesystem::{create_directory_atomically, sync_path};
use crate::error::{Error, Result};
use sled::IVec;
use std::fs::File;
use std::io::ErrorKind;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::time::{Duration, Instant};

/// sled writes a large page to a blob file that it never syncs. Values within this size never form such a page.
pub const MAX_VALUE_BYTES: usize = 4096;
/// The time to wait for a previous handle in this process to release sled's file lock.
const LOCK_RELEASE_TIMEOUT: Duration = Duration::from_secs(30);
const LOCK_POLL_INTERVAL: Duration = Duration::from_millis(1);

pub struct Database {
    db: sled::Db,
    path: PathBuf,
    /// sled's data file, which `sled::Db::flush` does not sync.
    data_file: File,
    /// The first write error. sled may then contain a partial batch, so every later operation returns this error.
    write_error: OnceLock<Error>,
}

impl Database {
    pub fn create(path: &Path) -> Result<Self> {
        create_directory_atomically(path, |temporary_path| {
            call_sled(|| create_config(temporary_path).open()?.flush())?;
            Ok(())
        })?;
        Self::open(path)
    }

    pub fn open(path: &Path) -> Result<Self> {
        let data_path = path.join("db");
        for required_file in [&data_path, &path.join("conf")] {
            if !required_file.exists() {
                return Err(Corruption::MissingFile(required_file.clone()).into());
            }
        }
        remove_partial_snapshots(path)?;
        let data_file = File::open(&data_path).map_err(convert_io_error(path))?;
        wait_until_unlocked(&data_file, path)?;
        // Recovery relies on the writes of a killed process, which may not have been synced.
        data_file.sync_data().map_err(convert_io_error(path))?;
        let db = call_sled(|| create_config(path).open())?;
        sync_path(path).map_err(convert_io_error(path))?;
        Ok(Self {
            db,
            path: path.into(),
            data_file,
            write_error: OnceLock::new(),
        })
    }

    pub fn get_value(&self, key: &[u8]) -> Result<Option<IVec>> {
        self.run_operation(|| self.db.get(key))
    }

    /// Calls `visit_entry` with the key suffix and the value of each entry whose key starts with `prefix`.
    pub fn scan_prefix(&self, prefix: &[u8], mut visit_entry: impl FnMut(&[u8], &[u8])) -> Result<()> {
        self.run_operation(|| {
            for entry in self.db.scan_prefix(prefix) {
                let (key, value) = entry?;
                visit_entry(&key[prefix.len()..], &value);
            }
            Ok(())
        })
    }

    /// Applies `batch` atomically. Call [`sync_data`](Self::sync_data) before the next batch, which may overwrite the
    /// space that this one frees.
    pub fn apply_batch(&self, batch: sled::Batch) -> Result<()> {
        self.run_write_operation(|| self.db.apply_batch(batch))
    }

    pub fn sync_data(&self) -> Result<()> {
        self.run_write_operation(|| self.db.flush())?;
        self.data_file.sync_data().map_err(convert_io_error(&self.path))
    }

    fn run_operation<T>(&self, operation: impl FnOnce() -> sled::Result<T>) -> Result<T> {
        match self.write_error.get() {
            Some(error) => Err(error.clone()),
            None => call_sled(operation),
        }
    }

    fn run_write_operation<T>(&self, operation: impl FnOnce() -> sled::Result<T>) -> Result<T> {
        self.run_operation(operation)
            .map_err(|error| self.write_error.get_or_init(|| error).clone())
    }
}

fn create_config(path: &Path) -> sled::Config {
    sled::Config::new()
        .path(path)
        .segment_size(512 << 10)
        .cache_capacity(16 << 20)
        .flush_every_ms(None)
}

/// Runs `operation` and classifies its error. sled panics on some corrupt files, so a panic counts as corruption.
fn call_sled<T>(operation: impl FnOnce() -> sled::Result<T>) -> Result<T> {
    // A truncated file is corrupt. sled does not preserve the kinds of other I/O errors.
    let indicates_corruption = |kind| matches!(kind, ErrorKind::UnexpectedEof | ErrorKind::InvalidData);
    match catch_unwind(AssertUnwindSafe(operation)) {
        Ok(Ok(result)) => Ok(result),
        Ok(Err(sled::Error::Io(error))) if !indicates_corruption(error.kind()) => {
            Err(OperationError::SledIo(error).into())
        }
        Ok(Err(error)) => Err(Corruption::Sled(error).into()),
        Err(_) => Err(Corruption::SledPanic.into()),
    }
}

/// Removes the `*.generating` files of an interrupted recovery, which make sled report corruption on every start.
fn remove_partial_snapshots(directory: &Path) -> Result<()> {
    for entry in std::fs::read_dir(directory).map_err(convert_io_error(directory))? {
        let path = entry.map_err(convert_io_error(directory))?.path();
        if path.extension().is_some_and(|extension| extension == "generating") {
            std::fs::remove_file(&path).map_err(convert_io_error(&path))?;
        }
    }
    Ok(())
}

/// sled's background threads keep `data_file` locked briefly after the last handle is dropped, and offer no
/// notification. A blocking lock has no timeout, so this polls.
fn wait_until_unlocked(data_file: &File, directory: &Path) -> Result<()> {
    let started_at = Instant::now();
    while data_file.try_lock().is_err() {
        if started_at.elapsed() > LOCK_RELEASE_TIMEOUT {
            return Err(OperationError::SledLockTimeout(directory.into()).into());
        }
        std::thread::sleep(LOCK_POLL_INTERVAL);
    }
    data_file.unlock().map_err(convert_io_error(directory))
}
