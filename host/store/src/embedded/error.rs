//! The embedded store's failures, and the [`Error`] category of each.

use crate::error::{Error, is_configuration_error};
use crate::store::KEY_LENGTH;
use std::io;
use std::path::{Path, PathBuf};

/// Stored data that fails an integrity check. It is reported as [`Error::Damaged`].
#[derive(Debug, thiserror::Error)]
pub enum Corruption {
    #[error("{} is missing", .0.display())]
    MissingFile(PathBuf),
    #[error("{} is malformed", .0.display())]
    MalformedFile(PathBuf),
    #[error("commits {first} to {last} are missing")]
    MissingCommits { first: u64, last: u64 },
    #[error("commit {0} is malformed")]
    MalformedCommit(u64),
    #[error("{recovered} commits were recovered, but {acknowledged} were acknowledged")]
    LostCommits { recovered: u64, acknowledged: u64 },
    #[error("the block index does not match its checksum, so records are missing or stale")]
    IndexChecksum,
    #[error("the block that starts at key \"{}\" does not match its checksum", .first_key.escape_ascii())]
    BlockChecksum { first_key: Vec<u8> },
    #[error("the value of key \"{}\" does not match its checksum", .key.escape_ascii())]
    ValueChecksum { key: Vec<u8> },
    #[error("sled: {0}")]
    Sled(sled::Error),
    #[error("sled panicked while reading its files")]
    SledPanic,
}

/// A failure that says nothing about the stored data. It is reported as [`Error::Unavailable`].
#[derive(Debug, thiserror::Error)]
pub enum OperationError {
    #[error("{}: {source}", .path.display())]
    Io { path: PathBuf, source: io::Error },
    #[error("sled: {0}")]
    SledIo(io::Error),
    #[error("{} is still locked by a store that failed in this process; restart the process", .0.display())]
    SledLockTimeout(PathBuf),
    #[error("a key of {0} bytes exceeds the limit of {KEY_LENGTH} bytes")]
    KeyTooLong(usize),
    #[error("a value of {0} bytes exceeds the limit of 4 GiB")]
    ValueTooLong(usize),
    #[error("generating the checksum salt failed: {0}")]
    Random(getrandom::Error),
    #[error("spawning the checkpoint thread failed: {0}")]
    CheckpointSpawn(io::Error),
    #[error("the checkpoint thread panicked")]
    CheckpointPanic,
}

impl From<Corruption> for Error {
    fn from(corruption: Corruption) -> Self {
        Self::Damaged(corruption.to_string())
    }
}

impl From<OperationError> for Error {
    fn from(error: OperationError) -> Self {
        Self::Unavailable(error.to_string())
    }
}

/// Returns a function that converts an I/O error on `path` to [`Error::Unavailable`].
pub fn convert_io_error(path: &Path) -> impl FnOnce(io::Error) -> Error {
    move |source| {
        let path = path.into();
        OperationError::Io { path, source }.into()
    }
}

/// As [`convert_io_error`], for use while opening the store: an invalid path or permission is [`Error::Misconfigured`].
pub fn convert_open_error(path: &Path) -> impl FnOnce(io::Error) -> Error {
    move |error| {
        if is_configuration_error(&error) {
            return Error::Misconfigured(format!("{}: {error}", path.display()));
        }
        convert_io_error(path)(error)
    }
}
