//! The compiled form of a workflow.

use super::conversion::Conversion;
use super::variables::VariableReads;
use super::{Input, Report, Span};
use crate::{expr::Template, plugin::Plugin};
use indexmap::{IndexMap, IndexSet};
use serde::{Deserialize, Serialize};
use std::{ops::Index, sync::Arc};
use wend_sdk::{Json, descriptor::ActivityInfo};

/// An immutable, validated workflow that is linked to its plugins.
pub struct Definition {
    pub name: Arc<str>,
    pub description: String,
    /// `None` if the file has no `inputs`, in which case any input is accepted.
    pub inputs: Option<Vec<Input>>,
    /// The maximum number of instances that may run concurrently.
    pub concurrency: Option<u32>,
    pub schedules: Vec<Binding>,
    pub triggers: Vec<Binding>,
    /// The steps in source order. The first is the workflow's `do`.
    pub steps: Vec<Step>,
    /// The plugins that `steps` use.
    pub plugins: Vec<Arc<dyn Plugin>>,
    /// The file's name, source and warnings.
    pub report: Report,
    pub(crate) vars: IndexMap<Arc<str>, Template>,
    pub(crate) output: Option<Template>,
    /// The sensitive steps that receive messages from a queue.
    pub(crate) sensitive_receivers: Vec<StepId>,
    pub(crate) variable_reads: VariableReads,
}

/// A schedule or a trigger that a workflow's file declares. The host validates and interprets `fields`.
pub struct Binding {
    pub name: String,
    pub span: Span,
    pub fields: Json,
}

/// A step's index in [`Definition::steps`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct StepId(pub u32);

impl StepId {
    /// The workflow's `do`.
    pub const ROOT: Self = Self(0);
}

/// A node of the step tree: an activity with its properties, or the list of steps in a slot.
pub struct Step {
    pub id: Option<Arc<str>>,
    /// The step's position in the file, such as `do/1/retry/do/0`.
    pub path: Arc<str>,
    pub span: Span,
    pub parent: Option<StepId>,
    pub action: Action,
    /// The variable named by `as`.
    pub assign: Option<Arc<str>>,
    pub undo: Option<Undo>,
    /// Whether this step or a descendant has an undo.
    pub(crate) contains_undo: bool,
    /// Whether this step or an ancestor has `sensitive: true`.
    pub(crate) is_sensitive: bool,
    /// The value of `key`, which identifies the step's work.
    pub(crate) key: Option<Template>,
    /// For a list, how its parent uses it.
    pub(crate) role: SlotRole,
    /// For a list that processes an item, when it needs its messages again in a later attempt.
    pub(crate) message_retention: MessageRetention,
    /// For a list, its slot in its parent, such as `cases/0/do`.
    pub slot: Arc<str>,
    /// For a step in a list, its index.
    pub position: u32,
    /// For a list, the variable names that its parent may provide.
    pub sees: Vec<Arc<str>>,
    /// For a list, whether the variables that its steps assign are local to it.
    pub scope: bool,
    /// For a list, whether it is cancelled when a sibling slot completes first.
    pub races: bool,
}

/// How an activity uses one of its slots, as its descriptor declares.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum SlotRole {
    Plain,
    /// One attempt of a retry: a slot that provides the name [`ATTEMPT`].
    Attempt,
    /// One iteration of a loop that has no input.
    Iteration,
    /// One iteration, for an input from the property at this path: a list or another slot.
    IterationOver(Arc<str>),
    /// Steps that run after a fault, such as `finally`.
    Cleanup,
}

/// When an item that runs again is redelivered the messages that it has already completed with.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum MessageRetention {
    /// Its steps do not read the item, so the loop only counts, and a completed iteration has finished with them.
    Never,
    /// The loop collects its results in a variable and assigns no shared one. So unless an iteration has made a
    /// request, its messages are processed only after the loop.
    WithoutRequests,
    /// Its steps read the item, so its messages belong to that item.
    Always,
}

/// The variable in which a retry provides the attempt number to its steps.
pub(crate) const ATTEMPT: &str = "attempt";

impl SlotRole {
    pub fn is_iteration(&self) -> bool {
        matches!(self, Self::Iteration | Self::IterationOver(_))
    }
}

#[expect(clippy::large_enum_variant, reason = "most steps are activities")]
pub enum Action {
    /// Steps that run in order. Every slot compiles to a list, even if its source is a single step.
    List(Vec<StepId>),
    Activity(Use),
}

