//! The responses about plugins.

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Serialize};
use wend_host::sdk::descriptor::Descriptor;
use wend_host::{Plugin, PluginProblem, WorkflowProblem};

/// An installed plugin.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct LoadedPlugin {
    #[serde(flatten)]
    #[schemars(schema_with = "create_descriptor_schema")]
    pub descriptor: Descriptor,
    /// The SHA-256 of the `.wasm` file, in hexadecimal. Null for a plugin that is linked into the host.
    pub sha256: Option<String>,
    /// The BLAKE3 digest of the same file, by which the store identifies it.
    pub digest: Option<String>,
    /// The location from which the plugin was loaded.
    pub origin: String,
}

fn create_descriptor_schema(_: &mut SchemaGenerator) -> Schema {
    json_schema!({
        "type": "object",
        "properties": {
            "abi": {"type": "integer", "description": "The version of the plugin ABI."},
            "name": {"type": "string"},
            "version": {"type": "string"},
            "doc": {"type": "string"},
            "needs": {"description": "The kinds of access that the plugin requests."},
            "activities": {"type": "array", "items": {}, "description": "The descriptor of each activity."},
        },
        "required": ["abi", "name", "version", "doc", "needs", "activities"],
    })
}

impl LoadedPlugin {
    pub(crate) fn new(plugin: &dyn Plugin) -> Self {
        Self {
            descriptor: plugin.descriptor().clone(),
            sha256: plugin.sha256().map(String::from),
            digest: plugin.digest().map(|digest| digest.to_string()),
            origin: plugin.origin().into(),
        }
    }
}

/// The installed plugins.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct LoadedPlugins {
    pub items: Vec<LoadedPlugin>,
    /// The plugin files that failed to load, and the deployed workflows that do not link to `items`.
    pub problems: Vec<FileProblem>,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct FileProblem {
    pub file: String,
    /// The error and its remedy.
    pub cause: String,
    /// The name of the broken workflow. Absent for a plugin file.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub workflow: Option<String>,
}

impl From<PluginProblem> for FileProblem {
    fn from(problem: PluginProblem) -> Self {
        Self {
            file: problem.file,
            cause: problem.cause,
            workflow: None,
        }
    }
}

impl From<WorkflowProblem> for FileProblem {
    fn from(problem: WorkflowProblem) -> Self {
        Self {
            cause: problem.to_string(),
            file: problem.file,
            workflow: Some(problem.workflow),
        }
    }
}

/// The plugin that an upload installed.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct UploadedPlugin {
    #[serde(flatten)]
    pub plugin: LoadedPlugin,
    /// The reason why part of the grant under the plugin's name does not apply to this build, or null.
    pub warning: Option<String>,
}
