//! Sends a request so that a pooled connection which the server has just closed causes no fault.
//!
//! A client cannot distinguish such a connection from a server that executed the request and then failed. So a request that
//! may be repeated uses the pool, and is resent once if a reused connection fails. Any other request uses a new
//! connection, and is never resent.

use super::address::AddressFilter;
use super::client_pool::{ClientOptions, HttpClientPool};
use super::connection_tracking::{ConnectionSource, track_connection};
use bytes::Bytes;
use http::{HeaderMap, Method, StatusCode};
use std::{error::Error, io};
use wend_sdk::Fault;

/// A request whose secrets have been substituted.
pub struct PreparedRequest {
    pub method: Method,
    pub url: url::Url,
    pub headers: HeaderMap,
    pub body: Bytes,
    pub address_filter: AddressFilter,
}

pub enum SendError {
    /// The HTTP client could not be created.
    Client(Fault),
    Transport(reqwest::Error),
}

impl PreparedRequest {
    /// Returns the response as soon as its headers have arrived.
    pub async fn send_with_retry(&self, clients: &HttpClientPool) -> Result<reqwest::Response, SendError> {
        let options = ClientOptions {
            uses_tls: self.url.scheme() == "https",
            address_filter: self.address_filter,
            reuses_connections: false,
        };
        if !self.is_repeatable() {
            return self.send_request_once(clients, options).await;
        }
        let pooled_options = ClientOptions {
            reuses_connections: true,
            ..options
        };
        let (first_result, connection_source) = track_connection(self.send_request_once(clients, pooled_options)).await;
        if connection_source == ConnectionSource::New || !indicates_closed_connection(&first_result) {
            return first_result;
        }
        match self.send_request_once(clients, options).await {
            // `http.connect` would claim that nothing was sent, but the first request may have been executed.
            Err(SendError::Transport(error)) if error.is_connect() => first_result,
            second_result => second_result,
        }
    }

    fn is_repeatable(&self) -> bool {
        let has_idempotency_key = self.headers.get("idempotency-key").is_some_and(|key| !key.is_empty());
        self.method.is_safe() || has_idempotency_key
    }

    async fn send_request_once(
        &self,
        clients: &HttpClientPool,
        options: ClientOptions,
    ) -> Result<reqwest::Response, SendError> {
        let client = clients.get_client(options).map_err(SendError::Client)?;
        let request = client.request(self.method.clone(), self.url.clone());
        request
            .headers(self.headers.clone())
            .body(self.body.clone())
            .send()
            .await
            .map_err(SendError::Transport)
    }
}

fn indicates_closed_connection(result: &Result<reqwest::Response, SendError>) -> bool {
    match result {
        // Some servers announce that they close an idle connection with this status (RFC 9110, section 15.5.9).
        Ok(response) => response.status() == StatusCode::REQUEST_TIMEOUT,
        Err(SendError::Transport(error)) if !error.is_connect() => {
            std::iter::successors(error.source(), |&cause| cause.source()).any(is_disconnection)
        }
        Err(_) => false,
    }
}

fn is_disconnection(error: &(dyn Error + 'static)) -> bool {
    use io::ErrorKind::{BrokenPipe, ConnectionAborted, ConnectionReset, UnexpectedEof};
    if let Some(error) = error.downcast_ref::<hyper::Error>() {
        return error.is_incomplete_message() || error.is_canceled() || error.is_closed();
    }
    let kind = error.downcast_ref().map(io::Error::kind);
    matches!(
        kind,
        Some(BrokenPipe | ConnectionAborted | ConnectionReset | UnexpectedEof)
    )
}
