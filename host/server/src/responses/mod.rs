//! The JSON bodies of the API's responses, for Rust clients. The other bodies are types of `wend-host`.

mod diagnostic;
mod instances;
mod list;
mod plugins;
mod problem;
mod records;
mod workflows;

pub use diagnostic::Diagnostic;
pub(crate) use diagnostic::list_diagnostics;
pub use instances::{InstanceCount, MigratedInstance, StartedInstance, StartedInstanceIds};
pub use list::List;
pub use plugins::{FileProblem, LoadedPlugin, LoadedPlugins, UploadedPlugin};
pub use problem::Problem;
pub use records::RecordVersion;
pub use workflows::{DeployResponse, DeployedWorkflow, WorkflowDetail, WorkflowVersion};
