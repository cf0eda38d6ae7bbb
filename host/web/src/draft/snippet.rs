//! A value to write into a document: either a new value, or one extracted from the document with its comments.

use super::text::indent_continuation_lines;
use crate::outline::{ScalarContext, format_flow_value, format_string};
use wend_engine::definition::yaml::{Data, Node, Pair};
use wend_sdk::Json;

/// The spaces per nesting level in generated block collections.
pub const INDENT_WIDTH: usize = 2;

/// The syntax that a document's flow collections must keep.
#[derive(Clone, Copy, PartialEq)]
pub enum Dialect {
    Yaml,
    Json,
}

pub struct Snippet {
    pub node: Node,
    /// The source text. Its lines are indented relative to the value's own column if `is_block`, and relative to the
    /// column of its key or dash otherwise.
    pub text: String,
    /// Whether the value is a block collection.
    pub is_block: bool,
    /// Comments to write on the lines before the value.
    pub leading_comments: Vec<String>,
    /// The comments in `text`. They become leading comments if the value is rewritten in flow style.
    pub inner_comments: Vec<String>,
}

impl Snippet {
    /// Formats `json` on a single line.
    pub fn from_json_inline(json: &Json) -> Self {
        let node = Node::from_json(json, &(0..0));
        let text = match json.as_str() {
            Some(text) => format_string(text, ScalarContext::Block),
            None => format_flow_value(&node),
        };
        Self {
            node,
            text,
            is_block: false,
            leading_comments: Vec::new(),
            inner_comments: Vec::new(),
        }
    }

    /// Formats `json` in block style. A scalar or an empty collection is formatted on a single line.
    pub fn from_json_block(json: &Json) -> Self {
        let entries: Vec<String> = match json {
            Json::Array(items) => items
                .iter()
                .map(|item| Self::from_json_block(item).format_block_entry(None))
                .collect(),
            Json::Object(fields) => fields
                .iter()
                .map(|(key, value)| Self::from_json_block(value).format_block_entry(Some(key)))
                .collect(),
            _ => Vec::new(),
        };
        let mut snippet = Self::from_json_inline(json);
        if !entries.is_empty() {
            snippet.text = entries.join("\n");
            snippet.is_block = true;
        }
        snippet
    }

    /// Wraps the value in a map under `key`, or in a list if `key` is `None`.
    pub fn into_collection(self, key: Option<&str>) -> Self {
        let text = self.format_block_entry(key);
        let data = match key {
            Some(key) => Data::Map(vec![Pair {
                key: key.into(),
                key_span: 0..0,
                value: self.node,
            }]),
            None => Data::List(vec![self.node]),
        };
        Self {
            node: Node { span: 0..0, data },
            text,
            is_block: true,
            leading_comments: Vec::new(),
            inner_comments: [self.leading_comments, self.inner_comments].concat(),
        }
    }

    /// Formats the value as the entry `key` of a block map, or as an item of a block list if `key` is `None`.
    pub fn format_block_entry(&self, key: Option<&str>) -> String {
        let prefix = match key.map(|key| format_string(key, ScalarContext::Block)) {
            Some(key) if self.is_block => format!("{key}:\n{}", " ".repeat(INDENT_WIDTH)),
            Some(key) => format!("{key}: "),
            None => "- ".into(),
        };
        let indent = if self.is_block { INDENT_WIDTH } else { 0 };
        let value = indent_continuation_lines(&self.text, indent);
        format_comment_lines(&self.leading_comments) + &prefix + &value
    }

    /// Formats the value as an entry of a flow collection. All comments precede the entry, one per line.
    pub fn format_flow_entry(&self, key: Option<&str>, dialect: Dialect) -> String {
        let mut entry = format_comment_lines(&self.leading_comments) + &format_comment_lines(&self.inner_comments);
        if let Some(key) = key {
            entry += &match dialect {
                Dialect::Yaml => format_string(key, ScalarContext::Flow),
                Dialect::Json => Json::from(key).to_string(),
            };
            entry += ": ";
        }
        entry += &match dialect {
            Dialect::Yaml => format_flow_value(&self.node),
            Dialect::Json => self.node.to_json().to_string(),
        };
        entry
    }
}

fn format_comment_lines(comments: &[String]) -> String {
    comments.iter().map(|comment| format!("{comment}\n")).collect()
}
