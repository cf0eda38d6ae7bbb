//! A workflow's inputs and their schemas.

use super::yaml::{Data, Node, Pair};
use super::{Definition, Problem};
use crate::credentials::{CredentialSet, REDACTED, has_password, is_credential_name};
use crate::json::{MAX_EXCERPT_BYTES, truncate_text};
use crate::suggestion::suggest;
use jsonschema::{PatternOptions, ValidationError, Validator};
use wend_sdk::{Json, json};

/// The keywords of JSON Schema 2020-12. A validator ignores any other keyword, which would hide a misspelling.
#[rustfmt::skip]
const SCHEMA_KEYWORDS: [&str; 56] = [
    "$anchor", "$comment", "$defs", "$id", "$ref", "$schema", "additionalProperties", "allOf", "anyOf", "const",
    "contains", "contentEncoding", "contentMediaType", "default", "dependentRequired", "dependentSchemas", "deprecated",
    "description", "else", "enum", "examples", "exclusiveMaximum", "exclusiveMinimum", "format", "if", "items",
    "maxContains", "maxItems", "maxLength", "maxProperties", "maximum", "minContains", "minItems", "minLength",
    "minProperties", "minimum", "multipleOf", "not", "oneOf", "pattern", "patternProperties", "prefixItems",
    "properties", "propertyNames", "readOnly", "required", "then", "title", "type", "unevaluatedItems",
    "unevaluatedProperties", "uniqueItems", "writeOnly", "contentSchema", "$dynamicAnchor", "$dynamicRef",
];

const SCHEMA_TYPES: [&str; 7] = ["string", "number", "integer", "boolean", "array", "object", "null"];

/// The limits on the parts of the error message for a rejected input.
const MAX_REPORTED_UNKNOWN_INPUTS: usize = 10;
const MAX_ERRORS_PER_INPUT: usize = 3;
const MAX_UNKNOWN_NAME_BYTES: usize = 100;
const MAX_ERROR_BYTES: usize = 300;

/// An input that a workflow declares.
pub struct Input {
    pub name: String,
    /// The input's JSON Schema. The input is required unless the schema has a `default`.
    pub schema: Json,
    validator: Option<Validator>,
}

impl Input {
    pub(super) fn new(Pair { key, value, .. }: &Pair) -> Result<Self, Problem> {
        check_keywords(key, value)?;
        let schema = value.to_json();
        let validator = build_validator(&schema).map_err(|error| {
            let invalid_node = value.nearest(error.instance_path().as_str());
            Problem::error(&invalid_node.span, format!("invalid JSON Schema: {error}"))
        })?;
        if let Some(default) = value.get("default")
            && !default.is_null()
            && let Err(error) = validator.validate(&default.to_json())
        {
            let message = format!("the default does not match the schema: {error}");
            return Err(Problem::error(&default.span, message));
        }
        Ok(Self {
            name: key.clone(),
            schema,
            validator: Some(validator),
        })
    }

    /// Creates the input `name` in place of one whose schema is invalid, so that its uses are not also reported.
    pub(super) fn create_placeholder(name: &str) -> Self {
        Self {
            name: name.into(),
            schema: json!({}),
            validator: None,
        }
    }

    /// Returns a message for each of the first errors of `value` against this input's schema.
    fn list_errors(&self, value: &Json) -> Vec<String> {
        let Some(validator) = &self.validator else {
            return Vec::new();
        };
        let format_error = |error: ValidationError| {
            let message = error.masked_with(self.format_rejected_value(&error)).to_string();
            let message = truncate_text(&message, MAX_ERROR_BYTES);
            format!("input `{}{}`: {message}", self.name, error.instance_path())
        };
        validator
            .iter_errors(value)
            .take(MAX_ERRORS_PER_INPUT)
            .map(format_error)
            .collect()
    }

