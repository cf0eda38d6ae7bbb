//! One connection, with its cache of prepared statements.

use super::blocking::block_on_future;
use super::diagnosis::{Phase, convert_error, format_error_chain};
use crate::error::{Error, Result};
use parking_lot::Mutex;
use std::collections::HashMap;
use tokio::task::AbortHandle;
use tokio_postgres::types::{FromSql, ToSql};
use tokio_postgres::{Client, Row, Statement};

pub type Parameters<'a> = [&'a (dyn ToSql + Sync)];

pub struct Connection {
    client: Client,
    prepared_statements: Mutex<HashMap<&'static str, Statement>>,
    /// The task that performs the connection's I/O.
    io_task: AbortHandle,
    phase: Phase,
}

impl Connection {
    pub fn new(client: Client, io_task: AbortHandle, phase: Phase) -> Self {
        Self {
            client,
            prepared_statements: Mutex::default(),
            io_task,
            phase,
        }
    }

    pub fn client(&self) -> &Client {
        &self.client
    }

    /// Executes the statement `sql`, which is prepared on its first use.
    pub async fn run_query(&self, sql: &'static str, parameters: &Parameters<'_>) -> Result<Vec<Row>> {
        let statement = self.prepare_statement(sql).await?;
        let result = self.client.query(&statement, parameters).await;
        result.map_err(|error| self.classify_error(&error))
    }

    /// As [`run_query`](Self::run_query), but blocks the calling thread.
    pub fn run_blocking_query(&self, sql: &'static str, parameters: &Parameters) -> Result<Vec<Row>> {
        block_on_future(self.run_query(sql, parameters))
    }

    /// Executes the statements of `sql` without preparing them, and blocks the calling thread.
    pub fn run_script(&self, sql: &str) -> Result<()> {
        block_on_future(async {
            let result = self.client.batch_execute(sql).await;
            result.map_err(|error| self.classify_error(&error))
        })
    }

    async fn prepare_statement(&self, sql: &'static str) -> Result<Statement> {
        if let Some(statement) = self.prepared_statements.lock().get(sql) {
            return Ok(statement.clone());
        }
        let result = self.client.prepare(sql).await;
        let statement = result.map_err(|error| self.classify_error(&error))?;
        self.prepared_statements.lock().insert(sql, statement.clone());
        Ok(statement)
    }

    fn classify_error(&self, error: &tokio_postgres::Error) -> Error {
        let message = format!("PostgreSQL: {}", format_error_chain(error));
        self.phase.classify_errors(std::slice::from_ref(error), message)
    }

    pub fn is_closed(&self) -> bool {
        self.client.is_closed()
    }

    /// Closes the socket, which fails every statement in flight.
    pub fn close_socket(&self) {
        self.io_task.abort();
    }
}

impl Drop for Connection {
    fn drop(&mut self) {
        self.close_socket();
    }
}

/// Decodes the column `index` of `row`.
pub fn read_column<'r, T: FromSql<'r>>(row: &'r Row, index: usize) -> Result<T> {
    row.try_get(index).map_err(convert_error)
}

/// Decodes the `smallint` column `index` of `row`, whose value must be from 0 to 255.
pub fn read_byte_column(row: &Row, index: usize) -> Result<u8> {
    let value: i16 = read_column(row, index)?;
    u8::try_from(value).map_err(convert_error)
}
