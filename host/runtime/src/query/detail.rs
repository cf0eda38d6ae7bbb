//! An instance with its live steps, variables and queues.

use crate::instance::{LoadedInstance, describe_wait};
use crate::model::{InstanceInfo, Waiting};
use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;
use wend_engine::Phase;

/// The limit of listed live steps, including the lists of steps that contain them.
const MAX_LIVE_STEPS: usize = 2_000;

/// The JSON text of each variable, by name.
type Variables = IndexMap<Arc<str>, Arc<str>>;

/// The live state of an instance. Values are JSON text, truncated to 256 bytes and then ending in `…`.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct InstanceDetail {
    pub instance: InstanceInfo,
    /// The live steps, each before its descendants.
    pub steps: Vec<LiveStep>,
    /// Whether there are more live steps than are listed.
    pub truncated: bool,
    /// The input, and the workflow's variables.
    #[schemars(with = "BTreeMap<String, String>")]
    pub variables: Variables,
    /// The number of messages on each queue.
    pub queues: BTreeMap<Arc<str>, u64>,
    /// The number of history entries.
    pub history: u64,
    /// What an operator should know before resolving the fault.
    pub advice: Option<String>,
    /// The instance is live, and its workflow or one of its plugins has since changed. It can be migrated.
    pub outdated: bool,
}

/// A step that has started and not ended.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct LiveStep {
    /// The step's id, or else its path.
    pub step: Arc<str>,
    /// The step's path in the workflow, such as `do/1/retry/do/0`.
    pub path: Arc<str>,
    pub activity: String,
    /// The number of live steps that contain this one.
    pub depth: usize,
    /// `pending`, `active`, `cancelling`, `faulted` or `closing`.
    #[schemars(with = "String")]
    pub phase: Phase,
    #[schemars(with = "String")]
    pub started_at: jiff::Timestamp,
    /// The activity's own progress text, such as `attempt 2`.
    pub note: Option<String>,
    /// The names that the step's slot binds, such as `item`, and the variables of that scope.
    #[schemars(with = "BTreeMap<String, String>")]
    pub names: Variables,
    pub waiting: Vec<Waiting>,
}

/// What the children of a run inherit from it.
#[derive(Clone, Default)]
struct InheritedScope {
    depth: usize,
    names: Variables,
}

impl InstanceDetail {
    /// The detail of an instance that has no live state.
    pub(super) fn new(instance: InstanceInfo, history_entry_count: u64) -> Self {
        Self {
            instance,
            steps: Vec::new(),
            truncated: false,
            variables: Variables::new(),
            queues: BTreeMap::new(),
            history: history_entry_count,
            advice: None,
            outdated: false,
        }
    }

    pub(super) fn add_live_state(&mut self, loaded: &LoadedInstance) {
        let definition = &loaded.workflow.definition;
        let view = loaded.instance.create_view(MAX_LIVE_STEPS);
        self.truncated = view.truncated;
        self.variables = Variables::from_iter(view.variables);
        self.queues = view.queues;
        self.advice = get_advice(loaded);

        let mut scopes: HashMap<_, InheritedScope> = HashMap::new();
        for run in view.steps {
            let mut scope = scopes.get(&run.parent).cloned().unwrap_or_default();
            scope.names.extend(run.names);
            let step = &definition[run.step];
            let Some(activity_use) = step.uses() else {
                // A list of steps is not shown, so its children take its depth and names.
                scopes.insert(run.ticket, scope);
                continue;
            };
            scopes.insert(
                run.ticket,
                InheritedScope {
                    depth: scope.depth + 1,
                    names: Variables::new(),
                },
            );
            let waits = run.waits.into_iter();
            self.steps.push(LiveStep {
                step: step.label().clone(),
                path: step.path.clone(),
                activity: definition.info(activity_use).name.clone(),
                depth: scope.depth,
                phase: run.phase,
                started_at: run.started_at.into(),
                note: run.note,
                names: scope.names,
                waiting: waits
                    .map(|wait| describe_wait(&self.instance.id, loaded, step.label(), wait))
                    .collect(),
            });
        }
    }
}

/// Explains a fault that a step raised again after it had cleaned up, or one that a cancel does not resolve.
fn get_advice(loaded: &LoadedInstance) -> Option<String> {
    let definition = &loaded.workflow.definition;
    let faulted = loaded.instance.iter_faulted_steps().next()?;
    let origin = &faulted.fault.step;
    if faulted.is_in_cleanup {
        return Some(format!(
            "The clean-up step [{origin}] has faulted, and a cancel does not abandon it. Retry it, or skip it."
        ));
    }
    let step = &definition[faulted.step];
    let label = step.label();
    let activity_use = step.uses()?;
    if **label == **origin || activity_use.properties.slots().is_empty() {
        return None;
    }
    let activity = &definition.info(activity_use).name;
    Some(format!(
        "The {activity} [{label}] has already cleaned up after this fault. Retry runs all of it again, and skip skips all of it."
    ))
}
