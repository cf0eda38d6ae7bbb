//! Limits the HTTP bodies that the host buffers for a task. They are outside the guest's linear memory.

use crate::policy::Limits;
use bytes::Bytes;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use wend_engine::limits::size;
use wend_sdk::Fault;

/// Limits each body to `limits.http_body`, and the total of one task's bodies to `limits.memory`.
#[derive(Clone)]
pub struct BodyBudget {
    used_bytes: Arc<AtomicUsize>,
    limits: Limits,
}

#[derive(Clone, Copy)]
pub enum BodyKind {
    Request,
    Response,
    DecodedResponse,
}

/// One body, which counts against its budget until it is dropped.
pub struct BodyBuffer {
    bytes: Vec<u8>,
    budget: BodyBudget,
    kind: BodyKind,
}

impl BodyBudget {
    pub fn new(limits: Limits) -> Self {
        Self {
            used_bytes: Arc::default(),
            limits,
        }
    }

    pub fn create_buffer(&self, kind: BodyKind) -> BodyBuffer {
        BodyBuffer {
            bytes: Vec::new(),
            budget: self.clone(),
            kind,
        }
    }
}

impl BodyBuffer {
    pub fn append_bytes(&mut self, bytes: &[u8]) -> Result<(), Fault> {
        if self.bytes.len() + bytes.len() > self.get_size_limit() {
            return Err(self.create_size_fault());
        }
        self.bytes.extend(bytes);
        let used_bytes = self.budget.used_bytes.fetch_add(bytes.len(), Relaxed) + bytes.len();
        let memory_limit = self.budget.limits.memory;
        if used_bytes > memory_limit {
            let message = format!(
                "the task's HTTP bodies exceed its memory limit of {}",
                size(memory_limit)
            );
            return Err(Fault::new("limit.memory", message));
        }
        Ok(())
    }

    pub fn get_size_limit(&self) -> usize {
        self.budget.limits.http_body
    }

    pub fn create_size_fault(&self) -> Fault {
        let subject = match self.kind {
            BodyKind::Request => "request",
            BodyKind::Response => "response",
            BodyKind::DecodedResponse => "decoded response",
        };
        let limit = size(self.get_size_limit());
        let message = format!("the {subject} exceeds the size limit of {limit}, which is `http-body` in wend.toml");
        Fault::new("http.too-large", message)
    }

    /// The body counts against the budget until the last clone of the result is dropped.
    pub fn into_bytes(self) -> Bytes {
        Bytes::from_owner(self)
    }
}

impl AsRef<[u8]> for BodyBuffer {
    fn as_ref(&self) -> &[u8] {
        &self.bytes
    }
}

impl Drop for BodyBuffer {
    fn drop(&mut self) {
        self.budget.used_bytes.fetch_sub(self.bytes.len(), Relaxed);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn live_bodies_share_the_memory_limit_until_they_are_dropped() {
        let budget = BodyBudget::new(Limits {
            memory: 10,
            ..Limits::default()
        });
        let buffer_body = |length| {
            let mut buffer = budget.create_buffer(BodyKind::Response);
            buffer.append_bytes(&vec![0; length]).map(|()| buffer.into_bytes())
        };
        let first_body = buffer_body(6).unwrap();
        let _second_body = buffer_body(4).unwrap();
        assert_eq!(buffer_body(1).unwrap_err().code, "limit.memory");
        drop(first_body);
        buffer_body(6).unwrap();
    }
}
