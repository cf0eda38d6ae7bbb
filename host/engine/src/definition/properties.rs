//! Compiles a step's properties according to its activity's descriptor.

use super::compile::Compiler;
use super::lints::check_slot_has_steps;
use super::variables::Assignment;
use super::yaml::{Data, Node, Pair};
use super::{ATTEMPT, Problem, Property, STEP_KEYS, SlotRole, Span, StepId};
use indexmap::IndexMap;
use std::sync::Arc;
use wend_sdk::descriptor::{ActivityInfo, Field, Kind, Look};
use wend_sdk::{Json, json, raw::join_path};

pub(super) struct CompiledProperty {
    pub property: Property,
    /// The property as it is in the source, with each slot replaced by an empty list.
    pub source_json: Json,
}

impl CompiledProperty {
    fn from_fields(fields: Vec<(String, Self)>) -> Self {
        let mut properties = IndexMap::new();
        let mut source_fields = serde_json::Map::new();
        for (name, field) in fields {
            properties.insert(name.clone(), field.property);
            source_fields.insert(name, field.source_json);
        }
        Self {
            property: Property::Map(properties),
            source_json: source_fields.into(),
        }
    }
}

/// The position of a property in its step.
#[derive(Clone, Copy)]
pub(super) struct PropertyLocation<'a> {
    step: StepId,
    activity: &'a ActivityInfo,
    /// The node that contains all of the step's properties.
    pub root: &'a Node,
    /// The path from `root`, such as `cases/0/test`.
    path: &'a str,
    /// The descriptor of the innermost record field on `path`.
    pub field: &'a Field,
    /// The span at which a missing field is reported.
    key_span: &'a Span,
}

impl PropertyLocation<'_> {
    /// Returns the name that error messages use: `path`, or the activity's name for the root.
    pub fn get_display_name(&self) -> &str {
        if self.path.is_empty() {
            &self.activity.name
        } else {
            self.path
        }
    }

    fn get_slot_role(&self) -> SlotRole {
        if let Some(sibling_name) = &self.field.iterates {
            let parent_path = self.path.rsplit_once('/').map_or("", |(parent_path, _)| parent_path);
            return SlotRole::IterationOver(join_path(parent_path, sibling_name.clone()).as_ref().into());
        }
        if self.field.cleanup {
            return SlotRole::Cleanup;
        }
        if self.field.sees.iter().any(|name| name == ATTEMPT) {
            return SlotRole::Attempt;
        }
        if self.activity.shape == Look::Loop {
            SlotRole::Iteration
        } else {
            SlotRole::Plain
        }
    }

    /// Lists the names that the activity provides to this property. In the descriptor, `$item` stands for the value of
    /// the property `item`.
    pub fn list_provided_names(&self) -> Vec<Arc<str>> {
        let resolve_name = |name: &String| match name.strip_prefix('$') {
            Some(property_name) => self.find_property_text(property_name).map(Arc::from),
            None => Some(name.as_str().into()),
        };
        self.field.sees.iter().filter_map(resolve_name).collect()
    }

    /// Returns the text of the top-level property `name`, or its default.
    fn find_property_text(&self, name: &str) -> Option<&str> {
        let Kind::Record { fields } = &self.activity.properties else {
            return None;
        };
        if let Some(text) = self.root.get(name).and_then(Node::text) {
            return Some(text);
        }
        let field = fields.iter().find(|field| field.name == name)?;
        field.default.as_ref()?.as_str()
    }
}

