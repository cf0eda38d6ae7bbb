//! `wend init`.

use crate::config::{CONFIG_FILE_NAME, read_private_access};
use crate::exit::ExitStatus;
use crate::scaffold::create_file;
use crate::terminal::{escape_controls, quote_for_shell};
use crate::trust::{format_access_list, trust_directory};
use anyhow::Result;
use std::path::{Path, PathBuf};

/// The relative path and the content of each file in a new project.
const PROJECT_FILES: [(&str, &str); 5] = [
    (CONFIG_FILE_NAME, include_str!("../../templates/project/wend.toml")),
    (".gitignore", include_str!("../../templates/project/gitignore")),
    ("plugins/.gitkeep", ""),
    (
        "workflows/hello.yaml",
        include_str!("../../templates/project/hello.yaml"),
    ),
    (
        "workflows/hello.test.yaml",
        include_str!("../../templates/project/hello.test.yaml"),
    ),
];

#[derive(clap::Args)]
pub struct InitArgs {
    /// The project directory. Existing files are not modified.
    #[arg(value_name = "DIR", default_value = ".")]
    directory: PathBuf,
}

pub fn create_project(InitArgs { directory }: InitArgs) -> Result<ExitStatus> {
    let has_existing_config = directory.join(CONFIG_FILE_NAME).symlink_metadata().is_ok();
    for (relative_path, content) in PROJECT_FILES {
        let path = directory.join(relative_path);
        if path.symlink_metadata().is_ok() {
            eprintln!("kept     {relative_path}");
        } else {
            create_file(&path, content)?;
            eprintln!("created  {relative_path}");
        }
    }
    match trust_directory(&directory) {
        Ok(canonical_directory) => {
            eprintln!("trusted  {}", escape_controls(canonical_directory.display()));
            if has_existing_config {
                report_existing_config(&canonical_directory);
            }
        }
        Err(error) => {
            let cause = escape_controls(format_args!("{error:#}"));
            eprintln!("warning: the directory is not trusted: {cause}");
        }
    }
    eprintln!("\nNext:\n");
    if directory.as_os_str() != "." {
        eprintln!("  cd {}", quote_for_shell(&directory.to_string_lossy()));
    }
    eprintln!("  wend run workflows/hello.yaml\n  wend test\n  wend plugin new greet");
    Ok(ExitStatus::Success)
}

/// Prints the access that trusting `directory` grants to its existing configuration, and the command that revokes it.
fn report_existing_config(directory: &Path) {
    match read_private_access(&directory.join(CONFIG_FILE_NAME)) {
        Ok(access) if access.is_empty() => return,
        Ok(access) => {
            let access_list = format_access_list(&access);
            eprintln!("\nwarning: the existing {CONFIG_FILE_NAME} can now{access_list}");
        }
        Err(error) => {
            let cause = escape_controls(format_args!("{error:#}"));
            eprintln!("\nwarning: the existing {CONFIG_FILE_NAME} is trusted, but cannot be read: {cause}");
        }
    }
    let argument = escape_controls(quote_for_shell(&directory.to_string_lossy()));
    eprintln!("To revoke this, run:\n  wend trust --revoke {argument}");
}
