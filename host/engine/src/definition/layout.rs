//! The source layout of a YAML document: the byte range and style of every entry, and the comments. An editor needs
//! these to change one value and preserve the rest of the text. Aliases and merge keys are not expanded.

use super::problem::Span;
use granit_parser::{Event, ScalarStyle, StructureStyle};

#[derive(Debug)]
pub struct DocumentLayout {
    pub root: NodeLayout,
    /// The spans of all comments, in source order.
    pub comments: Vec<Span>,
}

#[derive(Debug)]
pub struct NodeLayout {
    /// Empty for an omitted value, as in `key:`.
    pub span: Span,
    pub style: NodeStyle,
    pub entries: Vec<EntryLayout>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NodeStyle {
    /// A scalar or an alias.
    Leaf,
    Block,
    Flow,
    /// A map without braces in a flow list, as in `[log: hello]`.
    ImplicitFlowMap,
}

/// An item of a list, or a pair of a map.
#[derive(Debug)]
pub struct EntryLayout {
    /// The map key, or the list index in decimal.
    pub key: String,
    /// The offset of the key or dash. For an item of a flow list, the offset of the value.
    pub start: usize,
    /// The offset after the colon or dash. For an item of a flow list, equal to `start`.
    pub indicator_end: usize,
    pub value: NodeLayout,
}

impl NodeLayout {
    pub fn find_entry_index(&self, key: &str) -> Option<usize> {
        self.entries.iter().position(|entry| entry.key == key)
    }

    /// Follows the keys and indexes of `pointer`.
    pub fn find_descendant(&self, pointer: &[String]) -> Option<&Self> {
        let mut node = self;
        for key in pointer {
            node = &node.entries[node.find_entry_index(key)?].value;
        }
        Some(node)
    }
}

/// Builds a [`DocumentLayout`] from the events that the parser consumes.
pub(super) struct LayoutBuilder<'a> {
    source: &'a str,
    /// The collections that have started and not ended, outermost first.
    open_collections: Vec<OpenCollection>,
    root: Option<NodeLayout>,
    comments: Vec<Span>,
    /// Whether an event had no representable layout, such as an alias used as a key.
    has_unsupported_syntax: bool,
}

struct OpenCollection {
    is_map: bool,
    style: NodeStyle,
    /// The offset after the colon or dash that precedes the collection.
    preceding_offset: usize,
    /// The end of the last entry, or else the offset from which to search for the first entry.
    content_end: usize,
    entries: Vec<EntryLayout>,
    /// The header of the entry whose value has not ended.
    pending_header: Option<EntryHeader>,
}

/// The fields of an [`EntryLayout`] that precede its value.
struct EntryHeader {
    key: String,
    start: usize,
    indicator_end: usize,
}

impl<'a> LayoutBuilder<'a> {
    pub fn new(source: &'a str) -> Self {
        Self {
            source,
            open_collections: Vec::new(),
            root: None,
            comments: Vec::new(),
            has_unsupported_syntax: false,
        }
    }

    pub fn record_event(&mut self, event: &Event, span: &Span) {
        if !self.has_unsupported_syntax {
            self.has_unsupported_syntax = self.try_record_event(event, span).is_none();
        }
    }

    pub fn into_layout(self) -> Option<DocumentLayout> {
        if self.has_unsupported_syntax {
            return None;
        }
        Some(DocumentLayout {
            root: self.root?,
            comments: self.comments,
        })
    }

    fn try_record_event(&mut self, event: &Event, span: &Span) -> Option<()> {
        match event {
            Event::Comment { .. } => self.comments.push(span.clone()),
            Event::SequenceEnd { .. } | Event::MappingEnd { .. } => self.close_collection(span)?,
            _ if event.is_node() => self.start_node(event, span)?,
            _ => {}
        }
        Some(())
    }

