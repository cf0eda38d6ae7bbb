//! `wend graph`.

use crate::config::ConfigArgs;
use crate::exit::ExitStatus;
use crate::terminal::print_line;
use anyhow::{Result, anyhow};
use std::path::PathBuf;
use wend_host::files;

#[derive(clap::Args)]
pub struct GraphArgs {
    /// The workflow file, in YAML or JSON.
    file: PathBuf,
    #[command(flatten)]
    config: ConfigArgs,
}

pub fn print_diagram(args: GraphArgs) -> Result<ExitStatus> {
    let source = files::read_source(&args.file)?;
    let library = args.config.load_library()?;
    let definition = library.check(&args.file.display().to_string(), &source)?;
    let svg = wend_web::diagram::render_standalone_svg(&definition).map_err(|problem| anyhow!(problem.message))?;
    print_line(svg)?;
    Ok(ExitStatus::Success)
}
