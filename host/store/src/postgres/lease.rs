//! Leases. All times are read from the database's clock.
//!
//! A host's lease is its row in `wend_hosts`. The lease ends when it expires, or when the connection that holds the
//! advisory lock on the host's address closes, as after a crash. Any other host then deletes the row, which releases
//! the host's shards and locks and makes its commits fail.

use super::blocking::block_on_future;
use super::connection::{Connection, Parameters, read_byte_column, read_column};
use crate::cluster_session::{Address, Peer};
use crate::error::{Error, Result};
use std::time::Duration;

pub const LEASE_DURATION: Duration = Duration::from_secs(5);
pub const RENEWAL_INTERVAL: Duration = Duration::from_millis(500);

const ALLOCATE_ADDRESS: &str = "SELECT nextval('wend_addresses')::integer";

const LOCK_ADDRESS: &str = "SELECT pg_advisory_lock('wend_hosts'::regclass::oid::integer, $1)";

const INSERT_HOST: &str = "
    INSERT INTO wend_hosts (address, writer, expires, backends)
    SELECT $1, free, clock_timestamp() + make_interval(secs => $2), $3
    FROM generate_series(0, 255) free WHERE free NOT IN (SELECT writer FROM wend_hosts) ORDER BY free LIMIT 1
    ON CONFLICT DO NOTHING RETURNING address, writer, working";

const RENEW_LEASE: &str = concat!(
    "UPDATE wend_hosts SET expires = clock_timestamp() + make_interval(secs => $2)
    WHERE address = $1 AND expires > clock_timestamp() AND ",
    super::schema::is_current_schema!(),
    " RETURNING address"
);

const LIST_EXPIRED_HOSTS: &str = "
    SELECT address FROM wend_hosts
    WHERE address <> $1
        AND (expires <= clock_timestamp() OR pg_try_advisory_xact_lock_shared(tableoid::integer, address))";

/// Marks a connection as a host's. Behind a pooler a backend outlives its client and then serves another, so its
/// process id does not identify a host. A session lock does, as the pooler releases it when it resets the session.
const MARK_CONNECTION: &str =
    "SELECT pg_backend_pid() FROM pg_advisory_lock_shared('wend_shards'::regclass::oid::integer, $1)";

/// Terminates the marked connections of hosts, because a paused host's unfinished statements retain their row locks.
const DISCONNECT_HOSTS: &str = "
    SELECT pg_terminate_backend(pid)
    FROM wend_hosts JOIN pg_locks ON pid = ANY(backends) JOIN pg_stat_activity USING (pid)
    WHERE address = ANY($1)
        AND locktype = 'advisory' AND classid = 'wend_shards'::regclass AND objid = address::oid AND objsubid = 2
        AND datname = current_database() AND pg_has_role(usesysid, 'USAGE')";

/// Deletes hosts with their messages and lock requests. The row of a host that has a commit in flight is locked, and is
/// skipped until the next renewal.
const EVICT_HOSTS: &str = "
    WITH evicted AS (
        DELETE FROM wend_hosts
        WHERE address IN (SELECT address FROM wend_hosts WHERE address = ANY($1) FOR UPDATE SKIP LOCKED)
        RETURNING address),
    undeliverable AS (
        DELETE FROM wend_mail
        WHERE address = ANY($1) OR address > 255 AND address NOT IN (SELECT address FROM wend_hosts)),
    released AS (
        DELETE FROM wend_locks WHERE (id, host, ticket) IN (
            SELECT id, host, ticket FROM wend_locks
            WHERE host IN (SELECT address FROM evicted) OR host NOT IN (SELECT address FROM wend_hosts)
            FOR UPDATE SKIP LOCKED))
    SELECT pg_notify('wend', ''), pg_notify('wend_locks', '') FROM evicted";

const LIST_HOSTS: &str = "SELECT address, writer, working FROM wend_hosts ORDER BY address";

/// Acquires a lease that ends at the latest when `connection` closes. `host_connections` are all of this host's.
pub fn acquire_lease(connection: &Connection, host_connections: &[&Connection]) -> Result<Peer> {
    let address = query_integer(connection, ALLOCATE_ADDRESS, &[])?;
    let mut backend_pids = Vec::new();
    for host_connection in host_connections {
        backend_pids.push(query_integer(host_connection, MARK_CONNECTION, &[&address])?);
    }
    connection.run_blocking_query(LOCK_ADDRESS, &[&address])?;
    block_on_future(evict_expired_hosts(connection, Address(address)))?;
    // Hosts that join concurrently may select the same writer id. One of them succeeds in each round.
    for _ in 0..=u8::MAX {
        let parameters: &Parameters = &[&address, &LEASE_DURATION.as_secs_f64(), &backend_pids];
        if let Some(row) = connection.run_blocking_query(INSERT_HOST, parameters)?.first() {
            return decode_peer(row);
        }
    }
    Err(Error::Unavailable(
        "the database already has the maximum of 256 running hosts".into(),
    ))
}

/// Executes a statement that returns one integer.
fn query_integer(connection: &Connection, sql: &'static str, parameters: &Parameters) -> Result<i32> {
    let rows = connection.run_blocking_query(sql, parameters)?;
    read_column(rows.first().ok_or_else(create_lease_error)?, 0)
}

pub fn create_lease_error() -> Error {
    Error::Unavailable("this host has lost its lease".into())
}

/// Renews the lease of `host`, and evicts the hosts whose leases have ended.
pub async fn renew_lease(connection: &Connection, host: Address) -> Result<()> {
    let parameters: &Parameters = &[&host.0, &LEASE_DURATION.as_secs_f64()];
    let renewed_rows = connection.run_query(RENEW_LEASE, parameters).await?;
    if renewed_rows.is_empty() {
        return Err(create_lease_error());
    }
    evict_expired_hosts(connection, host).await
}

async fn evict_expired_hosts(connection: &Connection, local_host: Address) -> Result<()> {
    let rows = connection.run_query(LIST_EXPIRED_HOSTS, &[&local_host.0]).await?;
    let addresses: Vec<i32> = rows.iter().map(|row| read_column(row, 0)).collect::<Result<_>>()?;
    if addresses.is_empty() {
        return Ok(());
    }
    tracing::info!("evicting hosts {addresses:?}, whose leases have expired");
    connection.run_query(DISCONNECT_HOSTS, &[&addresses]).await?;
    connection.run_query(EVICT_HOSTS, &[&addresses]).await?;
    Ok(())
}

pub fn release_lease(connection: &Connection, host: Address) -> Result<()> {
    connection.run_blocking_query(EVICT_HOSTS, &[&vec![host.0]])?;
    Ok(())
}

pub fn list_peers(connection: &Connection) -> Result<Vec<Peer>> {
    let rows = connection.run_blocking_query(LIST_HOSTS, &[])?;
    rows.iter().map(decode_peer).collect()
}

fn decode_peer(row: &tokio_postgres::Row) -> Result<Peer> {
    Ok(Peer {
        address: Address(read_column(row, 0)?),
        writer_id: read_byte_column(row, 1)?,
        accepts_shards: read_column(row, 2)?,
    })
}
