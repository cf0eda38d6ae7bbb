//! The responses about workflows.

use super::diagnostic::Diagnostic;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use wend_host::Version;

/// One version of a workflow.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct WorkflowVersion {
    pub name: String,
    /// The digest of the source and of the linked plugins.
    pub version: String,
    /// The time of the deployment, in RFC 3339 format.
    pub deployed_at: String,
}

impl WorkflowVersion {
    pub(crate) fn new(name: String, version: &Version) -> Self {
        Self {
            name,
            version: version.digest.to_string(),
            deployed_at: version.deployed_at.to_string(),
        }
    }
}

/// The current version of a deployed workflow.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct DeployedWorkflow {
    #[serde(flatten)]
    pub current: WorkflowVersion,
    /// The reason why the workflow does not link to the installed plugins and starts no instances, or null.
    pub problem: Option<String>,
}

impl From<wend_service::DeployedWorkflow> for DeployedWorkflow {
    fn from(workflow: wend_service::DeployedWorkflow) -> Self {
        Self {
            current: WorkflowVersion::new(workflow.name, &workflow.version),
            problem: workflow.problem.map(|problem| problem.to_string()),
        }
    }
}

/// A deployed workflow with its source and its version history.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct WorkflowDetail {
    #[serde(flatten)]
    pub current: DeployedWorkflow,
    pub source: String,
    /// The previous versions, newest first.
    pub earlier: Vec<WorkflowVersion>,
}

/// The version that was deployed, or that a dry run would deploy.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "Deployed")]
pub struct DeployResponse {
    pub name: String,
    pub version: String,
    /// The file's warnings.
    pub problems: Vec<Diagnostic>,
}
