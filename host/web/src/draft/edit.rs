//! The designer's edit operations.

use super::document::{Document, END_INDEX};
use super::drop_constraint::DropConstraint;
use super::error::{EditError, Result};
use super::form_value::parse_form_value;
use super::location::{DocumentLocation, LocationRole};
use super::snippet::Snippet;
use super::workflow_fields::list_workflow_fields;
use crate::outline::{Outline, Slot, contains_steps, list_entries};
use serde::Deserialize;
use wend_engine::Plugins;
use wend_engine::definition::yaml::Data;
use wend_engine::definition::{StepResolver, join_path};
use wend_sdk::descriptor::{Field, Kind};
use wend_sdk::{Json, json};

/// One change to a workflow. `step`, `slot` and `path` are the engine's paths.
#[derive(Debug, Deserialize)]
#[serde(tag = "kind", rename_all = "lowercase", deny_unknown_fields)]
pub enum Edit {
    /// Inserts a new step of `activity` at `index` of `slot`.
    Add {
        activity: String,
        slot: String,
        index: usize,
    },
    /// Moves `step` and its comments before the step that is at `index` of `slot` before the move.
    Move { step: String, slot: String, index: usize },
    /// Removes the step, property or entry at `path`.
    Remove { path: String },
    /// Sets the property at `path` to the form value `text`. An empty `text` removes the property.
    Set { path: String, text: String },
    /// Adds the optional slot at `path`, appends an item to the list at `path`, or adds the entry `name` to the map
    /// at `path`.
    Extend { path: String, name: Option<String> },
}

#[derive(Debug)]
pub struct EditResult {
    pub source: String,
    /// The new path of the step that was added or moved.
    pub step_path: Option<String>,
}

impl Edit {
    /// Applies the edit to `source`, preserving its line endings.
    ///
    /// # Errors
    /// The edit is invalid for `source`, or cannot be applied without changing other values.
    pub fn apply_edit_to_source(&self, source: &str, plugins: &Plugins) -> Result<EditResult> {
        let mut draft = Draft {
            document: Document::from_text(source.replace("\r\n", "\n"))?,
            resolver: StepResolver::new(plugins),
        };
        let mut step_path = None;
        match self {
            Self::Add { activity, slot, index } => step_path = Some(draft.add_step(activity, slot, *index)?),
            Self::Move { step, slot, index } => step_path = Some(draft.move_step(step, slot, *index)?),
            Self::Remove { path } => draft.remove_path(path)?,
            Self::Set { path, text } => draft.set_property(path, text)?,
            Self::Extend { path, name } => draft.extend_property(path, name.as_deref())?,
        }
        let mut edited_source = draft.document.text;
        if source.contains("\r\n") {
            edited_source = edited_source.replace('\n', "\r\n");
        }
        Ok(EditResult {
            source: edited_source,
            step_path,
        })
    }
}

struct Draft<'a> {
    document: Document,
    resolver: StepResolver<'a>,
}

