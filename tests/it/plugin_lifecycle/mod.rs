//! Installing, replacing and removing the plugins of deployed workflows.

mod callee_versions;
mod deferred_starts;
mod linking;
mod origins;
mod plugin_files;
mod saved_state;
mod server;
mod stored_versions;
mod support;
