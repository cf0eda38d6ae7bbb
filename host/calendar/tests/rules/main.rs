//! Tests of the crate's public API, as one binary.

mod cadences;
mod offset_transitions;
mod predicates;
mod properties;
mod scripts;
mod support;
