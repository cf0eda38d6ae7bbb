//! Indexes a test's properties by path, as a host does for a workflow's step.

use crate::descriptor::{ActivityInfo, Field, Kind};
use crate::raw::{Shape, join_path};
use crate::{Duration, Fault, Json, Rate, Result, Timestamp, json};
use std::collections::{BTreeMap, BTreeSet};

#[derive(Clone)]
pub struct ValueProperty {
    /// The value if no expression stub replaces it.
    pub literal: Json,
    /// The `format` of its schema.
    pub format: Json,
    /// The locals that are in scope.
    pub local_names: Vec<String>,
}

#[derive(Clone)]
pub enum PropertyNode {
    Value(ValueProperty),
    Steps { local_names: Vec<String> },
    Group(Shape),
}

#[derive(Default)]
pub struct Properties {
    pub nodes: BTreeMap<String, PropertyNode>,
    /// The variables that the activity may assign.
    pub assignment_targets: BTreeSet<String>,
    /// The paths of the slots that have the `cleanup` flag.
    pub cleanup_slots: BTreeSet<String>,
    /// The argument of `Activity::validate`.
    pub unevaluated: Json,
}

impl Properties {
    /// `slot_paths` and `expression_paths` are the properties that have stubs, which `root` may omit.
    pub fn new(activity: &ActivityInfo, root: &Json, slot_paths: &[&str], expression_paths: &[&str]) -> Self {
        let mut builder = PropertiesBuilder {
            activity,
            root,
            stubbed_paths: [slot_paths, expression_paths].concat(),
            properties: Self::default(),
        };
        let unevaluated = builder.add_property("", &activity.properties, root, &Field::default());
        let properties = Self {
            unevaluated,
            ..builder.properties
        };
        for &path in slot_paths {
            let is_slot = matches!(properties.nodes.get(path), Some(PropertyNode::Steps { .. }));
            assert!(is_slot, "property `{path}` is not a slot");
        }
        for &path in expression_paths {
            let is_value = matches!(properties.nodes.get(path), Some(PropertyNode::Value(_)));
            assert!(is_value, "property `{path}` is not a value");
        }
        properties
    }

    pub fn get_shape(&self, path: &str) -> Shape {
        match self.nodes.get(path) {
            None => Shape::Absent,
            Some(PropertyNode::Group(shape)) => shape.clone(),
            Some(_) => Shape::Leaf,
        }
    }
}

struct PropertiesBuilder<'a> {
    activity: &'a ActivityInfo,
    root: &'a Json,
    stubbed_paths: Vec<&'a str>,
    properties: Properties,
}

