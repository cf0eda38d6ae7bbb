//! Opens connections. A dedicated thread performs their I/O, so any other thread may block on them.

use super::blocking::block_on_future;
use super::connection::Connection;
use super::diagnosis::{Phase, convert_error, format_connection_error};
use super::url::ConnectionTarget;
use crate::error::{Error, Result};
use std::time::Duration;
use tokio::runtime::{Handle, Runtime};
use tokio_postgres::{AsyncMessage, Config};
use tokio_postgres_rustls::MakeRustlsConnect;

/// The maximum duration of connecting, summed over all hosts of a URL.
const CONNECT_TIMEOUT: Duration = Duration::from_secs(15);

/// Forces index scans, because the statistics of a frequently updated table can mislead the planner. Enables
/// `synchronous_commit` if it is off, and disables the timeouts that would end an idle connection or a long backup.
const SESSION_SETTINGS: &str = "
    SET plan_cache_mode = force_generic_plan; SET enable_seqscan = off; SET enable_bitmapscan = off; SET jit = off;
    SET default_transaction_isolation = 'read committed';
    SELECT set_config(name, '0', false) FROM pg_settings WHERE name IN ('statement_timeout', 'lock_timeout',
        'transaction_timeout', 'idle_session_timeout', 'idle_in_transaction_session_timeout');
    SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') = 'off'";

/// The connection factory for one database.
pub struct Database {
    connector: Connector,
    pub runtime: Handle,
    /// The owner of the I/O thread. It is `None` only during `drop`.
    owned_runtime: Option<Runtime>,
}

#[derive(Clone)]
struct Connector {
    /// The prefix of connection errors, which names the database.
    error_context: String,
    config: Config,
    /// The configuration of a second attempt, if `sslmode` makes one when the server rejects the first.
    fallback_config: Option<Config>,
    tls: MakeRustlsConnect,
}

impl Database {
    pub fn from_url(url: &str) -> Result<Self> {
        let target = ConnectionTarget::parse(url, |name| std::env::var_os(name))
            .map_err(|cause| Error::Misconfigured(format!("invalid PostgreSQL settings: {cause}")))?;
        let runtime = tokio::runtime::Builder::new_multi_thread()
            .worker_threads(1)
            .thread_name("wend-postgres")
            .enable_all()
            .build()
            .map_err(convert_error)?;
        let connector = Connector {
            error_context: format!("cannot connect to PostgreSQL at {}", target.format_address()),
            fallback_config: target.build_fallback_config(),
            config: target.config,
            tls: MakeRustlsConnect::new(target.tls),
        };
        Ok(Self {
            connector,
            runtime: runtime.handle().clone(),
            owned_runtime: Some(runtime),
        })
    }

    pub fn open_connection(&self) -> Result<Connection> {
        self.open_in_phase(Phase::Running, |_| ())
    }

    /// Opens a connection that reports configuration errors as [`Error::Misconfigured`].
    pub fn open_startup_connection(&self) -> Result<Connection> {
        self.open_in_phase(Phase::Startup, |_| ())
    }

    /// Opens a connection that calls `on_notification` with the payload of each notification.
    pub fn open_listening_connection(&self, on_notification: impl Fn(&str) + Send + 'static) -> Result<Connection> {
        self.open_in_phase(Phase::Running, on_notification)
    }

    fn open_in_phase(&self, phase: Phase, on_notification: impl Fn(&str) + Send + 'static) -> Result<Connection> {
        let connector = self.connector.clone();
        let task = self.runtime.spawn(async move {
            let attempt = connector.establish_connection(phase, on_notification);
            match tokio::time::timeout(CONNECT_TIMEOUT, attempt).await {
                Ok(result) => result,
                Err(_) => Err(Error::Unavailable(format!(
                    "{}: no response within {CONNECT_TIMEOUT:?}",
                    connector.error_context
                ))),
            }
        });
        block_on_future(async { task.await.map_err(convert_error)? })
    }
}

impl Drop for Database {
    fn drop(&mut self) {
        // Dropping a runtime blocks, which panics inside another runtime.
        if let Some(runtime) = self.owned_runtime.take() {
            runtime.shutdown_background();
        }
    }
}

impl Connector {
    async fn establish_connection(
        &self,
        phase: Phase,
        on_notification: impl Fn(&str) + Send + 'static,
    ) -> Result<Connection> {
        let first_attempt = self.config.connect(self.tls.clone()).await;
        let (client, mut stream) = match (first_attempt, &self.fallback_config) {
            (Ok(client_and_stream), _) => client_and_stream,
            (Err(rejection), Some(fallback_config)) if rejection.as_db_error().is_some() => {
                let second_attempt = fallback_config.connect(self.tls.clone()).await;
                second_attempt.map_err(|error| self.combine_errors(phase, &[rejection, error]))?
            }
            (Err(error), _) => return Err(self.combine_errors(phase, &[error])),
        };
        let io_task = tokio::spawn(async move {
            while let Some(Ok(message)) = std::future::poll_fn(|context| stream.poll_message(context)).await {
                if let AsyncMessage::Notification(notification) = message {
                    on_notification(notification.payload());
                }
            }
        });
        let connection = Connection::new(client, io_task.abort_handle(), phase);
        match connection.client().batch_execute(SESSION_SETTINGS).await {
            Ok(()) => Ok(connection),
            Err(error) => Err(self.combine_errors(phase, &[error])),
        }
    }

    /// Combines the `errors` of all attempts at one connection.
    fn combine_errors(&self, phase: Phase, errors: &[tokio_postgres::Error]) -> Error {
        let mut causes: Vec<String> = errors.iter().map(format_connection_error).collect();
        causes.dedup();
        let message = format!("{}: {}", self.error_context, causes.join("; on the second attempt: "));
        phase.classify_errors(errors, message)
    }
}
