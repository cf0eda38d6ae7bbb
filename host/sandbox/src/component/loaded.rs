//! A loaded component: its code, its descriptor and its grant.

use super::throttle::Throttle;
use crate::error::LoadError;
use crate::outbound::{EgressPolicy, HttpClientPool, SecretRegistry};
use crate::policy::{Grant, Grantee, Limits, Origin, Sha256};
use crate::wasm::{Compiler, LinkedComponent, WasmRuntime};
use bytes::Bytes;
use std::sync::{Arc, OnceLock};
use wend_engine::Digest;
use wend_sdk::{Fault, descriptor::Descriptor};

/// A validated plugin, with its grant and limits.
pub struct Component {
    pub(crate) runtime: &'static WasmRuntime,
    pub(crate) compiler: Arc<Compiler>,
    pub(crate) build: Arc<Build>,
    pub(crate) name: Arc<str>,
    pub(crate) descriptor: Descriptor,
    pub(crate) origin: Origin,
    pub(crate) grantee: Arc<Grantee>,
    /// The part of the configured grant that applies to this build from this origin.
    pub(crate) grant: Grant,
    pub(crate) limits: Limits,
    pub(crate) egress_policy: Arc<EgressPolicy>,
    pub(crate) http_clients: Arc<HttpClientPool>,
    pub(crate) secrets: Arc<SecretRegistry>,
    pub(crate) throttle: Arc<Throttle>,
    pub(crate) grant_warning: Option<String>,
}

/// The code of a component. Components that differ only in their origin share it.
pub struct Build {
    pub bytes: Bytes,
    pub digest: Digest,
    sha256: OnceLock<Sha256>,
    pub linked: OnceLock<Result<LinkedComponent, LoadError>>,
}

impl Build {
    pub fn new(bytes: Bytes) -> Self {
        Self {
            digest: Digest::of(&bytes),
            bytes,
            sha256: OnceLock::new(),
            linked: OnceLock::new(),
        }
    }

    pub fn get_sha256(&self) -> &Sha256 {
        self.sha256.get_or_init(|| Sha256::of(&self.bytes))
    }
}

impl Component {
    /// Returns the contents of the component's `.wasm` file.
    pub fn bytes(&self) -> &Bytes {
        &self.build.bytes
    }

    /// Returns a warning if part of the plugin's grant does not apply to this build.
    pub fn get_grant_warning(&self) -> Option<&str> {
        self.grant_warning.as_deref()
    }

    /// Returns the digest under which the store saves this build.
    pub fn get_build_digest(&self) -> Digest {
        self.build.digest
    }

    pub fn get_origin(&self) -> &Origin {
        &self.origin
    }

    /// Returns the linked code. If only the descriptor was loaded from the cache, this loads and links the code first.
    pub(super) fn get_linked_component(&self) -> Result<&LinkedComponent, Fault> {
        let build = &*self.build;
        let link_result = build
            .linked
            .get_or_init(|| self.compiler.link_component(self.runtime, &build.bytes, build.digest));
        link_result.as_ref().map_err(|error| {
            Fault::new(
                "plugin.load",
                format_args!("plugin `{}` cannot run: {error}", self.name),
            )
        })
    }
}
