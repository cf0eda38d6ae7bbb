//! Shard ownership. Deleting a host's lease also releases its shards.

use super::connection::{Connection, read_byte_column};
use crate::cluster_session::Address;
use crate::error::Result;

const SET_ACCEPTS_SHARDS: &str = "
    WITH changed AS (UPDATE wend_hosts SET working = $2 WHERE address = $1) SELECT pg_notify('wend', '')";

const CLAIM_SHARDS: &str = "
    WITH free AS (SELECT shard FROM wend_shards WHERE host IS NULL ORDER BY shard LIMIT $2 FOR UPDATE SKIP LOCKED)
    UPDATE wend_shards SET host = $1 WHERE shard IN (SELECT shard FROM free) RETURNING shard";

const RELEASE_SHARDS: &str = "
    WITH released AS (UPDATE wend_shards SET host = NULL WHERE host = $1 AND shard = ANY($2))
    SELECT pg_notify('wend', '')";

pub fn set_accepts_shards(connection: &Connection, host: Address, accepts_shards: bool) -> Result<()> {
    connection.run_blocking_query(SET_ACCEPTS_SHARDS, &[&host.0, &accepts_shards])?;
    Ok(())
}

pub fn claim_shards(connection: &Connection, host: Address, max_count: usize) -> Result<Vec<u8>> {
    // `LIMIT NULL` means no limit.
    let limit = i64::try_from(max_count).ok();
    let rows = connection.run_blocking_query(CLAIM_SHARDS, &[&host.0, &limit])?;
    rows.iter().map(|row| read_byte_column(row, 0)).collect()
}

pub fn release_shards(connection: &Connection, host: Address, shards: &[u8]) -> Result<()> {
    let shards: Vec<i16> = shards.iter().copied().map(i16::from).collect();
    connection.run_blocking_query(RELEASE_SHARDS, &[&host.0, &shards])?;
    Ok(())
}
