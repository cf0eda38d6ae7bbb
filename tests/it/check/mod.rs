//! Parsing and validation of workflow files: `wend check`, the editor schema, limits and encodings.

mod encodings;
mod limits;
mod messages;
mod reference;
mod schema;
mod support;

pub use support::{LIBRARY, read_workflows};
