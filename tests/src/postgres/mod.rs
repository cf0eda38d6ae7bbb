//! Temporary PostgreSQL and PgBouncer servers on the loopback interface.

mod pgbouncer;
mod programs;
mod server;

pub use pgbouncer::PgBouncer;
pub use server::{PASSWORD, Postgres, format_url};