/// An activity with its properties.
pub struct Use {
    /// The plugin's index in [`Definition::plugins`].
    pub plugin: usize,
    /// The activity's index in the plugin's descriptor.
    pub activity: usize,
    /// The plugin and activity that the step names, which differ from `plugin` and `activity` if the step is stubbed.
    pub(crate) declared: DeclaredActivity,
    pub properties: Property,
    /// The properties as they are in the source, with each slot replaced by an empty list.
    pub written: Json,
    /// Whether one of its slots has the role [`SlotRole::Attempt`].
    pub(crate) is_retry: bool,
    /// Whether one of its slots has the role [`SlotRole::Cleanup`].
    pub(crate) has_cleanup: bool,
    /// The path of the list property whose items one of its slots processes.
    pub(crate) items_path: Option<Arc<str>>,
    /// The variables that the activity may assign.
    pub targets: IndexSet<Arc<str>>,
    /// The names of the secrets that its properties reference, excluding those of nested steps.
    pub secrets: Vec<String>,
}

/// An activity, by its indexes in [`Definition::plugins`] and in that plugin's descriptor.
#[derive(Clone, Copy)]
pub(crate) struct DeclaredActivity {
    pub plugin_index: usize,
    pub activity_index: usize,
}

pub struct Undo {
    pub steps: StepId,
    /// The variables whose values are saved for the undo when its step completes.
    pub(crate) captures: Vec<Arc<str>>,
    /// The variables that it reads and that its step, or a step inside that, assigns.
    pub(crate) required_results: Vec<Arc<str>>,
}

pub enum Property {
    Value(ValueProperty),
    Steps(StepId),
    List(Vec<Property>),
    Map(IndexMap<String, Property>),
}

pub struct ValueProperty {
    pub(crate) template: Template,
    /// Applied to the result of `template`. A constant has none, because it is converted at compile time.
    pub(crate) conversion: Option<Conversion>,
    /// The variable names that the activity provides to `template`.
    pub(crate) provided_names: Vec<Arc<str>>,
}

impl Property {
    /// Returns the nested property at `path`, such as `cases/2/test`.
    pub fn at(&self, path: &str) -> Option<&Property> {
        if path.is_empty() {
            return Some(self);
        }
        path.split('/').try_fold(self, |property, key| match property {
            Self::List(items) => items.get(key.parse::<usize>().ok()?),
            Self::Map(fields) if key.contains('~') => fields.get(&key.replace("~1", "/").replace("~0", "~")),
            Self::Map(fields) => fields.get(key),
            _ => None,
        })
    }
}

impl Step {
    /// Returns the step's name in history and faults: its `id`, or else its `path`.
    pub fn label(&self) -> &Arc<str> {
        self.id.as_ref().unwrap_or(&self.path)
    }

    /// Returns the step's activity and properties, or `None` for a list.
    pub fn uses(&self) -> Option<&Use> {
        match &self.action {
            Action::Activity(activity) => Some(activity),
            Action::List(_) => None,
        }
    }

    /// Whether this step is a list to which its parent provides the variable `name`.
    pub(super) fn provides_name(&self, name: &str) -> bool {
        self.sees.iter().any(|provided| **provided == *name)
    }
}

impl Definition {
    /// Returns the descriptor of the activity that `uses` runs.
    pub fn info(&self, uses: &Use) -> &ActivityInfo {
        &self.plugins[uses.plugin].descriptor().activities[uses.activity]
    }

    /// Returns the descriptor of the activity that `step` runs, or `None` for a list.
    pub(super) fn find_info(&self, step: StepId) -> Option<&ActivityInfo> {
        self[step].uses().map(|activity| self.info(activity))
    }

    /// Returns the step whose `undo` is `list`, if there is one.
    pub(super) fn find_undone_step(&self, list: StepId) -> Option<StepId> {
        let parent = self[list].parent?;
        let undo = self[parent].undo.as_ref()?;
        (undo.steps == list).then_some(parent)
    }

    pub(super) fn iter_step_ids(&self) -> impl Iterator<Item = StepId> + use<> {
        (0..self.steps.len() as u32).map(StepId)
    }

    /// Returns the descriptor of the activity that a step names, even if a stub replaces it.
    pub(crate) fn get_declared_info(&self, uses: &Use) -> &ActivityInfo {
        let DeclaredActivity {
            plugin_index,
            activity_index,
        } = uses.declared;
        &self.plugins[plugin_index].descriptor().activities[activity_index]
    }

    /// Iterates over `step` and then its ancestors, innermost first.
    pub fn lineage(&self, step: StepId) -> impl Iterator<Item = StepId> {
        std::iter::successors(Some(step), |&step| self[step].parent)
    }

    /// Returns the steps of a list, or the slots of an activity.
    pub(crate) fn list_children(&self, step: StepId) -> Vec<StepId> {
        match &self[step].action {
            Action::List(steps) => steps.clone(),
            Action::Activity(uses) => uses.properties.slots(),
        }
    }

    /// Whether a turn may call into a component, and so take as long as the sandbox allows.
    pub fn calls_components(&self) -> bool {
        let mut activities = self.steps.iter().filter_map(Step::uses);
        activities.any(|activity| self.plugins[activity.plugin].digest().is_some() && !self.info(activity).task)
    }
}

impl Index<StepId> for Definition {
    type Output = Step;

    fn index(&self, step: StepId) -> &Step {
        &self.steps[step.0 as usize]
    }
}
