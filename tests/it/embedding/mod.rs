//! `wend-host` as a library: the pooled and the manual host.

mod admission;
mod any_host;
mod backup;
mod deduplication;
mod durability;
mod errors;
mod garbage_collection;
mod lifecycle;
mod listing;
mod panics;
mod quarantine;
mod scheduling;
mod shutdown;
mod support;
