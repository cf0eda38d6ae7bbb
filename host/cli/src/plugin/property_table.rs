//! Formats an activity's properties as table rows.

use wend_host::Json;
use wend_host::sdk::descriptor::{Field, Kind};

/// The path, the type, the default and the description of one property.
type Row = Vec<String>;

/// Returns a row for each of `properties`, including the nested ones.
pub fn list_rows(properties: &Kind) -> Vec<Row> {
    if let Kind::Map { item, .. } = properties
        && !matches!(**item, Kind::Record { .. })
    {
        return vec![vec!["*".into(), format_type(item), String::new(), "Any names.".into()]];
    }
    let mut rows = Vec::new();
    append_rows(&mut rows, "", properties);
    rows
}

fn append_rows(rows: &mut Vec<Row>, path_prefix: &str, kind: &Kind) {
    match kind {
        Kind::Record { fields } => {
            for field in fields {
                let path = format!("{path_prefix}{}", field.name);
                let nested_prefix = format!("{path}/");
                rows.push(vec![
                    path,
                    format_type(&field.holds),
                    format_default(field),
                    format_description(field),
                ]);
                append_rows(rows, &nested_prefix, &field.holds);
            }
        }
        Kind::List { item } | Kind::Map { item, .. } => append_rows(rows, &format!("{path_prefix}*/"), item),
        Kind::Value { .. } | Kind::Steps => {}
    }
}

fn format_default(field: &Field) -> String {
    match &field.default {
        Some(default) => default.to_string(),
        None if field.required => "required".into(),
        None => String::new(),
    }
}

/// Returns the first paragraph of the documentation of `field`, followed by its locals and its `secret` flag.
fn format_description(field: &Field) -> String {
    let first_paragraph = field.doc.split("\n\n").next().unwrap_or_default();
    let mut description = first_paragraph.replace('\n', " ");
    if !field.sees.is_empty() {
        description += &format!(" [sees {}]", field.sees.join(", "));
    }
    if field.secret {
        description += " [takes secrets]";
    }
    description
}

fn format_type(kind: &Kind) -> String {
    match kind {
        Kind::Steps => "steps".into(),
        Kind::Record { .. } => "group".into(),
        Kind::List { item } => format!("list of {}", format_type(item)),
        Kind::Map { item, .. } => format!("map of {}", format_type(item)),
        Kind::Value { schema } if schema["format"] == "duration" => "duration".into(),
        Kind::Value { schema } if schema["format"] == "date-time" => "time".into(),
        Kind::Value { schema } => match schema.get("enum").or(schema.get("type")) {
            Some(Json::Array(alternatives)) => alternatives
                .iter()
                .map(format_alternative)
                .collect::<Vec<_>>()
                .join(" | "),
            Some(alternative) => format_alternative(alternative),
            None => "any".into(),
        },
    }
}

/// Formats a type name or an enum value, with no quotes around a string.
fn format_alternative(alternative: &Json) -> String {
    match alternative {
        Json::String(text) => text.clone(),
        other => other.to_string(),
    }
}
