//! Looks up activities by name.

use super::interface::Plugin;
use std::collections::HashMap;
use std::sync::Arc;

/// The plugins that a workflow may use, indexed by the names of their activities.
#[derive(Clone, Default)]
pub struct Plugins {
    plugins: Vec<Arc<dyn Plugin>>,
    /// Maps each `NAME` and `PLUGIN/NAME` to every activity that has that name.
    activities_by_name: HashMap<String, Vec<ActivityLocation>>,
}

#[derive(Clone, Copy)]
struct ActivityLocation {
    plugin_index: usize,
    /// The index of the activity in the plugin's descriptor.
    activity_index: usize,
}

impl Plugins {
    /// Adds `plugin`, unless the set already contains a component with the same digest.
    pub fn add(&mut self, plugin: Arc<dyn Plugin>) {
        if plugin.digest().is_some() && self.iter().any(|other| other.digest() == plugin.digest()) {
            return;
        }
        let descriptor = plugin.descriptor();
        for (activity_index, activity) in descriptor.activities.iter().enumerate() {
            let location = ActivityLocation {
                plugin_index: self.plugins.len(),
                activity_index,
            };
            for name in [activity.name.clone(), format!("{}/{}", descriptor.name, activity.name)] {
                self.activities_by_name.entry(name).or_default().push(location);
            }
        }
        self.plugins.push(plugin);
    }

    pub fn iter(&self) -> impl Iterator<Item = &Arc<dyn Plugin>> {
        self.plugins.iter()
    }

    /// Returns every activity named `name`, as its plugin and its index in that plugin's descriptor.
    pub fn find(&self, name: &str) -> impl Iterator<Item = (&Arc<dyn Plugin>, usize)> {
        let locations = self.activities_by_name.get(name).into_iter().flatten();
        locations.map(|location| (&self.plugins[location.plugin_index], location.activity_index))
    }

    /// Like [`find`](Self::find), but returns only the built-in activities if any has the name `name`.
    pub fn find_preferred_activities(&self, name: &str) -> Vec<(&Arc<dyn Plugin>, usize)> {
        let has_built_in = self.find(name).any(|(plugin, _)| plugin.is_built_in());
        self.find(name)
            .filter(|(plugin, _)| plugin.is_built_in() == has_built_in)
            .collect()
    }

    pub(crate) fn iter_activity_names(&self) -> impl Iterator<Item = &str> {
        self.activities_by_name.keys().map(String::as_str)
    }
}

impl FromIterator<Arc<dyn Plugin>> for Plugins {
    fn from_iter<I: IntoIterator<Item = Arc<dyn Plugin>>>(plugins: I) -> Self {
        let mut registry = Self::default();
        for plugin in plugins {
            registry.add(plugin);
        }
        registry
    }
}
