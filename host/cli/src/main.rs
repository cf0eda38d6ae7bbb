//! The `wend` binary. Results go to stdout, and diagnostics to stderr.

mod cli;
mod client;
mod commands;
mod config;
mod exit;
mod formatting;
mod input;
mod plugin;
mod scaffold;
mod shutdown;
mod storage;
mod terminal;
mod token;
mod trust;

use clap::Parser;
use std::process::ExitCode;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    let result = cli::run_command(cli::Cli::parse().command);
    result.unwrap_or_else(exit::report_error).into()
}
