//! Parses YAML 1.2, which includes JSON, into a tree whose nodes have source spans.

use super::layout::{DocumentLayout, LayoutBuilder};
use super::{Problem, Span};
use crate::json::{self, strip_byte_order_mark};
use crate::limits::{self, FILE_SIZE, MAX_EXPANDED_SIZE, NESTING};
use granit_parser::{Event, Parser, ScalarStyle, ScanError, StrInput, StructureStyle};
use std::collections::{HashMap, HashSet};
use wend_sdk::Json;

/// The size that each node adds to [`MAX_EXPANDED_SIZE`], in addition to its text.
const NODE_OVERHEAD_BYTES: usize = 16;

const MERGE_KEY: &str = "<<";

#[derive(Clone, Debug)]
pub struct Node {
    pub span: Span,
    pub data: Data,
}

#[derive(Clone, Debug)]
pub enum Data {
    /// The resolved value, and the source text without quotes or escapes.
    Scalar(Json, String),
    List(Vec<Node>),
    Map(Vec<Pair>),
}

#[derive(Clone, Debug)]
pub struct Pair {
    pub key: String,
    pub key_span: Span,
    pub value: Node,
}

impl Node {
    pub fn to_json(&self) -> Json {
        match &self.data {
            Data::Scalar(json, _) => json.clone(),
            Data::List(items) => items.iter().map(Self::to_json).collect(),
            Data::Map(pairs) => pairs
                .iter()
                .map(|pair| (pair.key.clone(), pair.value.to_json()))
                .collect(),
        }
    }

    /// Converts `json` to a tree in which every node and key has `span`.
    pub fn from_json(json: &Json, span: &Span) -> Self {
        let to_pair = |(key, value): (&String, _)| Pair {
            key: key.clone(),
            key_span: span.clone(),
            value: Self::from_json(value, span),
        };
        let data = match json {
            Json::Array(items) => Data::List(items.iter().map(|item| Self::from_json(item, span)).collect()),
            Json::Object(fields) => Data::Map(fields.iter().map(to_pair).collect()),
            Json::String(text) => Data::Scalar(json.clone(), text.clone()),
            _ => Data::Scalar(json.clone(), json.to_string()),
        };
        Self {
            span: span.clone(),
            data,
        }
    }

    /// Returns the source text of a non-null scalar, so that `007` stays `007` where a string is expected.
    pub fn text(&self) -> Option<&str> {
        match &self.data {
            Data::Scalar(json, source_text) if !json.is_null() => Some(source_text),
            _ => None,
        }
    }

    pub fn is_null(&self) -> bool {
        matches!(self.data, Data::Scalar(Json::Null, _))
    }

    /// Returns the value of `key` in a map, or the item of a list whose index is `key`.
    pub fn get(&self, key: &str) -> Option<&Node> {
        match &self.data {
            Data::Map(pairs) => pairs.iter().find(|pair| pair.key == key).map(|pair| &pair.value),
            Data::List(items) => items.get(key.parse::<usize>().ok()?),
            Data::Scalar(..) => None,
        }
    }

    /// Returns the node at the JSON Pointer `pointer`, or its deepest ancestor that exists.
    pub fn nearest(&self, pointer: &str) -> &Node {
        let mut node = self;
        for key in pointer.split('/').filter(|key| !key.is_empty()) {
            let Some(child) = node.get(&key.replace("~1", "/").replace("~0", "~")) else {
                break;
            };
            node = child;
        }
        node
    }
}

/// Parses `source`, which must contain exactly one document.
pub fn parse(source: &str) -> Result<Node, Problem> {
    take_only_document(parse_all(source)?)
}

/// Like [`parse`], and also returns the document's layout, which is recorded in the same pass. The layout is `None` if
/// the document uses syntax that a layout cannot represent, such as an alias as a key.
pub fn parse_with_layout(source: &str) -> Result<(Node, Option<DocumentLayout>), Problem> {
    let mut layout_builder = LayoutBuilder::new(source);
    let root = take_only_document(read_documents(source, Some(&mut layout_builder))?)?;
    Ok((root, layout_builder.into_layout()))
}

