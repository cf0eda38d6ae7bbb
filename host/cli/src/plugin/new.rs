//! `wend plugin new`.

use super::sdk;
use crate::scaffold;
use crate::terminal::quote_for_shell;
use anyhow::{Result, ensure};
use std::path::PathBuf;
use wend_host::Host;

#[derive(clap::Args)]
pub struct NewArgs {
    /// The directory to create. Its last component is the name of the plugin and of its first activity.
    name: PathBuf,
    /// The kind of activity to generate.
    #[arg(long, value_enum, default_value = "task")]
    template: Template,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Template {
    /// A function that performs side effects.
    Task,
    /// Control flow that contains steps.
    Composite,
}

macro_rules! list_template_files {
    ($template:literal) => {
        [
            ("Cargo.toml", include_str!("../../templates/plugin/manifest.toml")),
            (".gitignore", include_str!("../../templates/plugin/gitignore")),
            (
                "src/lib.rs",
                include_str!(concat!("../../templates/", $template, "/lib.rs")),
            ),
            (
                "sample.yaml",
                include_str!(concat!("../../templates/", $template, "/sample.yaml")),
            ),
            (
                "sample.test.yaml",
                include_str!(concat!("../../templates/", $template, "/sample.test.yaml")),
            ),
        ]
    };
}

pub fn create_plugin(
    NewArgs {
        name: directory,
        template,
    }: NewArgs,
) -> Result<()> {
    let name = directory.file_name().unwrap_or_default().to_string_lossy();
    validate_plugin_name(&name)?;
    let is_available = !directory.exists() || directory.read_dir().is_ok_and(|mut entries| entries.next().is_none());
    ensure!(
        is_available,
        "{} already exists; choose another name",
        directory.display()
    );
    let files = match template {
        Template::Task => list_template_files!("task"),
        Template::Composite => list_template_files!("composite"),
    };
    for (relative_path, contents) in files {
        scaffold::create_file(&directory.join(relative_path), &contents.replace("NAME", &name))?;
    }
    sdk::write_sdk(&directory)?;
    let quote_path = |file: &str| quote_for_shell(directory.join(file).to_string_lossy().trim_end_matches('/'));
    eprintln!("Created {}. Next:\n", quote_path("src/lib.rs"));
    eprintln!("  cargo test --manifest-path {}", quote_path("Cargo.toml"));
    eprintln!("  wend plugin build {} --out plugins", quote_path(""));
    eprintln!("  wend run {} --plugins plugins", quote_path("sample.yaml"));
    eprintln!("  wend test {} --plugins plugins", quote_path(""));
    Ok(())
}

fn validate_plugin_name(name: &str) -> Result<()> {
    let is_word = |word: &str| !word.is_empty() && word.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9'));
    ensure!(
        name.len() <= 64 && name.starts_with(char::is_alphabetic) && name.split(['-', '_']).all(is_word),
        "{name:?} is not a valid plugin name; use up to 64 lower-case letters, digits and hyphens, as in `send-mail`"
    );
    let builtin_plugins = Host::builder().library()?.plugins();
    let is_reserved = wend_host::definition::STEP_KEYS.contains(&name)
        || name.starts_with("wend-")
        || builtin_plugins.find(name).next().is_some()
        || builtin_plugins.iter().any(|plugin| plugin.descriptor().name == name);
    ensure!(!is_reserved, "the name `{name}` is reserved; choose another name");
    Ok(())
}
