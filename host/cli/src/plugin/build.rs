//! `wend plugin build`.

use super::cargo::{self, has_wasm_extension};
use crate::terminal;
use anyhow::{Context, Result, anyhow, ensure};
use std::fs::{self, Permissions};
use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use tempfile::NamedTempFile;
use wend_host::{Host, Plugin, Plugins};

/// The magic number and the version of a core WebAssembly module. A component has another version.
const CORE_MODULE_HEADER: &[u8] = b"\0asm\x01\0\0\0";

#[derive(clap::Args)]
pub struct BuildArgs {
    /// The directory of the plugin's crate, or a `.wasm` file that another tool has built.
    #[arg(default_value = ".")]
    dir: PathBuf,
    /// The directory to write NAME.wasm to.
    #[arg(long, value_name = "DIR", default_value = "plugins")]
    out: PathBuf,
    /// The Rust target. With wasm32-unknown-unknown, tasks have no clock, HTTP or files.
    #[arg(long, default_value = "wasm32-wasip2", value_parser = ["wasm32-wasip2", "wasm32-unknown-unknown"])]
    target: String,
}

pub fn build_plugin(args: BuildArgs) -> Result<()> {
    let BuildArgs {
        dir: source_path,
        out: output_directory,
        target,
    } = args;
    let is_prebuilt = has_wasm_extension(&source_path) && !source_path.is_dir();
    let wasm_path = if is_prebuilt {
        source_path
    } else {
        cargo::build_crate(&source_path, &target)?
    };
    let describe_invalid_plugin = || format!("{} is not a plugin", wasm_path.display());
    let describe_write_error = || format!("cannot write to {}", output_directory.display());

    let wasm = fs::read(&wasm_path).with_context(|| wasm_path.display().to_string())?;
    let component = convert_to_component(wasm).with_context(describe_invalid_plugin)?;
    // A server that watches the directory ignores the hidden temporary file, and the rename is atomic.
    let temporary_file = write_temporary_file(&output_directory, &component).with_context(describe_write_error)?;
    let library = Host::builder().library()?;
    let inspected = library
        .inspect(temporary_file.path())
        .map_err(|problem| anyhow!(problem.cause));
    let plugin = inspected.with_context(describe_invalid_plugin)?;
    check_name_conflicts(&*plugin, &library.plugins())?;
    let output_path = output_directory.join(format!("{}.wasm", plugin.descriptor().name));
    temporary_file
        .persist(&output_path)
        .with_context(describe_write_error)?;
    terminal::print_line(output_path.display())
}

/// Rejects a `plugin` with the name of a built-in plugin, which a host would not load. Warns about each activity with
/// the name of a built-in activity, to which the unqualified name resolves.
fn check_name_conflicts(plugin: &dyn Plugin, builtin_plugins: &Plugins) -> Result<()> {
    let descriptor = plugin.descriptor();
    let plugin_name = &descriptor.name;
    for builtin in builtin_plugins
        .iter()
        .filter(|builtin| builtin.digest() != plugin.digest())
    {
        let builtin = builtin.descriptor();
        ensure!(
            builtin.name != *plugin_name,
            "a built-in plugin is named `{plugin_name}`; rename this plugin"
        );
        for activity in &descriptor.activities {
            let name = &activity.name;
            if builtin
                .activities
                .iter()
                .any(|builtin_activity| builtin_activity.name == *name)
            {
                eprintln!(
                    "warning: `{name}` is also built in, so workflows must write `{plugin_name}/{name}` to use this one"
                );
            }
        }
    }
    Ok(())
}

/// Wraps a core module as a component. Returns any other input unchanged, for the loader to validate.
fn convert_to_component(wasm: Vec<u8>) -> Result<Vec<u8>> {
    if !wasm.starts_with(CORE_MODULE_HEADER) {
        return Ok(wasm);
    }
    let component = wit_component::ComponentEncoder::default()
        .validate(true)
        .module(&wasm)
        .and_then(|encoder| encoder.encode());
    component.context("the module cannot be wrapped as a component; it may import only wend:activity and WASI 0.2")
}

fn write_temporary_file(directory: &Path, contents: &[u8]) -> std::io::Result<NamedTempFile> {
    fs::create_dir_all(directory)?;
    // The server may run as another user, so the mode comes from the umask instead of tempfile's 0600.
    let mut file = tempfile::Builder::new()
        .permissions(Permissions::from_mode(0o666))
        .tempfile_in(directory)?;
    file.write_all(contents)?;
    file.as_file().sync_all()?;
    Ok(file)
}
