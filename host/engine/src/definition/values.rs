//! Compiles a property that holds a value, and validates it against the property's JSON Schema.

use super::compile::Compiler;
use super::conversion::Conversion;
use super::lints::find_unknown_fields;
use super::properties::{CompiledProperty, PropertyLocation};
use super::yaml::Node;
use super::{Problem, Property, ValueProperty};
use crate::expr::{RequestBody, Template, TextOptions};
use crate::json::truncate_text;
use jsonschema::{PatternOptions, ValidationError, Validator};
use std::sync::Arc;
use wend_sdk::Json;
use wend_sdk::descriptor::Field;

/// The length to which a value or a validator's message is truncated in an error.
const MAX_DETAIL_BYTES: usize = 300;

/// The number of a schema's `enum` or `examples` values that a help line lists.
const MAX_LISTED_VALUES: usize = 20;

impl Compiler<'_> {
    pub fn compile_value(&mut self, schema: &Json, node: &Node, location: PropertyLocation) -> CompiledProperty {
        // Where the schema requires a string, `code: 404` is the source text `404`.
        let string_node = match node.text() {
            Some(text) if schema["type"] == "string" => Some(Node::from_json(&text.into(), &node.span)),
            _ => None,
        };
        let node = string_node.as_ref().unwrap_or(node);
        let source_json = node.to_json();
        let initial_problem_count = self.definition.report.problems.len();

        let provided_names = location.list_provided_names();
        let options = TextOptions {
            allows_secrets: location.field.secret,
            encodes_for_url: location.field.url,
        };
        let template = self.compile_template(node, options, &provided_names);
        let mut template = self.attach_headers(template, location, &provided_names);
        let mut conversion = select_conversion(schema, location.field, &template);

        let property_name = location.get_display_name();
        if self.validates_properties {
            for problem in find_unknown_fields(schema, node, property_name) {
                self.report_problem(problem);
            }
        }
        let has_problems = self.definition.report.problems.len() > initial_problem_count;
        match &mut template {
            _ if has_problems => {}
            Template::Constant(json) => match conversion.take().map(|conversion| conversion.convert_json(json)) {
                Some(Ok(converted)) => *json = converted.into(),
                Some(Err(message)) => self.report_error(&node.span, message),
                None => self.check_constant(schema, &source_json, node, property_name),
            },
            _ if location.field.literal => {
                self.report_error(&node.span, format!("`{property_name}` cannot contain an expression"));
            }
            template => self.check_template_type(schema, template, node, property_name),
        }
        CompiledProperty {
            property: Property::Value(ValueProperty {
                template,
                conversion,
                provided_names,
            }),
            source_json,
        }
    }

    /// Makes interpolated text a request body if its field has `content-type-from` and the step sets that property.
    fn attach_headers(
        &mut self,
        template: Template,
        location: PropertyLocation,
        provided_names: &[Arc<str>],
    ) -> Template {
        let headers_property = location.field.content_type_from.as_ref();
        let Some(headers) = headers_property.and_then(|name| location.root.get(name)) else {
            return template;
        };
        let Template::Text(parts) = template else {
            return template;
        };
        // The headers are also compiled as a property, which records the names that they read.
        let initial_use_count = self.variable_uses.len();
        let options = TextOptions {
            allows_secrets: true,
            encodes_for_url: false,
        };
        let headers = self.compile_template(headers, options, provided_names);
        self.variable_uses.truncate(initial_use_count);
        Template::RequestBody(Box::new(RequestBody { parts, headers }))
    }

    /// Rejects a `template` whose result cannot have the `type` of `schema`.
    fn check_template_type(&mut self, schema: &Json, template: &Template, node: &Node, property_name: &str) {
        let (actual_type, description) = match template {
            Template::Constant(_) | Template::Expression(_) => return,
            Template::Text(_) | Template::RequestBody(_) => ("string", "text with interpolated expressions"),
            Template::List(_) => ("array", "a list"),
            Template::Map(_) => ("object", "a map"),
        };
        if let Some(expected_type) = schema["type"].as_str()
            && expected_type != actual_type
        {
            let message = format!("`{property_name}` must be of type {expected_type}, not {description}");
            let help =
                (actual_type == "string").then(|| "only a string that is exactly one ${…} keeps its type".into());
            self.report_problem(Problem::error(&node.span, message).help(help));
        }
    }

    /// Validates `value`, the constant in `node`, against `schema`.
    fn check_constant(&mut self, schema: &Json, value: &Json, node: &Node, property_name: &str) {
        let has_one_keyword = schema.as_object().is_some_and(|keywords| keywords.len() == 1);
        let is_trivially_valid = has_one_keyword && schema["type"] == "string" && value.is_string();
        if !self.validates_properties || is_trivially_valid {
            return;
        }
        let validator = self
            .validators
            .entry(schema.to_string())
            .or_insert_with(|| build_validator(schema));
        if let Some(validator) = validator
            && let Err(error) = validator.validate(value)
        {
            let problem = describe_validation_error(&error, schema, value, node, property_name);
            self.report_problem(problem);
        }
    }
}

