//! A JSON value whose strings may contain expressions.

use super::expression::{Expression, NameResolver};
use super::output::{check_size, format_interpolated_value, write_json};
use super::request_body::RequestBody;
use super::rewrite::{NOW_VARIABLE, NameRead, Necessity, rewrite_expression};
use super::segments::{Segment, UnclosedExpression, split_segments};
use crate::json::quote_string;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use std::sync::Arc;
use wend_sdk::{Fault, Value};

/// Every character except those that RFC 3986 calls unreserved.
const URL_ESCAPED_CHARACTERS: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');

pub enum Template {
    /// JSON text without expressions.
    Constant(Arc<str>),
    /// A string that is exactly one expression, whose result keeps its type.
    Expression(Box<Expression>),
    /// A string with interpolated expressions.
    Text(Vec<TextPart>),
    RequestBody(Box<RequestBody>),
    List(Vec<Template>),
    /// Each key is a JSON string literal.
    Map(Vec<(String, Template)>),
}

pub enum TextPart {
    Literal(String),
    Interpolation {
        expression: Box<Expression>,
        is_percent_encoded: bool,
    },
    /// `${secret.NAME}`, with the secret's name.
    Secret(String),
}

/// How a property treats the expressions in its strings.
#[derive(Clone, Copy, Default)]
pub struct TextOptions {
    /// Whether `${secret.NAME}` is valid.
    pub allows_secrets: bool,
    /// Whether each interpolated value is percent-encoded, unless it starts the string.
    pub encodes_for_url: bool,
}

/// An occurrence of a variable in a string.
pub struct VariableReference {
    pub name: String,
    /// The `field` of `name.field`.
    pub field: Option<String>,
    pub necessity: Necessity,
    /// The whole `${…}` that contains the occurrence.
    pub expression_source: String,
}

pub struct CompileError {
    /// The part of the string that is invalid.
    pub source: String,
    pub message: String,
}

impl Template {
    /// Compiles the string `text`, and appends the variables that it reads to `references`.
    pub fn compile_text(
        text: &str,
        options: TextOptions,
        references: &mut Vec<VariableReference>,
    ) -> Result<Self, CompileError> {
        let segments = split_segments(text).map_err(|UnclosedExpression| CompileError {
            source: "${".to_owned(),
            message: "this `${` is never closed; write `$${` for a literal `${`".to_owned(),
        })?;
        let mut parts = Vec::new();
        for segment in segments {
            let source = match segment {
                Segment::Expression(source) => source,
                Segment::Literal(literal) => {
                    parts.push(TextPart::Literal(literal));
                    continue;
                }
            };
            let expression_source = format!("${{{source}}}");
            // An expression that starts a URL provides its scheme and host, so it is not encoded.
            let part_options = TextOptions {
                encodes_for_url: options.encodes_for_url && !parts.is_empty(),
                ..options
            };
            let (part, reads) = compile_interpolation(source.trim(), part_options).map_err(|message| CompileError {
                source: expression_source.clone(),
                message,
            })?;
            for read in reads.into_iter().filter(|read| read.name != NOW_VARIABLE) {
                references.push(VariableReference {
                    name: read.name,
                    field: read.field,
                    necessity: read.necessity,
                    expression_source: expression_source.clone(),
                });
            }
            parts.push(part);
        }
        Ok(Self::from_parts(parts))
    }

    fn from_parts(parts: Vec<TextPart>) -> Self {
        match <[TextPart; 1]>::try_from(parts) {
            Ok([TextPart::Literal(literal)]) => Self::Constant(quote_string(&literal).into()),
            Ok([TextPart::Interpolation { expression, .. }]) => Self::Expression(expression),
            Ok([secret]) => Self::Text(vec![secret]),
            Err(parts) if parts.is_empty() => Self::Constant(quote_string("").into()),
            Err(parts) => Self::Text(parts),
        }
    }

    /// Creates a list, which is folded to a constant if all of `items` are constants.
    pub fn from_items(items: Vec<Self>) -> Self {
        let constants: Option<Vec<&str>> = items.iter().map(Self::as_constant).collect();
        match constants {
            Some(constants) => Self::Constant(format!("[{}]", constants.join(",")).into()),
            None => Self::List(items),
        }
    }

    /// Creates a map, which is folded to a constant if all the values of `fields` are constants.
    pub fn from_fields(fields: Vec<(String, Self)>) -> Self {
        let format_constant = |(key, value): &(String, Self)| Some(format!("{key}:{}", value.as_constant()?));
        let constants: Option<Vec<String>> = fields.iter().map(format_constant).collect();
        match constants {
            Some(constants) => Self::Constant(format!("{{{}}}", constants.join(",")).into()),
            None => Self::Map(fields),
        }
    }

