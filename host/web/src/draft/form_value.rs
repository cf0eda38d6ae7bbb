//! Converts between JSON values and the text of form fields.

use crate::outline::format_flow_value;
use wend_engine::definition::yaml::{self, Data, Node};
use wend_sdk::Json;

/// Returns the type that `schema` allows, if there is exactly one apart from `null`.
pub fn get_schema_type(schema: &Json) -> Option<&str> {
    match schema["type"].as_array().map(Vec::as_slice) {
        Some([other_type, null_type] | [null_type, other_type]) if null_type == "null" => other_type.as_str(),
        _ => schema["type"].as_str(),
    }
}

/// Parses the `text` of a field for `schema`. Unless `schema` requires a string, a number, a boolean, `null`, a list,
/// a map and a quoted string are parsed as YAML. Any other text is a string.
///
/// # Errors
/// Returns the parser's message, followed by its help text.
pub fn parse_form_value(text: &str, schema: &Json) -> Result<Json, String> {
    let schema_type = get_schema_type(schema);
    if schema_type == Some("string") {
        return Ok(text.into());
    }
    let trimmed = text.trim();
    if trimmed == "null" {
        return Ok(Json::Null);
    }
    // Unless the schema is numeric, only JSON's number syntax counts: `007` and `+4412345` are strings.
    let is_numeric_schema = matches!(schema_type, Some("integer" | "number"));
    let is_number =
        trimmed.parse::<serde_json::Number>().is_ok() || (is_numeric_schema && trimmed.parse::<f64>().is_ok());
    let is_yaml = is_number || matches!(trimmed, "true" | "false") || trimmed.starts_with(['{', '[', '"']);
    if !is_yaml {
        return Ok(text.into());
    }
    let problem = match yaml::parse(trimmed) {
        Ok(node) => return Ok(node.to_json()),
        Err(problem) => problem,
    };
    Err(match problem.help {
        Some(help) => format!("{}; {help}", problem.message),
        None if is_number => problem.message,
        None => format!("{}; to enter a string, enclose it in double quotes", problem.message),
    })
}

/// Returns text that [`parse_form_value`] parses back to the value of `node`.
pub fn format_form_value(node: &Node, schema: &Json) -> String {
    let is_string_schema = get_schema_type(schema) == Some("string");
    if let Some(source_text) = node.text()
        && !source_text.is_empty()
        && (is_string_schema || parse_form_value(source_text, schema) == Ok(node.to_json()))
    {
        return source_text.into();
    }
    match &node.data {
        Data::Scalar(Json::String(text), _) if is_string_schema => text.clone(),
        Data::Scalar(json, _) => json.to_string(),
        _ => format_flow_value(node),
    }
}
