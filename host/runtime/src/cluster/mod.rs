//! Several hosts on one store. They have no connections to each other: every message passes through the store.
//!
//! An instance belongs to a shard, and a shard to one host at a time, which runs it exactly as a single host would.

mod coordinator;
mod membership;
mod node;
mod rpc_client;
mod rpc_message;
mod rpc_server;
mod supervisor;

pub(crate) use rpc_message::CatalogNotice;
pub(crate) use supervisor::ClusterSupervisor;

#[cfg(test)]
pub(crate) use coordinator::ShardCoordinator;
