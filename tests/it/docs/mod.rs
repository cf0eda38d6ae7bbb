//! Checks the documentation: its workflows compile, its links resolve, and the tutorial's commands produce the
//! documented output.
//!
//! The Rust examples in the documentation run as doctests of this crate's library.

mod markdown;
mod pages;
mod shell_session;
