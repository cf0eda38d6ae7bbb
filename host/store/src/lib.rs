//! A durable, ordered map of bytes. This crate has no knowledge of workflows. It is a part of `wend-host`, which is
//! the crate to depend on.

mod cluster_session;
mod embedded;
mod error;
mod lock;
mod memory;
#[cfg(feature = "postgres")]
mod postgres;
mod scan;
mod store;

pub use cluster_session::{Address, ClusterMessage, ClusterSession, Peer, RPC_TIMEOUT, ReadFuture, SHARD_COUNT};
pub use embedded::SledStore;
pub use error::{Error, Result, is_configuration_error};
pub use lock::{Lock, LockId, LockMode, LockTicket};
pub use memory::MemoryStore;
#[cfg(feature = "postgres")]
pub use postgres::PostgresStore;
pub use scan::Scan;
pub use store::{Batch, KEY_LENGTH, Row, Store};
