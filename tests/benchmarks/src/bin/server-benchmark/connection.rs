//! One HTTP connection to the server. It uses less CPU than a pooling client, which competes with the server for cores.

use crate::metrics::{compute_percentile, get_elapsed_ms};
use anyhow::{Result, bail, ensure};
use bytes::Bytes;
use http_body_util::{BodyExt, Full};
use hyper::client::conn::http1::{SendRequest, handshake};
use hyper::header::HeaderValue;
use hyper_util::rt::TokioIo;
use serde_json::{Value as Json, json};
use std::time::{Duration, Instant};

const LATENCY_SAMPLE_COUNT: usize = 5;
const STATUS_POLL_INTERVAL: Duration = Duration::from_millis(2);

pub struct HttpConnection {
    sender: SendRequest<Full<Bytes>>,
    authorization: HeaderValue,
}

impl HttpConnection {
    pub async fn open(url: &str) -> Result<Self> {
        let stream = tokio::net::TcpStream::connect(url.trim_start_matches("http://")).await?;
        stream.set_nodelay(true)?;
        let (sender, connection) = handshake(TokioIo::new(stream)).await?;
        tokio::spawn(connection);
        Ok(Self {
            sender,
            authorization: format!("Bearer {}", wend_tests::TOKEN).parse()?,
        })
    }

    /// Returns the response body, or an error unless the status is 2xx.
    pub async fn send_request(&mut self, method: &str, path: &str, body: impl Into<Bytes>) -> Result<Bytes> {
        let request = hyper::Request::builder()
            .method(method)
            .uri(path)
            .header("host", "localhost")
            .header("authorization", &self.authorization)
            .body(Full::new(body.into()))?;
        self.sender.ready().await?;
        let (head, body) = self.sender.send_request(request).await?.into_parts();
        let body = body.collect().await?.to_bytes();
        ensure!(
            head.status.is_success(),
            "{method} {path} returned {}: {:.300}",
            head.status,
            String::from_utf8_lossy(&body)
        );
        Ok(body)
    }

    pub async fn get_json(&mut self, path: &str) -> Result<Json> {
        let body = self.send_request("GET", path, "").await?;
        Ok(serde_json::from_slice(&body)?)
    }

    /// Deploys a workflow `name` whose other top-level keys are the YAML text `definition`.
    pub async fn deploy_workflow(&mut self, name: &str, definition: &str) -> Result<()> {
        let source = format!("name: {name}\n{definition}");
        self.send_request("PUT", &format!("/v1/workflows/{name}"), source)
            .await?;
        Ok(())
    }

    pub async fn start_instance(&mut self, workflow: &str, id: &str, input: Json) -> Result<()> {
        let path = format!("/v1/workflows/{workflow}/instances");
        let body = json!({"id": id, "input": input}).to_string();
        self.send_request("POST", &path, body).await?;
        Ok(())
    }

    /// Sends a request with `?wait=5m`, and returns the instance's output. Fails unless the instance has completed.
    pub async fn wait_for_output(&mut self, method: &str, path: &str, body: impl Into<Bytes>) -> Result<Json> {
        #[derive(serde::Deserialize)]
        struct InstanceResult {
            status: String,
            output: Json,
            fault: Json,
        }
        let response = self.send_request(method, &format!("{path}?wait=5m"), body).await?;
        let InstanceResult { status, output, fault } = serde_json::from_slice(&response)?;
        ensure!(status == "completed", "{path} has status {status}, with fault {fault}");
        Ok(output)
    }

    /// Starts an instance of `workflow`, and waits for its output.
    pub async fn run_instance(&mut self, workflow: &str, id: &str, input: Json) -> Result<Json> {
        let path = format!("/v1/workflows/{workflow}/instances");
        let body = json!({"id": id, "input": input}).to_string();
        self.wait_for_output("POST", &path, body).await
    }

    /// Polls the instance `id` until its status changes from `running` to `waiting`.
    pub async fn wait_until_idle(&mut self, id: &str) -> Result<()> {
        loop {
            let instance = self.get_json(&format!("/v1/instances/{id}")).await?;
            match instance["status"].as_str() {
                Some("waiting") => return Ok(()),
                Some("running") => tokio::time::sleep(STATUS_POLL_INTERVAL).await,
                status => bail!("instance {id} has status {status:?}, expected running or waiting"),
            }
        }
    }

    pub async fn count_instances(&mut self, workflow: &str, status: &str) -> Result<u64> {
        let response = self.get_json("/v1/counts").await?;
        let mut items = response["items"].as_array().into_iter().flatten();
        let item = items.find(|item| item["workflow"] == workflow && item["status"] == status);
        Ok(item.and_then(|item| item["count"].as_u64()).unwrap_or(0))
    }

    /// Sends the request [`LATENCY_SAMPLE_COUNT`] times, and returns the median latency in milliseconds.
    pub async fn measure_latency(&mut self, method: &str, path: &str, body: impl Into<Bytes>) -> Result<f64> {
        let body = body.into();
        let mut latencies_ms = Vec::new();
        for _ in 0..LATENCY_SAMPLE_COUNT {
            let started_at = Instant::now();
            self.send_request(method, path, body.clone()).await?;
            latencies_ms.push(get_elapsed_ms(started_at));
        }
        Ok(compute_percentile(&mut latencies_ms, 50))
    }
}
