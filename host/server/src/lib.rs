//! Wend's HTTP server: the listener, TLS, the JSON API and the directory watcher. It also serves the pages of
//! `wend-web`.

mod api;
mod connection;
mod directory_watcher;
mod minimum_rate_body;
pub mod responses;
mod server;
mod tls;

pub use directory_watcher::DirectoryWatcher;
pub use server::Server;
pub use tls::{create_crypto_provider, load_tls_acceptor};
