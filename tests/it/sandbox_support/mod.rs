//! Support for tests that load components: hosts, plugin builds and HTTP servers. This module contains no tests.

mod files;
mod hosts;
mod mock_server;
mod raw_server;

pub use files::{create_directory_with_files, patch_test_plugin, read_test_plugin, write_file};
pub use hosts::{
    add_secret, create_policy, create_sandbox_builder, get_grant_mut, run_to_fault, run_to_output, start_host,
    start_steps,
};
pub use mock_server::MockServer;
pub use raw_server::{RawRequest, RawServer, format_response};
