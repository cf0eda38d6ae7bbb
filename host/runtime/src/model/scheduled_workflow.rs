//! The workflow that a schedule starts, which is generated if the schedule has a single `step`.
//!
//! Only this module knows the file name and the workflow name of a generated workflow. Both are stored.

use super::binding_specs::ScheduleSpec;
use super::ids::hash_parts;

/// Precedes the schedule's name in the file name of a generated workflow.
const STEP_FILE_PREFIX: &str = "the step of schedule ";
/// A generated workflow's name is this prefix, the schedule's sanitized name, a dot and a hash in hexadecimal.
const GENERATED_NAME_PREFIX: &str = "schedule.";
const NAME_HASH_DIGITS: usize = 8;
/// The index group of all generated workflows.
const GENERATED_INDEX_GROUP: &str = "schedule.*";

/// Where the source of a workflow version came from.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum WorkflowOrigin<'a> {
    File,
    /// It was generated from the `step` of the schedule with this name.
    ScheduleStep(&'a str),
}

impl<'a> WorkflowOrigin<'a> {
    /// Parses the file name that is stored with a version.
    pub fn from_file_name(file: &'a str) -> Self {
        match file.strip_prefix(STEP_FILE_PREFIX) {
            Some(schedule) => Self::ScheduleStep(schedule),
            None => Self::File,
        }
    }
}

/// The input for compiling the workflow of a schedule's `step`.
pub struct GeneratedSource {
    pub file: String,
    pub source: String,
}

/// The name of the workflow that the schedule `name` starts.
pub fn get_scheduled_workflow(name: &str, spec: &ScheduleSpec) -> String {
    if let Some(workflow) = &spec.workflow {
        return workflow.clone();
    }
    let sanitized_name = name.replace(|character: char| !character.is_alphanumeric(), "-");
    let hash = u32::from_le_bytes(hash_parts(&[name]));
    format!("{GENERATED_NAME_PREFIX}{sanitized_name}.{hash:0NAME_HASH_DIGITS$x}")
}

/// Generates the workflow for the `step` of the schedule `name`, if it has one.
pub fn generate_step_source(name: &str, spec: &ScheduleSpec) -> Option<GeneratedSource> {
    let step = spec.step.as_ref()?;
    let source = wend_sdk::json!({"name": get_scheduled_workflow(name, spec), "do": step});
    Some(GeneratedSource {
        file: format!("{STEP_FILE_PREFIX}{name}"),
        source: format!("{source:#}"),
    })
}

/// The name under which the instances of `workflow` are indexed and counted. Lists and retention scan each group, so
/// the generated workflows, which can be numerous, share one.
pub fn get_index_group(workflow: &str) -> &str {
    if is_generated_name(workflow) {
        GENERATED_INDEX_GROUP
    } else {
        workflow
    }
}

fn is_generated_name(workflow: &str) -> bool {
    let Some(suffix) = workflow.strip_prefix(GENERATED_NAME_PREFIX) else {
        return false;
    };
    let Some((_, hash)) = suffix.split_once('.') else {
        return false;
    };
    hash.len() == NAME_HASH_DIGITS && hash.bytes().all(|digit| digit.is_ascii_hexdigit())
}
