//! The commands that call a server's HTTP API.

mod api;
mod commands;
mod connection;
mod dispatch;
mod error;
mod output;
mod pagination;

pub use dispatch::{Command, run_command};
