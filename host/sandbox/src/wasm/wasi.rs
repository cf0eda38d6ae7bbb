//! The WASI state of one guest.

use super::output::OutputBuffer;
use crate::policy::Limits;
use crate::redaction::SecretRedactor;
use std::sync::Arc;
use wasmtime_wasi::{ResourceTable, WasiCtx, WasiCtxBuilder};
use wasmtime_wasi_http::WasiHttpCtx;

/// The maximum size of one request for random bytes.
const MAX_RANDOM_BYTES: u64 = 1 << 20;

pub struct WasiState {
    pub(super) context: WasiCtx,
    pub(super) http_context: WasiHttpCtx,
    pub(super) resources: ResourceTable,
    pub stdout: OutputBuffer,
    pub stderr: OutputBuffer,
}

impl WasiState {
    /// Provides the system clock, randomness, and the files and variables in `builder`. Sockets are always denied.
    pub fn new(mut builder: WasiCtxBuilder, redactor: Arc<SecretRedactor>) -> Self {
        let stdout = OutputBuffer::new(redactor.clone());
        let stderr = OutputBuffer::new(redactor);
        let mut resources = ResourceTable::new();
        resources.set_max_capacity(Limits::MAX_OPEN_RESOURCES);
        builder.stdout(stdout.clone()).stderr(stderr.clone());
        builder.max_random_size(MAX_RANDOM_BYTES);
        builder.allow_tcp(false).allow_udp(false).allow_ip_name_lookup(false);
        Self {
            context: builder.build(),
            http_context: WasiHttpCtx::new(),
            resources,
            stdout,
            stderr,
        }
    }
}

impl Default for WasiState {
    /// Provides no files and no variables.
    fn default() -> Self {
        Self::new(WasiCtxBuilder::new(), Arc::default())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn resource_table_accepts_exactly_256_entries() {
        let mut wasi = WasiState::default();
        for _ in 0..256 {
            wasi.resources.push(()).unwrap();
        }
        assert!(wasi.resources.push(()).is_err());
    }
}
