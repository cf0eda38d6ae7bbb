//! Finding and loading scenario files.

use super::expect::Expectation;
use super::parser::ScenarioParser;
use super::stub::StubResponse;
use crate::files;
use crate::model::Result;
use std::path::{Path, PathBuf};
use wend_engine::Signal;
use wend_engine::definition::Report;
use wend_sdk::{Duration, Json, Timestamp};

/// One test of a workflow.
pub struct Scenario {
    /// The scenario's `name`, or else its position in its file.
    pub name: String,
    /// The workflow under test, followed by those that it may call.
    pub(super) workflows: Vec<WorkflowSource>,
    /// Other workflows are searched for in the directory of this file.
    pub(super) workflow_path: PathBuf,
    pub(super) input: Json,
    pub(super) start: Timestamp,
    /// The responses of each stub, by step id or activity name.
    pub(super) stubs: Vec<(String, Vec<StubResponse>)>,
    /// In chronological order.
    pub(super) events: Vec<ScenarioEvent>,
    pub(super) until: Option<Duration>,
    pub(super) expectation: Expectation,
}

pub(super) struct WorkflowSource {
    pub file: String,
    pub source: String,
}

pub(super) struct ScenarioEvent {
    /// The time since the scenario's start.
    pub offset: Duration,
    pub action: ScenarioAction,
}

pub(super) enum ScenarioAction {
    Send { queue: String, value: Json },
    Signal(Signal),
}

impl Scenario {
    /// The scenario files at `path`: the file itself, or every `*.test.yaml` in a directory and its subdirectories.
    pub fn find(path: &Path) -> Result<Vec<PathBuf>> {
        if !path.is_dir() {
            return Ok(vec![path.into()]);
        }
        let mut scenario_paths = Vec::new();
        for entry in files::list_directory(path)? {
            let is_included = if entry.is_dir() {
                !files::is_hidden(&entry) && !entry.ends_with("target") && !entry.is_symlink()
            } else {
                files::is_scenario(&entry)
            };
            if is_included {
                scenario_paths.extend(Self::find(&entry)?);
            }
        }
        Ok(scenario_paths)
    }

    /// Reads the scenarios of the file at `path`, one from each YAML document.
    ///
    /// # Errors
    /// The file cannot be read, or is not a valid scenario file.
    pub fn load(path: &Path) -> Result<Vec<Self>> {
        let source = files::read_source(path)?;
        let parser = ScenarioParser { path, source: &source };
        parser.parse_file().map_err(|problem| {
            Report {
                file: path.display().to_string(),
                source: source.as_str().into(),
                problems: vec![problem],
            }
            .into()
        })
    }
}
