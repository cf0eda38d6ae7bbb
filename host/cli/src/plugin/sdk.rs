//! Vendors the SDK into a plugin's crate, so that the plugin builds with plain Cargo on any machine.

use crate::scaffold;
use anyhow::{Context, Result, ensure};
use std::fs;
use std::path::{Path, PathBuf};

const SDK_DIRECTORY_NAME: &str = "wend-sdk";

/// The relative path and the contents of each file. `build.rs` generates the list.
const SDK_FILES: &[(&str, &str)] = include!(concat!(env!("OUT_DIR"), "/sdk.rs"));

#[derive(clap::Args)]
pub struct UpdateSdkArgs {
    /// The directory of the plugin's crate.
    #[arg(default_value = ".")]
    dir: PathBuf,
}

pub fn update_sdk(UpdateSdkArgs { dir: plugin_directory }: UpdateSdkArgs) -> Result<()> {
    let sdk_directory = plugin_directory.join(SDK_DIRECTORY_NAME);
    ensure!(
        sdk_directory.join("Cargo.toml").is_file(),
        "{} is missing; pass a directory that `wend plugin new` created",
        sdk_directory.display()
    );
    let staging_directory =
        tempfile::tempdir_in(&plugin_directory).with_context(|| plugin_directory.display().to_string())?;
    write_sdk(staging_directory.path())?;
    fs::rename(&sdk_directory, staging_directory.path().join("old"))?;
    fs::rename(staging_directory.path().join(SDK_DIRECTORY_NAME), &sdk_directory)?;
    eprintln!(
        "{} is now version {}",
        sdk_directory.display(),
        env!("CARGO_PKG_VERSION")
    );
    Ok(())
}

/// Writes the SDK to its subdirectory of `plugin_directory`.
pub fn write_sdk(plugin_directory: &Path) -> Result<()> {
    let sdk_directory = plugin_directory.join(SDK_DIRECTORY_NAME);
    for (relative_path, contents) in SDK_FILES {
        scaffold::create_file(&sdk_directory.join(relative_path), contents)?;
    }
    Ok(())
}
