//! The top-level commands and their dispatch.

use crate::commands::{check, graph, init, restore, run, schema, serve, test, trust, verify};
use crate::exit::ExitStatus;
use crate::{client, plugin, terminal};
use anyhow::Result;
use clap::{CommandFactory, Parser, Subcommand};
use clap_complete::Shell;
use tracing::Level;

/// Durable workflows made of sandboxed WebAssembly activities.
#[derive(Parser)]
#[command(
    name = "wend",
    version,
    after_help = "Exit status: 0 success; 1 the workflow, test or operation failed; 2 invalid input or usage."
)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Subcommand)]
pub enum Command {
    /// Run a workflow durably, and print its output.
    Run(run::RunArgs),
    /// Report the errors and warnings in workflow files.
    Check(check::CheckArgs),
    /// Run scenario files with a virtual clock.
    Test(test::TestArgs),
    /// Print a workflow's diagram as SVG.
    Graph(graph::GraphArgs),
    /// Create a project.
    Init(init::InitArgs),
    /// Allow a directory's wend.toml to use your environment variables and files.
    Trust(trust::TrustArgs),
    /// Create, build and inspect plugins.
    Plugin(plugin::PluginArgs),
    /// Run a host with the HTTP API and the web UI.
    Serve(Box<serve::ServeArgs>),
    #[command(flatten)]
    Client(Box<client::Command>),
    /// Restore a backup into an empty store.
    Restore(restore::RestoreArgs),
    /// Check a store for corruption while no host is using it.
    Verify(verify::VerifyArgs),
    /// Print the JSON Schema of workflow files, for editors.
    Schema(schema::SchemaArgs),
    /// Print a shell completion script.
    Completions { shell: Shell },
}

pub fn run_command(command: Command) -> Result<ExitStatus> {
    let default_log_level = match command {
        Command::Serve(_) => Level::INFO,
        _ => Level::WARN,
    };
    terminal::start_logging(default_log_level);
    match command {
        Command::Run(args) => run::run_workflow(args),
        Command::Check(args) => check::check_workflows(args),
        Command::Test(args) => test::run_scenarios(args),
        Command::Graph(args) => graph::print_diagram(args),
        Command::Init(args) => init::create_project(args),
        Command::Trust(args) => trust::update_trust(args),
        Command::Plugin(args) => plugin::run_command(args),
        Command::Serve(args) => Ok(serve::run_server(*args)),
        Command::Client(command) => client::run_command(*command),
        Command::Restore(args) => restore::restore_backup(args),
        Command::Verify(args) => verify::verify_store(args),
        Command::Schema(args) => schema::print_schema(args),
        Command::Completions { shell } => print_completions(shell),
    }
}

fn print_completions(shell: Shell) -> Result<ExitStatus> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "wend", &mut script);
    terminal::print_line(String::from_utf8(script)?)?;
    Ok(ExitStatus::Success)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn argument_definitions_are_consistent() {
        Cli::command().debug_assert();
    }
}
