//! `wend test`.

use crate::config::ConfigArgs;
use crate::exit::{ExitStatus, report_error};
use crate::terminal::{escape_controls, escape_lines, print_line};
use anyhow::{Result, ensure};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use wend_host::scenario::Scenario;
use wend_host::{Host, Library, MemoryStore};

#[derive(clap::Args)]
pub struct TestArgs {
    /// Scenario files, or directories to search for `*.test.yaml`.
    #[arg(default_value = ".")]
    paths: Vec<PathBuf>,
    #[command(flatten)]
    config: ConfigArgs,
    /// Run only the scenarios whose names contain TEXT.
    #[arg(long, value_name = "TEXT", default_value = "", hide_default_value = true)]
    filter: String,
    /// Save and reload the instance, with new guests, between calls. This detects state that a plugin fails to save.
    #[arg(long)]
    reload: bool,
    /// Send the HTTP requests of steps that have no stub. By default, such a request fails its scenario.
    #[arg(long)]
    live: bool,
}

pub fn run_scenarios(args: TestArgs) -> Result<ExitStatus> {
    let library = args.config.load_trusted_library()?;
    let mut scenario_files = Vec::new();
    for path in &args.paths {
        scenario_files.extend(Scenario::find(path)?);
    }

    // One status for each scenario, and one for each file that fails to load.
    let mut statuses = Vec::new();
    for path in &scenario_files {
        let scenarios = match Scenario::load(path) {
            Ok(scenarios) => scenarios,
            Err(error) => {
                statuses.push(report_error(error.into()));
                continue;
            }
        };
        for scenario in scenarios.iter().filter(|scenario| scenario.name.contains(&args.filter)) {
            statuses.push(run_scenario(scenario, path, &library, &args)?);
        }
    }
    ensure!(
        !statuses.is_empty(),
        "no scenario was found; scenario files are named like `order.test.yaml`"
    );
    let passed_count = statuses.iter().filter(|status| **status == ExitStatus::Success).count();
    let failed_count = statuses.len() - passed_count;
    print_line(format_args!("{passed_count} passed, {failed_count} failed"))?;
    Ok(statuses.into_iter().fold(ExitStatus::Success, ExitStatus::max))
}

/// Runs `scenario`, which was loaded from `path`, and prints its result.
fn run_scenario(scenario: &Scenario, path: &Path, library: &Arc<Library>, args: &TestArgs) -> Result<ExitStatus> {
    let builder = Host::builder()
        .with_library(library.clone())
        .reload_between_calls(args.reload);
    let result = if args.live {
        scenario.run_live(builder, MemoryStore::default())
    } else {
        scenario.run(builder, MemoryStore::default())
    };
    let title = escape_controls(format_args!("{}: {}", path.display(), scenario.name));
    match result {
        Ok(mismatches) if mismatches.is_empty() => {
            print_line(format_args!("ok      {title}"))?;
            Ok(ExitStatus::Success)
        }
        Ok(mismatches) => {
            print_line(format_args!(
                "FAILED  {title}\n\n{}\n",
                escape_lines(&mismatches.join("\n"))
            ))?;
            Ok(ExitStatus::Failure)
        }
        Err(error) => {
            print_line(format_args!("FAILED  {title}"))?;
            Ok(report_error(error.into()))
        }
    }
}
