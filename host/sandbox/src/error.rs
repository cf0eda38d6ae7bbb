//! The errors of loading a component.

use crate::policy::HostPatternError;
use wend_engine::limits::size;
use wend_sdk::{Fault, raw::ABI};

/// The maximum size of a component, in bytes. A component written in Python is at least 18 MB.
pub const COMPONENT_SIZE: usize = 128 << 20;
pub(crate) const MAX_DESCRIPTOR_BYTES: usize = 1 << 20;
pub(crate) const MAX_NAME_LENGTH: usize = 64;

/// The reason that a file cannot be loaded as a plugin. Each message includes the remedy.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum LoadError {
    #[error("the file is empty; copy or build it again")]
    Empty,
    #[error("the file is not WebAssembly; build a plugin with `wend plugin build`")]
    NotWasm,
    #[error(
        "the file is a core module, not a component; build it with `wend plugin build`, or for the target wasm32-wasip2"
    )]
    CoreModule,
    #[error("the file exceeds the size limit of {}", size(COMPONENT_SIZE))]
    TooLarge,
    /// Contains the validator's message.
    #[error("the component is truncated or corrupt; copy or build it again ({0})")]
    Invalid(String),
    /// Contains the component's ABI version.
    #[error(
        "the component targets version {0} of the plugin ABI, which this host does not support; upgrade Wend, or \
         rebuild the plugin with this version's SDK"
    )]
    Abi(String),
    /// Contains the linker's message, which names the import.
    #[error("the component has an unsupported import; a plugin may import only WASI 0.2 and wend:activity ({0})")]
    Import(String),
    /// Contains the linker's message, which names the export.
    #[error("the component does not export the `plugin` world; in Rust, list its activities in `plugin!` ({0})")]
    Export(String),
    #[error("the plugin's descriptor is invalid, which its author must fix: {0}")]
    Descriptor(#[from] DescriptorError),
    /// The WebAssembly runtime could not be initialized. Contains wasmtime's message.
    #[error("initializing the WebAssembly runtime failed: {0}")]
    Machine(String),
}

/// The reason that the result of a plugin's `describe` export is rejected.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum DescriptorError {
    /// Instantiation or `describe` trapped, or exceeded a limit.
    #[error("{}", .0.message)]
    CallFailed(Fault),
    #[error("the descriptor exceeds the size limit of {}", size(MAX_DESCRIPTOR_BYTES))]
    TooLarge,
    /// The descriptor is not JSON, or does not match its schema. Contains the parser's message.
    #[error("{0}")]
    Malformed(String),
    #[error("`abi` must be {ABI}")]
    InvalidAbi,
    /// Contains the name of the plugin or of an activity.
    #[error("{}", describe_invalid_name(.0))]
    InvalidName(String),
    #[error("in `needs.http`, {0}")]
    InvalidHost(HostPatternError),
    #[error("the activity name `{0}` is reserved or duplicated")]
    NameConflict(String),
    #[error("the properties of `{activity}` must be a record or a map")]
    InvalidPropertiesKind { activity: String },
    #[error("in `{activity}`, {cause}")]
    InvalidProperty { activity: String, cause: PropertyError },
}

/// The reason that a property in an activity's descriptor is rejected.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum PropertyError {
    #[error("{}", describe_invalid_name(.0))]
    InvalidName(String),
    #[error("the property name `{0}` is duplicated")]
    DuplicateName(String),
    #[error("a task cannot have a property of kind `steps`")]
    StepsInTask,
    #[error("`schema` must be an object or a boolean")]
    InvalidSchema,
    #[error("the property `{0}` contains steps or properties, so its default must be empty")]
    NonEmptyDefault(String),
}

fn describe_invalid_name(name: &str) -> String {
    let name = wend_engine::json::truncate_text(name, 80);
    format!("{name:?} is not a name of 1 to {MAX_NAME_LENGTH} ASCII letters, digits, `-` and `_`")
}
