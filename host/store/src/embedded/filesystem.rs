//! Crash-safe creation of directories.

use super::error::convert_io_error;
use crate::error::Result;
use std::fs::{self, DirBuilder, File};
use std::io;
use std::os::unix::fs::DirBuilderExt;
use std::path::Path;

/// Read, write and search permission for the owner only.
pub const PRIVATE_DIRECTORY_MODE: u32 = 0o700;

/// Calls `populate` on a temporary sibling of `path`, syncs that directory, and renames it to `path`.
pub fn create_directory_atomically(path: &Path, populate: impl FnOnce(&Path) -> Result<()>) -> Result<()> {
    let temporary_path = path.with_extension("new");
    if temporary_path.exists() {
        fs::remove_dir_all(&temporary_path).map_err(convert_io_error(&temporary_path))?;
    }
    DirBuilder::new()
        .mode(PRIVATE_DIRECTORY_MODE)
        .create(&temporary_path)
        .map_err(convert_io_error(&temporary_path))?;
    populate(&temporary_path)?;
    sync_directory_tree(&temporary_path).map_err(convert_io_error(&temporary_path))?;
    fs::rename(&temporary_path, path).map_err(convert_io_error(&temporary_path))?;
    sync_path(&path.join("..")).map_err(convert_io_error(path))
}

/// Syncs the file or directory at `path`.
pub fn sync_path(path: &Path) -> io::Result<()> {
    File::open(path)?.sync_all()
}

fn sync_directory_tree(path: &Path) -> io::Result<()> {
    if path.is_dir() {
        for entry in fs::read_dir(path)? {
            sync_directory_tree(&entry?.path())?;
        }
    }
    sync_path(path)
}
