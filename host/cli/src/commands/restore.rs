//! `wend restore`.

use crate::exit::ExitStatus;
use crate::storage::StorageArgs;
use anyhow::{Context, Result};
use std::fs::File;
use std::io::BufReader;
use std::path::PathBuf;

#[derive(clap::Args)]
pub struct RestoreArgs {
    /// A file that `wend backup` wrote.
    file: PathBuf,
    #[command(flatten)]
    storage: StorageArgs,
}

pub fn restore_backup(args: RestoreArgs) -> Result<ExitStatus> {
    let get_file_name = || args.file.display().to_string();
    let backup = BufReader::new(File::open(&args.file).with_context(get_file_name)?);
    let store = args.storage.open_store()?;
    let row_count = wend_host::restore(&*store, backup).with_context(get_file_name)?;
    eprintln!("restored {row_count} rows; run `wend serve` on this store to resume its instances");
    Ok(ExitStatus::Success)
}
