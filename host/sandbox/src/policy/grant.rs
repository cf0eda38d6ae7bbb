//! The access that the operator grants to one plugin.

use super::host_pattern::HostPattern;
use super::limits::Limits;
use super::sha256::Sha256;
use std::{collections::BTreeMap, path::PathBuf};

/// The access of one plugin. An entry takes effect only if the plugin's descriptor also declares it in `needs`.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Grant {
    /// The only builds that this grant applies to. With `None`, the grant applies to a file whose name starts with the
    /// plugin's name, and, except for `env` and `folders`, to an upload.
    pub digests: Option<Vec<Sha256>>,
    /// The hosts that the plugin's tasks may call. A wildcard allows only public addresses.
    pub http: Vec<HostPattern>,
    /// The engine operations that the plugin may request, such as `call` or `emit`.
    pub operations: Vec<String>,
    /// The host's environment variables that the plugin's tasks may read.
    pub env: Vec<String>,
    /// The host directories that the plugin's tasks may access, by their path in the guest.
    pub folders: BTreeMap<String, FolderGrant>,
    /// The maximum number of concurrent tasks, up to 512. The default is 256.
    pub concurrency: Option<usize>,
    /// The maximum number of task starts per second.
    pub rate: Option<f64>,
    /// Overrides the policy's limits.
    pub limits: Option<Limits>,
}

/// Access to the host directory at `path`, which is read-only unless `write` is set.
#[derive(Clone, Debug)]
pub struct FolderGrant {
    pub path: PathBuf,
    pub write: bool,
}