    fn start_node(&mut self, event: &Event, span: &Span) -> Option<()> {
        let preceding_offset = match self.open_collections.last_mut() {
            None => span.start,
            Some(map) if map.is_map => match &map.pending_header {
                Some(header) => header.indicator_end,
                None => {
                    map.pending_header = Some(read_key_header(self.source, event, span)?);
                    return Some(());
                }
            },
            Some(list) => {
                let header = read_item_header(self.source, list)?;
                list.pending_header.insert(header).indicator_end
            }
        };
        let (is_map, structure_style) = match event {
            Event::SequenceStart { style, .. } => (false, style),
            Event::MappingStart { style, .. } => (true, style),
            _ => return self.finish_node(build_leaf(self.source, event, span, preceding_offset)?),
        };
        let style = match structure_style {
            StructureStyle::Flow if is_map && !self.source.get(span.start..)?.starts_with('{') => {
                NodeStyle::ImplicitFlowMap
            }
            StructureStyle::Flow => NodeStyle::Flow,
            _ => NodeStyle::Block,
        };
        self.open_collections.push(OpenCollection {
            is_map,
            style,
            preceding_offset,
            content_end: match style {
                NodeStyle::Flow => span.start + 1,
                _ => preceding_offset,
            },
            entries: Vec::new(),
            pending_header: None,
        });
        Some(())
    }

    /// `end_span` is the span of the end event, which for a flow collection starts at the closing bracket.
    fn close_collection(&mut self, end_span: &Span) -> Option<()> {
        let collection = self.open_collections.pop()?;
        let span = match collection.style {
            NodeStyle::Flow => skip_trivia(self.source, collection.preceding_offset)..end_span.start + 1,
            _ => collection.entries.first()?.start..collection.content_end,
        };
        self.finish_node(NodeLayout {
            span,
            style: collection.style,
            entries: collection.entries,
        })
    }

    /// Adds `node` to the innermost open collection, or makes it the root.
    fn finish_node(&mut self, node: NodeLayout) -> Option<()> {
        let Some(parent) = self.open_collections.last_mut() else {
            // The parser ignores null documents, so a leaf never replaces another document's root.
            if self.root.is_none() || node.style != NodeStyle::Leaf {
                self.root = Some(node);
            }
            return Some(());
        };
        let header = parent.pending_header.take()?;
        parent.content_end = node.span.end;
        parent.entries.push(EntryLayout {
            key: header.key,
            start: header.start,
            indicator_end: header.indicator_end,
            value: node,
        });
        Some(())
    }
}

/// Returns `None` if the key `event` is not a scalar.
fn read_key_header(source: &str, event: &Event, key_span: &Span) -> Option<EntryHeader> {
    let Event::Scalar { value, .. } = event else {
        return None;
    };
    let next_token = skip_trivia(source, key_span.end);
    let has_colon = source.get(next_token..)?.starts_with(':');
    Some(EntryHeader {
        key: value.to_string(),
        start: key_span.start,
        indicator_end: if has_colon { next_token + 1 } else { key_span.end },
    })
}

/// Returns the header of the next item of `list`.
fn read_item_header(source: &str, list: &OpenCollection) -> Option<EntryHeader> {
    let key = list.entries.len().to_string();
    if list.style == NodeStyle::Block {
        let dash = find_dash(source, list.content_end)?;
        return Some(EntryHeader {
            key,
            start: dash,
            indicator_end: dash + 1,
        });
    }
    let mut start = skip_trivia(source, list.content_end);
    if source.get(start..)?.starts_with(',') {
        start = skip_trivia(source, start + 1);
    }
    Some(EntryHeader {
        key,
        start,
        indicator_end: start,
    })
}