impl Compiler<'_> {
    /// Compiles `node`, which has the properties of `current_step`. `key_span` is the span of the activity's name.
    pub fn compile_properties(&mut self, activity: &ActivityInfo, node: &Node, key_span: &Span) -> CompiledProperty {
        let location = PropertyLocation {
            step: self.current_step.unwrap_or(StepId::ROOT),
            activity,
            root: node,
            path: "",
            field: &Field::default(),
            key_span,
        };
        self.compile_property(&activity.properties, node, location)
    }

    fn compile_property(&mut self, kind: &Kind, node: &Node, location: PropertyLocation) -> CompiledProperty {
        match kind {
            Kind::Value { schema } => self.compile_value(schema, node, location),
            Kind::Steps => self.compile_slot(node, location),
            Kind::List { item } => self.compile_list(item, node, location),
            Kind::Map { item, assigns } => {
                let mut fields = Vec::new();
                for pair in self.expect_pairs(location.get_display_name(), node) {
                    if *assigns {
                        self.record_assignment(location.step, &pair.key, &pair.key_span);
                    }
                    fields.push((pair.key.clone(), self.compile_map_entry(item, pair, location)));
                }
                CompiledProperty::from_fields(fields)
            }
            Kind::Record { fields } => self.compile_record(fields, node, location),
        }
    }

    /// Validates the variable name `name`, and records that `step` assigns it.
    pub fn record_assignment(&mut self, step: StepId, name: &str, span: &Span) -> Arc<str> {
        let name = self.validate_variable_name(name, span);
        self.assignments.push(Assignment {
            step,
            name: name.clone(),
            span: span.clone(),
        });
        name
    }

    fn compile_slot(&mut self, node: &Node, location: PropertyLocation) -> CompiledProperty {
        let PropertyLocation { activity, field, .. } = location;
        self.validate_provided_names(location);
        let path = format!(
            "{}/{}/{}",
            self.definition[location.step].path, activity.name, location.path
        );
        let list = self.compile_step_list(node, location.path.into(), path.into());
        if field.concurrent || field.races {
            self.concurrent_slots.insert(list);
        }
        if !self.options.stored
            && let Some(problem) = check_slot_has_steps(&activity.name, field, node, location.root)
        {
            self.report_problem(problem);
        }
        let step = self.get_step_mut(list);
        step.sees = location.list_provided_names();
        step.scope = field.scope;
        step.races = field.races;
        step.role = location.get_slot_role();
        CompiledProperty {
            property: Property::Steps(list),
            source_json: json!([]),
        }
    }

    /// Validates the properties, such as `item`, whose values name the variables of the slot at `location`.
    fn validate_provided_names(&mut self, location: PropertyLocation) {
        for property_name in location.field.sees.iter().filter_map(|name| name.strip_prefix('$')) {
            let Some(node) = location.root.get(property_name) else {
                continue;
            };
            let variable_name = node.text().unwrap_or_default();
            // `compile_value` reports an expression in such a property.
            if !variable_name.contains("${") {
                self.validate_variable_name(variable_name, &node.span);
            }
        }
    }

    fn compile_list(&mut self, item_kind: &Kind, node: &Node, location: PropertyLocation) -> CompiledProperty {
        let items: &[Node] = match &node.data {
            Data::List(items) => items,
            _ => {
                let problem = Problem::error(&node.span, format!("`{}` must be a list", location.get_display_name()));
                self.report_problem(problem.help("start each item with `- `".to_owned()));
                &[]
            }
        };
        let mut properties = Vec::new();
        let mut source_items = Vec::new();
        for (index, item) in items.iter().enumerate() {
            let item_location = PropertyLocation {
                path: &join_path(location.path, index.to_string()),
                key_span: &item.span,
                ..location
            };
            let compiled = self.compile_property(item_kind, item, item_location);
            properties.push(compiled.property);
            source_items.push(compiled.source_json);
        }
        CompiledProperty {
            property: Property::List(properties),
            source_json: source_items.into(),
        }
    }

    fn compile_map_entry(&mut self, kind: &Kind, pair: &Pair, map_location: PropertyLocation) -> CompiledProperty {
        let location = PropertyLocation {
            path: &join_path(map_location.path, pair.key.clone()),
            key_span: &pair.key_span,
            ..map_location
        };
        self.compile_property(kind, &pair.value, location)
    }

    fn compile_record(&mut self, fields: &[Field], node: &Node, location: PropertyLocation) -> CompiledProperty {
        let record_name = location.get_display_name();
        let mut compiled_fields = Vec::new();
        let mut suggestions = Vec::new();
        for pair in self.expect_pairs(record_name, node) {
            if let Some(field) = fields.iter().find(|field| field.name == pair.key) {
                let compiled = self.compile_field(field, &pair.value, &pair.key_span, location);
                compiled_fields.push((field.name.clone(), compiled));
                continue;
            }
            let problem = describe_unknown_property(pair, fields, location);
            if problem.has_suggestion() {
                suggestions.extend(problem.help.clone());
            }
            self.report_problem(problem);
        }
        for field in fields.iter().filter(|field| node.get(&field.name).is_none()) {
            let name = &field.name;
            if let Some(default) = &field.default {
                let default_node = Node::from_json(default, location.key_span);
                let compiled = self.compile_field(field, &default_node, location.key_span, location);
                compiled_fields.push((name.clone(), compiled));
                continue;
            }
            // A misspelled field is reported once, as unknown.
            let is_misspelled = suggestions.iter().any(|help| help.contains(&format!("`{name}`")));
            if field.required && !is_misspelled {
                let help = field.doc.lines().next().map(|summary| format!("`{name}`: {summary}"));
                let problem = Problem::error(location.key_span, format!("`{record_name}` needs `{name}`"));
                self.report_problem(problem.help(help));
            }
        }
        CompiledProperty::from_fields(compiled_fields)
    }

    fn compile_field(
        &mut self,
        field: &Field,
        node: &Node,
        key_span: &Span,
        record_location: PropertyLocation,
    ) -> CompiledProperty {
        let location = PropertyLocation {
            path: &join_path(record_location.path, field.name.clone()),
            field,
            key_span,
            ..record_location
        };
        self.compile_property(&field.holds, node, location)
    }
}

/// Describes `pair`, whose key is none of the `fields` of the record at `location`.
fn describe_unknown_property(pair: &Pair, fields: &[Field], location: PropertyLocation) -> Problem {
    let Pair { key, key_span, .. } = pair;
    if location.path.is_empty() && STEP_KEYS.contains(&&**key) {
        let message = format!("`{key}` belongs to the step, not to its activity");
        let help = format!("move `{key}` to the same level as `{}`", location.activity.name);
        return Problem::error(key_span, message).help(help);
    }
    let mut problem = Problem::unknown(key_span, "property", key, fields.iter().map(|field| &*field.name));
    problem.message += &format!(" of `{}`", location.get_display_name());
    problem
}
