use super::host_error::{Error, ResourceKind};
use crate::model::status::Status;
use serde::{Deserialize, Serialize};
use wend_engine::InputError;

/// How a request conflicts with the state of its target.
#[derive(Clone, Debug, Serialize, Deserialize, thiserror::Error)]
#[non_exhaustive]
pub enum Conflict {
    #[error("instance {id:?} has ended with status {status}")]
    InstanceEnded { id: String, status: Status },
    #[error("instance {id:?} has not ended")]
    InstanceNotEnded { id: String },
    #[error("instance {id} is {status}{}", format_suffix(fault.as_deref()))]
    InstanceNotCompleted {
        id: String,
        status: Status,
        /// The text of the instance's fault.
        fault: Option<String>,
    },
    #[error("id {id:?} belongs to an instance of `{workflow}`")]
    WorkflowMismatch { id: String, workflow: String },
    #[error("instance {id:?} cannot be migrated: {cause}")]
    Migration { id: String, cause: String },
    /// The state of the instance does not allow the signal.
    #[error("{0}")]
    Input(InputError),
    #[error("record {list}/{key} is at version {current}, not {expected}")]
    RecordVersion {
        list: String,
        key: String,
        current: u64,
        expected: u64,
    },
    #[error(transparent)]
    BrokenWorkflow(WorkflowProblem),
    #[error("workflow version {digest} does not link: {cause}")]
    VersionDoesNotLink { digest: String, cause: String },
    #[error(
        "this host parses version {digest} of workflow `{workflow}` differently from the host that stored it: the \
         {part} differs; finish its instances with the release that started them, or terminate them"
    )]
    VersionParsesDifferently {
        digest: String,
        workflow: String,
        part: String,
    },
    #[error("the {kind} `{name}` exists, and workflow `{workflow}` does not declare it")]
    BindingOwner {
        kind: ResourceKind,
        name: String,
        workflow: String,
    },
    #[error("workflow `{workflow}` is the step of the schedule `{schedule}`; remove the schedule instead")]
    ScheduleStep { workflow: String, schedule: String },
    #[error("a plugin named `{name}` already exists ({other_origin})")]
    PluginName { name: String, other_origin: String },
    #[error(
        "this build of `{plugin}` would break {} of the deployed workflows; to upload it anyway, use \
         `wend deploy --force` or `?force=true`{}",
        problems.len(),
        format_problems(problems)
    )]
    PluginBreaksWorkflows {
        plugin: String,
        problems: Vec<WorkflowProblem>,
    },
    #[error("another backup is in progress")]
    BackupInProgress,
    #[error("the store is not empty; restore into a new one")]
    StoreNotEmpty,
    #[error("another garbage collection started during this one; retry")]
    ConcurrentGc,
}

/// Why a deployed workflow is broken: it does not link to the installed plugins, so it starts no instances.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, thiserror::Error)]
#[error(
    "workflow `{workflow}` is broken: {cause}; restore the plugin, or deploy a version that is compatible with the \
     installed plugins"
)]
#[non_exhaustive]
pub struct WorkflowProblem {
    pub workflow: String,
    /// The file that the workflow was deployed from.
    pub file: String,
    /// The steps that do not link, each with its plugin.
    pub cause: String,
}

impl From<WorkflowProblem> for Error {
    fn from(problem: WorkflowProblem) -> Self {
        Conflict::BrokenWorkflow(problem).into()
    }
}

/// The most broken workflows that one message describes.
const MAX_DESCRIBED_WORKFLOWS: usize = 10;

fn format_problems(problems: &[WorkflowProblem]) -> String {
    problems
        .iter()
        .take(MAX_DESCRIBED_WORKFLOWS)
        .map(|problem| format!("\n- `{}`: {}", problem.workflow, problem.cause))
        .collect()
}

fn format_suffix(detail: Option<&str>) -> String {
    detail.map(|detail| format!(": {detail}")).unwrap_or_default()
}
