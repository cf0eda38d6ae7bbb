//! The errors of this crate.

pub(super) mod conflict;
pub(super) mod host_error;
pub(super) mod invalid_request;
