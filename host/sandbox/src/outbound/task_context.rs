//! Executes one request of a task: authorization, secret injection, transport, decoding and redaction.

use super::address::{AddressFilter, NonPublicAddressError};
use super::body_budget::{BodyBudget, BodyBuffer, BodyKind};
use super::client_pool::HttpClientPool;
use super::connection::{PreparedRequest, SendError};
use super::content_encoding::{choose_accept_encoding, decode_response};
use super::egress_policy::EgressPolicy;
use super::response_redaction::redact_response;
use super::secret_injection::{SecretInjector, StepSecret};
use super::secret_registry::SecretRegistry;
use crate::policy::Destination;
use bytes::Bytes;
use http::{Method, Request, Response, header};
use http_body_util::BodyExt;
use std::{error::Error, io, sync::Arc, time::Duration};
use wasmtime_wasi_http::{RequestOptions, WasiBody};
use wend_sdk::{Fault, http::INVALID};

/// The state that the requests of one task share.
#[derive(Clone)]
pub struct TaskHttpContext {
    pub egress_policy: Arc<EgressPolicy>,
    pub http_clients: Arc<HttpClientPool>,
    pub secrets: Arc<SecretRegistry>,
    pub step_secrets: Arc<[StepSecret]>,
    pub body_budget: BodyBudget,
}

impl TaskHttpContext {
    pub async fn execute_request(
        &self,
        request: Request<WasiBody>,
        options: RequestOptions,
    ) -> Result<Response<Bytes>, Fault> {
        let (mut injector, url) = SecretInjector::resolve_uri(&self.secrets, &self.step_secrets, request.uri())?;
        let address_filter = self.egress_policy.authorize_destination(&injector.destination)?;
        let request = self
            .prepare_request(request, url, address_filter, &mut injector)
            .await?;

        let destination = &injector.destination;
        let connect_timeout = options.connect_timeout.unwrap_or_default();
        let header_timeout = options
            .first_byte_timeout
            .map(|timeout| timeout.saturating_add(connect_timeout));
        let send_result =
            run_with_timeout(destination, header_timeout, request.send_with_retry(&self.http_clients)).await?;
        let mut response = match send_result {
            Ok(response) => response,
            Err(SendError::Client(fault)) => return Err(fault),
            Err(SendError::Transport(error)) => return Err(self.convert_transport_error(&injector, error)),
        };
        // This returns the request's body to the budget before the response's is buffered.
        drop(request);
        let mut body = self.body_budget.create_buffer(BodyKind::Response);
        loop {
            match run_with_timeout(destination, options.between_bytes_timeout, response.chunk()).await? {
                Ok(Some(chunk)) => body.append_bytes(&chunk)?,
                Ok(None) => break,
                Err(error) => return Err(self.convert_transport_error(&injector, error)),
            }
        }
        let response = Response::from(response).map(|_| body.into_bytes());
        let response = decode_response(response, &self.body_budget).await?;
        redact_response(response, &injector, &self.body_budget)
    }

    async fn prepare_request(
        &self,
        request: Request<WasiBody>,
        mut url: url::Url,
        address_filter: AddressFilter,
        injector: &mut SecretInjector<'_>,
    ) -> Result<PreparedRequest, Fault> {
        let (parts, body_stream) = request.into_parts();
        let method = parts.method;
        let mut headers = parts.headers;
        if method == Method::CONNECT {
            return Err(Fault::permanent(INVALID, "a plugin cannot open a tunnel with CONNECT"));
        }
        injector.inject_into_url(&mut url)?;
        injector.inject_into_headers(&mut headers)?;
        let body_template = self.read_request_body(body_stream).await?;
        let mut body = self.body_budget.create_buffer(BodyKind::Request);
        injector.inject_into_body(&headers, body_template.as_ref(), &mut body)?;
        let body = body.into_bytes();
        headers.remove(header::CONTENT_LENGTH);
        if !body.is_empty() || [Method::POST, Method::PUT, Method::PATCH].contains(&method) {
            headers.insert(header::CONTENT_LENGTH, body.len().into());
        }
        // A secret could not be redacted from a coding that only the guest can decode.
        if !headers.contains_key(header::ACCEPT_ENCODING) || !injector.redactor.is_empty() {
            headers.insert(header::ACCEPT_ENCODING, choose_accept_encoding(&method, &headers));
        }
        Ok(PreparedRequest {
            method,
            url,
            headers,
            body,
            address_filter,
        })
    }

    async fn read_request_body(&self, mut body_stream: WasiBody) -> Result<BodyBuffer, Fault> {
        let mut body = self.body_budget.create_buffer(BodyKind::Request);
        while let Some(frame) = body_stream.frame().await {
            let frame = frame.map_err(|_| Fault::permanent(INVALID, "the request body was dropped before `finish`"))?;
            if let Some(data) = frame.data_ref() {
                body.append_bytes(data)?;
            }
        }
        Ok(body)
    }

    fn convert_transport_error(&self, injector: &SecretInjector<'_>, error: reqwest::Error) -> Fault {
        // The URL may contain secrets.
        let error = error.without_url();
        let destination = &injector.destination;
        let root_cause = find_root_cause(&error);
        if let Some(NonPublicAddressError(address)) = root_cause.downcast_ref() {
            return self.egress_policy.create_non_public_fault(destination, *address);
        }
        let cause = injector.redactor.redact_string(root_cause.to_string());
        if let Some(tls_error) = root_cause.downcast_ref::<rustls::Error>() {
            let mut message = format!("the TLS connection to {destination} failed: {cause}");
            if *tls_error == rustls::CertificateError::UnknownIssuer.into() {
                message.push_str("; to trust its issuer, add it to `ca-certificates` in wend.toml");
            }
            return Fault::new("http.tls", message);
        }
        if error.is_connect() {
            return Fault::new(
                "http.connect",
                format_args!("connecting to {destination} failed: {cause}"),
            );
        }
        let message = format!("the response from {destination} is incomplete or malformed: {cause}");
        Fault::new("http.protocol", message)
    }
}

fn find_root_cause<'e>(mut error: &'e (dyn Error + 'static)) -> &'e (dyn Error + 'static) {
    loop {
        // `io::Error::source` skips the error that it wraps.
        if let Some(wrapped_error) = error.downcast_ref().and_then(io::Error::get_ref) {
            error = wrapped_error;
        } else if let Some(source) = error.source() {
            error = source;
        } else {
            return error;
        }
    }
}

async fn run_with_timeout<T>(
    destination: &Destination,
    timeout: Option<Duration>,
    future: impl Future<Output = T>,
) -> Result<T, Fault> {
    let create_fault = |_| Fault::new("http.timeout", format_args!("the request to {destination} timed out"));
    tokio::time::timeout(timeout.unwrap_or(Duration::MAX), future)
        .await
        .map_err(create_fault)
}
