use super::connection::Connection;
use super::database::Database;
use super::rows::{self, CommitOutcome, Fence};
use super::schema;
use super::session::PostgresSession;
use super::snapshot::Snapshot;
use crate::cluster_session::ClusterSession;
use crate::error::{Error, Result};
use crate::scan::Scan;
use crate::store::{Batch, Row, Store};
use parking_lot::Mutex;
use std::sync::Arc;

/// A store in PostgreSQL, which up to 256 pooled hosts can share.
///
/// A direct commit, as by a restore or a manual host, succeeds only while no pooled host is running on the database.
/// A pooled host reads through tokio's `block_in_place`, so do not call such a host from inside a `LocalSet`.
pub struct PostgresStore {
    database: Arc<Database>,
    /// The connection for direct reads and commits. It is opened on demand, and reopened if it has closed.
    connection: Mutex<Option<Arc<Connection>>>,
}

impl PostgresStore {
    /// Connects to the `postgres://` URL `url`, and creates or migrates Wend's tables.
    ///
    /// # Errors
    /// [`Error::Misconfigured`] if the URL, the credentials, the privileges or the server's certificate are invalid,
    /// [`Error::Unavailable`] if the database is unreachable, and [`Error::Newer`] if its schema is newer.
    pub fn open(url: &str) -> Result<Self> {
        let database = Arc::new(Database::from_url(url)?);
        let connection = database.open_startup_connection()?;
        schema::migrate_schema(&connection)?;
        schema::check_privileges(&connection)?;
        Ok(Self {
            database,
            connection: Mutex::default(),
        })
    }

    /// Opens a read-only snapshot of the store at `url`, even while hosts are running. It does not migrate the schema.
    ///
    /// # Errors
    /// As for [`open`](Self::open); or the database has no Wend tables.
    pub fn inspect(url: &str) -> Result<Box<dyn Store>> {
        let database = Arc::new(Database::from_url(url)?);
        let connection = database.open_startup_connection()?;
        Ok(Box::new(Snapshot::from_connection(connection, database)?))
    }

    fn get_connection(&self) -> Result<Arc<Connection>> {
        let mut cached_connection = self.connection.lock();
        if let Some(connection) = &*cached_connection
            && !connection.is_closed()
        {
            return Ok(connection.clone());
        }
        let connection = Arc::new(self.database.open_connection()?);
        *cached_connection = Some(connection.clone());
        Ok(connection)
    }
}

impl Store for PostgresStore {
    fn get(&self, key: &[u8]) -> Result<Option<Vec<u8>>> {
        rows::read_value(&*self.get_connection()?, key)
    }

    fn scan(&self, scan: &Scan) -> Result<Vec<Row>> {
        rows::scan_rows(&*self.get_connection()?, scan)
    }

    fn commit(&self, batch: &Batch) -> Result<()> {
        match rows::commit_batch(&*self.get_connection()?, Fence::NoRunningHosts, batch, &[])? {
            CommitOutcome::Committed => Ok(()),
            CommitOutcome::Fenced => Err(Error::Unavailable(
                "hosts are running on the database; stop them first".into(),
            )),
        }
    }

    fn join(&self) -> Result<Option<Arc<dyn ClusterSession>>> {
        *self.connection.lock() = None;
        Ok(Some(Arc::new(PostgresSession::open(self.database.clone())?)))
    }

    fn snapshot(&self) -> Result<Option<Box<dyn Store>>> {
        Ok(Some(Box::new(Snapshot::open(self.database.clone())?)))
    }
}
