//! `wend plugin`.

mod build;
mod cargo;
mod inspect;
mod new;
mod property_table;
mod sdk;

use crate::{exit::ExitStatus, terminal};
use anyhow::Result;

#[derive(clap::Args)]
pub struct PluginArgs {
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Create a Rust plugin, with a sample workflow and tests.
    New(new::NewArgs),
    /// Build a plugin, check that it loads, and write it to a directory.
    Build(build::BuildArgs),
    /// Show a plugin's activities, properties, needs and ABI version.
    Inspect(inspect::InspectArgs),
    /// List the built-in plugins and those in the plugin directories.
    List(inspect::ListArgs),
    /// Replace a plugin's copy of the SDK with the one that this binary embeds.
    UpdateSdk(sdk::UpdateSdkArgs),
    /// Print the WIT package, for plugins in other languages.
    Wit,
}

pub fn run_command(args: PluginArgs) -> Result<ExitStatus> {
    match args.command {
        Command::New(args) => new::create_plugin(args),
        Command::Build(args) => build::build_plugin(args),
        Command::Inspect(args) => inspect::inspect_plugin(args),
        Command::List(args) => inspect::list_plugins(args),
        Command::UpdateSdk(args) => sdk::update_sdk(args),
        Command::Wit => terminal::print_line(wend_host::sdk::raw::WIT.trim_end()),
    }
    .map(|()| ExitStatus::Success)
}