fn take_only_document(documents: Vec<Node>) -> Result<Node, Problem> {
    let mut documents = documents.into_iter();
    let Some(document) = documents.next() else {
        return Err(Problem::error(&(0..0), "the file is empty"));
    };
    if let Some(second_document) = documents.next() {
        let message = "unexpected second document; this file must contain exactly one";
        return Err(Problem::error(&second_document.span, message));
    }
    Ok(document)
}

/// Parses every document of `source` that is not null.
///
/// A leading byte order mark is skipped. Spans are byte ranges in `source`, so they count the mark.
pub fn parse_all(source: &str) -> Result<Vec<Node>, Problem> {
    read_documents(source, None)
}

fn read_documents<'a>(source: &'a str, layout_builder: Option<&mut LayoutBuilder<'a>>) -> Result<Vec<Node>, Problem> {
    let content = strip_byte_order_mark(source);
    if content.len() > FILE_SIZE {
        let message = format!("the file is over the size limit of {}", limits::size(FILE_SIZE));
        return Err(Problem::error(&(0..0), message));
    }
    let mut builder = TreeBuilder {
        content,
        content_offset: source.len() - content.len(),
        parser: Parser::new_from_str(content),
        anchors: HashMap::new(),
        expanded_bytes: 0,
        layout_builder,
    };
    let mut documents = Vec::new();
    loop {
        let (event, span) = builder.read_event()?;
        if matches!(event, Event::StreamEnd { .. }) {
            return Ok(documents);
        }
        if event.is_node() {
            let document = builder.read_node(event, span, 0)?.node;
            if !document.is_null() {
                documents.push(document);
            }
        }
    }
}

#[derive(Clone)]
struct Subtree {
    node: Node,
    /// The number of levels below `node`.
    height: usize,
}

struct Anchor {
    subtree: Subtree,
    /// The size that each alias of this anchor adds to the file.
    expanded_bytes: usize,
}

/// The nodes directly inside a sequence or a mapping.
struct Children {
    nodes: Vec<Node>,
    /// The height of the collection that contains `nodes`.
    height: usize,
    /// The offset at which that collection ends.
    end_offset: usize,
}

/// Builds nodes from the events of `parser`.
struct TreeBuilder<'a, 'l> {
    /// The source after its byte order mark.
    content: &'a str,
    /// The offset of `content` in the source.
    content_offset: usize,
    parser: Parser<'a, StrInput<'a>>,
    anchors: HashMap<usize, Anchor>,
    /// The size of the nodes built so far, with aliases expanded.
    expanded_bytes: usize,
    /// Receives every event if the caller requested the layout.
    layout_builder: Option<&'l mut LayoutBuilder<'a>>,
}

