//! The `.wasm` files in the plugin directories, and the result of loading each.

use super::plugin_snapshot::LoadedComponent;
use crate::model::{InvalidRequest, Result};
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

#[derive(Default)]
pub(super) struct PluginFiles {
    files: BTreeMap<PathBuf, PluginFile>,
    /// Whether the directories have been read before.
    is_scanned: bool,
}

pub(super) struct PluginFile {
    fingerprint: crate::files::FileFingerprint,
    /// The last version of the file that loaded successfully.
    pub last_loaded: Option<LoadedComponent>,
    /// The error of the file's current version.
    pub load_error: Option<String>,
    pub existed_at_startup: bool,
}

impl PluginFiles {
    pub fn iter(&self) -> impl Iterator<Item = (&PathBuf, &PluginFile)> {
        self.files.iter()
    }

    /// Removes the files that are not in `listing`, and loads the new and modified ones with `load_file`. Returns
    /// whether any file has changed.
    pub fn apply_listing(
        &mut self,
        listing: BTreeMap<PathBuf, crate::files::FileFingerprint>,
        load_file: impl Fn(&Path) -> Result<LoadedComponent, String>,
    ) -> bool {
        let previous_count = self.files.len();
        self.files.retain(|path, _| listing.contains_key(path));
        let mut has_changed = self.files.len() != previous_count;
        for (path, fingerprint) in listing {
            if self
                .files
                .get(&path)
                .is_some_and(|file| file.fingerprint == fingerprint)
            {
                continue;
            }
            let mut file = PluginFile {
                fingerprint,
                last_loaded: None,
                load_error: None,
                existed_at_startup: !self.is_scanned,
            };
            if let Some(previous) = self.files.remove(&path) {
                file.last_loaded = previous.last_loaded;
                file.existed_at_startup = previous.existed_at_startup;
            }
            match load_file(&path) {
                Ok(loaded) => file.last_loaded = Some(loaded),
                Err(error) => file.load_error = Some(error),
            }
            self.files.insert(path, file);
            has_changed = true;
        }
        self.is_scanned = true;
        has_changed
    }
}

/// Lists the plugin files in `directories`, with their fingerprints.
pub(super) fn list_plugin_files(directories: &[PathBuf]) -> Result<BTreeMap<PathBuf, crate::files::FileFingerprint>> {
    let mut listing = BTreeMap::new();
    for directory in directories {
        let convert_error = |error: std::io::Error| InvalidRequest::UnreadablePluginDirectory {
            path: directory.display().to_string(),
            cause: error.to_string(),
        };
        for entry in std::fs::read_dir(directory).map_err(convert_error)? {
            let path = entry.map_err(convert_error)?.path();
            if is_plugin_file(&path) {
                let fingerprint = crate::files::read_fingerprint(&path);
                listing.insert(path, fingerprint);
            }
        }
    }
    Ok(listing)
}

fn is_plugin_file(path: &Path) -> bool {
    let file_name = path.file_name().unwrap_or_default();
    let is_hidden = file_name.as_encoded_bytes().starts_with(b".");
    !is_hidden && path.extension().unwrap_or_default().eq_ignore_ascii_case("wasm")
}
