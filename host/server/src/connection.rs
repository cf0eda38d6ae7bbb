//! Serves one connection: the TLS handshake, HTTP/1.1 and their timeouts.

use crate::minimum_rate_body::MinimumRateBody;
use axum::Router;
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::{Service, service_fn};
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use std::pin::pin;
use std::time::Duration;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::TcpStream;
use tokio::sync::watch;
use tokio::time::timeout;
use tokio_rustls::TlsAcceptor;
use wend_web::pages::TlsConnection;

const HANDSHAKE_TIMEOUT: Duration = Duration::from_secs(10);
/// The time limit for receiving a request's headers, which includes the idle time since the previous request.
const HEADER_TIMEOUT: Duration = Duration::from_secs(10);
const MAX_HEADER_BYTES: usize = 64 << 10;

pub struct Connection {
    pub router: Router,
    /// When this becomes `true`, the connection closes after its current request.
    pub shutdown: watch::Receiver<bool>,
}

impl Connection {
    /// Serves the requests on `stream` until it closes, after a handshake if `tls` is set.
    pub async fn serve_stream(self, stream: TcpStream, tls: Option<TlsAcceptor>) {
        _ = stream.set_nodelay(true);
        let Some(tls) = tls else {
            return self.serve_http(stream, None).await;
        };
        // The TLS futures are boxed so that their size does not add to the task of a plaintext connection.
        match timeout(HANDSHAKE_TIMEOUT, Box::pin(tls.accept(stream))).await {
            Ok(Ok(stream)) => Box::pin(self.serve_http(stream, Some(TlsConnection))).await,
            Ok(Err(error)) => tracing::debug!("TLS handshake failed: {error}"),
            Err(_) => tracing::debug!("TLS handshake timed out after {HANDSHAKE_TIMEOUT:?}"),
        }
    }

    /// Adds `tls_marker`, if it is set, to the extensions of each request.
    async fn serve_http(mut self, stream: impl AsyncRead + AsyncWrite + Unpin, tls_marker: Option<TlsConnection>) {
        let router = TowerToHyperService::new(self.router);
        let service = service_fn(move |mut request: hyper::Request<Incoming>| {
            if let Some(tls_marker) = tls_marker {
                request.extensions_mut().insert(tls_marker);
            }
            router.call(request.map(MinimumRateBody::new))
        });
        let mut builder = http1::Builder::new();
        builder
            .timer(TokioTimer::new())
            .header_read_timeout(HEADER_TIMEOUT)
            .max_buf_size(MAX_HEADER_BYTES);
        let mut connection = pin!(builder.serve_connection(TokioIo::new(stream), service));
        tokio::select! {
            biased;
            _ = connection.as_mut() => return,
            _ = self.shutdown.wait_for(|is_draining| *is_draining) => connection.as_mut().graceful_shutdown(),
        }
        _ = connection.await;
    }
}
