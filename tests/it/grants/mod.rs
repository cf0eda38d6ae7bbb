//! The enforcement and the configuration of grants and secrets.

mod access;
mod configuration;
mod egress;
mod network_guard;
mod redaction;
mod secrets;
mod throttling;
mod trust;
mod warnings;
