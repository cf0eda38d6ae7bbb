//! Runs plugins as WebAssembly components, with no access unless it is granted. This is the only crate that depends on
//! wasmtime. It is a part of `wend-host`, which is the crate to depend on.

// Each module imports only from those that are listed after it here: sandbox, component, wasm, outbound, descriptor,
// error, policy, redaction.
mod component;
mod descriptor;
mod error;
mod outbound;
mod policy;
mod redaction;
mod sandbox;
mod wasm;

pub use bytes::Bytes;
pub use component::Component;
pub use descriptor::read_descriptor;
pub use error::{COMPONENT_SIZE, DescriptorError, LoadError, PropertyError};

pub use policy::{
    CertificateError, FolderGrant, Grant, GrantScope, HostPattern, HostPatternError, Limits, Origin, Policy, Resolver,
    Secret, SecretError, SecretSource, Sha256, Sha256Error,
};
pub use sandbox::Sandbox;
