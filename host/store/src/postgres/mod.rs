//! PostgreSQL as a store that several hosts share.

mod blocking;
mod connection;
mod connection_set;
mod database;
mod diagnosis;
mod lease;
mod locks;
mod messages;
mod rows;
mod schema;
mod session;
mod shards;
mod snapshot;
mod store;
mod tls;
mod url;

pub use store::PostgresStore;