    /// Formats the value that `error` rejects for an error message, with credentials redacted.
    fn format_rejected_value(&self, error: &ValidationError) -> String {
        let field_name = error.instance_path().as_str().rsplit('/').next().unwrap_or_default();
        if has_password(&self.schema) || is_credential_name(&self.name) || is_credential_name(field_name) {
            return REDACTED.into();
        }
        let preview = CredentialSet::default().create_preview(&error.instance().to_string().into());
        truncate_text(&preview, MAX_EXCERPT_BYTES)
    }
}

/// Rejects a `schema` that is not a map, or that has an unknown top-level keyword or `type`.
fn check_keywords(input_name: &str, schema: &Node) -> Result<(), Problem> {
    let Data::Map(keywords) = &schema.data else {
        let help = format!("write it like `{input_name}: {{type: string}}`, or `{input_name}: {{}}` for anything");
        return Err(Problem::error(&schema.span, "expected a JSON Schema for this input").help(help));
    };
    for Pair { key, key_span, .. } in keywords {
        if !SCHEMA_KEYWORDS.contains(&&**key) && !key.starts_with("x-") {
            return Err(Problem::unknown(
                key_span,
                "JSON Schema keyword",
                key,
                SCHEMA_KEYWORDS.into_iter(),
            ));
        }
    }
    if let Some(type_node) = schema.get("type")
        && let Some(type_name) = type_node.text()
        && !SCHEMA_TYPES.contains(&type_name)
    {
        return Err(Problem::unknown(
            &type_node.span,
            "type",
            type_name,
            SCHEMA_TYPES.into_iter(),
        ));
    }
    Ok(())
}

fn build_validator(schema: &Json) -> Result<Validator, ValidationError<'static>> {
    jsonschema::options()
        .with_pattern_options(PatternOptions::regex())
        .should_validate_formats(true)
        .with_format("duration", |text: &str| wend_sdk::Duration::parse(text).is_ok())
        .with_format("date-time", |text: &str| text.parse::<jiff::Timestamp>().is_ok())
        .build(schema)
}

impl Definition {
    /// Removes the fields of `input` that the workflow does not declare, for an input that was not written for it.
    pub fn declared_only(&self, mut input: Json) -> Json {
        if let Some(declared_inputs) = &self.inputs
            && let Json::Object(fields) = &mut input
        {
            fields.retain(|name, _| is_declared(declared_inputs, name));
        }
        input
    }

    /// Validates `input` against the declared schemas, and adds their defaults. The error names each invalid input.
    pub fn accept(&self, input: Json) -> Result<Json, String> {
        let input = if input.is_null() { json!({}) } else { input };
        let Some(declared_inputs) = &self.inputs else {
            return Ok(input);
        };
        let Json::Object(mut fields) = input else {
            return Err("the input must be a JSON object".into());
        };
        let mut errors = Vec::new();
        let unknown_names = fields.keys().filter(|name| !is_declared(declared_inputs, name));
        for name in unknown_names.take(MAX_REPORTED_UNKNOWN_INPUTS) {
            errors.push(describe_unknown_input(declared_inputs, name));
        }
        for declared in declared_inputs {
            match (fields.get(&declared.name), declared.schema.get("default")) {
                // `default: null` makes an input of any type optional, so the default itself is always valid.
                (Some(value), Some(default)) if value == default => {}
                (Some(value), _) => errors.extend(declared.list_errors(value)),
                (None, Some(default)) => _ = fields.insert(declared.name.clone(), default.clone()),
                (None, None) => errors.push(format!("input `{}` is required", declared.name)),
            }
        }
        if !errors.is_empty() {
            return Err(errors.join("; "));
        }
        Ok(fields.into())
    }
}

fn is_declared(declared_inputs: &[Input], name: &str) -> bool {
    declared_inputs.iter().any(|input| input.name == name)
}

fn describe_unknown_input(declared_inputs: &[Input], name: &str) -> String {
    let message = format!("unknown input `{}`", truncate_text(name, MAX_UNKNOWN_NAME_BYTES));
    match suggest(name, declared_inputs.iter().map(|input| &*input.name)) {
        Some(suggestion) => format!("{message} ({suggestion})"),
        None => message,
    }
}