impl<'a> TreeBuilder<'a, '_> {
    fn read_event(&mut self) -> Result<(Event<'a>, Span), Problem> {
        match self.parser.next() {
            Some(Ok((event, span))) => {
                let span = self.to_source_span(span.byte_range().unwrap_or_default());
                if let Some(layout_builder) = &mut self.layout_builder {
                    layout_builder.record_event(&event, &span);
                }
                Ok((event, span))
            }
            Some(Err(error)) => Err(self.describe_syntax_error(&error)),
            None => Ok((Event::stream_end(), 0..0)),
        }
    }

    fn to_source_span(&self, content_span: Span) -> Span {
        content_span.start + self.content_offset..content_span.end + self.content_offset
    }

    fn describe_syntax_error(&self, error: &ScanError) -> Problem {
        let offset = error.marker().byte_offset().unwrap_or(0);
        let offset = self.content.floor_char_boundary(offset);
        let span = self.to_source_span(offset..offset + 1);
        if error.info().starts_with("recursion limit") {
            return create_nesting_error(&span);
        }
        let help = suggest_syntax_fix(self.content, offset).map(String::from);
        Problem::error(&span, format!("invalid YAML: {}", error.info())).help(help)
    }

    /// Adds `byte_count` to `expanded_bytes`. Fails at `span` if the total exceeds [`MAX_EXPANDED_SIZE`].
    fn add_expanded_bytes(&mut self, byte_count: usize, span: &Span) -> Result<(), Problem> {
        self.expanded_bytes += byte_count;
        if self.expanded_bytes <= MAX_EXPANDED_SIZE {
            return Ok(());
        }
        let limit = limits::size(MAX_EXPANDED_SIZE);
        let message = format!("with its aliases expanded, the file is over the limit of {limit}");
        Err(Problem::error(span, message))
    }

    /// Reads the node that starts with `event`, which is `depth` levels below the document's root.
    fn read_node(&mut self, event: Event<'a>, mut span: Span, depth: usize) -> Result<Subtree, Problem> {
        if depth > NESTING {
            return Err(create_nesting_error(&span));
        }
        if let Some(tag) = event.tag()
            && !tag.is_yaml_core_schema()
        {
            let problem = Problem::error(&span, format!("unsupported YAML tag `{}`", tag.original()));
            return Err(problem.help("put text that starts with `!` in quotes".to_owned()));
        }
        let initial_expanded_bytes = self.expanded_bytes;
        let anchor_id = event.anchor_id();
        self.add_expanded_bytes(NODE_OVERHEAD_BYTES, &span)?;
        let (data, height) = match event {
            Event::Alias { anchor_id, .. } => return self.expand_alias(anchor_id, &span, depth),
            Event::Scalar { value, style, tag, .. } => {
                self.add_expanded_bytes(value.len(), &span)?;
                let has_string_tag = tag.is_some_and(|tag| tag.is_yaml_core_schema_tag("str"));
                let json = if matches!(style, ScalarStyle::Plain { .. }) && !has_string_tag {
                    resolve_plain_scalar(&value).map_err(|message| Problem::error(&span, message))?
                } else {
                    Json::from(&*value)
                };
                (Data::Scalar(json, value.into_owned()), 0)
            }
            Event::SequenceStart { style, .. } => {
                let children = self.read_children(style, &span, depth)?;
                span.end = children.end_offset;
                (Data::List(children.nodes), children.height)
            }
            Event::MappingStart { style, .. } => {
                let children = self.read_children(style, &span, depth)?;
                span.end = children.end_offset;
                (Data::Map(collect_pairs(children.nodes)?), children.height)
            }
            _ => return Err(Problem::error(&span, "invalid YAML: expected a value")),
        };
        let subtree = Subtree {
            node: Node { span, data },
            height,
        };
        if let Some(anchor_id) = anchor_id {
            let expanded_bytes = self.expanded_bytes - initial_expanded_bytes;
            self.add_expanded_bytes(expanded_bytes, &subtree.node.span)?;
            let anchor = Anchor {
                subtree: subtree.clone(),
                expanded_bytes,
            };
            self.anchors.insert(anchor_id, anchor);
        }
        Ok(subtree)
    }

    /// Copies the anchor `anchor_id` for the alias at `span`, if the copy is within the size and nesting limits.
    fn expand_alias(&mut self, anchor_id: usize, span: &Span, depth: usize) -> Result<Subtree, Problem> {
        let Some(anchor) = self.anchors.get(&anchor_id) else {
            return Err(Problem::error(span, "an alias cannot be used inside its own anchor"));
        };
        self.add_expanded_bytes(anchor.expanded_bytes, span)?;
        let subtree = &self.anchors[&anchor_id].subtree;
        if depth + subtree.height > NESTING {
            return Err(create_nesting_error(span));
        }
        Ok(subtree.clone())
    }

    /// Reads to the end of the collection whose start event has `start_span`.
    fn read_children(&mut self, style: StructureStyle, start_span: &Span, depth: usize) -> Result<Children, Problem> {
        let mut children = Children {
            nodes: Vec::new(),
            height: 0,
            end_offset: start_span.end,
        };
        loop {
            let (event, event_span) = self.read_event()?;
            let is_end = matches!(
                event,
                Event::SequenceEnd { .. } | Event::MappingEnd { .. } | Event::StreamEnd { .. }
            );
            if is_end {
                // Only a flow collection has a closing delimiter. A block collection ends with its last child.
                if style == StructureStyle::Flow {
                    children.end_offset = children.end_offset.max(event_span.end);
                }
                return Ok(children);
            }
            if event.is_node() {
                children.end_offset = children.end_offset.max(event_span.end);
                let child = self.read_node(event, event_span, depth + 1)?;
                children.end_offset = children.end_offset.max(child.node.span.end);
                children.height = children.height.max(child.height + 1);
                children.nodes.push(child.node);
            }
        }
    }
}

