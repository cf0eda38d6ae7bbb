//! Compiles steps and lists of steps.

use super::compile::Compiler;
use super::properties::CompiledProperty;
use super::step_syntax::{STEP_KEYS, expand_shorthand, get_slot_items, is_step_setting};
use super::yaml::{Data, Node, Pair};
use super::{Action, DeclaredActivity, MessageRetention, Problem, Property, SlotRole, Step, StepId, Undo, Use};
use crate::expr::TextOptions;
use crate::json::truncate_text;
use crate::limits::STEPS;
use crate::plugin::Plugin;
use std::{collections::hash_map::Entry, sync::Arc};
use wend_sdk::descriptor::{ActivityInfo, Kind};

/// The number of problems that are reported from a plugin's validation of one step.
const MAX_PLUGIN_PROBLEMS: usize = 20;

const MAX_PLUGIN_MESSAGE_BYTES: usize = 500;

impl Compiler<'_> {
    /// Adds a child of `current_step`, and calls `compile_body` with that child as `current_step`.
    fn add_step(&mut self, node: &Node, path: Arc<str>, compile_body: impl FnOnce(&mut Self, StepId)) -> StepId {
        let step = StepId(self.definition.steps.len() as u32);
        let parent = self.current_step;
        let is_sensitive = parent.is_some_and(|parent| self.definition[parent].is_sensitive);
        self.definition.steps.push(Step {
            id: None,
            path,
            span: node.span.clone(),
            parent,
            action: Action::List(Vec::new()),
            assign: None,
            undo: None,
            contains_undo: false,
            is_sensitive,
            key: None,
            role: SlotRole::Plain,
            message_retention: MessageRetention::Never,
            slot: "".into(),
            position: 0,
            sees: Vec::new(),
            scope: false,
            races: false,
        });
        self.current_step = Some(step);
        let step_count = self.definition.steps.len();
        if step_count <= STEPS {
            compile_body(self, step);
        } else if step_count == STEPS + 1 {
            self.report_error(&node.span, format!("the workflow is over the limit of {STEPS} steps"));
        }
        self.current_step = parent;
        step
    }

    pub(super) fn get_step_mut(&mut self, step: StepId) -> &mut Step {
        &mut self.definition.steps[step.0 as usize]
    }

    /// Compiles `node`, the value of `slot`, which is one step or a list of steps.
    pub(super) fn compile_step_list(&mut self, node: &Node, slot: Arc<str>, path: Arc<str>) -> StepId {
        self.add_step(node, path.clone(), |compiler, list| {
            let mut steps = Vec::new();
            for (index, item) in get_slot_items(node).iter().enumerate() {
                let step = compiler.compile_list_item(item, format!("{path}/{index}").into());
                compiler.get_step_mut(step).position = index as u32;
                steps.push(step);
            }
            let list = compiler.get_step_mut(list);
            list.action = Action::List(steps);
            list.slot = slot;
        })
    }

    fn compile_list_item(&mut self, item: &Node, path: Arc<str>) -> StepId {
        if matches!(item.data, Data::List(_)) {
            return self.compile_step_list(item, "".into(), path);
        }
        let step = self.add_step(item, path, |compiler, step| compiler.compile_step(step, item));
        if self.definition[step].uses().is_none() {
            self.has_invalid_step = true;
        }
        step
    }

    fn compile_step(&mut self, step: StepId, node: &Node) {
        let Data::Map(pairs) = &node.data else {
            let help = "a step is an activity with its properties, such as `log: hello`; `[]` is no steps".to_owned();
            return self.report_problem(Problem::error(&node.span, "expected a step").help(help));
        };
        if let Some(value) = node.get("id") {
            self.compile_id(step, value);
        }
        if let Some(value) = node.get("as") {
            let name = self.record_assignment(step, value.text().unwrap_or_default(), &value.span);
            self.get_step_mut(step).assign = Some(name);
        }

        let (settings, activity_pairs): (Vec<&Pair>, Vec<&Pair>) =
            pairs.iter().partition(|pair| is_step_setting(pair, pairs));
        if let Some(pair) = settings.iter().find(|pair| pair.key == "key") {
            self.compile_key(step, &pair.value);
        }
        if let Some(pair) = settings.iter().find(|pair| pair.key == "sensitive") {
            self.compile_sensitive_flag(step, &pair.value);
        }

        let Some(activity_pair) = self.create_step_resolver().select_activity_pair(pairs) else {
            return self.report_error(&node.span, "this step has no activity");
        };
        if let Some((plugin, activity_index)) = self.resolve_activity(step, activity_pair) {
            let info = &plugin.descriptor().activities[activity_index];
            for extra_pair in activity_pairs.iter().filter(|pair| pair.key != activity_pair.key) {
                let problem = self.describe_extra_key(extra_pair, &activity_pair.key, info);
                self.report_problem(problem);
            }
            self.compile_activity(step, plugin, activity_index, activity_pair);
        }
        if let Some(value) = node.get("undo") {
            self.compile_undo(step, value);
        }
    }

    fn compile_id(&mut self, step: StepId, node: &Node) {
        let Some(id) = self.parse_name("an id", node) else {
            return;
        };
        let is_unique = self.step_ids.insert(id.clone());
        if !is_unique {
            self.report_error(&node.span, format!("another step has the id `{id}`"));
        }
        self.get_step_mut(step).id = Some(id);
    }

    fn compile_key(&mut self, step: StepId, node: &Node) {
        if node.is_null() {
            let message = "`key` is empty; set it to an expression that identifies the step's work";
            return self.report_error(&node.span, message);
        }
        self.get_step_mut(step).key = Some(self.compile_template(node, TextOptions::default(), &[]));
    }

    fn compile_undo(&mut self, step: StepId, node: &Node) {
        let path = format!("{}/undo", self.definition[step].path);
        let steps = self.compile_step_list(node, "undo".into(), path.into());
        self.get_step_mut(step).undo = Some(Undo {
            steps,
            captures: Vec::new(),
            required_results: Vec::new(),
        });
        let ancestors: Vec<StepId> = self.definition.lineage(step).collect();
        for ancestor in ancestors {
            self.get_step_mut(ancestor).contains_undo = true;
        }
    }

    /// Describes a key of a step that is neither a step key nor `activity_key`.
    fn describe_extra_key(
        &self,
        Pair { key, key_span, .. }: &Pair,
        activity_key: &str,
        info: &ActivityInfo,
    ) -> Problem {
        let is_property =
            matches!(&info.properties, Kind::Record { fields } if fields.iter().any(|field| field.name == *key));
        if is_property {
            let message = format!("`{key}` is a property of `{activity_key}`, not a step key");
            return Problem::error(key_span, message).help(format!("indent it under `{activity_key}`"));
        }
        if self.create_step_resolver().is_activity_name(key) {
            let message = format!("this step has two activities, `{activity_key}` and `{key}`");
            return Problem::error(key_span, message).help("start each step with `- `".to_owned());
        }
        Problem::unknown(key_span, "key", key, STEP_KEYS.into_iter())
    }

    fn compile_activity(&mut self, step: StepId, plugin: Arc<dyn Plugin>, activity_index: usize, pair: &Pair) {
        let info = &plugin.descriptor().activities[activity_index];
        let node = expand_shorthand(info, pair);
        let initial_problem_count = self.definition.report.problems.len();
        let initial_use_count = self.variable_uses.len();
        let initial_assignment_count = self.assignments.len();

        let is_unchecked_build = plugin
            .digest()
            .is_some_and(|digest| self.linkage.unchecked_builds.contains(&digest));
        let validates = !self.options.stored || is_unchecked_build;
        let parent_validates = std::mem::replace(&mut self.validates_properties, validates);
        let CompiledProperty {
            property: properties,
            source_json,
        } = self.compile_properties(info, &node, &pair.key_span);
        self.validates_properties = parent_validates;

        // The new uses and assignments include those of nested steps.
        let secret_uses = self.variable_uses[initial_use_count..]
            .iter()
            .filter(|variable_use| variable_use.step == Some(step) && variable_use.name == "secret");
        let secrets = secret_uses.filter_map(|secret_use| secret_use.field.clone()).collect();
        let own_assignments = self.assignments[initial_assignment_count..]
            .iter()
            .filter(|assignment| assignment.step == step);
        let targets = own_assignments.map(|assignment| assignment.name.clone()).collect();

        let plugin_index = self.link_plugin(&plugin);
        let slots = properties.slots();
        let has_slot = |role: SlotRole| slots.iter().any(|&slot| self.definition[slot].role == role);
        let mut activity = Use {
            plugin: plugin_index,
            activity: activity_index,
            declared: DeclaredActivity {
                plugin_index,
                activity_index,
            },
            is_retry: has_slot(SlotRole::Attempt),
            has_cleanup: has_slot(SlotRole::Cleanup),
            items_path: self.find_items_path(&properties, &slots),
            properties,
            written: source_json,
            targets,
            secrets,
        };
        let has_valid_properties = self.definition.report.problems.len() == initial_problem_count;
        if !info.task && validates && has_valid_properties {
            self.validate_with_plugin(&activity, &node, pair);
        }
        self.apply_stub(step, info, &mut activity);
        self.get_step_mut(step).action = Action::Activity(activity);
    }

    /// Returns the path of the value in `properties` that one of `slots` iterates over.
    fn find_items_path(&self, properties: &Property, slots: &[StepId]) -> Option<Arc<str>> {
        for &slot in slots {
            if let SlotRole::IterationOver(path) = &self.definition[slot].role
                && let Some(Property::Value(_)) = properties.at(path)
            {
                return Some(path.clone());
            }
        }
        None
    }

    /// Redirects `activity` to the stub that [`Options::stand_in`](super::Options::stand_in) returns for `step`, if any.
    fn apply_stub(&mut self, step: StepId, info: &ActivityInfo, activity: &mut Use) {
        let Some(find_stub) = self.options.stand_in else { return };
        let Some(stub) = find_stub(self.definition[step].id.as_deref(), &info.name) else {
            return;
        };
        activity.plugin = self.link_plugin(&stub);
        activity.activity = 0;
        // Only a task's properties can all be evaluated when the step starts.
        if !info.task {
            activity.properties = Property::Map(Default::default());
        }
    }

    /// Returns the index of `plugin` in the definition's `plugins`, adding it if it is absent.
    fn link_plugin(&mut self, plugin: &Arc<dyn Plugin>) -> usize {
        let plugins = &mut self.definition.plugins;
        if let Some(index) = plugins.iter().position(|linked| Arc::ptr_eq(linked, plugin)) {
            return index;
        }
        plugins.push(plugin.clone());
        plugins.len() - 1
    }

    /// Calls the plugin's `validate` export for `activity`, and reports the problems that it returns.
    fn validate_with_plugin(&mut self, activity: &Use, node: &Node, pair: &Pair) {
        let guest = match self.guests.entry(activity.plugin) {
            Entry::Occupied(entry) => Ok(entry.into_mut()),
            Entry::Vacant(entry) => {
                let plugin = self.definition.plugins[activity.plugin].clone();
                plugin.guest().map(|guest| entry.insert(guest))
            }
        };
        let activity_name = &self.definition.info(activity).name;
        let problems = match guest.and_then(|guest| guest.validate(activity_name, &activity.written.to_string())) {
            Ok(problems) => problems,
            Err(fault) => {
                self.guests.remove(&activity.plugin);
                return self.report_error(&pair.key_span, format!("the plugin failed to check this step: {fault}"));
            }
        };
        for problem in problems.into_iter().take(MAX_PLUGIN_PROBLEMS) {
            let names_property = !problem.path.is_empty() && activity.properties.at(&problem.path).is_some();
            let span = if names_property {
                &node.nearest(&problem.path).span
            } else {
                &pair.key_span
            };
            self.report_error(span, truncate_text(&problem.message, MAX_PLUGIN_MESSAGE_BYTES));
        }
    }
}

impl Property {
    /// Returns every slot in this property, in source order.
    pub fn slots(&self) -> Vec<StepId> {
        match self {
            Self::Value(_) => Vec::new(),
            Self::Steps(list) => vec![*list],
            Self::List(items) => items.iter().flat_map(Self::slots).collect(),
            Self::Map(fields) => fields.values().flat_map(Self::slots).collect(),
        }
    }
}