    fn as_constant(&self) -> Option<&str> {
        match self {
            Self::Constant(json) => Some(json),
            _ => None,
        }
    }

    /// Evaluates the template. One that is only a variable's name returns that variable's `Value`, so a large value is
    /// not read from the store.
    pub fn compute_value(&self, resolver: &mut dyn NameResolver) -> Result<Value, Fault> {
        if let Self::Constant(json) = self {
            return Ok(Value::Inline(json.clone()));
        }
        if let Self::Expression(expression) = self
            && let Some(name) = expression.as_variable_name()
            && let Some(value) = resolver.find_variable(name)
        {
            return Ok(value);
        }
        let mut json = String::new();
        self.write_json(resolver, &mut json, 0)?;
        Ok(Value::Inline(json.into()))
    }

    /// Evaluates the template, and appends its JSON to `output`, inside `depth` enclosing lists and maps.
    pub fn write_json(&self, resolver: &mut dyn NameResolver, output: &mut String, depth: usize) -> Result<(), Fault> {
        match self {
            Self::Constant(json) => output.push_str(json),
            Self::Expression(expression) => {
                let value = expression.compute_value(resolver)?;
                write_json(&value, output, depth).map_err(|fault| expression.add_context(fault))?;
            }
            Self::Text(parts) => output.push_str(&quote_string(&render_parts(parts, resolver)?)),
            Self::RequestBody(body) => output.push_str(&quote_string(&body.render_text(resolver)?)),
            Self::List(items) => {
                output.push('[');
                for (index, item) in items.iter().enumerate() {
                    if index > 0 {
                        output.push(',');
                    }
                    item.write_json(resolver, output, depth + 1)?;
                }
                output.push(']');
            }
            Self::Map(fields) => {
                output.push('{');
                for (index, (key, value)) in fields.iter().enumerate() {
                    if index > 0 {
                        output.push(',');
                    }
                    output.extend([key, ":"]);
                    value.write_json(resolver, output, depth + 1)?;
                }
                output.push('}');
            }
        }
        check_size(output)
    }
}

/// Evaluates `parts`, and concatenates their text.
pub(super) fn render_parts(parts: &[TextPart], resolver: &mut dyn NameResolver) -> Result<String, Fault> {
    let mut text = String::new();
    for part in parts {
        part.write_text(resolver, &mut text)?;
    }
    Ok(text)
}

impl TextPart {
    pub(super) fn write_text(&self, resolver: &mut dyn NameResolver, output: &mut String) -> Result<(), Fault> {
        match self {
            Self::Literal(text) => output.push_str(text),
            Self::Secret(name) => output.push_str(&resolver.create_secret_placeholder(name)),
            Self::Interpolation {
                expression,
                is_percent_encoded,
            } => {
                let value = expression.compute_value(resolver)?;
                let text = format_interpolated_value(&value).map_err(|fault| expression.add_context(fault))?;
                if *is_percent_encoded {
                    append_text_to_url(output, &text).map_err(|fault| expression.add_context(fault))?;
                } else {
                    output.push_str(&text);
                }
            }
        }
        check_size(output)
    }
}

/// Appends `text` to `url` with percent-encoding.
fn append_text_to_url(url: &mut String, text: &str) -> Result<(), Fault> {
    // URL parsers resolve a dot segment in the path even if it is percent-encoded.
    if matches!(text, "." | "..") && !url.contains('?') {
        return Err(Fault::new(
            "expression",
            format_args!("{text:?} would change the path of the URL"),
        ));
    }
    url.extend(utf8_percent_encode(text, URL_ESCAPED_CHARACTERS));
    Ok(())
}

/// Compiles `source`, the text between `${` and `}`. Also returns the names that it reads.
fn compile_interpolation(source: &str, options: TextOptions) -> Result<(TextPart, Vec<NameRead>), String> {
    let rewritten = rewrite_expression(source)?;
    let part = match rewritten.reads.iter().find(|read| read.name == "secret") {
        Some(_) if !options.allows_secrets => return Err("this property cannot contain a secret".into()),
        Some(read) => match &read.field {
            Some(name) if source == format!("secret.{name}") => TextPart::Secret(name.clone()),
            _ => return Err("a secret must be the whole expression, as in `${secret.NAME}`".into()),
        },
        None => TextPart::Interpolation {
            expression: Box::new(Expression::new(source, &rewritten)?),
            is_percent_encoded: options.encodes_for_url,
        },
    };
    Ok((part, rewritten.reads))
}
