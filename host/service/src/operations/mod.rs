//! The methods of [`Service`](crate::service::Service), by kind of resource.

mod admin;
mod instances;
mod plugins;
mod records;
mod schedules;
mod triggers;
mod workflows;

pub use instances::InstanceCounts;
pub use plugins::{PluginInventory, UploadPolicy};
pub use workflows::{DeployOptions, DeployedWorkflow, WorkflowDetail};