fn select_conversion(schema: &Json, field: &Field, template: &Template) -> Option<Conversion> {
    match schema["format"].as_str() {
        Some("duration") => return Some(Conversion::Duration),
        Some("rate") => return Some(Conversion::Rate),
        Some("date-time") => return Some(Conversion::Time),
        _ => {}
    }
    if !matches!(template, Template::Expression(_)) {
        return None;
    }
    if schema["type"] == "string" {
        return Some(Conversion::Text {
            is_required: field.required,
        });
    }
    match (schema["minimum"].as_f64(), schema["maximum"].as_f64()) {
        (None, None) => None,
        (minimum, maximum) => Some(Conversion::Bounded {
            minimum: minimum.unwrap_or(f64::MIN),
            maximum: maximum.unwrap_or(f64::MAX),
        }),
    }
}

/// Returns `None` if the plugin's `schema` is invalid, in which case values are not validated against it.
fn build_validator(schema: &Json) -> Option<Validator> {
    let options = jsonschema::options().with_pattern_options(PatternOptions::regex());
    options.build(schema).ok()
}

fn describe_validation_error(
    error: &ValidationError,
    schema: &Json,
    value: &Json,
    node: &Node,
    property_name: &str,
) -> Problem {
    let pointer = error.instance_path().as_str();
    let span = &node.nearest(pointer).span;
    // The valid values that a schema lists are more useful than the keyword that failed.
    if pointer.is_empty()
        && let Some(help) = suggest_valid_values(schema)
    {
        let excerpt = truncate_text(&value.to_string(), MAX_DETAIL_BYTES);
        return Problem::error(span, format!("`{property_name}` cannot be {excerpt}")).help(help);
    }
    let detail = truncate_text(&error.to_string(), MAX_DETAIL_BYTES);
    Problem::error(span, format!("`{property_name}`: {detail}")).help(suggest_string_fix(schema, value))
}

fn suggest_valid_values(schema: &Json) -> Option<String> {
    let format_values = |keyword: &str| {
        let values = schema[keyword].as_array()?.iter().take(MAX_LISTED_VALUES);
        Some(values.map(Json::to_string).collect::<Vec<_>>().join(" or "))
    };
    if let Some(values) = format_values("enum") {
        return Some(format!("write {values}"));
    }
    Some(format!("write it like {}", format_values("examples")?))
}

/// Returns advice if `value` is a string and `schema` requires another type.
fn suggest_string_fix(schema: &Json, value: &Json) -> Option<String> {
    let text = value.as_str()?;
    if schema["type"].as_str()? == "string" {
        return None;
    }
    let help = match text.parse::<Json>() {
        Ok(Json::Number(_) | Json::Bool(_)) => "write it without quotes",
        _ => "an expression is written inside ${…}",
    };
    Some(help.to_owned())
}
