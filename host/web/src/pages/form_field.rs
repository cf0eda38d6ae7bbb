//! Form fields generated from JSON Schemas. Values are submitted as text, so numbers keep their full precision.

use super::components::render_inline_text;
use crate::draft::{format_form_value, get_schema_type};
use maud::{Markup, Render, html};
use wend_engine::definition::yaml::Node;
use wend_sdk::Json;

const DURATION_PRESETS: [&str; 7] = ["1s", "10s", "1m", "15m", "1h", "1d", "7d"];
const DATE_TIME_PLACEHOLDER: &str = "2030-01-31T09:00:00Z";
const MAX_PRESET_COUNT: usize = 12;
/// A longer value is edited in a `textarea`.
const MAX_SINGLE_LINE_BYTES: usize = 60;

#[derive(Clone, Copy)]
pub struct FormField<'a> {
    /// The control's `name`. Its `id` is `field:` followed by this name.
    pub name: &'a str,
    pub label: &'a str,
    pub description: &'a str,
    pub schema: &'a Json,
    pub default: Option<&'a Json>,
    pub is_required: bool,
    pub value: Option<&'a Node>,
    /// Whether the field edits workflow source. It then accepts any text, and the schema only provides presets.
    pub allows_expression: bool,
}

impl<'a> FormField<'a> {
    pub fn new(name: &'a str, label: &'a str, description: &'a str, schema: &'a Json) -> Self {
        Self {
            name,
            label,
            description,
            schema,
            default: None,
            is_required: false,
            value: None,
            allows_expression: false,
        }
    }

    fn format_json(&self, json: &Json) -> String {
        format_form_value(&Node::from_json(json, &(0..0)), self.schema)
    }

    fn list_presets(&self) -> Vec<String> {
        if self.schema["format"] == "duration" {
            return DURATION_PRESETS.map(String::from).into();
        }
        let mut values = list_allowed_values(self.schema);
        if let Some(examples) = self.schema["examples"].as_array() {
            values.extend(examples);
        }
        values.truncate(MAX_PRESET_COUNT);
        values.into_iter().map(|value| self.format_json(value)).collect()
    }

    fn render_select(&self, id: &str, allowed_values: &[&Json]) -> Markup {
        html! {
            select id=(id) name=(self.name) required[self.is_required] {
                option value="" { @if let Some(default) = self.default { (self.format_json(default)) " (default)" } }
                @for value in allowed_values {
                    @let text = self.format_json(value);
                    option value=(text) { (text) }
                }
            }
        }
    }

    fn render_text_control(&self, id: &str) -> Markup {
        let text = match self.value {
            Some(node) => format_form_value(node, self.schema),
            None => String::new(),
        };
        let placeholder = match self.default {
            Some(default) => Some(self.format_json(default)),
            None if self.schema["format"] == "date-time" => Some(DATE_TIME_PLACEHOLDER.into()),
            None => None,
        };
        let is_multiline = text.contains('\n')
            || text.len() > MAX_SINGLE_LINE_BYTES
            || matches!(describe_schema_type(self.schema), "object" | "array");
        let is_required = self.is_required && !self.allows_expression;
        // The designer displays the source anyway, so it does not mask passwords.
        let is_masked = self.schema["format"] == "password" && !self.allows_expression;
        html! {
            @if is_multiline {
                // The HTML parser drops one newline at the start of a `textarea`.
                textarea id=(id) name=(self.name) rows="3" required[is_required] placeholder=[placeholder]
                    spellcheck="false" {
                    "\n" (text)
                }
            } @else {
                input id=(id) name=(self.name) value=(text) required[is_required] placeholder=[placeholder]
                    type=[is_masked.then_some("password")] autocomplete="off" spellcheck="false";
            }
            .presets {
                @for preset in self.list_presets() {
                    button type="button" data-preset=(preset) data-for=(id) aria-pressed=(preset == text) { (preset) }
                }
            }
        }
    }
}

impl Render for FormField<'_> {
    fn render(&self) -> Markup {
        let id = format!("field:{}", self.name);
        let allowed_values = list_allowed_values(self.schema);
        html! {
            .field {
                label for=(id) {
                    (self.label) " "
                    span.type { (describe_schema_type(self.schema)) @if self.is_required { ", required" } }
                }
                @if allowed_values.is_empty() || self.allows_expression {
                    (self.render_text_control(&id))
                } @else {
                    (self.render_select(&id, &allowed_values))
                }
                @if !self.description.is_empty() { p.hint { (render_inline_text(self.description)) } }
            }
        }
    }
}

/// Returns the values that `schema` enumerates. The result is empty if `schema` does not enumerate its values.
fn list_allowed_values(schema: &Json) -> Vec<&Json> {
    if let Some(values) = schema["enum"].as_array() {
        return values.iter().collect();
    }
    if let Some(variants) = schema["oneOf"].as_array() {
        let values_by_variant: Vec<Vec<&Json>> = variants.iter().map(list_allowed_values).collect();
        if values_by_variant.iter().all(|values| !values.is_empty()) {
            return values_by_variant.concat();
        }
    }
    if let Some(value) = schema.get("const") {
        return vec![value];
    }
    if get_schema_type(schema) == Some("boolean") {
        return vec![&Json::Bool(true), &Json::Bool(false)];
    }
    Vec::new()
}

/// Returns a one-word name for the type of `schema`: its type, its string format, `choice` or `any`.
pub fn describe_schema_type(schema: &Json) -> &str {
    match get_schema_type(schema) {
        Some("boolean") => "boolean",
        _ if !list_allowed_values(schema).is_empty() => "choice",
        Some("string") => schema["format"].as_str().unwrap_or("string"),
        Some(type_name) => type_name,
        None => "any",
    }
}