impl<'a> Draft<'a> {
    fn build_outline(&self) -> Outline<'a> {
        Outline::from_source_tree(&self.document.root, self.resolver)
    }

    fn find_location(&self, path: &str) -> Result<DocumentLocation> {
        DocumentLocation::from_path(&self.document.root, self.resolver, path)
    }

    /// Returns the pointer for `path`, after expanding any shorthand that prevents writing there.
    fn prepare_pointer(&mut self, path: &str) -> Result<Vec<String>> {
        let location = self.find_location(path)?;
        if let Some(shorthand) = &location.blocking_shorthand {
            self.document
                .wrap_value(&shorthand.pointer, Some(&shorthand.property_name))?;
        }
        Ok(location.pointer)
    }

    /// Returns the path of the new step.
    fn add_step(&mut self, activity_key: &str, slot_path: &str, index: usize) -> Result<String> {
        let Some(activity) = self.resolver.find_activity(activity_key) else {
            return Err(EditError::UnknownActivity {
                activity: activity_key.into(),
            });
        };
        let outline = self.build_outline();
        let slot = find_target_slot(&outline, slot_path, index)?;
        DropConstraint::check_drop(&DropConstraint::list_violated_by_activity(activity), slot)?;
        let step = json!({activity_key: create_minimal_value(&activity.properties)});
        self.insert_step(slot_path, index, Snippet::from_json_block(&step))?;
        Ok(format!("{slot_path}/{index}"))
    }

    /// Returns the new path of the step.
    fn move_step(&mut self, step_path: &str, slot_path: &str, index: usize) -> Result<String> {
        let outline = self.build_outline();
        let Some(step) = outline.find_step(step_path) else {
            return Err(EditError::PathNotFound { path: step_path.into() });
        };
        if format!("{slot_path}/").starts_with(&format!("{step_path}/")) {
            return Err(EditError::MoveIntoDescendant { step: step_path.into() });
        }
        let slot = find_target_slot(&outline, slot_path, index)?;
        DropConstraint::check_drop(&DropConstraint::list_violated_by_step(step), slot)?;

        let location = self.find_location(step_path)?;
        let leading_comments = match location.role {
            LocationRole::SingleStep => Vec::new(),
            _ => self.document.extract_leading_comments(&location.pointer)?,
        };
        let mut snippet = self.document.extract_snippet(&location.pointer)?;
        snippet.leading_comments.splice(..0, leading_comments);
        self.insert_step(slot_path, index, snippet)?;

        // The insertion can shift the original step, and the removal can shift the inserted copy.
        let original_path = shift_path(step_path, slot_path, index, 1);
        self.remove_path(&original_path)?;
        let (original_slot_path, original_index) = original_path.rsplit_once('/').unwrap_or_default();
        let original_index = original_index.parse().unwrap_or(0);
        let inserted_path = format!("{slot_path}/{index}");
        Ok(shift_path(&inserted_path, original_slot_path, original_index, -1))
    }

    fn insert_step(&mut self, slot_path: &str, index: usize, step: Snippet) -> Result<()> {
        let pointer = self.prepare_pointer(slot_path)?;
        let slot_node = self.document.get_node(&pointer);
        let has_single_step = slot_node.is_some_and(|node| !node.is_null() && !matches!(node.data, Data::List(_)));
        if has_single_step {
            self.document.wrap_value(&pointer, None)?;
        }
        self.document.insert_entry(&pointer, index, None, step)
    }

    fn remove_path(&mut self, path: &str) -> Result<()> {
        let DocumentLocation { pointer, role, .. } = self.find_location(path)?;
        if self.document.get_node(&pointer).is_none() {
            return Ok(());
        }
        let empty_value = match role {
            LocationRole::SingleStep => json!([]),
            LocationRole::ShorthandProperty => json!({}),
            _ => return self.document.remove_entry(&pointer),
        };
        self.document
            .replace_value(&pointer, &Snippet::from_json_inline(&empty_value))
    }

    fn set_property(&mut self, path: &str, text: &str) -> Result<()> {
        let DocumentLocation {
            pointer, kind, role, ..
        } = self.find_location(path)?;
        let Kind::Value { schema } = &kind else {
            return Err(EditError::NotValueProperty { path: path.into() });
        };
        if text.is_empty() && role.is_record_field() {
            return self.remove_path(path);
        }
        if self.document.has_inner_comments(&pointer) {
            return Err(EditError::ValueContainsComments { path: path.into() });
        }
        let value = parse_form_value(text, schema).map_err(|message| EditError::InvalidValue {
            path: path.into(),
            message,
        })?;

        let snippet = Snippet::from_json_inline(&value);
        let is_valid_shorthand = !value.is_object() && !value.is_null();
        let parent_pointer = &pointer[..pointer.len() - 1];
        match role {
            LocationRole::ShorthandProperty if !is_valid_shorthand => {
                let property_name = path.rsplit('/').next();
                self.document
                    .replace_value(&pointer, &snippet.into_collection(property_name))
            }
            LocationRole::FirstProperty if is_valid_shorthand && self.is_null_or_empty_map(parent_pointer) => {
                self.document.replace_value(parent_pointer, &snippet)
            }
            _ => self.write_property(path, snippet),
        }
    }

    fn is_null_or_empty_map(&self, pointer: &[String]) -> bool {
        self.document.get_node(pointer).is_some_and(|node| match &node.data {
            Data::Map(pairs) => pairs.is_empty(),
            _ => node.is_null(),
        })
    }

    /// Replaces the property at `path`, or inserts it before the first existing property that follows it in
    /// [`Self::list_sibling_fields`].
    fn write_property(&mut self, path: &str, snippet: Snippet) -> Result<()> {
        let pointer = self.prepare_pointer(path)?;
        let (key, parent_pointer) = match pointer.split_last() {
            Some(parts) if self.document.get_node(&pointer).is_none() => parts,
            _ => return self.document.replace_value(&pointer, &snippet),
        };
        let fields = self.list_sibling_fields(path)?;
        let later_fields: Vec<&Field> = fields.iter().skip_while(|field| field.name != *key).collect();
        let index = list_entries(self.document.get_node(parent_pointer))
            .iter()
            .position(|(existing_key, _)| later_fields.iter().any(|field| field.name == *existing_key));
        self.document
            .insert_entry(parent_pointer, index.unwrap_or(END_INDEX), Some(key), snippet)
    }

    /// Returns the fields of the record that contains `path`, in declaration order. Below the top level, values are
    /// sorted before slots.
    fn list_sibling_fields(&self, path: &str) -> Result<Vec<Field>> {
        let Some((parent_path, _)) = path.rsplit_once('/') else {
            return Ok(list_workflow_fields());
        };
        let Kind::Record { mut fields } = self.find_location(parent_path)?.kind else {
            return Ok(Vec::new());
        };
        fields.sort_by_key(|field| contains_steps(&field.holds) && !matches!(field.holds, Kind::Record { .. }));
        Ok(fields)
    }

    fn extend_property(&mut self, path: &str, entry_name: Option<&str>) -> Result<()> {
        let location = self.find_location(path)?;
        let trimmed_name = entry_name.map(str::trim).filter(|name| !name.is_empty());
        let (new_path, new_kind) = match (&location.kind, trimmed_name) {
            (Kind::Map { .. }, None) => return Err(EditError::MissingEntryName { path: path.into() }),
            (Kind::Map { item, .. }, Some(name)) => (join_path(path, name), &**item),
            (Kind::List { item }, _) => {
                let pointer = self.prepare_pointer(path)?;
                let snippet = Snippet::from_json_block(&create_minimal_value(item));
                return self.document.insert_entry(&pointer, END_INDEX, None, snippet);
            }
            (kind, _) => (path.to_owned(), kind),
        };
        let new_pointer = self.find_location(&new_path)?.pointer;
        if self.document.get_node(&new_pointer).is_some() {
            return Err(EditError::PathExists { path: new_path });
        }
        // Creating the map first inserts it in field order, not at the end of its parent.
        if matches!(location.kind, Kind::Map { .. }) && self.document.get_node(&location.pointer).is_none() {
            self.write_property(path, Snippet::from_json_inline(&json!({})))?;
        }
        self.write_property(&new_path, Snippet::from_json_block(&create_minimal_value(new_kind)))
    }
}

