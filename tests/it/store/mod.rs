//! The contract of every store, and the further guarantees of the embedded store.

mod conformance;
mod embedded;
mod model;

pub use conformance::assert_store_conforms;
pub use model::{Model, commit_batch, generate_batch, read_all_rows};
