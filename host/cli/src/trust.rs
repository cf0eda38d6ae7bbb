//! The list of directories whose `wend.toml` may use the user's environment variables and files.

use crate::terminal::escape_controls;
use anyhow::{Context, Result, bail, ensure};
use std::io::{ErrorKind, IsTerminal};
use std::path::{Path, PathBuf};
use wend_host::Digest;

/// Trusts `directory`, and returns its canonical path.
pub fn trust_directory(directory: &Path) -> Result<PathBuf> {
    let entry = TrustEntry::from_directory(directory)?;
    entry.create_marker()?;
    Ok(entry.directory)
}

/// Revokes the trust in `directory`, and returns its canonical path.
pub fn revoke_trust(directory: &Path) -> Result<PathBuf> {
    let entry = TrustEntry::from_directory(directory)?;
    entry.remove_marker()?;
    Ok(entry.directory)
}

/// Succeeds if the user trusts the current directory, or agrees to at a prompt.
/// `access` has one line for each variable, file and directory that the directory's `wend.toml` uses.
pub fn require_trust(access: &[String]) -> Result<()> {
    let entry = TrustEntry::from_directory(Path::new("."));
    if entry.as_ref().is_ok_and(|entry| entry.marker_file.is_file()) {
        return Ok(());
    }
    let access_list = format_access_list(access);
    let summary = format!("this directory is not trusted, and its wend.toml would{access_list}");
    let is_interactive = std::io::stdin().is_terminal() && std::io::stderr().is_terminal();
    if !is_interactive {
        bail!("{summary}\nreview the file, then run `wend trust` or pass `--config wend.toml`");
    }
    eprint!("warning: {summary}\nTrust this directory from now on? [y/N] ");
    let mut response = String::new();
    std::io::stdin().read_line(&mut response)?;
    let is_accepted = matches!(response.trim().to_ascii_lowercase().as_str(), "y" | "yes");
    ensure!(is_accepted, "this directory is not trusted, so nothing was run");
    entry?.create_marker()
}

/// Formats `access` as a list that continues the current line.
pub fn format_access_list(access: &[String]) -> String {
    access
        .iter()
        .map(|line| format!("\n  - {}", escape_controls(line)))
        .collect()
}

/// Each trusted directory has its own file, so concurrent commands need no lock and a path needs no escaping.
struct TrustEntry {
    /// The canonical path of the directory to trust.
    directory: PathBuf,
    /// Exists while `directory` is trusted. Its name is the hash of that path, and its content is the path.
    marker_file: PathBuf,
}

impl TrustEntry {
    fn from_directory(directory: &Path) -> Result<Self> {
        let directory = directory
            .canonicalize()
            .with_context(|| format!("cannot open {}", directory.display()))?;
        ensure!(directory.is_dir(), "{} is not a directory", directory.display());
        let file_name = Digest::of(directory.as_os_str().as_encoded_bytes()).to_string();
        Ok(Self {
            marker_file: get_trust_directory()?.join(file_name),
            directory,
        })
    }

    fn create_marker(&self) -> Result<()> {
        let content = [self.directory.as_os_str().as_encoded_bytes(), b"\n"].concat();
        std::fs::create_dir_all(get_trust_directory()?)
            .and_then(|()| std::fs::write(&self.marker_file, content))
            .with_context(|| format!("cannot write {}", self.marker_file.display()))
    }

    fn remove_marker(&self) -> Result<()> {
        match std::fs::remove_file(&self.marker_file) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
            result => result.with_context(|| format!("cannot remove {}", self.marker_file.display())),
        }
    }
}

/// Ignores a relative `XDG_CONFIG_HOME` or `HOME`, which would let a checkout supply its own trust list.
fn get_trust_directory() -> Result<PathBuf> {
    let candidates = [
        std::env::var_os("XDG_CONFIG_HOME").map(PathBuf::from),
        std::env::home_dir().map(|home| home.join(".config")),
    ];
    let config_home = candidates.into_iter().flatten().find(|path| path.is_absolute());
    let config_home = config_home.context("neither XDG_CONFIG_HOME nor HOME is an absolute path")?;
    Ok(config_home.join("wend/trusted"))
}
