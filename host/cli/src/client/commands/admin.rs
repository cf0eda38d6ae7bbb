//! `wend gc` and `wend backup`.

use crate::client::connection::ConnectionArgs;
use crate::client::output::OutputArgs;
use crate::terminal::print_line;
use anyhow::{Context, Result, ensure};
use indicatif::{HumanBytes, ProgressBar, ProgressStyle};
use reqwest::Method;
use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};
use tempfile::NamedTempFile;
use wend_host::Collected;

#[derive(clap::Args)]
pub struct GcArgs {
    #[command(flatten)]
    output: OutputArgs,
    #[command(flatten)]
    connection: ConnectionArgs,
}

pub async fn collect_garbage(args: GcArgs) -> Result<()> {
    let counts: Collected = args.connection.create_client()?.post_json(&["gc"], None).await?;
    args.output.print_result(&counts, |counts| {
        print_line(format_args!(
            "deleted {} instances, {} workflow versions and {} plugin versions",
            counts.instances, counts.workflows, counts.plugins
        ))
    })
}

#[derive(clap::Args)]
pub struct BackupArgs {
    /// The file to write. An existing file is replaced only after the backup is complete.
    file: PathBuf,
    #[command(flatten)]
    connection: ConnectionArgs,
}

pub async fn download_backup(args: BackupArgs) -> Result<()> {
    let client = args.connection.create_client()?;
    let path = &args.file;
    let get_file_name = || path.display().to_string();
    ensure!(
        !path.exists() || path.is_file(),
        "{} is not a regular file",
        path.display()
    );
    let mut temporary_file = NamedTempFile::new_in(get_parent_directory(path)).with_context(get_file_name)?;

    let mut response = client
        .send_request(client.build_request(Method::GET, &["backup"], &[]))
        .await?;
    let progress = ProgressBar::new_spinner().with_style(ProgressStyle::with_template("{spinner} {bytes}")?);
    while let Some(chunk) = response
        .chunk()
        .await
        .map_err(|error| client.describe_transport_error(error))?
    {
        temporary_file.write_all(&chunk).with_context(get_file_name)?;
        progress.inc(chunk.len() as u64);
    }
    persist_file(temporary_file, path).with_context(get_file_name)?;
    progress.finish_and_clear();
    eprintln!("wrote {} to {}", HumanBytes(progress.position()), path.display());
    Ok(())
}

/// Syncs `file`, renames it to `path`, and syncs the directory.
fn persist_file(file: NamedTempFile, path: &Path) -> Result<()> {
    file.as_file().sync_all()?;
    file.persist(path)?;
    File::open(get_parent_directory(path))?.sync_all()?;
    Ok(())
}

fn get_parent_directory(path: &Path) -> &Path {
    match path.parent() {
        Some(parent) if !parent.as_os_str().is_empty() => parent,
        _ => Path::new("."),
    }
}
