//! Reads the configuration file, and creates errors that name a line and column in it.

use anyhow::{Error, Result, anyhow};
use serde::de::DeserializeOwned;
use std::fmt::Display;
use std::ops::Range;
use std::path::{Path, PathBuf};

pub const CONFIG_FILE_NAME: &str = "wend.toml";

pub struct ConfigFile {
    path: PathBuf,
    text: String,
}

/// Whether the current directory has a `wend.toml`.
pub fn has_default_config() -> bool {
    Path::new(CONFIG_FILE_NAME).symlink_metadata().is_ok()
}

impl ConfigFile {
    /// Reads `explicit_path`, which must exist. Without one, reads `./wend.toml`, which is treated as empty if absent.
    pub fn read_config(explicit_path: Option<&Path>) -> Result<Self> {
        let path = explicit_path.unwrap_or(Path::new(CONFIG_FILE_NAME));
        let text = if explicit_path.is_some() || has_default_config() {
            wend_host::files::read_source(path)?
        } else {
            String::new()
        };
        Ok(Self {
            path: path.into(),
            text,
        })
    }

    pub fn parse_contents<T: DeserializeOwned>(&self) -> Result<T> {
        toml::from_str(&self.text).map_err(|error| self.create_error(error.span().unwrap_or_default(), error.message()))
    }

    /// Returns an error at the start of `span`. It does not quote the line, which could contain a secret's value.
    pub fn create_error(&self, span: Range<usize>, cause: impl Display) -> Error {
        let preceding_text = &self.text[..self.text.floor_char_boundary(span.start)];
        let line = preceding_text.matches('\n').count() + 1;
        let line_prefix = preceding_text.rsplit('\n').next().unwrap_or_default();
        let column = line_prefix.chars().count() + 1;
        anyhow!("{}:{line}:{column}: {cause}", self.path.display())
    }
}
