//! Sends authenticated API requests and decodes their responses.

use super::error::ApiError;
use crate::exit::OperationError;
use anyhow::{Context, Result, anyhow};
use reqwest::{Method, RequestBuilder, Response, StatusCode, Url};
use serde::de::DeserializeOwned;
use std::time::Duration;
use wend_host::Json;

/// The number of attempts at a request while the server responds with 429.
const MAX_ATTEMPTS: usize = 4;
const RETRY_DELAY: Duration = Duration::from_secs(1);

/// The name and value of a query parameter. A parameter without a value is omitted.
pub type QueryParameter<'a> = (&'a str, Option<&'a str>);

pub struct ApiClient {
    http: reqwest::Client,
    base_url: Url,
    token: String,
}

impl ApiClient {
    pub fn new(http: reqwest::Client, base_url: Url, token: String) -> Self {
        Self { http, base_url, token }
    }

    /// Builds a request for the segments `path` under `/v1`. Segments and `query` values are percent-encoded.
    pub fn build_request(&self, method: Method, path: &[&str], query: &[QueryParameter]) -> RequestBuilder {
        let mut url = self.base_url.clone();
        if let Ok(mut segments) = url.path_segments_mut() {
            segments.pop_if_empty().push("v1").extend(path);
        }
        for (name, value) in query {
            if let Some(value) = value {
                url.query_pairs_mut().append_pair(name, value);
            }
        }
        self.http.request(method, url).bearer_auth(&self.token)
    }

    /// Sends `request`. For a status other than 2xx, the error contains an [`ApiError`].
    pub async fn send_request(&self, request: RequestBuilder) -> Result<Response> {
        let response = self.send_with_retries(request.build()?).await?;
        let status = response.status();
        if status.is_success() {
            return Ok(response);
        }
        let Ok(problem) = serde_json::from_slice(&response.bytes().await?) else {
            let message = format!(
                "{} returned {status} with a body that is not a Wend error",
                self.base_url
            );
            return Err(OperationError(message).into());
        };
        Err(ApiError(problem).into_command_error())
    }

    async fn send_with_retries(&self, request: reqwest::Request) -> Result<Response> {
        let mut attempt_number = 1;
        loop {
            let attempt = request
                .try_clone()
                .context("a streaming request body cannot be retried")?;
            let result = self.http.execute(attempt).await;
            let response = result.map_err(|error| self.describe_transport_error(error))?;
            if response.status() != StatusCode::TOO_MANY_REQUESTS || attempt_number == MAX_ATTEMPTS {
                return Ok(response);
            }
            attempt_number += 1;
            tokio::time::sleep(RETRY_DELAY).await;
        }
    }

    pub fn describe_transport_error(&self, error: reqwest::Error) -> OperationError {
        let hint = if error.is_connect() {
            "; is `wend serve` running there?"
        } else {
            ""
        };
        let origin = self.base_url.origin().ascii_serialization();
        OperationError(format!(
            "no response from {origin}: {}{hint}",
            anyhow!(error).root_cause()
        ))
    }

    /// Sends `request`, and deserializes the response body.
    pub async fn fetch_json<T: DeserializeOwned>(&self, request: RequestBuilder) -> Result<T> {
        let response = self.send_request(request).await?;
        let body = response
            .bytes()
            .await
            .map_err(|error| self.describe_transport_error(error))?;
        serde_json::from_slice(&body)
            .with_context(|| OperationError(format!("{} returned a body that is not a Wend response", self.base_url)))
    }

    pub async fn get_json<T: DeserializeOwned>(&self, path: &[&str], query: &[QueryParameter<'_>]) -> Result<T> {
        self.fetch_json(self.build_request(Method::GET, path, query)).await
    }

    pub async fn post_json<T: DeserializeOwned>(&self, path: &[&str], body: Option<&Json>) -> Result<T> {
        let body = body.map(Json::to_string).unwrap_or_default();
        self.fetch_json(self.build_request(Method::POST, path, &[]).body(body))
            .await
    }

    pub async fn put_json<T: DeserializeOwned>(&self, path: &[&str], body: &Json) -> Result<T> {
        self.fetch_json(self.build_request(Method::PUT, path, &[]).body(body.to_string()))
            .await
    }

    pub async fn delete_resource(&self, path: &[&str]) -> Result<()> {
        self.send_request(self.build_request(Method::DELETE, path, &[])).await?;
        Ok(())
    }
}

pub fn with_idempotency_key(request: RequestBuilder, key: Option<&str>) -> RequestBuilder {
    match key {
        Some(key) => request.header("idempotency-key", key.as_bytes()),
        None => request,
    }
}
