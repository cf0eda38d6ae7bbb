//! Computes the text changes that replace, insert or remove one entry of a collection.

use super::snippet::{Dialect, INDENT_WIDTH, Snippet};
use super::text::{find_line_end, find_line_start, get_column, indent_continuation_lines, is_first_on_line};
use wend_engine::definition::Span;
use wend_engine::definition::layout::{EntryLayout, NodeLayout, NodeStyle, skip_trivia};

/// Replaces the bytes in `range` with `replacement`. Splices in a list are in ascending order and do not overlap.
pub struct Splice {
    pub range: Span,
    pub replacement: String,
}

impl Splice {
    pub fn insert_at(offset: usize, text: impl Into<String>) -> Self {
        Self {
            range: offset..offset,
            replacement: text.into(),
        }
    }

    pub fn delete_range(range: Span) -> Self {
        Self {
            range,
            replacement: String::new(),
        }
    }
}

/// A list or map, with the text and the comment spans of its document.
pub struct Collection<'a> {
    pub text: &'a str,
    pub layout: &'a NodeLayout,
    pub comments: &'a [Span],
    pub dialect: Dialect,
}

impl Collection<'_> {
    pub fn is_block(&self) -> bool {
        self.layout.style == NodeStyle::Block
    }

    /// Returns the consecutive whole-line comments directly above `entry`, if `entry` is first on its line.
    pub fn find_leading_comments(&self, entry: &EntryLayout) -> &[Span] {
        let end_index = self.comments.partition_point(|comment| comment.start < entry.start);
        let mut start_index = end_index;
        let mut next_start = entry.start;
        for comment in self.comments[..end_index].iter().rev() {
            let is_on_previous_line =
                find_line_end(self.text, comment.start) + 1 == find_line_start(self.text, next_start);
            let are_both_first_on_line =
                is_first_on_line(self.text, next_start) && is_first_on_line(self.text, comment.start);
            if !is_on_previous_line || !are_both_first_on_line {
                break;
            }
            start_index -= 1;
            next_start = comment.start;
        }
        &self.comments[start_index..end_index]
    }

    pub fn plan_replacement(&self, entry: &EntryLayout, snippet: &Snippet) -> Splice {
        if self.is_block() {
            self.plan_block_replacement(entry, snippet)
        } else {
            self.plan_flow_replacement(entry, snippet)
        }
    }

    fn plan_flow_replacement(&self, entry: &EntryLayout, snippet: &Snippet) -> Splice {
        let is_list_item = entry.start == entry.indicator_end;
        let needs_colon = !is_list_item && !self.text[..entry.indicator_end].ends_with(':');
        let separator = match (entry.value.span.is_empty(), needs_colon) {
            (true, true) => ": ",
            (true, false) => " ",
            (false, _) => "",
        };
        let indent = get_column(self.text, entry.start) + 1;
        Splice {
            range: entry.value.span.clone(),
            replacement: format!("{separator}{}", self.format_flow_entry(None, snippet, indent)),
        }
    }

    /// Preserves the comments before the old value, and the comment after it unless the value is a block collection.
    fn plan_block_replacement(&self, entry: &EntryLayout, snippet: &Snippet) -> Splice {
        let value_span = &entry.value.span;
        let line_end = find_line_end(self.text, value_span.end);
        let mut comments = self.text[entry.indicator_end..value_span.start]
            .trim_ascii_end()
            .to_owned();
        if entry.value.style != NodeStyle::Block {
            comments += &self.text[value_span.end..line_end];
        }

        let indent = get_column(self.text, entry.start);
        let nested_indent = indent + INDENT_WIDTH;
        let is_list_item = entry.indicator_end == entry.start + 1 && self.text[entry.start..].starts_with('-');
        let replacement = if !snippet.is_block {
            format!(" {}{comments}", indent_continuation_lines(&snippet.text, indent))
        } else if is_list_item && comments.is_empty() {
            format!(" {}", indent_continuation_lines(&snippet.text, nested_indent))
        } else {
            comments + &indent_continuation_lines(&format!("\n{}", snippet.text), nested_indent)
        };
        Splice {
            range: entry.indicator_end..line_end,
            replacement,
        }
    }

    /// Inserts `snippet` before the entry at `index`, or after the last entry if `index` is out of range.
    pub fn plan_insertion(&self, index: usize, key: Option<&str>, snippet: &Snippet) -> Vec<Splice> {
        let NodeLayout { span, entries, style } = self.layout;
        let Some(sibling) = entries.get(index).or(entries.last()) else {
            // Only a flow collection can be empty, so its last byte is the closing bracket.
            let entry = self.format_flow_entry(key, snippet, get_column(self.text, span.end));
            return vec![Splice::insert_at(span.end - 1, entry)];
        };

        let indent = get_column(self.text, sibling.start);
        let indentation = " ".repeat(indent);
        let entry = if self.is_block() {
            indent_continuation_lines(&snippet.format_block_entry(key), indent)
        } else {
            self.format_flow_entry(key, snippet, indent)
        };
        let separator = if self.is_block() {
            format!("\n{indentation}")
        } else if is_first_on_line(self.text, sibling.start) {
            format!(",\n{indentation}")
        } else {
            ", ".into()
        };

        let insertion = if index >= entries.len() {
            Splice::insert_at(self.find_entry_end(sibling), separator + &entry)
        } else if let Some(comment) = self.find_leading_comments(sibling).first() {
            let lines = format!("{indentation}{entry}{}", separator.trim_end_matches(' '));
            Splice::insert_at(find_line_start(self.text, comment.start), lines)
        } else {
            Splice::insert_at(sibling.start, entry + &separator)
        };
        if *style == NodeStyle::ImplicitFlowMap {
            return vec![
                Splice::insert_at(span.start, "{"),
                insertion,
                Splice::insert_at(span.end, "}"),
            ];
        }
        vec![insertion]
    }

    /// Removes the entry at `index`. Unless the collection has brackets, it must have another entry.
    pub fn plan_removal(&self, index: usize) -> Vec<Splice> {
        let entry = &self.layout.entries[index];
        let mut splices = Vec::new();
        let mut end = self.find_entry_end(entry);
        if !self.is_block() {
            let next_token = skip_trivia(self.text, end);
            if self.text[next_token..].starts_with(',') {
                end = next_token + 1;
            } else if index > 0 {
                splices.push(self.plan_preceding_comma_removal(index));
            }
        }
        splices.push(Splice::delete_range(self.extend_over_whitespace(entry.start..end)));
        splices
    }

    /// Removes the comma before the entry at `index`, and the spaces after the comma if both are on one line.
    fn plan_preceding_comma_removal(&self, index: usize) -> Splice {
        let entries = &self.layout.entries;
        let comma = skip_trivia(self.text, entries[index - 1].value.span.end);
        let entry_start = entries[index].start;
        let is_entry_on_later_line = self.text[comma + 1..entry_start].contains('\n');
        let end = if is_entry_on_later_line { comma + 1 } else { entry_start };
        Splice::delete_range(comma..end)
    }

    /// Extends the `range` of a removed entry over the whitespace that the removal makes redundant.
    fn extend_over_whitespace(&self, range: Span) -> Span {
        let line_end = find_line_end(self.text, range.end);
        let line_suffix = self.text[range.end..line_end].trim_ascii_start();
        if is_first_on_line(self.text, range.start) && line_suffix.is_empty() {
            // Removes the preceding newline, or the following one if the entry starts the document.
            let start = find_line_start(self.text, range.start).saturating_sub(1);
            return start..line_end + usize::from(range.start == 0);
        }
        let end = if self.is_block() {
            self.text.len() - self.text[range.end..].trim_ascii_start().len()
        } else if line_suffix.starts_with('#') {
            range.end
        } else {
            line_end - line_suffix.len()
        };
        range.start..end
    }

    /// Returns the end offset of `entry`. In a block collection, the entry includes the rest of its last line.
    pub fn find_entry_end(&self, entry: &EntryLayout) -> usize {
        if self.is_block() {
            find_line_end(self.text, entry.value.span.end)
        } else {
            entry.value.span.end
        }
    }

    fn format_flow_entry(&self, key: Option<&str>, snippet: &Snippet, indent: usize) -> String {
        let entry = indent_continuation_lines(&snippet.format_flow_entry(key, self.dialect), indent);
        // YAML requires whitespace before a comment.
        if entry.starts_with('#') {
            format!(" {entry}")
        } else {
            entry
        }
    }
}
