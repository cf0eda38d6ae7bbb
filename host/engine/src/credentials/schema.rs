//! Finds the parts of an input that its JSON Schema declares as `format: password`.

use wend_sdk::Json;

/// The keywords whose subschemas apply to the same value as the schema that has them.
const IN_PLACE_KEYWORDS: [&str; 5] = ["allOf", "anyOf", "oneOf", "then", "else"];
/// The subschemas that are visited for each part of a value. It bounds a `$ref` that refers to itself.
const MAX_SUBSCHEMA_COUNT: usize = 64;

/// Whether `schema` has `format: password` at any depth.
pub(crate) fn has_password(schema: &Json) -> bool {
    match schema {
        Json::Object(keywords) => schema["format"] == "password" || keywords.values().any(has_password),
        Json::Array(schemas) => schemas.iter().any(has_password),
        _ => false,
    }
}

/// Returns the parts of `value` to which `format: password` applies in any branch of `root_schema`.
pub(super) fn find_passwords<'a>(root_schema: &Json, value: &'a Json) -> Vec<&'a Json> {
    let mut passwords = Vec::new();
    let mut pending = vec![(vec![root_schema], value)];
    while let Some((schemas, value)) = pending.pop() {
        let schemas = expand_subschemas(root_schema, schemas);
        if schemas.iter().any(|schema| schema["format"] == "password") {
            passwords.push(value);
            continue;
        }
        match value {
            _ if schemas.is_empty() => {}
            Json::Object(fields) => {
                for (name, field) in fields {
                    let field_schemas = schemas.iter().flat_map(|schema| list_property_schemas(schema, name));
                    pending.push((field_schemas.collect(), field));
                }
            }
            Json::Array(items) => {
                for (index, item) in items.iter().enumerate() {
                    let item_schemas = schemas
                        .iter()
                        .filter_map(|schema| schema["prefixItems"].get(index).or(schema.get("items")));
                    pending.push((item_schemas.collect(), item));
                }
            }
            _ => {}
        }
    }
    passwords
}

/// Adds to `schemas` the subschemas of their [`IN_PLACE_KEYWORDS`] and the targets of their `$ref`s, recursively.
fn expand_subschemas<'a>(root_schema: &'a Json, mut schemas: Vec<&'a Json>) -> Vec<&'a Json> {
    let mut index = 0;
    while index < schemas.len().min(MAX_SUBSCHEMA_COUNT) {
        let schema = schemas[index];
        for keyword in IN_PLACE_KEYWORDS {
            match schema.get(keyword) {
                Some(Json::Array(subschemas)) => schemas.extend(subschemas),
                Some(subschema) => schemas.push(subschema),
                None => {}
            }
        }
        if let Some(reference) = schema["$ref"].as_str()
            && let Some(pointer) = reference.strip_prefix('#')
            && let Some(target) = root_schema.pointer(pointer)
        {
            schemas.push(target);
        }
        index += 1;
    }
    schemas.truncate(MAX_SUBSCHEMA_COUNT);
    schemas
}

/// The patterns of `patternProperties` are not evaluated, which can only redact more.
fn list_property_schemas<'a>(schema: &'a Json, name: &str) -> Vec<&'a Json> {
    if let Some(declared) = schema["properties"].get(name) {
        return vec![declared];
    }
    let by_pattern = schema["patternProperties"]
        .as_object()
        .into_iter()
        .flat_map(|patterns| patterns.values());
    by_pattern.chain(schema.get("additionalProperties")).collect()
}
