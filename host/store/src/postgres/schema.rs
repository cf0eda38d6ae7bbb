//! The schema and its migrations.

use super::connection::{Connection, read_column};
use crate::error::{Error, Result};

/// The schema version is the number of these scripts that have run. A released script's statements never change.
const MIGRATIONS: [&str; 2] = [include_str!("schema/1.sql"), include_str!("schema/2.sql")];

/// An SQL condition for lease renewals and commits, which stops a running host once a newer release has migrated.
macro_rules! is_current_schema {
    () => {
        "(SELECT version FROM wend_schema) = 2"
    };
}
pub(super) use is_current_schema;
const _: () = assert!(
    MIGRATIONS.len() == 2,
    "`is_current_schema` must compare with the latest version"
);

/// The lock's key is "wend" in ASCII. The timeout releases the lock if its holder is paused.
const BEGIN_MIGRATION: &str = "
    BEGIN; SET LOCAL idle_in_transaction_session_timeout = '10s'; SELECT pg_advisory_xact_lock(2003136100)";

const FIND_VERSION_TABLE: &str =
    "SELECT FROM pg_tables WHERE schemaname = current_schema() AND tablename = 'wend_schema'";

pub fn migrate_schema(connection: &Connection) -> Result<()> {
    let latest_version = MIGRATIONS.len();
    if read_schema_version(connection)? == latest_version {
        return Ok(());
    }
    connection.run_script(BEGIN_MIGRATION)?;
    // Another host may have migrated while this one waited for the lock.
    let version = read_schema_version(connection)?;
    for migration in &MIGRATIONS[version..] {
        connection.run_script(migration)?;
    }
    connection.run_script(&format!("UPDATE wend_schema SET version = {latest_version}; COMMIT"))
}

/// Rejects a role that can read the tables but not write to them.
pub fn check_privileges(connection: &Connection) -> Result<()> {
    let rows = connection.run_blocking_query("SELECT WHERE has_table_privilege('wend_rows', 'INSERT')", &[])?;
    if rows.is_empty() {
        return Err(Error::Misconfigured(
            "the PostgreSQL role lacks the INSERT privilege on wend_rows".into(),
        ));
    }
    Ok(())
}

/// Returns the schema version, which is 0 if the tables do not exist, or [`Error::Newer`] for an unknown version.
pub fn read_schema_version(connection: &Connection) -> Result<usize> {
    if connection.run_blocking_query(FIND_VERSION_TABLE, &[])?.is_empty() {
        return Ok(0);
    }
    let rows = connection.run_blocking_query("SELECT version FROM wend_schema", &[])?;
    let Some(row) = rows.first() else {
        return Err(Error::Damaged("the table wend_schema is empty".into()));
    };
    let version = read_column::<i32>(row, 0)?.unsigned_abs();
    if version as usize > MIGRATIONS.len() {
        return Err(Error::Newer(version));
    }
    Ok(version as usize)
}
