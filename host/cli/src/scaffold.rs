//! Creates the files of a new project or plugin.

use anyhow::{Context, Result};
use std::fs::{self, File};
use std::io::Write;
use std::path::Path;

/// Creates the file `path` with `text`, and any missing parent directories. Fails if `path` exists.
pub fn create_file(path: &Path, text: &str) -> Result<()> {
    write_new_file(path, text).with_context(|| format!("cannot write {}", path.display()))
}

fn write_new_file(path: &Path, text: &str) -> std::io::Result<()> {
    if let Some(parent) = path.parent() {
        fs::create_dir_all(parent)?;
    }
    File::create_new(path)?.write_all(text.as_bytes())
}