/// Returns advice for the common causes of a syntax error at `offset` in `content`.
fn suggest_syntax_fix(content: &str, offset: usize) -> Option<&'static str> {
    let line_start = content[..offset].rfind('\n').map_or(0, |newline| newline + 1);
    let line = content[line_start..].lines().next().unwrap_or_default();
    let is_outside_quotes = |index: usize| line[..index].matches(['"', '\'']).count().is_multiple_of(2);
    if line.match_indices("${").any(|(index, _)| is_outside_quotes(index)) {
        return Some("put the value in quotes, as in \"${…}\": `{`, `}`, `,` and `: ` are YAML syntax");
    }
    let mut last_two_lines = content[..line_start + line.len()].lines().rev().take(2);
    if last_two_lines.any(|line| line.contains('\u{a0}')) {
        return Some("this line or the previous one has a no-break space (U+00A0); replace it with U+0020");
    }
    if line.starts_with('\t') {
        return Some("YAML is indented with spaces, not tabs");
    }
    None
}

fn create_nesting_error(span: &Span) -> Problem {
    Problem::error(span, format!("the file is over the nesting limit of {NESTING} levels"))
}

/// Groups `children`, which alternate between keys and values, into pairs, and expands merge keys (`<<`).
fn collect_pairs(children: Vec<Node>) -> Result<Vec<Pair>, Problem> {
    let mut pairs = Vec::new();
    let mut merged_maps = Vec::new();
    let mut seen_keys = HashSet::new();
    let mut children = children.into_iter();
    while let (Some(key_node), Some(value)) = (children.next(), children.next()) {
        let key_span = key_node.span;
        let Data::Scalar(_, key) = key_node.data else {
            let help = "an expression is written \"${…}\", in quotes".to_owned();
            return Err(Problem::error(&key_span, "a key must be a string").help(help));
        };
        // A quoted `<<`, as in a JSON file, is an ordinary key.
        let is_unquoted = key_span.len() == key.len();
        if key == MERGE_KEY && is_unquoted {
            match value.data {
                Data::List(maps) => merged_maps.extend(maps),
                _ => merged_maps.push(value),
            }
            continue;
        }
        let is_new_key = seen_keys.insert(key.clone());
        if !is_new_key {
            let help = "to have several steps, start each with `- `".to_owned();
            return Err(Problem::error(&key_span, format!("duplicate key `{key}`")).help(help));
        }
        pairs.push(Pair { key, key_span, value });
    }
    for map in merged_maps {
        let Data::Map(merged_pairs) = map.data else {
            return Err(Problem::error(&map.span, "`<<` merges maps only"));
        };
        for pair in merged_pairs {
            let is_new_key = seen_keys.insert(pair.key.clone());
            if is_new_key {
                pairs.push(pair);
            }
        }
    }
    Ok(pairs)
}

/// Resolves the unquoted scalar `text` by the rules of YAML 1.2's core schema.
fn resolve_plain_scalar(text: &str) -> Result<Json, String> {
    match text {
        "" | "~" | "null" | "Null" | "NULL" => return Ok(Json::Null),
        "true" | "True" | "TRUE" => return Ok(true.into()),
        "false" | "False" | "FALSE" => return Ok(false.into()),
        _ => {}
    }
    let unsigned = text.trim_prefix(['-', '+']);
    if matches!(unsigned, ".inf" | ".Inf" | ".INF" | ".nan" | ".NaN" | ".NAN") {
        return Err(format!("JSON cannot represent {text}"));
    }
    if !unsigned.starts_with(|first: char| first.is_ascii_digit() || first == '.') {
        return Ok(text.into());
    }
    let parse_prefixed = |prefix, radix| u64::from_str_radix(text.strip_prefix(prefix)?, radix).ok();
    if let Some(integer) = parse_prefixed("0x", 16).or_else(|| parse_prefixed("0o", 8)) {
        return Ok(integer.into());
    }
    if text.parse::<f64>().is_ok() {
        return parse_number(text);
    }
    Ok(text.into())
}

/// Converts the decimal number `text` to JSON, preserving its digits.
fn parse_number(text: &str) -> Result<Json, String> {
    let digits = json::to_number_syntax(text);
    if wend_sdk::raw::is_supported_number(&digits)
        && let Ok(number) = digits.parse()
    {
        return Ok(number);
    }
    Err(json::describe_unsupported_number(text))
}
