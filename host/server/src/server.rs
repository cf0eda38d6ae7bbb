//! Accepts connections, and drains them at shutdown.

use crate::api;
use crate::connection::Connection;
use anyhow::Result;
use axum::Router;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;
use tokio::net::{TcpListener, TcpSocket};
use tokio::sync::{Semaphore, watch};
use tokio_rustls::TlsAcceptor;
use wend_service::Authenticator;
use wend_web::pages;

/// Further connections wait in the listener's backlog.
const MAX_CONNECTIONS: u64 = 16_384;
/// The limit on open files that the server requests from the operating system.
const REQUESTED_FILE_LIMIT: u64 = 4 * MAX_CONNECTIONS;
const LISTEN_BACKLOG_LENGTH: u32 = 4_096;
/// The delay after `accept` fails, for example because the process has no free file descriptor.
const ACCEPT_RETRY_DELAY: Duration = Duration::from_millis(50);
/// The time that requests in flight have to finish after shutdown starts.
const DRAIN_TIMEOUT: Duration = Duration::from_secs(5);

/// Serves the API and the web UI of one host.
pub struct Server {
    router: Router,
    /// Set to `true` when the server starts to drain.
    shutdown: watch::Sender<bool>,
    /// The path of a single-use URL that signs a browser in.
    pub login_path: String,
}

impl Server {
    pub fn new(authenticator: Authenticator) -> Result<Self> {
        let shutdown = watch::Sender::new(false);
        let login_path = pages::generate_login_path(&authenticator)?;
        let web_router = pages::create_router(authenticator.clone());
        let router = api::create_router(authenticator, shutdown.subscribe()).merge(web_router);
        Ok(Self {
            router,
            shutdown,
            login_path,
        })
    }

    /// Listens on `address`, with a backlog that is long enough for a burst of connections.
    pub fn bind_listener(address: SocketAddr) -> std::io::Result<TcpListener> {
        let socket = match address {
            SocketAddr::V4(_) => TcpSocket::new_v4()?,
            SocketAddr::V6(_) => TcpSocket::new_v6()?,
        };
        socket.set_reuseaddr(true)?;
        socket.bind(address)?;
        socket.listen(LISTEN_BACKLOG_LENGTH)
    }

    /// Serves until `shutdown_signal` completes. Then closes `listener`, ends every `?wait`, and waits up to five
    /// seconds for the requests in flight.
    pub async fn serve_until_shutdown(
        self,
        listener: TcpListener,
        tls: Option<TlsAcceptor>,
        shutdown_signal: impl Future,
    ) -> Result<()> {
        // Half of the file descriptors are reserved for the store and for tasks.
        let file_limit = rlimit::increase_nofile_limit(REQUESTED_FILE_LIMIT)?;
        let max_connections = (file_limit / 2).min(MAX_CONNECTIONS) as u32;
        let connection_permits = Arc::new(Semaphore::new(max_connections as usize));
        tokio::select! {
            result = self.run_accept_loop(listener, tls, &connection_permits) => return result,
            _ = shutdown_signal => {}
        }
        self.shutdown.send_replace(true);
        _ = tokio::time::timeout(DRAIN_TIMEOUT, connection_permits.acquire_many(max_connections)).await;
        Ok(())
    }

    /// Spawns a task for each connection, which owns one of `connection_permits` until the connection closes.
    async fn run_accept_loop(
        &self,
        listener: TcpListener,
        tls: Option<TlsAcceptor>,
        connection_permits: &Arc<Semaphore>,
    ) -> Result<()> {
        loop {
            let permit = connection_permits.clone().acquire_owned().await?;
            let stream = match listener.accept().await {
                Ok((stream, _)) => stream,
                Err(error) => {
                    tracing::warn!("cannot accept a connection: {error}");
                    tokio::time::sleep(ACCEPT_RETRY_DELAY).await;
                    continue;
                }
            };
            let connection = Connection {
                router: self.router.clone(),
                shutdown: self.shutdown.subscribe(),
            };
            let tls = tls.clone();
            tokio::spawn(async move {
                connection.serve_stream(stream, tls).await;
                drop(permit);
            });
        }
    }
}
