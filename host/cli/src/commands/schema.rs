//! `wend schema`.

use crate::config::ConfigArgs;
use crate::exit::ExitStatus;
use crate::terminal::print_json;
use anyhow::Result;
use wend_host::definition::editor_schema;

#[derive(clap::Args)]
pub struct SchemaArgs {
    #[command(flatten)]
    config: ConfigArgs,
}

pub fn print_schema(args: SchemaArgs) -> Result<ExitStatus> {
    let plugins = args.config.load_library()?.plugins();
    print_json(&editor_schema(&plugins))?;
    Ok(ExitStatus::Success)
}
