//! The rules that map a YAML node to a step: which key names the activity, which plugin provides it, and how its
//! properties are abbreviated. The compiler and the designer share these rules.

use super::resolve::{PluginBinding, PluginBindings};
use super::yaml::{Data, Node, Pair};
use crate::plugin::{Plugin, Plugins};
use std::{borrow::Cow, sync::Arc};
use wend_sdk::descriptor::{ActivityInfo, Field, Kind};

/// The keys of a step other than its activity.
pub const STEP_KEYS: [&str; 5] = ["id", "as", "undo", "key", "sensitive"];

/// Step keys that a plugin may also use as the name of an activity.
const UNRESERVED_STEP_KEYS: [&str; 2] = ["key", "sensitive"];

/// A plugin, and the index of an activity in its descriptor.
pub(super) type Candidate<'a> = (&'a Arc<dyn Plugin>, usize);

/// Resolves steps to the activities of a set of plugins.
#[derive(Clone, Copy)]
pub struct StepResolver<'a> {
    pub(super) plugins: &'a Plugins,
    pub(super) plugin_bindings: Option<&'a PluginBindings>,
    /// Whether a component takes precedence over a native plugin that has an activity of the same name.
    pub(super) prefers_components: bool,
}

/// The pair of a step that names its activity.
pub struct ResolvedActivity<'n, 'p> {
    pub pair: &'n Pair,
    /// `None` if no plugin has the activity. The first candidate if the name is ambiguous.
    pub activity: Option<&'p ActivityInfo>,
}

impl<'a> StepResolver<'a> {
    pub fn new(plugins: &'a Plugins) -> Self {
        Self {
            plugins,
            plugin_bindings: None,
            prefers_components: false,
        }
    }

    /// Restricts each step in `plugin_bindings` to its bound plugin.
    pub fn with_bindings(self, plugin_bindings: &'a PluginBindings) -> Self {
        Self {
            plugin_bindings: Some(plugin_bindings),
            ..self
        }
    }

    /// Resolves the activity of `step`. Returns `None` if `step` is not a map or has only step keys.
    pub fn resolve_step<'n>(&self, step: &'n Node, step_path: &str) -> Option<ResolvedActivity<'n, 'a>> {
        let Data::Map(pairs) = &step.data else {
            return None;
        };
        let pair = self.select_activity_pair(pairs)?;
        let candidates = self.find_candidates(&pair.key, self.find_binding(step_path));
        Some(ResolvedActivity {
            pair,
            activity: candidates.first().map(get_activity_info),
        })
    }

    /// Returns the activity that `key` names in a step that has no binding.
    pub fn find_activity(&self, key: &str) -> Option<&'a ActivityInfo> {
        self.find_candidates(key, None).first().map(get_activity_info)
    }

    /// Returns the first of a step's `pairs` that names a known activity, or else the first that is not a step key.
    pub(super) fn select_activity_pair<'n>(&self, pairs: &'n [Pair]) -> Option<&'n Pair> {
        let mut activity_pairs = pairs.iter().filter(|pair| !is_step_setting(pair, pairs));
        let first_known_pair = activity_pairs.clone().find(|pair| self.is_activity_name(&pair.key));
        first_known_pair.or_else(|| activity_pairs.next())
    }

    pub(super) fn is_activity_name(&self, key: &str) -> bool {
        self.plugins.find(key).next().is_some()
    }

    pub(super) fn find_binding(&self, step_path: &str) -> Option<&'a PluginBinding> {
        self.plugin_bindings?.get(step_path)
    }

    /// Returns the activities that `key` can name in a step with `binding`. A valid step has exactly one.
    pub(super) fn find_candidates(&self, key: &str, binding: Option<&PluginBinding>) -> Vec<Candidate<'a>> {
        if let Some(PluginBinding { plugin_name, .. }) = binding {
            let is_bound_plugin = |(plugin, _): &Candidate| plugin.descriptor().name == *plugin_name;
            return self.plugins.find(key).filter(is_bound_plugin).collect();
        }
        if self.prefers_components {
            let is_component = |(plugin, _): &Candidate| plugin.digest().is_some();
            let components: Vec<_> = self.plugins.find(key).filter(is_component).collect();
            if !components.is_empty() {
                return components;
            }
        }
        self.plugins.find_preferred_activities(key)
    }
}

impl<'n> ResolvedActivity<'n, '_> {
    /// Returns the value of the property `name`, whether it is written with its key or as shorthand.
    pub fn get_property(&self, name: &str) -> Option<&'n Node> {
        let value = &self.pair.value;
        if let Kind::Record { fields } = &self.activity?.properties
            && let Some(shorthand_field) = find_shorthand_field(fields, value)
        {
            return (shorthand_field.name == name).then_some(value);
        }
        value.get(name)
    }
}

fn get_activity_info<'a>(&(plugin, activity_index): &Candidate<'a>) -> &'a ActivityInfo {
    &plugin.descriptor().activities[activity_index]
}

/// Whether `key` configures a step rather than naming its activity. `all_keys` are the keys of that step.
pub fn is_step_key<'a>(key: &str, mut all_keys: impl Iterator<Item = &'a str>) -> bool {
    if UNRESERVED_STEP_KEYS.contains(&key) {
        return all_keys.any(|other| !STEP_KEYS.contains(&other));
    }
    STEP_KEYS.contains(&key)
}

/// Whether `pair`, which is one of a step's `pairs`, configures the step rather than naming its activity.
pub(super) fn is_step_setting(pair: &Pair, pairs: &[Pair]) -> bool {
    is_step_key(&pair.key, pairs.iter().map(|other| &*other.key))
}

/// Returns the steps in `slot`, which is either a list of steps or a single step.
pub fn get_slot_items(slot: &Node) -> &[Node] {
    match &slot.data {
        Data::List(items) => items,
        _ => std::slice::from_ref(slot),
    }
}

/// Returns the first of an activity's `fields` if the activity's `value` is shorthand for it, as in `delay: 5s`. Any
/// value other than a map or null is shorthand.
pub fn find_shorthand_field<'f>(fields: &'f [Field], value: &Node) -> Option<&'f Field> {
    if value.is_null() || matches!(value.data, Data::Map(_)) {
        return None;
    }
    fields.first()
}

/// Returns the value of the activity `pair` without shorthand, so that `delay: 5s` becomes `delay: {for: 5s}`.
pub(super) fn expand_shorthand<'n>(info: &ActivityInfo, pair: &'n Pair) -> Cow<'n, Node> {
    let Kind::Record { fields } = &info.properties else {
        return Cow::Borrowed(&pair.value);
    };
    let Some(shorthand_field) = find_shorthand_field(fields, &pair.value) else {
        return Cow::Borrowed(&pair.value);
    };
    let property = Pair {
        key: shorthand_field.name.clone(),
        key_span: pair.key_span.clone(),
        value: pair.value.clone(),
    };
    Cow::Owned(Node {
        span: pair.value.span.clone(),
        data: Data::Map(vec![property]),
    })
}

/// Appends `key` to `parent_path`, escaped as in a JSON Pointer.
pub fn join_path(parent_path: &str, key: &str) -> String {
    wend_sdk::raw::join_path(parent_path, key.to_owned()).into_owned()
}
