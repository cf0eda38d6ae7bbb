//! `wend check`.

use crate::config::ConfigArgs;
use crate::exit::{ExitStatus, report_error};
use crate::terminal::{has_colour, print_json};
use anyhow::Result;
use std::path::{Path, PathBuf};
use wend_host::definition::Report;
use wend_host::{Error, Json, Library, check_configuration, files, json};

#[derive(clap::Args)]
pub struct CheckArgs {
    /// The workflow files, in YAML or JSON.
    #[arg(required = true)]
    files: Vec<PathBuf>,
    #[command(flatten)]
    config: ConfigArgs,
    /// Print the diagnostics to stdout as JSON.
    #[arg(long)]
    json: bool,
}

pub fn check_workflows(mut args: CheckArgs) -> Result<ExitStatus> {
    let library = args.config.load_library()?;
    // `wend check *.yaml` also matches the scenario files in the same directory.
    let has_workflow_file = args.files.iter().any(|path| !files::is_scenario(path));
    if has_workflow_file {
        args.files.retain(|path| !files::is_scenario(path));
    }

    let mut diagnostics = Vec::<Json>::new();
    let mut status = ExitStatus::Success;
    for path in &args.files {
        let file_name = path.display().to_string();
        let report = match check_file(path, &library, &args.config) {
            Ok(report) => report,
            Err(error) => {
                diagnostics.push(json!({"file": file_name, "severity": "error", "message": error.to_string()}));
                status = report_error(error.into());
                continue;
            }
        };
        if report.has_errors() {
            status = status.max(ExitStatus::InvalidInput);
        }
        if args.json {
            diagnostics.extend(report.to_json());
        } else if report.problems.is_empty() {
            eprintln!("{file_name}: ok");
        } else {
            eprintln!("{}\n", report.render(has_colour()));
        }
    }
    if args.json {
        print_json(&diagnostics)?;
    }
    Ok(status)
}

/// Returns the diagnostics of the workflow at `path`, or an error if the file cannot be read.
fn check_file(path: &Path, library: &Library, config: &ConfigArgs) -> Result<Report, Error> {
    let source = files::read_source(path)?;
    match library.check(&path.display().to_string(), &source) {
        Ok(definition) if config.has_configuration() => Ok(check_configuration(&definition)),
        Ok(definition) => Ok(definition.report),
        Err(Error::Definition(report)) => Ok(*report),
        Err(error) => Err(error),
    }
}
