//! A JSON Schema of workflow files, for editors.

use super::step_syntax::STEP_KEYS;
use crate::plugin::Plugins;
use serde_json::Map;
use std::sync::Arc;
use wend_sdk::descriptor::{ActivityInfo, Field, Kind};
use wend_sdk::{Json, json};

/// Returns the JSON Schema of the workflows that can use the activities of `plugins`.
pub fn editor_schema(plugins: &Plugins) -> Json {
    let steps = json!({"$ref": "#/$defs/steps"});
    let mut step_properties = Map::from_iter([
        (
            "id".into(),
            json!({"type": "string", "description": "A stable name for the step."}),
        ),
        (
            "as".into(),
            json!({"type": "string", "description": "The variable that is assigned the step's result."}),
        ),
        ("undo".into(), steps.clone()),
        (
            "key".into(),
            json!({"description": "An expression that identifies the step's work."}),
        ),
        (
            "sensitive".into(),
            json!({"type": "boolean", "description": "Redacts the step's result where it is displayed."}),
        ),
    ]);
    for plugin in plugins.iter() {
        let descriptor = plugin.descriptor();
        for activity in &descriptor.activities {
            let schema = create_activity_schema(activity);
            let providers = plugins.find_preferred_activities(&activity.name);
            let is_only_provider = matches!(providers[..], [(provider, _)] if Arc::ptr_eq(provider, plugin));
            if is_only_provider {
                step_properties.insert(activity.name.clone(), schema.clone());
            }
            step_properties.insert(format!("{}/{}", descriptor.name, activity.name), schema);
        }
    }
    let activity_keys = step_properties.keys().filter(|key| !STEP_KEYS.contains(&&***key));
    let describe_map = |description: &str| json!({"type": "object", "description": description});
    json!({
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": "Wend workflow",
        "type": "object",
        "required": ["name", "do"],
        "additionalProperties": false,
        "properties": {
            "$schema": {"type": "string"},
            "name": {"type": "string"},
            "description": {"type": "string"},
            "inputs": describe_map("A JSON Schema for each input. An input is required unless it has a default."),
            "vars": describe_map("Variables that the whole instance shares, with their initial values."),
            "do": steps,
            "output": {"description": "The workflow's result. The default is the result of the last step."},
            "concurrency": {"type": "integer", "minimum": 1, "description": "The maximum number of concurrent instances."},
            "schedules": {"type": ["object", "array"], "description": "Schedules that start this workflow, by name."},
            "triggers": {"type": ["object", "array"], "description": "Triggers that start this workflow, by name."},
        },
        "$defs": {
            "expression": {"type": "string", "pattern": "\\$\\{"},
            "steps": {"anyOf": [{"$ref": "#/$defs/step"}, {"type": "array", "items": steps}]},
            "step": {
                "type": "object",
                "additionalProperties": false,
                "properties": step_properties,
                "oneOf": activity_keys.map(|name| json!({"required": [name]})).collect::<Json>(),
            },
        },
    })
}

/// Allows the activity's properties, and the shorthand that gives only the first one.
fn create_activity_schema(activity: &ActivityInfo) -> Json {
    let mut alternatives = vec![create_property_schema(&activity.properties)];
    if let Kind::Record { fields } = &activity.properties
        && let Some(first_field) = fields.first()
    {
        alternatives.push(json!({"allOf": [create_field_schema(first_field), {"not": {"type": "object"}}]}));
    }
    json!({"description": activity.doc, "anyOf": alternatives})
}

fn create_field_schema(field: &Field) -> Json {
    let mut schema = create_property_schema(&field.holds);
    schema["description"] = field.doc.clone().into();
    if let Some(default) = &field.default {
        schema["default"] = default.clone();
    }
    schema
}

fn create_property_schema(kind: &Kind) -> Json {
    match kind {
        Kind::Steps => json!({"$ref": "#/$defs/steps"}),
        Kind::Value { schema } => json!({"anyOf": [relax_value_schema(schema), {"$ref": "#/$defs/expression"}]}),
        Kind::List { item } => json!({"type": "array", "items": create_property_schema(item)}),
        Kind::Map { item, .. } => json!({"type": "object", "additionalProperties": create_property_schema(item)}),
        Kind::Record { fields } => create_record_schema(fields),
    }
}

/// Drops the constraints that a valid workflow may break: a list or a map may contain expressions at any depth, and
/// Wend's `duration` format is a superset of JSON Schema's.
fn relax_value_schema(schema: &Json) -> Json {
    match schema["type"].as_str() {
        Some(type_name @ ("array" | "object")) => json!({"type": type_name}),
        Some("string") if schema.get("enum").is_none() => json!({"type": ["string", "number", "boolean"]}),
        _ => schema.clone(),
    }
}

fn create_record_schema(fields: &[Field]) -> Json {
    let mut properties = Map::new();
    let mut required_names = Vec::new();
    for field in fields {
        properties.insert(field.name.clone(), create_field_schema(field));
        if field.required {
            required_names.push(&field.name);
        }
    }
    let record_type = if required_names.is_empty() {
        json!(["object", "null"])
    } else {
        json!("object")
    };
    json!({"type": record_type, "additionalProperties": false, "required": required_names, "properties": properties})
}
