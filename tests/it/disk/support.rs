//! In-memory copies of directories, and the iteration count of randomized tests.

use crate::sandbox_support::write_file;
use std::path::{Path, PathBuf};

/// Returns `WEND_EFFORT`, the factor by which randomized tests multiply their number of cases. The default is 1.
pub fn get_iteration_factor() -> usize {
    std::env::var("WEND_EFFORT").map_or(1, |factor| factor.parse().unwrap())
}

/// Returns the relative path and the contents of every file under `directory`, sorted by path.
pub fn read_files(directory: &Path) -> Vec<(PathBuf, Vec<u8>)> {
    let mut result = Vec::new();
    let mut pending_directories = vec![directory.to_owned()];
    while let Some(current_directory) = pending_directories.pop() {
        for entry in std::fs::read_dir(current_directory).unwrap() {
            let path = entry.unwrap().path();
            if path.is_dir() {
                pending_directories.push(path);
            } else {
                let relative_path = path.strip_prefix(directory).unwrap();
                result.push((relative_path.into(), std::fs::read(&path).unwrap()));
            }
        }
    }
    result.sort();
    result
}

/// Writes `file_contents` to their relative paths in a new temporary directory.
pub fn write_to_temporary_directory(file_contents: &[(PathBuf, Vec<u8>)]) -> tempfile::TempDir {
    let directory = tempfile::tempdir().unwrap();
    for (relative_path, contents) in file_contents {
        write_file(&directory.path().join(relative_path), contents);
    }
    directory
}
