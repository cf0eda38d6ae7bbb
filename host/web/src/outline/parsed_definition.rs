//! The inputs from which the outline of a compiled workflow is built.

use super::tree::Outline;
use wend_engine::definition::yaml::{self, Node};
use wend_engine::definition::{PluginBindings, Problem, StepResolver};
use wend_engine::{Definition, Plugins};

/// A definition's YAML tree and the plugins that it is linked to, which may be older than the loaded plugins.
pub struct ParsedDefinition {
    root: Node,
    plugins: Plugins,
    plugin_bindings: PluginBindings,
}

impl ParsedDefinition {
    /// # Errors
    /// The source of `definition` is not valid YAML.
    pub fn from_definition(definition: &Definition) -> Result<Self, Problem> {
        Ok(Self {
            root: yaml::parse(&definition.report.source)?,
            plugins: definition.plugins.iter().cloned().collect(),
            plugin_bindings: definition.collect_plugin_bindings(),
        })
    }

    pub fn build_outline(&self) -> Outline<'_> {
        let resolver = StepResolver::new(&self.plugins).with_bindings(&self.plugin_bindings);
        Outline::from_source_tree(&self.root, resolver)
    }
}
