//! The operations that an activity can request from the host.
//!
//! To add one, implement [`Operation`](operation::Operation) in a new file, and list it in [`registry`].

mod call;
mod emit;
pub(super) mod operation;
mod record_get;
mod record_set;
pub(super) mod registry;
mod send;
