//! The embedded store: sled, behind a commit log. `docs/storage.md` gives the reasons for each precaution.

mod block;
mod block_index;
mod checkpoint;
mod data_directory;
mod database;
mod error;
mod filesystem;
mod frame;
mod log;
mod store;
#[cfg(test)]
mod tests;
mod tree;

pub use store::SledStore;
