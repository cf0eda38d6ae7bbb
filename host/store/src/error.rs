//! The errors of every store.

use std::path::PathBuf;

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// The failure of a store operation.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The process `holder` has locked the data directory `directory`.
    #[error("{} is in use by {holder}; stop that process, or choose another directory with --data", .directory.display())]
    Locked { directory: PathBuf, holder: String },
    /// The store has this format version, which a newer release wrote.
    #[error("the store is in format {0}, which is newer than this version of Wend reads; upgrade Wend")]
    Newer(u32),
    /// Stored data is corrupt.
    #[error("the store is corrupt: {0}. Restore it from a backup")]
    Damaged(String),
    /// An I/O or network operation failed. A retry may succeed.
    #[error("the store is unavailable: {0}")]
    Unavailable(String),
    /// Opening the store will fail until its URL, path or permissions are corrected. An open store never returns this.
    #[error("the store is misconfigured: {0}")]
    Misconfigured(String),
}

/// Whether `error` is caused by an invalid path, address or permission, so that a retry cannot succeed.
pub fn is_configuration_error(error: &std::io::Error) -> bool {
    use std::io::ErrorKind::*;
    matches!(
        error.kind(),
        NotFound
            | PermissionDenied
            | AlreadyExists
            | NotADirectory
            | IsADirectory
            | ReadOnlyFilesystem
            | InvalidFilename
            | InvalidInput
            | InvalidData
    )
}