fn find_target_slot<'o, 'a>(outline: &'o Outline<'a>, slot_path: &str, index: usize) -> Result<&'o Slot<'a>> {
    let mut slots = outline.list_slots().into_iter();
    let slot = slots.find(|slot| slot.path == slot_path && index <= slot.steps.len());
    slot.ok_or_else(|| EditError::DropTargetNotFound {
        slot: slot_path.into(),
        index,
    })
}

/// Returns `path` after `offset` is added to the index of each step of `slot_path` at or after `first_index`.
fn shift_path(path: &str, slot_path: &str, first_index: usize, offset: isize) -> String {
    let Some(relative_path) = path.strip_prefix(&format!("{slot_path}/")) else {
        return path.into();
    };
    let (index_segment, suffix) = relative_path.split_at(relative_path.find('/').unwrap_or(relative_path.len()));
    if let Ok(index) = index_segment.parse::<usize>()
        && index >= first_index
        && let Some(shifted_index) = index.checked_add_signed(offset)
    {
        return format!("{slot_path}/{shifted_index}{suffix}");
    }
    path.into()
}

/// Returns the smallest value of `kind` that has its required slots. Required values are omitted, so that the
/// compiler reports them as missing.
fn create_minimal_value(kind: &Kind) -> Json {
    match kind {
        Kind::Value { .. } => Json::Null,
        Kind::List { item } if **item == Kind::Steps => json!([[], []]),
        Kind::List { item } if contains_steps(item) => json!([create_minimal_value(item)]),
        Kind::Steps | Kind::List { .. } => json!([]),
        Kind::Map { .. } => json!({}),
        Kind::Record { fields } => fields
            .iter()
            .filter(|field| field.required && contains_steps(&field.holds))
            .map(|field| (field.name.clone(), create_minimal_value(&field.holds)))
            .collect(),
    }
}
