//! Fuzz targets for the parsers that Wend implements itself. Each takes any bytes, and panics if a property is violated.
//!
//! `tests/fuzz` runs them under libFuzzer, and `tests/it/fuzz_targets.rs` runs them on seeded inputs.

mod backup;
mod calendar;
mod choices;
mod corruption;
mod designer;
mod duration;
mod expression;
mod expression_oracle;
mod library;
mod store;

pub use backup::check_backup;
pub use calendar::check_calendar;
pub use designer::check_designer;
pub use duration::check_duration;
pub use expression::check_expression;
pub use store::{check_blocks, check_commit_log};
