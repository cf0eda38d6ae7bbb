//! Tests of workflows, as data: what `wend test` runs. `docs/testing.md` describes the format.
//!
//! ```no_run
//! # use wend_host::{Host, MemoryStore, scenario::Scenario};
//! for scenario in Scenario::load("order.test.yaml".as_ref())? {
//!     let mismatches = scenario.run(Host::builder(), MemoryStore::default())?;
//!     assert!(mismatches.is_empty(), "{}: {}", scenario.name, mismatches.join("\n"));
//! }
//! # Ok::<_, wend_host::Error>(())
//! ```

mod duration_literal;
mod expect;
mod file;
mod parser;
mod runner;
mod stub;
mod trace;

pub use file::Scenario;
