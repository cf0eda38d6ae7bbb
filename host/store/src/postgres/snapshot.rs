//! A consistent, read-only view of the rows.

use super::connection::Connection;
use super::database::Database;
use super::{rows, schema};
use crate::error::{Error, Result};
use crate::scan::Scan;
use crate::store::{Batch, Row, Store};
use std::sync::Arc;

/// A read-only transaction on a dedicated connection.
pub struct Snapshot {
    connection: Connection,
    /// Owns the thread that performs the I/O of `connection`.
    _database: Arc<Database>,
}

impl Snapshot {
    pub fn open(database: Arc<Database>) -> Result<Self> {
        Self::from_connection(database.open_connection()?, database)
    }

    pub fn from_connection(connection: Connection, database: Arc<Database>) -> Result<Self> {
        connection.run_script("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY")?;
        // PostgreSQL takes the snapshot at the first read.
        if schema::read_schema_version(&connection)? == 0 {
            return Err(Error::Unavailable(
                "the database has no Wend store: the table wend_schema does not exist".into(),
            ));
        }
        Ok(Self {
            connection,
            _database: database,
        })
    }
}

impl Store for Snapshot {
    fn get(&self, key: &[u8]) -> Result<Option<Vec<u8>>> {
        rows::read_value(&self.connection, key)
    }

    fn scan(&self, scan: &Scan) -> Result<Vec<Row>> {
        rows::scan_rows(&self.connection, scan)
    }

    fn commit(&self, _: &Batch) -> Result<()> {
        Err(Error::Unavailable("cannot commit to a read-only snapshot".into()))
    }
}
