//! `wend serve`.

mod server;
mod settings;

pub use server::{ServeArgs, run_server};
