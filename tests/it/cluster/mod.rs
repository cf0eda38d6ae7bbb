//! PostgreSQL as a store, and several hosts sharing it.

mod connecting;
mod cost;
mod failures;
mod locking;
mod pooler;
mod schema;
mod session;
mod sharding;
mod shared_rows;
mod store_migration;
mod suites;
mod support;
mod tcp_proxy;
mod tls;
