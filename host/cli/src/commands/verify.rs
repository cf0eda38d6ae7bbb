//! `wend verify`.

use crate::exit::ExitStatus;
use crate::storage::StorageArgs;
use crate::terminal::{escape_controls, print_json, print_line};
use anyhow::Result;
use wend_host::Verified;

#[derive(clap::Args)]
pub struct VerifyArgs {
    #[command(flatten)]
    storage: StorageArgs,
    /// Print the report as JSON.
    #[arg(long)]
    json: bool,
}

pub fn verify_store(args: VerifyArgs) -> Result<ExitStatus> {
    let report = wend_host::verify(&*args.storage.open_snapshot()?)?;
    if args.json {
        print_json(&report)?;
    } else {
        print_report(&report)?;
    }
    Ok(match report.wrong {
        0 => ExitStatus::Success,
        _ => ExitStatus::Failure,
    })
}

fn print_report(report: &Verified) -> Result<()> {
    for problem in &report.problems {
        print_line(escape_controls(problem))?;
    }
    let state = if report.wrong == 0 { "consistent" } else { "corrupt" };
    print_line(format_args!(
        "The store is {state}. Instances: {}. Rows: {}. Problems: {}.",
        report.instances, report.rows, report.wrong
    ))
}
