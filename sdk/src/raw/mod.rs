//! The interface between the SDK and a host. Hosts implement [`Host`] and drive a [`Guest`]; plugins need neither.
//!
//! The ABI's types mirror the items of the same name in `wit/activity.wit`, which documents them. The functions are
//! the ones for which a host and a guest must compute the same result.

mod abi;
mod deserialize;
mod finite;
mod json_limits;
mod path;
pub mod rules;

pub use abi::{ABI, Call, Guest, Host, Local, Reply, Saved, Shape, WIT};
pub use deserialize::deserialize_json;
pub use finite::to_finite_json;
pub use json_limits::{JsonViolation, MAX_NESTING_DEPTH, find_json_violation, is_supported_number};
pub use path::{Path, join_path};
