//! Locks the data directory, initializes an empty store in it, and reads the store's format file.

use super::error::{Corruption, OperationError, convert_io_error, convert_open_error};
use super::filesystem::{PRIVATE_DIRECTORY_MODE, create_directory_atomically, sync_path};
use super::log::create_log_files;
use crate::error::{Error, Result};
use std::fs::{self, DirBuilder, File, TryLockError};
use std::io::{ErrorKind, Write};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

/// The version of the file layout. Each record type has its own version.
const FORMAT_VERSION: u32 = 1;
const STORE_DIRECTORY_NAME: &str = "store";
const FORMAT_FILE_NAME: &str = "format";
const LOCK_FILE_NAME: &str = "lock";

/// A data directory that this process has locked.
pub struct DataDirectory {
    /// The subdirectory that contains the log and sled's files.
    pub store_path: PathBuf,
    /// The initial value of the log's checksums, so that a stored value cannot be mistaken for a frame.
    pub salt: u32,
    _lock: DirectoryLock,
}

impl DataDirectory {
    pub fn has_store(path: &Path) -> bool {
        path.join(STORE_DIRECTORY_NAME).is_dir()
    }

    /// Creates and locks the directory at `path`, and creates an empty store in it if it has none.
    pub fn open(path: &Path) -> Result<Self> {
        DirBuilder::new()
            .recursive(true)
            .mode(PRIVATE_DIRECTORY_MODE)
            .create(path)
            .map_err(convert_open_error(path))?;
        let lock = DirectoryLock::acquire_lock(path)?;
        let store_path = path.join(STORE_DIRECTORY_NAME);
        if !store_path.try_exists().map_err(convert_open_error(&store_path))? {
            create_store(path, &store_path)?;
        }
        let salt = read_salt(&store_path.join(FORMAT_FILE_NAME))?;
        Ok(Self {
            store_path,
            salt,
            _lock: lock,
        })
    }
}

/// An exclusive lock on the lock file, whose contents identify the owning process.
struct DirectoryLock(File);

impl DirectoryLock {
    fn acquire_lock(directory: &Path) -> Result<Self> {
        let path = directory.join(LOCK_FILE_NAME);
        let mut file = File::options()
            .create(true)
            .append(true)
            .open(&path)
            .map_err(convert_open_error(&path))?;
        match file.try_lock() {
            Ok(()) => {}
            Err(TryLockError::Error(error)) => return Err(convert_io_error(&path)(error)),
            Err(TryLockError::WouldBlock) => {
                let owner = fs::read_to_string(&path).ok().filter(|owner| !owner.is_empty());
                return Err(Error::Locked {
                    directory: directory.into(),
                    holder: owner.unwrap_or("another process".into()),
                });
            }
        }
        // Errors are ignored, so that a store on a full disk can still be read.
        if file.set_len(0).is_ok() {
            _ = file.write_all(describe_current_process().as_bytes());
        }
        Ok(Self(file))
    }
}

impl Drop for DirectoryLock {
    /// Closing the file may not release the lock: a child process that another thread has forked shares the descriptor.
    fn drop(&mut self) {
        _ = self.0.unlock();
    }
}

/// Returns the process id, the program and its subcommand. Later arguments are omitted, as they may be confidential.
fn describe_current_process() -> String {
    let arguments: Vec<_> = std::env::args_os()
        .take(2)
        .map(|argument| argument.to_string_lossy().into_owned())
        .collect();
    format!("process {} ({})", std::process::id(), arguments.join(" "))
}

/// Checks the version in the format file at `path`, and returns its salt.
fn read_salt(path: &Path) -> Result<u32> {
    let text = fs::read_to_string(path).map_err(|error| match error.kind() {
        ErrorKind::NotFound => Corruption::MissingFile(path.into()).into(),
        ErrorKind::InvalidData => Corruption::MalformedFile(path.into()).into(),
        _ => convert_open_error(path)(error),
    })?;
    let fields: Vec<u32> = text.split_whitespace().map_while(|field| field.parse().ok()).collect();
    match fields[..] {
        [FORMAT_VERSION, salt, complement] if complement == !salt => Ok(salt),
        [version, ..] if version > FORMAT_VERSION => Err(Error::Newer(version)),
        _ => Err(Corruption::MalformedFile(path.into()).into()),
    }
}

fn create_store(data_directory: &Path, store_path: &Path) -> Result<()> {
    let salt = getrandom::u32().map_err(OperationError::Random)?;
    create_directory_atomically(store_path, |temporary_path| {
        let format = format!("{FORMAT_VERSION} {salt} {}\n", !salt);
        fs::write(temporary_path.join(FORMAT_FILE_NAME), format).map_err(convert_io_error(temporary_path))?;
        create_log_files(temporary_path)
    })?;
    let absolute_path = data_directory
        .canonicalize()
        .map_err(convert_io_error(data_directory))?;
    for ancestor in absolute_path.ancestors().skip(1) {
        // An ancestor that this process cannot open is not one that it has just created.
        _ = sync_path(ancestor);
    }
    Ok(())
}
