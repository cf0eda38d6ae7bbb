use super::start_context::StartContext;
use serde::{Deserialize, Serialize};
use std::sync::Arc;
use wend_engine::{Digest, InheritedKeys, WorkKey};

/// The parameters of a new instance.
#[derive(Clone, Serialize, Deserialize)]
pub struct StartRequest {
    pub workflow: Arc<str>,
    pub version: VersionSelector,
    pub input: Arc<str>,
    /// The hash of the input as the client supplied it, before defaults were applied.
    pub input_hash: [u8; 4],
    /// The seed of a callee's idempotency keys. It is the key of the call, so a repeated call has the same keys.
    pub nonce: Option<WorkKey>,
    pub inherited_keys: InheritedKeys,
    pub start_context: Box<StartContext>,
    /// The credentials that the starting instance knows to be in `input`.
    pub credentials: Vec<Arc<str>>,
}

/// Which version of its workflow a new instance runs.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub enum VersionSelector {
    /// This version, against whose schemas the input has been validated.
    Validated(Digest),
    /// The version that is current at creation. The input is an event, whose undeclared fields are dropped.
    Triggered,
    /// The version that is current at creation.
    Scheduled,
}

impl StartRequest {
    pub fn new(workflow: Arc<str>, version: VersionSelector, input: Arc<str>) -> Self {
        Self {
            workflow,
            version,
            input,
            input_hash: [0; 4],
            nonce: None,
            inherited_keys: InheritedKeys::Unique,
            start_context: Box::default(),
            credentials: Vec::new(),
        }
    }
}
