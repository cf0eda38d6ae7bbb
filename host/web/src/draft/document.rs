//! A YAML document that is edited one value at a time. After each edit the text is parsed again, and the edit is
//! rejected unless the parsed value equals the expected value.

use super::error::{EditError, Result};
use super::snippet::{Dialect, Snippet};
use super::splice::{Collection, Splice};
use super::text::{dedent_continuation_lines, find_line_end, find_line_start, get_column};
use crate::outline::{format_flow_value, get_descendant};
use wend_engine::definition::Span;
use wend_engine::definition::layout::{DocumentLayout, EntryLayout, NodeStyle};
use wend_engine::definition::yaml::{self, Data, Node};
use wend_sdk::Json;

/// The keys and indexes from the root of the document to a value.
pub type Pointer = [String];

/// An insertion index that appends to a collection of any length.
pub const END_INDEX: usize = usize::MAX;

pub struct Document {
    pub text: String,
    pub root: Node,
    layout: DocumentLayout,
}

/// An entry and the collection that contains it.
struct LocatedEntry<'a> {
    parent: Collection<'a>,
    index: usize,
    layout: &'a EntryLayout,
}

impl Document {
    pub fn from_text(text: String) -> Result<Self> {
        let (root, layout) = yaml::parse_with_layout(&text).map_err(|problem| EditError::InvalidYaml {
            message: problem.message,
        })?;
        let layout = layout.ok_or(EditError::UnsupportedSyntax)?;
        Ok(Self { text, root, layout })
    }

    pub fn get_node(&self, pointer: &Pointer) -> Option<&Node> {
        get_descendant(&self.root, pointer)
    }

    pub fn has_inner_comments(&self, pointer: &Pointer) -> bool {
        let Ok(entry) = self.locate_entry(pointer) else {
            return false;
        };
        let value = &entry.layout.value;
        let end = match value.style {
            NodeStyle::Block => find_line_end(&self.text, value.span.end),
            _ => value.span.end,
        };
        self.iter_comments_in_range(value.span.start..end).next().is_some()
    }

    pub fn replace_value(&mut self, pointer: &Pointer, snippet: &Snippet) -> Result<()> {
        let entry = self.locate_entry(pointer)?;
        let splice = entry.parent.plan_replacement(entry.layout, snippet);
        self.apply_splices(vec![splice], pointer, |value| *value = snippet.node.to_json())
    }

    /// Inserts `snippet` at `index` of the map at `pointer`, or of the list at `pointer` if `key` is `None`. A missing
    /// or null collection is created.
    pub fn insert_entry(&mut self, pointer: &Pointer, index: usize, key: Option<&str>, snippet: Snippet) -> Result<()> {
        let entry_count = match (self.get_node(pointer).map(|node| &node.data), key) {
            (None | Some(Data::Scalar(Json::Null, _)), _) => {
                return self.set_value(pointer, snippet.into_collection(key));
            }
            (Some(Data::List(items)), None) => items.len(),
            (Some(Data::Map(pairs)), Some(_)) => pairs.len(),
            _ => {
                return Err(EditError::TypeMismatch {
                    pointer: pointer.join("/"),
                    expected_type: if key.is_some() { "map" } else { "list" },
                });
            }
        };
        // In a block collection, `[]` and `{}` become block collections too.
        if entry_count == 0 && self.locate_entry(pointer).is_ok_and(|entry| entry.parent.is_block()) {
            return self.replace_value(pointer, &snippet.into_collection(key));
        }
        let index = index.min(entry_count);
        let new_value = snippet.node.to_json();
        let splices = self.locate_collection(pointer)?.plan_insertion(index, key, &snippet);
        self.apply_splices(splices, pointer, |collection| match collection {
            Json::Array(items) => items.insert(index, new_value),
            map => map[key.unwrap_or_default()] = new_value,
        })
    }

