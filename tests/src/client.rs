//! An HTTP client for a test server.

use reqwest::{Method, RequestBuilder};
use serde_json::Value as Json;
use std::time::Duration;

/// The API token of every server that a test starts.
pub const TOKEN: &str = "a-token-for-tests";

/// Shorter than the server's idle timeout of ten seconds, so that the client never reuses a closed connection.
const POOL_IDLE_TIMEOUT: Duration = Duration::from_secs(5);

/// Sends requests to `url`, authenticated with [`TOKEN`].
#[derive(Clone)]
pub struct Client {
    pub url: String,
    pub http: reqwest::Client,
}

#[derive(Debug)]
pub struct HttpResponse {
    pub status: u16,
    pub headers: reqwest::header::HeaderMap,
    /// The parsed body, or a JSON string if the body is not valid JSON.
    pub body: Json,
}

impl HttpResponse {
    /// Sends `request` and reads the whole response.
    pub async fn fetch_response(request: RequestBuilder) -> reqwest::Result<Self> {
        let response = request.send().await?;
        let status = response.status().as_u16();
        let headers = response.headers().clone();
        let text = response.text().await?;
        let body = serde_json::from_str(&text).unwrap_or(Json::String(text));
        Ok(Self { status, headers, body })
    }

    /// Asserts that `status` is 2xx, and returns `body`.
    #[track_caller]
    pub fn expect_success(self) -> Json {
        assert!((200..300).contains(&self.status), "expected a 2xx status: {self:?}");
        self.body
    }
}

impl Client {
    pub fn new(url: &str) -> Self {
        Self {
            url: url.into(),
            http: Self::builder().build().expect("the client configuration is valid"),
        }
    }

    /// Returns a builder with no proxy and no trusted certificate authority.
    pub fn builder() -> reqwest::ClientBuilder {
        _ = wend_server::create_crypto_provider().install_default();
        reqwest::Client::builder()
            .no_proxy()
            .tls_certs_only([])
            .pool_idle_timeout(POOL_IDLE_TIMEOUT)
    }

    pub fn build_request(&self, method: Method, path: &str) -> RequestBuilder {
        self.http
            .request(method, format!("{}{path}", self.url))
            .bearer_auth(TOKEN)
    }

    async fn send_request(&self, method: Method, path: &str, body: impl ToString) -> HttpResponse {
        let request = self.build_request(method.clone(), path).body(body.to_string());
        HttpResponse::fetch_response(request)
            .await
            .unwrap_or_else(|error| panic!("{method} {path} failed: {error:?}"))
    }

    pub async fn get(&self, path: &str) -> HttpResponse {
        self.send_request(Method::GET, path, "").await
    }

    pub async fn put(&self, path: &str, body: impl ToString) -> HttpResponse {
        self.send_request(Method::PUT, path, body).await
    }

    pub async fn post(&self, path: &str, body: impl ToString) -> HttpResponse {
        self.send_request(Method::POST, path, body).await
    }

    pub async fn delete(&self, path: &str) -> HttpResponse {
        self.send_request(Method::DELETE, path, "").await
    }
}
