//! Reads and writes rows. A commit of any size is one statement.

use super::blocking::block_on_future;
use super::connection::{Connection, Parameters, read_column};
use crate::cluster_session::Address;
use crate::error::Result;
use crate::scan::Scan;
use crate::store::{Batch, Row};
use std::collections::HashMap;
use std::sync::Arc;
use tokio::sync::{mpsc, oneshot};

const MAX_KEYS_PER_READ: usize = 256;

/// Builds a commit statement that takes effect only if the query `$fence` returns a row.
macro_rules! build_fenced_commit {
    ($fence:literal, $locking_clause:literal) => {
        concat!(
            "WITH fence AS (",
            $fence,
            " AND ",
            super::schema::is_current_schema!(),
            $locking_clause,
            "),
            put AS (
                INSERT INTO wend_rows (key, value)
                SELECT * FROM unnest($2::bytea[], $3::bytea[]) WHERE EXISTS (SELECT FROM fence)
                ON CONFLICT (key) DO UPDATE SET value = excluded.value),
            deleted AS (DELETE FROM wend_rows WHERE key = ANY($4) AND EXISTS (SELECT FROM fence)),
            published AS (
                INSERT INTO wend_mail (address, key)
                SELECT * FROM unnest($5::integer[], $6::bytea[]) WHERE EXISTS (SELECT FROM fence))
            SELECT FROM fence"
        )
    };
}

/// The row lock prevents the host's eviction, and so the transfer of its shards and locks, until the commit ends.
const COMMIT_WITH_LEASE: &str = build_fenced_commit!(
    "SELECT FROM wend_hosts WHERE address = $1 AND expires > clock_timestamp()",
    " FOR KEY SHARE"
);

const COMMIT_WITHOUT_LEASE: &str = build_fenced_commit!(
    "SELECT WHERE $1::integer IS NULL AND NOT EXISTS (
        SELECT FROM wend_hosts
        WHERE expires > clock_timestamp() AND NOT pg_try_advisory_xact_lock_shared(tableoid::integer, address))",
    ""
);

const READ_KEYS: &str = "SELECT key, value FROM wend_rows WHERE key = ANY($1)";
const SCAN_ASCENDING: &str = "SELECT key, value FROM wend_rows WHERE key >= $1 AND key < $2 ORDER BY key LIMIT $3";
const SCAN_DESCENDING: &str =
    "SELECT key, value FROM wend_rows WHERE key >= $1 AND key < $2 ORDER BY key DESC LIMIT $3";

/// The precondition of a commit.
#[derive(Clone, Copy)]
pub enum Fence {
    /// The host at this address has a valid lease.
    Lease(Address),
    /// No host has a valid lease.
    NoRunningHosts,
}

pub enum CommitOutcome {
    Committed,
    /// The fence was not satisfied, and nothing was written.
    Fenced,
}

pub struct ReadRequest {
    pub key: Vec<u8>,
    pub response: oneshot::Sender<Result<Option<Vec<u8>>>>,
}

pub fn commit_batch(
    connection: &Connection,
    fence: Fence,
    batch: &Batch,
    published_rows: &[(Address, Vec<u8>)],
) -> Result<CommitOutcome> {
    let mut put_keys = Vec::new();
    let mut put_values = Vec::new();
    let mut deleted_keys = Vec::new();
    for (key, value) in batch {
        match value {
            Some(value) => {
                put_keys.push(key);
                put_values.push(value);
            }
            None => deleted_keys.push(key),
        }
    }
    let (recipients, published_keys): (Vec<_>, Vec<_>) =
        published_rows.iter().map(|(address, key)| (address.0, key)).unzip();
    let (sql, host) = match fence {
        Fence::Lease(host) => (COMMIT_WITH_LEASE, Some(host.0)),
        Fence::NoRunningHosts => (COMMIT_WITHOUT_LEASE, None),
    };
    let parameters: &Parameters = &[
        &host,
        &put_keys,
        &put_values,
        &deleted_keys,
        &recipients,
        &published_keys,
    ];
    let fence_rows = connection.run_blocking_query(sql, parameters)?;
    if fence_rows.is_empty() {
        return Ok(CommitOutcome::Fenced);
    }
    Ok(CommitOutcome::Committed)
}

pub fn read_value(connection: &Connection, key: &[u8]) -> Result<Option<Vec<u8>>> {
    let mut rows = block_on_future(read_keys(connection, &[key]))?;
    Ok(rows.pop().map(|(_, value)| value))
}

async fn read_keys(connection: &Connection, keys: &[&[u8]]) -> Result<Vec<Row>> {
    decode_rows(&connection.run_query(READ_KEYS, &[&keys]).await?)
}

pub fn scan_rows(connection: &Connection, scan: &Scan) -> Result<Vec<Row>> {
    let sql = if scan.reverse { SCAN_DESCENDING } else { SCAN_ASCENDING };
    // `LIMIT NULL` means no limit.
    let limit = i64::try_from(scan.limit).ok();
    decode_rows(&connection.run_blocking_query(sql, &[&scan.from, &scan.to, &limit])?)
}

/// Decodes `rows`, whose columns are a key and a value.
pub fn decode_rows(rows: &[tokio_postgres::Row]) -> Result<Vec<Row>> {
    rows.iter()
        .map(|row| Ok((read_column(row, 0)?, read_column(row, 1)?)))
        .collect()
}

/// Serves `queue` in batches: the requests that arrive during one statement are combined into the next.
pub async fn run_read_loop(connection: Arc<Connection>, mut queue: mpsc::UnboundedReceiver<ReadRequest>) {
    let mut requests = Vec::new();
    while queue.recv_many(&mut requests, MAX_KEYS_PER_READ).await > 0 {
        let keys: Vec<&[u8]> = requests.iter().map(|request| &request.key[..]).collect();
        let values = read_keys(&connection, &keys).await.map(HashMap::<_, _>::from_iter);
        for request in requests.drain(..) {
            let result = match &values {
                Ok(values) => Ok(values.get(&request.key).cloned()),
                Err(error) => Err(error.clone()),
            };
            _ = request.response.send(result);
        }
    }
}
