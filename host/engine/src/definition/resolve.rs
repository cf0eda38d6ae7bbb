//! Resolving a step's key to an activity of one plugin.

use super::compile::Compiler;
use super::step_syntax::{Candidate, StepResolver};
use super::yaml::Pair;
use super::{Definition, Problem, StepId};
use crate::plugin::{Digest, Plugin};
use crate::suggestion::suggest;
use serde::{Deserialize, Serialize};
use std::{collections::BTreeMap, sync::Arc};

/// The plugin that each step resolved to, by the step's path.
pub type PluginBindings = BTreeMap<Arc<str>, PluginBinding>;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct PluginBinding {
    pub plugin_name: String,
    /// The step's `id`, for error messages.
    pub step_id: Option<Arc<str>>,
}

/// The result of the previous linking of a stored workflow.
#[derive(Clone, Copy, Default)]
pub struct Linkage<'a> {
    /// A bound step resolves to no other plugin.
    pub plugin_bindings: Option<&'a PluginBindings>,
    /// The builds that the workflow has not been checked against. Their steps' properties are validated.
    pub unchecked_builds: &'a [Digest],
}

impl Definition {
    pub fn collect_plugin_bindings(&self) -> PluginBindings {
        let mut bindings = PluginBindings::new();
        for step in &self.steps {
            let Some(activity) = step.uses() else { continue };
            let binding = PluginBinding {
                plugin_name: self.plugins[activity.plugin].descriptor().name.clone(),
                step_id: step.id.clone(),
            };
            bindings.insert(step.path.clone(), binding);
        }
        bindings
    }
}

impl<'a> Compiler<'a> {
    pub(super) fn create_step_resolver(&self) -> StepResolver<'a> {
        StepResolver {
            plugins: self.available_plugins,
            plugin_bindings: self.linkage.plugin_bindings,
            // 0.1.0 stored no bindings, and rejected ambiguous keys. So if a pinned component has the activity, any
            // native activity of the same name was added later.
            prefers_components: self.options.stored && self.linkage.plugin_bindings.is_none(),
        }
    }

    /// Finds the activity that `pair` names in `step`. Reports a problem unless exactly one matches.
    pub(super) fn resolve_activity(&mut self, step: StepId, pair: &Pair) -> Option<(Arc<dyn Plugin>, usize)> {
        let resolver = self.create_step_resolver();
        let binding = resolver.find_binding(&self.definition[step].path);
        let candidates = resolver.find_candidates(&pair.key, binding);
        let problem = match (&candidates[..], binding) {
            (&[(plugin, activity_index)], _) => return Some((plugin.clone(), activity_index)),
            ([], Some(binding)) => self.describe_broken_binding(pair, binding),
            ([], None) => self.describe_unknown_activity(pair),
            _ => describe_ambiguous_activity(pair, &candidates),
        };
        self.report_problem(problem);
        None
    }

    fn describe_broken_binding(&self, Pair { key, key_span, .. }: &Pair, binding: &PluginBinding) -> Problem {
        let mut plugins = self.available_plugins.iter();
        if plugins.any(|plugin| plugin.descriptor().name == binding.plugin_name) {
            Problem::error(key_span, format!("the installed build has no activity `{key}`"))
        } else {
            Problem::error(key_span, "the plugin is not installed")
        }
    }

    fn describe_unknown_activity(&self, Pair { key, key_span, .. }: &Pair) -> Problem {
        let help = suggest(key, self.available_plugins.iter_activity_names())
            .unwrap_or_else(|| "if a plugin provides this activity, pass its directory to --plugins".into());
        Problem::error(key_span, format!("unknown activity `{key}`")).help(help)
    }
}

fn describe_ambiguous_activity(Pair { key, key_span, .. }: &Pair, candidates: &[Candidate]) -> Problem {
    let format_candidate = |&(plugin, activity_index): &Candidate| {
        let descriptor = plugin.descriptor();
        let activity_name = &descriptor.activities[activity_index].name;
        format!("`{}/{activity_name}` ({})", descriptor.name, plugin.origin())
    };
    let qualified_names: Vec<String> = candidates.iter().map(format_candidate).collect();
    let help = format!("name or keep just one of {}", qualified_names.join(" and "));
    Problem::error(key_span, format!("more than one plugin has an activity `{key}`")).help(help)
}
