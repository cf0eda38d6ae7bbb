//! The handlers' argument types. Each rejects an invalid request with a `Problem`.

pub mod authentication;
pub mod body;
pub mod body_budget;
pub mod event;
pub mod headers;
pub mod parameters;
pub mod wait;
