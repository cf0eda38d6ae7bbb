//! Maps the engine's paths, such as `do/1/retry/do/0`, to pointers into the YAML tree. The two differ where the source
//! has a single step in place of a list, a shorthand property, or an activity name with a plugin prefix.

use super::error::{EditError, Result};
use super::workflow_fields::{create_field, list_step_fields, list_workflow_fields};
use crate::outline::get_descendant;
use wend_engine::definition::yaml::{Data, Node};
use wend_engine::definition::{StepResolver, find_shorthand_field};
use wend_sdk::descriptor::{Field, Kind};

pub struct DocumentLocation {
    /// The keys and indexes from the root of the document. The node need not exist yet.
    pub pointer: Vec<String>,
    /// The kind of the value at `pointer`. A step is a record of its activity and the step keys.
    pub kind: Kind,
    pub role: LocationRole,
    /// A shorthand that must be expanded to a map before a value can be written at `pointer`.
    pub blocking_shorthand: Option<Shorthand>,
}

/// The relation of a location to its parent.
#[derive(Clone, Copy, PartialEq)]
pub enum LocationRole {
    /// An item of a list, or an entry of a map.
    Entry,
    /// A step that is written in place of a list. `pointer` is that of its slot.
    SingleStep,
    /// A field of a record.
    Field,
    /// The first property of an activity, absent or written with its key.
    FirstProperty,
    /// The first property of an activity, written as the activity's value. `pointer` is that of the activity.
    ShorthandProperty,
}

/// An activity whose value is its first property, as in `delay: 5s`.
#[derive(Clone)]
pub struct Shorthand {
    pub pointer: Vec<String>,
    pub property_name: String,
}

impl LocationRole {
    pub fn is_record_field(self) -> bool {
        matches!(self, Self::Field | Self::FirstProperty | Self::ShorthandProperty)
    }
}

impl DocumentLocation {
    pub fn from_path(root: &Node, resolver: StepResolver, path: &str) -> Result<Self> {
        let mut cursor = PathCursor {
            resolver,
            location: Self {
                pointer: Vec::new(),
                kind: Kind::Record {
                    fields: list_workflow_fields(),
                },
                role: LocationRole::Entry,
                blocking_shorthand: None,
            },
            node: Some(root),
            level: Level::Other,
        };
        let mut prefix_length = 0;
        for segment in path.split('/') {
            prefix_length += segment.len();
            let key = segment.replace("~1", "/").replace("~0", "~");
            cursor
                .enter_child(key, &path[..prefix_length])
                .ok_or_else(|| EditError::PathNotFound { path: path.into() })?;
            prefix_length += 1;
        }
        Ok(cursor.location)
    }
}

/// Returns the node of the step or property at the engine's `path`.
pub fn find_node<'n>(root: &'n Node, resolver: StepResolver, path: &str) -> Option<&'n Node> {
    let location = DocumentLocation::from_path(root, resolver, path).ok()?;
    get_descendant(root, &location.pointer)
}

/// The state of a descent along a path, one segment at a time.
struct PathCursor<'n, 'p> {
    resolver: StepResolver<'p>,
    location: DocumentLocation,
    /// The node at `location`, if it exists.
    node: Option<&'n Node>,
    level: Level<'n, 'p>,
}

#[derive(Clone, Copy)]
enum Level<'n, 'p> {
    /// A step, whose activity is `activity_name` in paths and `activity_key` in the source.
    Step {
        activity_name: &'p str,
        activity_key: &'n str,
    },
    /// The properties of an activity.
    Activity,
    Other,
}

impl PathCursor<'_, '_> {
    /// Moves to the child `key`, whose path is `child_path`. Returns `None` if the current kind has no such child.
    fn enter_child(&mut self, key: String, child_path: &str) -> Option<()> {
        let level = std::mem::replace(&mut self.level, Level::Other);
        match std::mem::replace(&mut self.location.kind, Kind::Steps) {
            Kind::Value { .. } => return None,
            Kind::List { item } => {
                self.node?.get(&key)?;
                self.location.kind = *item;
                self.append_key(key, LocationRole::Entry);
            }
            Kind::Map { item, .. } => {
                self.location.kind = *item;
                self.append_key(key, LocationRole::Entry);
            }
            Kind::Record { fields } => self.enter_field(&fields, key, level)?,
            Kind::Steps => self.enter_step(key, child_path)?,
        }
        Some(())
    }

    fn enter_field(&mut self, fields: &[Field], key: String, level: Level) -> Option<()> {
        let field_index = fields.iter().position(|field| field.name == key)?;
        self.location.kind = fields[field_index].holds.clone();
        match level {
            Level::Activity => self.enter_property(fields, field_index),
            Level::Step {
                activity_name,
                activity_key,
            } if key == activity_name => {
                self.level = Level::Activity;
                self.append_key(activity_key.into(), LocationRole::Field);
            }
            _ => self.append_key(key, LocationRole::Field),
        }
        Some(())
    }

    /// Moves from an activity to its property `fields[field_index]`.
    fn enter_property(&mut self, fields: &[Field], field_index: usize) {
        let key = fields[field_index].name.clone();
        let shorthand_field = self.node.and_then(|node| find_shorthand_field(fields, node));
        match (shorthand_field, field_index) {
            (Some(_), 0) => self.location.role = LocationRole::ShorthandProperty,
            (Some(shorthand_field), _) => {
                self.location.blocking_shorthand = Some(Shorthand {
                    pointer: self.location.pointer.clone(),
                    property_name: shorthand_field.name.clone(),
                });
                self.node = None;
                self.append_key(key, LocationRole::Field);
            }
            (None, 0) => self.append_key(key, LocationRole::FirstProperty),
            (None, _) => self.append_key(key, LocationRole::Field),
        }
    }

    /// Moves from a slot to its step at the index `key`.
    fn enter_step(&mut self, key: String, step_path: &str) -> Option<()> {
        match self.node?.data {
            Data::List(_) => self.append_key(key, LocationRole::Entry),
            _ if key == "0" => self.location.role = LocationRole::SingleStep,
            _ => return None,
        }
        let step = self.node?;
        if matches!(step.data, Data::List(_)) {
            self.location.kind = Kind::Steps;
            return Some(());
        }
        let mut fields = list_step_fields();
        if let Some(resolved) = self.resolver.resolve_step(step, step_path)
            && let Some(activity) = resolved.activity
        {
            fields.insert(0, create_field(&activity.name, "", activity.properties.clone()));
            self.level = Level::Step {
                activity_name: &activity.name,
                activity_key: &resolved.pair.key,
            };
        }
        self.location.kind = Kind::Record { fields };
        Some(())
    }

    fn append_key(&mut self, key: String, role: LocationRole) {
        self.node = self.node.and_then(|node| node.get(&key));
        self.location.pointer.push(key);
        self.location.role = role;
    }
}