    /// Replaces the value at `pointer`, or appends it to its map if it does not exist.
    fn set_value(&mut self, pointer: &Pointer, snippet: Snippet) -> Result<()> {
        match pointer.split_last() {
            Some((key, parent_pointer)) if self.get_node(pointer).is_none() => {
                self.insert_entry(parent_pointer, END_INDEX, Some(key), snippet)
            }
            _ => self.replace_value(pointer, &snippet),
        }
    }

    pub fn remove_entry(&mut self, pointer: &Pointer) -> Result<()> {
        let LocatedEntry { parent, index, .. } = self.locate_entry(pointer)?;
        let (key, parent_pointer) = pointer.split_last().ok_or(EditError::UnsupportedSyntax)?;
        let remove_from_json = |collection: &mut Json| match collection {
            Json::Array(items) => _ = items.remove(index),
            Json::Object(fields) => _ = fields.shift_remove(key),
            _ => {}
        };
        // A collection without brackets cannot be empty, so it is replaced with `[]` or `{}`.
        if parent.layout.entries.len() == 1 && parent.layout.style != NodeStyle::Flow {
            let parent_node = self.get_node(parent_pointer).ok_or(EditError::UnsupportedSyntax)?;
            let mut remainder = parent_node.to_json();
            remove_from_json(&mut remainder);
            return self.replace_value(parent_pointer, &Snippet::from_json_inline(&remainder));
        }
        self.apply_splices(parent.plan_removal(index), parent_pointer, remove_from_json)
    }

    /// Wraps the value at `pointer` in a map under `key`, or in a list if `key` is `None`.
    pub fn wrap_value(&mut self, pointer: &Pointer, key: Option<&str>) -> Result<()> {
        let snippet = self.extract_snippet(pointer)?.into_collection(key);
        self.replace_value(pointer, &snippet)
    }

    /// Copies the value at `pointer` with its comments. Deletes its trailing comment from the document, because
    /// [`Self::replace_value`] would preserve and so duplicate that comment.
    pub fn extract_snippet(&mut self, pointer: &Pointer) -> Result<Snippet> {
        let snippet = self.copy_snippet(pointer)?;
        let entry = self.locate_entry(pointer)?;
        let trailing_range = entry.layout.value.span.end..entry.parent.find_entry_end(entry.layout);
        self.delete_comments(vec![Splice::delete_range(trailing_range)])?;
        Ok(snippet)
    }

    fn copy_snippet(&self, pointer: &Pointer) -> Result<Snippet> {
        let entry = self.locate_entry(pointer)?;
        let node = self.get_node(pointer).ok_or(EditError::UnsupportedSyntax)?.clone();
        let value = &entry.layout.value;
        let is_block = value.style == NodeStyle::Block;
        let range = value.span.start..entry.parent.find_entry_end(entry.layout);
        let comments = self.copy_comments(self.iter_comments_in_range(range.clone()));
        if !entry.parent.is_block() {
            return Ok(Snippet {
                text: format_flow_value(&node),
                node,
                is_block,
                leading_comments: comments,
                inner_comments: Vec::new(),
            });
        }
        let indent_origin = if is_block { value.span.start } else { entry.layout.start };
        Ok(Snippet {
            node,
            text: dedent_continuation_lines(&self.text[range], get_column(&self.text, indent_origin)),
            is_block,
            leading_comments: Vec::new(),
            inner_comments: comments,
        })
    }

    /// Deletes and returns the comments above the list item at `pointer`, and those between its dash and its value.
    pub fn extract_leading_comments(&mut self, pointer: &Pointer) -> Result<Vec<String>> {
        let entry = self.locate_entry(pointer)?;
        let line_comments = entry.parent.find_leading_comments(entry.layout);
        let after_dash_range = entry.layout.indicator_end..entry.layout.value.span.start;
        let after_dash_comments: Vec<&Span> = self.iter_comments_in_range(after_dash_range).collect();

        let mut splices = Vec::new();
        for comment in line_comments {
            let line_start = find_line_start(&self.text, comment.start);
            let next_line_start = find_line_end(&self.text, comment.start) + 1;
            splices.push(Splice::delete_range(line_start..next_line_start));
        }
        for comment in &after_dash_comments {
            let line_end = find_line_end(&self.text, comment.start);
            splices.push(Splice::delete_range(comment.start..line_end));
        }
        let comments = self.copy_comments(line_comments.iter().chain(after_dash_comments));
        self.delete_comments(splices)?;
        Ok(comments)
    }

