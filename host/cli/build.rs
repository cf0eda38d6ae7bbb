//! Embeds the SDK's sources, which `wend plugin new` copies into each plugin.
//!
//! `wend-sdk` publishes its source directories as `links` metadata, so this works from a checkout and from a registry.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::{env, fs, io};

/// File contents, by path relative to the root of the copy.
type SourceFiles = BTreeMap<String, String>;

fn main() -> io::Result<()> {
    let sdk_directory = get_path_variable("DEP_WEND_SDK_SOURCE_DIRECTORY");
    let macros_directory = get_path_variable("DEP_WEND_SDK_MACROS_DIRECTORY");
    let mut files = SourceFiles::new();
    files.insert("Cargo.toml".into(), read_manifest(&sdk_directory)?);
    files.insert("macros/Cargo.toml".into(), read_manifest(&macros_directory)?);
    collect_sources(&sdk_directory.join("src"), "src", &mut files)?;
    collect_sources(&sdk_directory.join("wit"), "wit", &mut files)?;
    collect_sources(&macros_directory.join("src"), "macros/src", &mut files)?;
    // The `Debug` output of a list of string pairs is a Rust array literal.
    let literal = format!("&{:?}", Vec::from_iter(files));
    fs::write(get_path_variable("OUT_DIR").join("sdk.rs"), literal)
}

fn get_path_variable(name: &str) -> PathBuf {
    let path = env::var_os(name).unwrap_or_else(|| panic!("Cargo did not set the environment variable {name}"));
    path.into()
}

/// Reads the manifest of `crate_directory` without its `links` key, which requires the build script that the copy omits.
fn read_manifest(crate_directory: &Path) -> io::Result<String> {
    // `cargo package` removes the `path` of dependencies from Cargo.toml, and keeps the original file.
    let mut path = crate_directory.join("Cargo.toml.orig");
    if !path.exists() {
        path.set_file_name("Cargo.toml");
    }
    println!("cargo::rerun-if-changed={}", path.display());
    let manifest = fs::read_to_string(path)?;
    Ok(manifest
        .split_inclusive('\n')
        .filter(|line| !line.starts_with("links ="))
        .collect())
}

/// Adds the Rust and WIT files under `directory` to `files`, with paths that start with `prefix`.
fn collect_sources(directory: &Path, prefix: &str, files: &mut SourceFiles) -> io::Result<()> {
    println!("cargo::rerun-if-changed={}", directory.display());
    for entry in fs::read_dir(directory)? {
        let entry = entry?;
        let path = entry.path();
        let relative_path = format!("{prefix}/{}", entry.file_name().display());
        if path.is_dir() {
            collect_sources(&path, &relative_path, files)?;
        } else if path
            .extension()
            .is_some_and(|extension| extension == "rs" || extension == "wit")
        {
            files.insert(relative_path, fs::read_to_string(path)?);
        }
    }
    Ok(())
}
