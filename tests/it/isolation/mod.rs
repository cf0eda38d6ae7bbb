//! A malformed or malicious plugin affects only its own step.

mod descriptors;
mod guest_pool;
mod instances;
mod limits;
mod loading;
mod support;
