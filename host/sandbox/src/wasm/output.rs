//! Captures the tail of a guest's stdout or stderr.

use crate::redaction::SecretRedactor;
use bytes::Bytes;
use parking_lot::Mutex;
use std::{collections::VecDeque, sync::Arc};
use wasmtime_wasi::cli::{IsTerminal, StdoutStream};
use wasmtime_wasi::p2::{OutputStream, Pollable, StreamResult};

const MAX_RETAINED_BYTES: usize = 16 << 10;

#[derive(Clone)]
pub struct OutputBuffer {
    buffer: Arc<Mutex<VecDeque<u8>>>,
    redactor: Arc<SecretRedactor>,
}

impl OutputBuffer {
    pub fn new(redactor: Arc<SecretRedactor>) -> Self {
        Self {
            buffer: Arc::default(),
            redactor,
        }
    }

    /// Empties the buffer, and returns its last `MAX_RETAINED_BYTES` with secrets redacted.
    pub fn take_text(&self) -> String {
        let bytes = Vec::from(std::mem::take(&mut *self.buffer.lock()));
        let start = bytes.len().saturating_sub(MAX_RETAINED_BYTES);
        String::from_utf8_lossy_owned(self.redactor.redact_suffix(&bytes, start))
    }
}

impl IsTerminal for OutputBuffer {
    fn is_terminal(&self) -> bool {
        false
    }
}

impl StdoutStream for OutputBuffer {
    /// Only WASI 0.3, which is not linked, calls this.
    fn async_stream(&self) -> Box<dyn tokio::io::AsyncWrite + Send + Sync> {
        Box::new(tokio::io::sink())
    }

    fn p2_stream(&self) -> Box<dyn OutputStream> {
        Box::new(self.clone())
    }
}

impl OutputStream for OutputBuffer {
    fn write(&mut self, bytes: Bytes) -> StreamResult<()> {
        // The margin lets `take_text` match a secret that begins just before the part that it returns.
        let capacity = MAX_RETAINED_BYTES + self.redactor.get_max_match_length();
        let mut buffer = self.buffer.lock();
        buffer.extend(&bytes[bytes.len().saturating_sub(capacity)..]);
        let excess = buffer.len().saturating_sub(capacity);
        buffer.drain(..excess);
        Ok(())
    }

    fn flush(&mut self) -> StreamResult<()> {
        Ok(())
    }

    fn check_write(&mut self) -> StreamResult<usize> {
        Ok(MAX_RETAINED_BYTES)
    }
}

#[wasmtime_wasi::async_trait]
impl Pollable for OutputBuffer {
    async fn ready(&mut self) {}
}
