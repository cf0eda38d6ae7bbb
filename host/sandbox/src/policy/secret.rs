//! Secrets. The host reads their values, and guests receive only placeholders.

use super::host_pattern::{Destination, HostPattern};
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use wend_engine::json::strip_byte_order_mark;

const MAX_SECRET_BYTES: usize = 16 << 10;

/// A value that workflows reference as `${secret.NAME}`, and the hosts that it may be sent to.
#[derive(Clone)]
#[non_exhaustive]
pub struct Secret {
    pub source: SecretSource,
    pub hosts: Vec<HostPattern>,
    /// Whether the value may be sent without TLS to a host other than loopback.
    pub plain_http: bool,
}

/// The source of a secret's value. It is read for each request, so a file can be replaced while the host runs.
#[derive(Clone)]
#[non_exhaustive]
pub enum SecretSource {
    /// The name of an environment variable.
    Env(String),
    /// The path of a file. A byte order mark and trailing line breaks are not part of the value.
    File(PathBuf),
    Value(String),
}

/// The reason that a secret has no usable value. `location` names the variable or file, and never contains the value.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum SecretError {
    #[error("the variable {name} is not set")]
    VariableNotSet { name: String },
    #[error("{} cannot be read: {cause}", .path.display())]
    UnreadableFile { path: PathBuf, cause: io::Error },
    #[error("{location} exceeds the size limit of {} KiB", MAX_SECRET_BYTES >> 10)]
    TooLarge { location: String },
    #[error("{location} is not UTF-8")]
    NotUtf8 { location: String },
    #[error("{location} is empty")]
    Empty { location: String },
}

impl Secret {
    /// Creates a secret that may be sent only to `hosts`, and only over TLS or loopback.
    pub fn new(source: SecretSource, hosts: Vec<HostPattern>) -> Self {
        Self {
            source,
            hosts,
            plain_http: false,
        }
    }

    /// Reads and validates the value, without returning it.
    ///
    /// # Errors
    /// The value is missing, unreadable, empty, over 16 KiB or not UTF-8.
    pub fn check(&self) -> Result<(), SecretError> {
        self.read_value().map(drop)
    }

    pub(crate) fn is_bound_to(&self, destination: &Destination) -> bool {
        self.hosts.iter().any(|host| host.matches_destination(destination))
    }

    pub(crate) fn read_value(&self) -> Result<String, SecretError> {
        let bytes = self.source.read_bytes()?;
        let location = self.source.describe_location();
        if bytes.len() > MAX_SECRET_BYTES {
            return Err(SecretError::TooLarge { location });
        }
        let Ok(text) = str::from_utf8(&bytes) else {
            return Err(SecretError::NotUtf8 { location });
        };
        match strip_byte_order_mark(text).trim_end_matches(['\r', '\n']) {
            "" => Err(SecretError::Empty { location }),
            value => Ok(value.into()),
        }
    }
}

impl SecretSource {
    fn read_bytes(&self) -> Result<Vec<u8>, SecretError> {
        match self {
            Self::Env(name) => match std::env::var_os(name) {
                Some(value) => Ok(value.into_encoded_bytes()),
                None => Err(SecretError::VariableNotSet { name: name.clone() }),
            },
            Self::File(path) => read_secret_file(path).map_err(|cause| SecretError::UnreadableFile {
                path: path.clone(),
                cause,
            }),
            Self::Value(value) => Ok(value.clone().into_bytes()),
        }
    }

    fn describe_location(&self) -> String {
        match self {
            Self::Env(name) => format!("the variable {name}"),
            Self::File(path) => path.display().to_string(),
            Self::Value(_) => "the configured value".into(),
        }
    }
}

/// Reads at most one byte more than `MAX_SECRET_BYTES`, which is enough to detect an oversized file.
fn read_secret_file(path: &Path) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    let file = std::fs::File::open(path)?;
    file.take(MAX_SECRET_BYTES as u64 + 1).read_to_end(&mut bytes)?;
    Ok(bytes)
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::assert_matches;

    #[test]
    fn check_returns_a_variant_for_each_unusable_value() {
        let check_source = |source| Secret::new(source, Vec::new()).check();
        let directory = tempfile::tempdir().unwrap();
        let path = directory.path().join("key");

        let unset_variable = SecretSource::Env("WEND_UNSET_TEST_VARIABLE".into());
        assert_matches!(check_source(unset_variable), Err(SecretError::VariableNotSet { .. }));
        let file = SecretSource::File(path.clone());
        assert_matches!(check_source(file.clone()), Err(SecretError::UnreadableFile { .. }));
        std::fs::write(&path, b"\xff").unwrap();
        assert_matches!(check_source(file.clone()), Err(SecretError::NotUtf8 { .. }));
        std::fs::write(&path, "\u{feff}\r\n").unwrap();
        assert_matches!(check_source(file.clone()), Err(SecretError::Empty { .. }));
        std::fs::write(&path, "x".repeat(MAX_SECRET_BYTES + 1)).unwrap();
        assert_matches!(check_source(file.clone()), Err(SecretError::TooLarge { .. }));
        std::fs::write(&path, "x".repeat(MAX_SECRET_BYTES)).unwrap();
        assert_matches!(check_source(file), Ok(()));
    }
}