    /// Returns the spans of the comments that start in `range`.
    fn iter_comments_in_range(&self, range: Span) -> impl Iterator<Item = &Span> {
        let comments = self.layout.comments.iter();
        comments.filter(move |comment| range.contains(&comment.start))
    }

    fn copy_comments<'c>(&self, comments: impl Iterator<Item = &'c Span>) -> Vec<String> {
        let copy_comment = |comment: &Span| {
            let line_end = find_line_end(&self.text, comment.start);
            self.text[comment.start..line_end].trim_ascii().to_owned()
        };
        comments.map(copy_comment).collect()
    }

    /// Fails if the value at `pointer` is a scalar, or is reachable only through an alias or a merge key.
    fn locate_collection(&self, pointer: &Pointer) -> Result<Collection<'_>> {
        let layout = match self.layout.root.find_descendant(pointer) {
            Some(layout) if layout.style != NodeStyle::Leaf => layout,
            _ => return Err(EditError::UnsupportedSyntax),
        };
        Ok(Collection {
            text: &self.text,
            layout,
            comments: &self.layout.comments,
            dialect: detect_dialect(&self.text),
        })
    }

    fn locate_entry(&self, pointer: &Pointer) -> Result<LocatedEntry<'_>> {
        let (key, parent_pointer) = pointer.split_last().ok_or(EditError::UnsupportedSyntax)?;
        let parent = self.locate_collection(parent_pointer)?;
        let index = parent
            .layout
            .find_entry_index(key)
            .ok_or(EditError::UnsupportedSyntax)?;
        let layout = &parent.layout.entries[index];
        Ok(LocatedEntry { parent, index, layout })
    }

    /// Applies `splices`, which must change no value.
    fn delete_comments(&mut self, splices: Vec<Splice>) -> Result<()> {
        self.apply_splices(splices, &[], |_| ())
    }

    /// Applies `splices` if their only effect on the parsed document is that of `update_value` on the value at
    /// `pointer`. Otherwise the document is unchanged.
    fn apply_splices(
        &mut self,
        splices: Vec<Splice>,
        pointer: &Pointer,
        update_value: impl FnOnce(&mut Json),
    ) -> Result<()> {
        let mut expected_json = self.root.to_json();
        update_value(get_json_mut(&mut expected_json, pointer).ok_or(EditError::UnsupportedSyntax)?);

        let mut text = self.text.clone();
        for splice in splices.into_iter().rev() {
            text.replace_range(splice.range, &splice.replacement);
        }
        let edited = Self::from_text(text).map_err(|_| EditError::UnsupportedSyntax)?;
        if edited.root.to_json() != expected_json {
            return Err(EditError::UnsupportedSyntax);
        }
        *self = edited;
        Ok(())
    }
}

/// A document counts as JSON if it starts with `{` and a double-quoted key.
fn detect_dialect(text: &str) -> Dialect {
    match text.trim_start().strip_prefix('{') {
        Some(remainder) if remainder.trim_start().starts_with('"') => Dialect::Json,
        _ => Dialect::Yaml,
    }
}

fn get_json_mut<'j>(root: &'j mut Json, pointer: &Pointer) -> Option<&'j mut Json> {
    pointer.iter().try_fold(root, |json, key| match json {
        Json::Array(items) => items.get_mut(key.parse::<usize>().ok()?),
        map => map.get_mut(key),
    })
}
