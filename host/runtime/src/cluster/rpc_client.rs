//! Matching responses to requests. A request that a host has collected when it crashes is lost, and times out.

use super::rpc_message::{RpcMessage, RpcRequest, RpcResponse};
use parking_lot::Mutex;
use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;
use tokio::sync::oneshot;
use wend_engine::codec;
use wend_store::{Address, ClusterSession};

pub struct RpcClient {
    session: Arc<dyn ClusterSession>,
    /// By request number.
    pending: Mutex<HashMap<u64, oneshot::Sender<RpcResponse>>>,
    next_number: AtomicU64,
}

/// Removes a pending request when its caller returns or is dropped.
struct PendingRpcGuard<'a> {
    client: &'a RpcClient,
    number: u64,
}

impl Drop for PendingRpcGuard<'_> {
    fn drop(&mut self) {
        self.client.pending.lock().remove(&self.number);
    }
}

impl RpcClient {
    pub fn new(session: Arc<dyn ClusterSession>) -> Self {
        Self {
            session,
            pending: Mutex::default(),
            next_number: AtomicU64::new(0),
        }
    }

    pub async fn send_request(&self, address: Address, request: RpcRequest, timeout: Duration) -> RpcResponse {
        let number = self.next_number.fetch_add(1, Relaxed);
        let (sender, receiver) = oneshot::channel();
        self.pending.lock().insert(number, sender);
        let _guard = PendingRpcGuard { client: self, number };
        let Address(reply_to) = self.session.get_local_peer().address;
        self.session.send_message(
            address,
            codec::encode_record(&RpcMessage::Request {
                reply_to,
                number,
                request,
            }),
        );
        match tokio::time::timeout(timeout, receiver).await {
            Ok(Ok(response)) => response,
            Ok(Err(_)) | Err(_) => RpcResponse::TimedOut,
        }
    }

    /// Passes `response` to the caller of request `number`, if it still waits.
    pub fn complete_request(&self, number: u64, response: RpcResponse) {
        if let Some(sender) = self.pending.lock().remove(&number) {
            _ = sender.send(response);
        }
    }
}