/// The leaf's span includes its anchor, tag and block scalar header, which `event_span` excludes.
fn build_leaf(source: &str, event: &Event, event_span: &Span, preceding_offset: usize) -> Option<NodeLayout> {
    let is_omitted = match event {
        Event::Scalar {
            value,
            style: ScalarStyle::Plain { .. },
            ..
        } => value.is_empty() || (value == "~" && source.get(event_span.clone()) != Some("~")),
        _ => false,
    };
    let span = if is_omitted {
        preceding_offset..preceding_offset
    } else {
        let start = skip_trivia(source, preceding_offset);
        // Only ASCII whitespace separates YAML tokens. A trailing no-break space is part of the scalar.
        let end = source.get(..event_span.end)?.trim_ascii_end().len();
        start..end.max(start)
    };
    Some(NodeLayout {
        span,
        style: NodeStyle::Leaf,
        entries: Vec::new(),
    })
}

/// Returns the first offset at or after `offset` that is not in whitespace or a comment.
pub fn skip_trivia(source: &str, mut offset: usize) -> usize {
    let bytes = source.as_bytes();
    while let Some(&byte) = bytes.get(offset) {
        if byte == b'#' {
            offset += bytes[offset..].iter().take_while(|&&byte| byte != b'\n').count();
        } else if byte.is_ascii_whitespace() {
            offset += 1;
        } else {
            break;
        }
    }
    offset
}

/// Returns the offset of the next list item's dash at or after `offset`, skipping the list's anchor and tag.
fn find_dash(source: &str, mut offset: usize) -> Option<usize> {
    loop {
        offset = skip_trivia(source, offset);
        let remainder = source.get(offset..)?;
        match remainder.chars().next()? {
            '-' => return Some(offset),
            '&' | '!' => offset += remainder.find(|character: char| character.is_ascii_whitespace())?,
            _ => return None,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::definition::yaml::parse_with_layout;

    fn parse_layout(source: &str) -> DocumentLayout {
        parse_with_layout(source).unwrap().1.unwrap()
    }

    #[test]
    fn layout_records_source_range_and_style_of_each_value() {
        let source = "a: &x 1 # one\nb:\n  - [c: 2, {d: *x}]\n  - |\n    text\n\ne:\n";
        let layout = parse_layout(source);
        for (path, expected_text, expected_style) in [
            ("a", "&x 1", NodeStyle::Leaf),
            ("b", "- [c: 2, {d: *x}]\n  - |\n    text", NodeStyle::Block),
            ("b/0", "[c: 2, {d: *x}]", NodeStyle::Flow),
            ("b/0/0", "c: 2", NodeStyle::ImplicitFlowMap),
            ("b/0/1", "{d: *x}", NodeStyle::Flow),
            ("b/0/1/d", "*x", NodeStyle::Leaf),
            ("b/1", "|\n    text", NodeStyle::Leaf),
            ("e", "", NodeStyle::Leaf),
        ] {
            let pointer: Vec<String> = path.split('/').map(String::from).collect();
            let node = layout.root.find_descendant(&pointer).unwrap();
            assert_eq!(&source[node.span.clone()], expected_text, "{path}");
            assert_eq!(node.style, expected_style, "{path}");
        }
    }

    #[test]
    fn scalar_span_includes_trailing_non_ascii_whitespace() {
        let source = "first: {text: a\u{a0}, count: 1}\nsecond: b\u{3000}\n";
        let layout = parse_layout(source);
        for (path, expected_text) in [("first/text", "a\u{a0}"), ("second", "b\u{3000}")] {
            let pointer: Vec<String> = path.split('/').map(String::from).collect();
            let node = layout.root.find_descendant(&pointer).unwrap();
            assert_eq!(&source[node.span.clone()], expected_text, "{path}");
        }
    }

    #[test]
    fn layout_records_comments_before_inside_and_after_root() {
        let source = "# one\na: '# text' # two\n# three\n";
        let comments = parse_layout(source).comments;
        let texts: Vec<&str> = comments.into_iter().map(|span| source[span].trim_end()).collect();
        assert_eq!(texts, ["# one", "# two", "# three"]);
    }

    #[test]
    fn alias_used_as_key_yields_no_layout() {
        let (root, layout) = parse_with_layout("a: &key b\n*key : 1\n").unwrap();
        assert!(root.get("b").is_some());
        assert!(layout.is_none());
    }
}
