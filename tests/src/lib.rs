//! Support code for the integration tests, the benchmarks, the fault-injection tests and the demo.

mod artifacts;
mod client;
mod command;
pub mod durability;
pub mod fixture;
pub mod fuzz;
mod golden;
mod polling;
pub mod postgres;
mod server;
pub mod simulation;
mod virtual_host;

pub use artifacts::{
    build_example_plugins, build_test_plugin, create_cli_command, create_untrusted_cli_command, get_repository_root,
};
pub use client::{Client, HttpResponse, TOKEN};
pub use command::{CommandOutput, run_command};
pub use golden::assert_matches_golden_file;
pub use polling::wait_until;
pub use server::Server;
pub use virtual_host::{VirtualHost, create_host_builder, parse_time};

#[cfg(doctest)]
#[doc = include_str!("../../docs/plugins.md")]
struct PluginGuide;

#[cfg(doctest)]
#[doc = include_str!("../../docs/embedding.md")]
struct EmbeddingGuide;

#[cfg(doctest)]
#[doc = include_str!("../../README.md")]
struct Readme;
