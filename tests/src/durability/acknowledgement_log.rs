//! Sends the workload's requests, and records which of them the servers acknowledge.

use super::verification;
use super::workload::{self, INBOX_COUNT, WORKFLOWS};
use crate::client::{Client, HttpResponse};
use crate::polling::WAIT_TIMEOUT;
use parking_lot::Mutex;
use serde_json::json;
use std::collections::{BTreeSet, VecDeque};
use std::sync::Arc;
use std::time::{Duration, Instant};

/// Bounds a request to a server that is paused or partitioned.
const REQUEST_TIMEOUT: Duration = Duration::from_secs(20);
const RETRY_DELAY: Duration = Duration::from_millis(10);

/// The requests that were sent, and those that a server acknowledged. Clones share one state.
#[derive(Clone, Default)]
pub struct AcknowledgementLog {
    state: Arc<Mutex<LogState>>,
}

#[derive(Default)]
struct LogState {
    servers: Vec<Client>,
    /// Requests are numbered from 0 up to this count.
    request_count: u64,
    /// An acknowledged request is never sent again, so a retry cannot hide a lost commit.
    acknowledged: BTreeSet<u64>,
    /// Requests that got no response or a retryable error.
    retry_queue: VecDeque<u64>,
    /// Describes the first response whose status is neither a success nor retryable.
    unexpected_response: Option<String>,
}

impl LogState {
    /// Returns the number of the oldest request to retry, or else allocates a new number.
    fn take_next_request(&mut self) -> u64 {
        if let Some(number) = self.retry_queue.pop_front() {
            return number;
        }
        let number = self.request_count;
        self.request_count += 1;
        number
    }
}

/// On drop, queues request `number` for a retry unless it was acknowledged. This also covers a cancelled client task.
struct InFlightRequest<'log> {
    log: &'log AcknowledgementLog,
    number: u64,
}

impl Drop for InFlightRequest<'_> {
    fn drop(&mut self) {
        let mut state = self.log.state.lock();
        if !state.acknowledged.contains(&self.number) {
            state.retry_queue.push_back(self.number);
        }
    }
}

impl AcknowledgementLog {
    /// Deploys the workflows to `server`, which must have the plugin `add`, and starts the inbox instances.
    pub async fn deploy_workload(server: &Client) -> Self {
        for (name, source) in WORKFLOWS {
            let path = format!("/v1/workflows/{name}");
            server.put(&path, source).await.expect_success();
        }
        for index in 0..INBOX_COUNT {
            let body = json!({"id": format!("inbox-{index}")});
            let response = server.post("/v1/workflows/inbox/instances", body).await;
            response.expect_success();
        }
        let log = Self::default();
        log.set_servers([server]);
        log
    }

    /// Sends each later request to a random one of `servers`.
    pub fn set_servers<'client>(&self, servers: impl IntoIterator<Item = &'client Client>) {
        self.state.lock().servers = servers.into_iter().cloned().collect();
    }

    pub fn count_acknowledged_requests(&self) -> usize {
        self.state.lock().acknowledged.len()
    }

    pub fn list_acknowledged_requests(&self) -> BTreeSet<u64> {
        self.state.lock().acknowledged.clone()
    }

    /// Queues every acknowledged request that is not in `retained` for a retry. A restored backup is only required to
    /// contain the requests that were acknowledged before the backup started.
    pub fn retain_acknowledged_requests(&self, retained: BTreeSet<u64>) {
        let state = &mut *self.state.lock();
        state.retry_queue.extend(state.acknowledged.difference(&retained));
        state.acknowledged = retained;
    }

    /// Waits until `additional_count` more requests are acknowledged.
    pub async fn wait_for_acknowledgements(&self, additional_count: usize) {
        let expected_count = self.count_acknowledged_requests() + additional_count;
        let started_at = Instant::now();
        while self.count_acknowledged_requests() < expected_count {
            assert!(
                started_at.elapsed() < WAIT_TIMEOUT,
                "timed out waiting for {expected_count} acknowledgements; unexpected response: {:?}",
                self.state.lock().unexpected_response
            );
            tokio::time::sleep(Duration::from_millis(1)).await;
        }
    }

    /// Sends requests from `client_count` concurrent clients until the future is dropped.
    pub fn generate_load(&self, client_count: usize) -> impl Future<Output = ()> + Send + use<> {
        let clients: Vec<_> = (0..client_count).map(|_| self.clone().run_client()).collect();
        async move {
            futures_util::future::join_all(clients).await;
        }
    }

    async fn run_client(self) {
        loop {
            let number = self.state.lock().take_next_request();
            self.send_request(number).await;
        }
    }

    async fn send_request(&self, number: u64) {
        let _in_flight = InFlightRequest { log: self, number };
        let server = fastrand::choice(&self.state.lock().servers).cloned();
        if let Some(server) = server {
            let request = workload::build_request(&server, number).timeout(REQUEST_TIMEOUT);
            if let Ok(HttpResponse { status, body, .. }) = HttpResponse::fetch_response(request).await {
                let mut state = self.state.lock();
                match status {
                    // 412 means that an earlier attempt has already created the record.
                    200..300 | 412 => {
                        state.acknowledged.insert(number);
                        return;
                    }
                    429 | 503 => {}
                    _ => {
                        let description = format!("request {number}: {status} {body}");
                        state.unexpected_response.get_or_insert(description);
                    }
                }
            }
        }
        tokio::time::sleep(RETRY_DELAY).await;
    }

    /// Retries the unacknowledged requests on `server`, waits for all work to finish, and checks that each request
    /// took effect exactly once. Stop the load first.
    ///
    /// # Panics
    /// If the effect of a request is missing, duplicated or incorrect.
    pub async fn verify_effects(&self, server: &Client) {
        self.set_servers([server]);
        let started_at = Instant::now();
        loop {
            assert_eq!(self.state.lock().unexpected_response, None);
            let Some(number) = self.state.lock().retry_queue.pop_front() else {
                break;
            };
            assert!(
                started_at.elapsed() < WAIT_TIMEOUT,
                "request {number} was not acknowledged within {WAIT_TIMEOUT:?}"
            );
            self.send_request(number).await;
        }
        let request_count = self.state.lock().request_count;
        verification::verify_requests(server, request_count).await;
    }
}
