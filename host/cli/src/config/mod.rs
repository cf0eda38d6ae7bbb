//! `wend.toml`, and the options of the commands that load plugins.

mod args;
mod file;
mod schema;
mod units;

pub use args::{ConfigArgs, read_private_access};
pub use file::CONFIG_FILE_NAME;
