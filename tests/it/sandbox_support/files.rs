//! Temporary directories, and patched builds of the test plugins.

use std::path::Path;
use tempfile::TempDir;

/// Returns the contents of the `.wasm` file of the test plugin `name`.
pub fn read_test_plugin(name: &str) -> Vec<u8> {
    std::fs::read(wend_tests::build_test_plugin(name).join(format!("{name}.wasm"))).unwrap()
}

/// Returns the test plugin `name` with each occurrence of `pattern` replaced by `replacement`, of the same length.
pub fn patch_test_plugin(name: &str, pattern: impl AsRef<[u8]>, replacement: impl AsRef<[u8]>) -> Vec<u8> {
    let mut bytes = read_test_plugin(name);
    let pattern = pattern.as_ref();
    let offsets: Vec<_> = (0..bytes.len())
        .filter(|&offset| bytes[offset..].starts_with(pattern))
        .collect();
    assert!(
        !offsets.is_empty(),
        "{name} does not contain {}",
        pattern.escape_ascii()
    );
    for offset in offsets {
        bytes[offset..offset + pattern.len()].copy_from_slice(replacement.as_ref());
    }
    bytes
}

/// Creates a temporary directory that contains `files`, each a relative path and its contents.
pub fn create_directory_with_files(files: &[(&str, &[u8])]) -> TempDir {
    let directory = tempfile::tempdir().unwrap();
    for (relative_path, contents) in files {
        write_file(&directory.path().join(relative_path), contents);
    }
    directory
}

/// Writes `contents` to `path`, and creates its parent directories if they do not exist.
pub fn write_file(path: &Path, contents: &[u8]) {
    std::fs::create_dir_all(path.parent().unwrap()).unwrap();
    std::fs::write(path, contents).unwrap();
}
