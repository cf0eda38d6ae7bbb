//! Compiles a plugin's crate with Cargo.

use crate::exit::OperationError;
use anyhow::{Context, Result, bail, ensure};
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

/// A `compiler-artifact` message of Cargo's JSON output.
#[derive(serde::Deserialize)]
struct ArtifactMessage {
    manifest_path: PathBuf,
    filenames: Vec<PathBuf>,
}

/// Builds the crate in `crate_directory` for `target`, with diagnostics on stderr. Returns the path of its `.wasm` file.
pub fn build_crate(crate_directory: &Path, target: &str) -> Result<PathBuf> {
    let Ok(manifest_path) = crate_directory.join("Cargo.toml").canonicalize() else {
        bail!(
            "{} has no Cargo.toml; create a plugin with `wend plugin new NAME`",
            crate_directory.display()
        );
    };
    let library_directory = run_tool(
        "rustc",
        crate_directory,
        &["--print", "target-libdir", "--target", target],
    )?;
    ensure!(
        Path::new(library_directory.trim()).is_dir(),
        "the Rust target {target} is not installed; add it with `rustup target add {target}`"
    );
    let arguments = [
        "build",
        "--lib",
        "--release",
        "--target",
        target,
        "--message-format=json-render-diagnostics",
    ];
    let messages = run_tool("cargo", crate_directory, &arguments)?;
    for line in messages.lines() {
        let Ok(artifact) = serde_json::from_str::<ArtifactMessage>(line) else {
            continue;
        };
        let is_plugin_crate = artifact
            .manifest_path
            .canonicalize()
            .is_ok_and(|path| path == manifest_path);
        if is_plugin_crate && let Some(path) = artifact.filenames.into_iter().find(|path| has_wasm_extension(path)) {
            return Ok(path);
        }
    }
    bail!(
        "{} produces no .wasm file; add `crate-type = [\"cdylib\"]` under [lib]",
        manifest_path.display()
    )
}

pub fn has_wasm_extension(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension == "wasm")
}

/// Runs `tool` in `crate_directory`, whose toolchain and configuration then apply, and returns its stdout. The
/// environment variables `CARGO` and `RUSTC` override the program.
fn run_tool(tool: &str, crate_directory: &Path, arguments: &[&str]) -> Result<String> {
    let program = std::env::var_os(tool.to_uppercase()).unwrap_or_else(|| OsString::from(tool));
    let output = Command::new(program)
        .args(arguments)
        .current_dir(crate_directory)
        .stderr(Stdio::inherit())
        .output()
        .with_context(|| format!("cannot run `{tool}`; building a plugin needs Rust, from https://rustup.rs"))?;
    ensure!(
        output.status.success(),
        OperationError(format!("failed to build {}", crate_directory.display()))
    );
    Ok(String::from_utf8_lossy_owned(output.stdout))
}
