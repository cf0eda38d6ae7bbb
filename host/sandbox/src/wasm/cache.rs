//! The disk cache of compiled components. They are native code, so only the current user may write to the directory.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{self, Write};
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};
use wasmtime::{Engine, component::Component};
use wend_engine::Digest;

const CODE_EXTENSION: &str = "cwasm";
const DESCRIPTOR_EXTENSION: &str = "json";
const GROUP_OR_OTHER_WRITE_BITS: u32 = 0o022;

#[derive(Debug, thiserror::Error)]
pub enum CacheError {
    #[error("{} is writable by other users", .0.display())]
    WritableByOthers(PathBuf),
    #[error(transparent)]
    Io(#[from] io::Error),
}

pub struct CompileCache {
    directory: PathBuf,
}

impl CompileCache {
    /// Opens or creates the subdirectory of `root` for this version of Wend and this configuration of `engine`.
    pub fn open(root: &Path, engine: &Engine) -> Result<Self, CacheError> {
        let mut hasher = DefaultHasher::new();
        (engine.precompile_compatibility_hash(), env!("CARGO_PKG_VERSION")).hash(&mut hasher);
        let directory = root.join(format!("compiled-{:016x}", hasher.finish()));
        std::fs::DirBuilder::new()
            .recursive(true)
            .mode(0o700)
            .create(&directory)?;
        // The owner of a new file is the effective user.
        let current_user_id = tempfile::tempfile_in(&directory)?.metadata()?.uid();
        for path in [root, &directory] {
            let metadata = path.metadata()?;
            if metadata.uid() != current_user_id || metadata.mode() & GROUP_OR_OTHER_WRITE_BITS != 0 {
                return Err(CacheError::WritableByOthers(path.into()));
            }
        }
        Ok(Self { directory })
    }

    #[expect(unsafe_code, reason = "wasmtime cannot validate native code")]
    pub fn load_code(&self, engine: &Engine, digest: Digest) -> Option<Component> {
        // SAFETY: only `store_code` writes this file. It writes wasmtime's own output, syncs it, and renames it.
        unsafe { Component::deserialize_file(engine, self.get_path(digest, CODE_EXTENSION)) }.ok()
    }

    pub fn store_code(&self, digest: Digest, component: &Component) {
        let path = self.get_path(digest, CODE_EXTENSION);
        if let Err(error) = component
            .serialize()
            .and_then(|code| Ok(self.write_file_atomically(&path, &code)?))
        {
            tracing::warn!("writing the compiled plugin {} failed: {error}", path.display());
        }
    }

    /// Returns the cached result of the component's `describe` export, if its code is also cached.
    pub fn load_descriptor(&self, digest: Digest) -> Option<String> {
        if !self.get_path(digest, CODE_EXTENSION).exists() {
            return None;
        }
        std::fs::read_to_string(self.get_path(digest, DESCRIPTOR_EXTENSION)).ok()
    }

    pub fn store_descriptor(&self, digest: Digest, descriptor_json: &str) {
        let path = self.get_path(digest, DESCRIPTOR_EXTENSION);
        if let Err(error) = self.write_file_atomically(&path, descriptor_json.as_bytes()) {
            tracing::warn!("writing the plugin descriptor {} failed: {error}", path.display());
        }
    }

    fn get_path(&self, digest: Digest, extension: &str) -> PathBuf {
        self.directory.join(format!("{digest}.{extension}"))
    }

    fn write_file_atomically(&self, path: &Path, contents: &[u8]) -> io::Result<()> {
        let mut file = tempfile::NamedTempFile::new_in(&self.directory)?;
        file.write_all(contents)?;
        file.as_file().sync_data()?;
        file.persist(path)?;
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::assert_matches;
    use std::fs::{Permissions, set_permissions};
    use std::os::unix::fs::PermissionsExt;

    #[test]
    fn open_rejects_a_directory_that_other_users_can_write() {
        let root = tempfile::tempdir().unwrap();
        let engine = Engine::default();
        set_permissions(&root, Permissions::from_mode(0o755)).unwrap();
        let subdirectory = CompileCache::open(root.path(), &engine).unwrap().directory;
        for path in [root.path(), &subdirectory] {
            for mode in [0o770, 0o707] {
                set_permissions(path, Permissions::from_mode(mode)).unwrap();
                let error = CompileCache::open(root.path(), &engine).err();
                assert_matches!(error, Some(CacheError::WritableByOthers(reported_path)) if reported_path == path);
            }
            set_permissions(path, Permissions::from_mode(0o700)).unwrap();
        }
    }
}
