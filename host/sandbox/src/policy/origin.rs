//! The source of a build. A plugin declares its own name, so the name alone does not authorize it to use a grant.

use serde::{Deserialize, Serialize};
use std::path::Path;

/// The source that a build was loaded from. It is stored with each pin, so the order of the variants is fixed.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Origin {
    /// The build is embedded in the host binary.
    BuiltIn,
    /// The path of a file in a plugin directory.
    File(String),
    Upload,
    /// The build was pinned by release 0.1.0, which did not record origins.
    Unrecorded,
}

/// The part of its plugin's grant that applies to a build, in ascending order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub enum GrantScope {
    Nothing,
    /// `http` and `operations`, but not `env` or `folders`.
    Remote,
    Full,
}

impl Origin {
    pub fn from_path(path: &Path) -> Self {
        Self::File(path.display().to_string())
    }

    /// The scope that a build of `plugin_name` from this origin has in a grant that lists no digest.
    pub fn get_grant_scope(&self, plugin_name: &str) -> GrantScope {
        match self {
            Self::BuiltIn | Self::Unrecorded => GrantScope::Full,
            Self::File(path) if has_file_name_prefix(Path::new(path), plugin_name) => GrantScope::Full,
            Self::File(_) => GrantScope::Nothing,
            Self::Upload => GrantScope::Remote,
        }
    }

    /// Returns the origin as it appears in error messages.
    pub fn as_str(&self) -> &str {
        match self {
            Self::BuiltIn => "built in",
            Self::File(path) => path,
            Self::Upload => "an upload",
            Self::Unrecorded => "the store",
        }
    }
}

/// Whether the file name starts with `plugin_name` as a whole word: `acme-2.wasm` does, and `acmecorp.wasm` does not.
fn has_file_name_prefix(path: &Path, plugin_name: &str) -> bool {
    let file_name = path.file_name().unwrap_or_default().to_string_lossy();
    file_name
        .strip_prefix(plugin_name)
        .is_some_and(|suffix| !suffix.starts_with(char::is_alphabetic))
}
