//! Reading workflow, scenario and data files, with Wend's size limits and error messages.

use crate::model::{Error, InvalidRequest, Result};
use std::io::Read;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use wend_engine::definition::{Report, yaml};
use wend_engine::json::strip_byte_order_mark;
use wend_engine::limits::FILE_SIZE;

const SOURCE_EXTENSIONS: [&str; 3] = ["yaml", "yml", "json"];

/// Reads a text file of up to `max_bytes` bytes, without its byte order mark.
///
/// # Errors
/// The file cannot be read, is larger, or is not UTF-8. The message names `path`.
pub fn read_text(path: &Path, max_bytes: usize) -> Result<String> {
    let file = std::fs::File::open(path).map_err(|error| create_unreadable_file_error(path, &error))?;
    let mut bytes = Vec::new();
    file.take(max_bytes as u64 + 1)
        .read_to_end(&mut bytes)
        .map_err(|error| create_unreadable_file_error(path, &error))?;
    let path = path.display().to_string();
    if bytes.len() > max_bytes {
        return Err(InvalidRequest::FileTooLarge { path, max_bytes }.into());
    }
    match str::from_utf8(&bytes) {
        Ok(text) => Ok(strip_byte_order_mark(text).to_owned()),
        Err(error) => Err(InvalidRequest::FileNotUtf8 {
            path,
            cause: error.to_string(),
        }
        .into()),
    }
}

fn create_unreadable_file_error(path: &Path, error: &std::io::Error) -> Error {
    InvalidRequest::UnreadableFile {
        path: path.display().to_string(),
        cause: error.to_string(),
    }
    .into()
}

/// As [`read_text`], with the size limit of a workflow or a scenario.
pub fn read_source(path: &Path) -> Result<String> {
    read_text(path, FILE_SIZE)
}

/// Whether the file name of `path` starts with a dot.
pub(crate) fn is_hidden(path: &Path) -> bool {
    path.file_name()
        .is_some_and(|name| name.as_encoded_bytes().starts_with(b"."))
}

/// Whether `path` has a YAML or JSON extension, and is not hidden.
pub fn is_source(path: &Path) -> bool {
    let extension = path.extension().unwrap_or_default();
    SOURCE_EXTENSIONS
        .iter()
        .any(|known| extension.eq_ignore_ascii_case(known))
        && !is_hidden(path)
}

/// Whether `path` is named as a scenario: `NAME.test.yaml`.
pub fn is_scenario(path: &Path) -> bool {
    is_source(path)
        && path
            .with_extension("")
            .extension()
            .is_some_and(|extension| extension == "test")
}

/// A file's inode, length and status change time in seconds and nanoseconds, or `None` if it has no metadata. A copy
/// can preserve a modification time, but not a status change time.
pub type FileFingerprint = Option<(u64, u64, i64, i64)>;

/// Reads the values that change whenever the file at `path` does.
pub fn read_fingerprint(path: &Path) -> FileFingerprint {
    let metadata = path.metadata().ok()?;
    Some((metadata.ino(), metadata.len(), metadata.ctime(), metadata.ctime_nsec()))
}

/// The paths of the entries of `directory`, sorted.
pub fn list_directory(directory: &Path) -> Result<Vec<PathBuf>> {
    let wrap_error = |error| create_unreadable_file_error(directory, &error);
    let mut paths = Vec::new();
    for entry in std::fs::read_dir(directory).map_err(wrap_error)? {
        paths.push(entry.map_err(wrap_error)?.path());
    }
    paths.sort();
    Ok(paths)
}

/// The file name and source of the workflow `name`, in `file` or in another file of the same directory.
pub fn find_sibling_workflow(file: &Path, name: &str) -> Option<(String, String)> {
    let directory = match file.parent() {
        Some(parent) if !parent.as_os_str().is_empty() => parent,
        _ => Path::new("."),
    };
    let mut candidates = list_directory(directory).ok()?;
    candidates.retain(|path| is_source(path) && !is_scenario(path));
    candidates.insert(0, file.to_owned());
    candidates.into_iter().find_map(|path| {
        let source = read_source(&path).ok()?;
        is_workflow_named(&source, name).then(|| (path.display().to_string(), source))
    })
}

fn is_workflow_named(source: &str, name: &str) -> bool {
    // Most files do not contain the name, and need not be parsed.
    if !source.contains(name) {
        return false;
    }
    let Ok(root) = yaml::parse(source) else { return false };
    root.get("name").and_then(yaml::Node::text) == Some(name) && root.get("do").is_some()
}

/// Parses `source` as YAML or JSON data. `file` names it in messages.
///
/// # Errors
/// [`Error::Definition`], with the location of the syntax error.
pub fn parse_yaml(file: &str, source: &str) -> Result<wend_sdk::Json> {
    let create_report = |problem| Report {
        file: file.into(),
        source: source.into(),
        problems: vec![problem],
    };
    Ok(yaml::parse(source).map_err(create_report)?.to_json())
}
