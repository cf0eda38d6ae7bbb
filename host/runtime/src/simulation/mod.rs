//! A deterministic simulation of several hosts on one shared store.
//!
//! Each host runs the real scheduler, shard coordinator, transactions and engine. A seeded generator takes the place of
//! threads, tokio, time and the database: it interleaves the hosts' actions one at a time, and injects crashes, pauses,
//! partitions, expired leases and lost acknowledgements. Requests are not forwarded by RPC; the simulated clients
//! choose a host that claims to own the instance.
//!
//! `WEND_CLUSTER_SEEDS=0..100000 cargo test --release --workspace --lib simulation` runs more seeds.

mod cluster;
mod coverage;
mod database;
mod host;
mod session;
#[cfg(test)]
mod tests;
mod workload;