impl PropertiesBuilder<'_> {
    /// Adds the nodes of `value`, which is at `path` in or below `field`. Returns its unevaluated form.
    fn add_property(&mut self, path: &str, kind: &Kind, value: &Json, field: &Field) -> Json {
        match kind {
            Kind::Steps => {
                if field.cleanup {
                    self.properties.cleanup_slots.insert(path.into());
                }
                self.insert_node(
                    path,
                    PropertyNode::Steps {
                        local_names: self.resolve_local_names(field),
                    },
                );
                json!([])
            }
            Kind::Value { schema } => {
                let property = ValueProperty {
                    literal: value.clone(),
                    format: schema["format"].clone(),
                    local_names: self.resolve_local_names(field),
                };
                self.insert_node(path, PropertyNode::Value(property));
                if self.stubbed_paths.contains(&path) {
                    json!("${…}")
                } else {
                    value.clone()
                }
            }
            Kind::List { item } => self.add_list(path, item, value, field),
            Kind::Map { item, assigns } => {
                let names = self.list_child_names(path, value);
                if *assigns {
                    self.properties.assignment_targets.extend(names.iter().cloned());
                }
                let mut entries = serde_json::Map::new();
                for name in &names {
                    let entry = self.add_property(&join_path(path, name.clone()), item, &value[name], field);
                    entries.insert(name.clone(), entry);
                }
                self.insert_node(path, PropertyNode::Group(Shape::Keys(names)));
                entries.into()
            }
            Kind::Record { fields } => self.add_record(path, fields, value),
        }
    }

    fn insert_node(&mut self, path: &str, node: PropertyNode) {
        self.properties.nodes.insert(path.into(), node);
    }

    fn add_list(&mut self, path: &str, item_kind: &Kind, value: &Json, field: &Field) -> Json {
        assert!(
            value.is_array() || value.is_null(),
            "property `{path}` must be a list, got {value}"
        );
        let mut length = value.as_array().map_or(0, Vec::len);
        for name in self.list_child_names(path, &Json::Null) {
            if let Ok(stubbed_index) = name.parse::<usize>() {
                length = length.max(stubbed_index + 1);
            }
        }
        self.insert_node(path, PropertyNode::Group(Shape::Items(length as u32)));
        (0..length)
            .map(|index| self.add_property(&join_path(path, index.to_string()), item_kind, &value[index], field))
            .collect()
    }

    fn add_record(&mut self, path: &str, fields: &[Field], value: &Json) -> Json {
        let activity_name = &self.activity.name;
        let names = self.list_child_names(path, value);
        for name in &names {
            let is_declared = fields.iter().any(|field| field.name == *name);
            assert!(
                is_declared,
                "`{activity_name}` has no property `{}`",
                join_path(path, name.clone())
            );
        }
        let mut entries = serde_json::Map::new();
        for field in fields {
            let field_path = join_path(path, field.name.clone());
            let field_value = if names.contains(&field.name) {
                Some(&value[&field.name])
            } else {
                field.default.as_ref()
            };
            let Some(field_value) = field_value else {
                assert!(
                    !field.required,
                    "`{activity_name}` requires the property `{field_path}`"
                );
                continue;
            };
            entries.insert(
                field.name.clone(),
                self.add_property(&field_path, &field.holds, field_value, field),
            );
        }
        self.insert_node(
            path,
            PropertyNode::Group(Shape::Keys(entries.keys().cloned().collect())),
        );
        entries.into()
    }

    /// Lists the names directly below `path`: the keys of `value`, then the next segment of each stubbed path.
    fn list_child_names(&self, path: &str, value: &Json) -> Vec<String> {
        let mut names = match value {
            Json::Object(entries) => entries.keys().cloned().collect(),
            Json::Null => Vec::new(),
            _ => panic!("the properties at `{path}` must be an object, got {value}"),
        };
        let prefix = join_path(path, "");
        for stubbed_path in &self.stubbed_paths {
            let Some(relative_path) = stubbed_path.strip_prefix(&*prefix) else {
                continue;
            };
            let segment = relative_path.split('/').next().unwrap_or_default();
            let name = segment.replace("~1", "/").replace("~0", "~");
            if !names.contains(&name) {
                names.push(name);
            }
        }
        names
    }

    /// Returns `field.sees`, with each `$property` replaced by the value of that property.
    fn resolve_local_names(&self, field: &Field) -> Vec<String> {
        let resolve_name = |name: &String| match name.strip_prefix('$') {
            Some(property_name) => self.get_root_string(property_name),
            None => Some(name.clone()),
        };
        field.sees.iter().filter_map(resolve_name).collect()
    }

    /// Returns the value or the default of a top-level string property.
    fn get_root_string(&self, property_name: &str) -> Option<String> {
        let Kind::Record { fields } = &self.activity.properties else {
            return None;
        };
        let field = fields.iter().find(|field| field.name == property_name)?;
        let value = self.root.get(property_name).or(field.default.as_ref())?;
        value.as_str().map(String::from)
    }
}

/// Converts a duration, a timestamp or a rate to a number, as a host does before it passes `value` to a plugin.
pub fn convert_formatted_value(path: &str, format: &Json, value: Json) -> Result<Json> {
    let get_text = || value.as_str().map_or_else(|| value.to_string(), String::from);
    let converted = match format.as_str() {
        Some("duration") => Duration::parse(&get_text()).map(|duration| json!(duration)),
        Some("rate") => Rate::parse(&get_text()).map(|rate| json!(rate)),
        Some("date-time") => Timestamp::parse(&get_text()).map(|time| json!(time)),
        _ => Ok(value),
    };
    converted.map_err(|cause| Fault::new("value.type", format_args!("`{path}`: {cause}")))
}
