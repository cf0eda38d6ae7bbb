//! The operator's configuration of the sandbox: grants, limits, host patterns and secrets.

mod grant;
mod grantee;
mod host_pattern;
mod host_policy;
mod limits;
mod origin;
mod secret;
mod sha256;

pub use grant::{FolderGrant, Grant};
pub use grantee::Grantee;
pub use host_pattern::{Destination, HostPattern, HostPatternError};
pub use host_policy::{CertificateError, Policy, Resolver};
pub use limits::Limits;
pub use origin::{GrantScope, Origin};
pub use secret::{Secret, SecretError, SecretSource};
pub use sha256::{Sha256, Sha256Error};
