//! `wend trust`.

use crate::exit::ExitStatus;
use crate::terminal::escape_controls;
use crate::trust::{revoke_trust, trust_directory};
use anyhow::Result;
use std::path::PathBuf;

#[derive(clap::Args)]
pub struct TrustArgs {
    /// The directory to trust. Its subdirectories are not trusted.
    #[arg(value_name = "DIR", default_value = ".")]
    directory: PathBuf,
    /// Stop trusting the directory.
    #[arg(long)]
    revoke: bool,
}

pub fn update_trust(args: TrustArgs) -> Result<ExitStatus> {
    if args.revoke {
        let directory = revoke_trust(&args.directory)?;
        eprintln!("revoked  {}", escape_controls(directory.display()));
    } else {
        let directory = trust_directory(&args.directory)?;
        eprintln!("trusted  {}", escape_controls(directory.display()));
    }
    Ok(ExitStatus::Success)
}
