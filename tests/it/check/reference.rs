//! Generates `docs/activities.md` from the activities' descriptors.

use std::fmt::Write;
use wend_host::sdk::descriptor::{ActivityInfo, Field, Kind};
use wend_host::{Host, Json};
use wend_tests::{assert_matches_golden_file, get_repository_root};

const INTRODUCTION: &str = "\
<!-- Generated from the activities' doc comments: WEND_BLESS=1 cargo test --workspace --test it reference -->

# Activities

These come with the binary. [Workflows](workflows.md) explains steps, expressions and faults.

A value may hold `${…}` unless it is marked *literal*. *Steps* are one step or a list. An activity's first property can
stand alone when it is a scalar or a list, as in `delay: 5s`.
";

#[test]
fn activity_reference_matches_the_descriptors() {
    let plugins = Host::builder().library().unwrap().plugins();
    let mut descriptors: Vec<_> = plugins.iter().map(|plugin| plugin.descriptor()).collect();
    descriptors.sort_by_key(|descriptor| std::cmp::Reverse(&descriptor.name));
    let activities: Vec<_> = descriptors
        .iter()
        .flat_map(|descriptor| &descriptor.activities)
        .collect();
    let links: Vec<_> = activities
        .iter()
        .map(|activity| format!("[`{0}`](#{0})", activity.name))
        .collect();
    let sections: String = activities.iter().map(|activity| format_section(activity)).collect();
    let page = format!("{INTRODUCTION}\n{}\n{sections}", links.join(" ·\n"));
    assert_matches_golden_file(&get_repository_root().join("docs/activities.md"), &page);
}

fn format_section(activity: &ActivityInfo) -> String {
    let mut rows = String::new();
    write_rows("", &activity.properties, &mut rows);
    let header = if rows.is_empty() {
        ""
    } else {
        "\n| Property | Holds | Default | Meaning |\n|---|---|---|---|\n"
    };
    format!("\n## {}\n\n{}\n{header}{rows}", activity.name, activity.doc)
}

/// Appends a table row for each record field inside the property at `path`.
fn write_rows(path: &str, kind: &Kind, rows: &mut String) {
    match kind {
        Kind::Value { .. } | Kind::Steps => {}
        Kind::List { item } => write_rows(&format!("{path}[]"), item, rows),
        Kind::Map { item, .. } => write_rows(&format!("{path}.NAME"), item, rows),
        Kind::Record { fields } => {
            for field in fields {
                let field_path = match path {
                    "" => field.name.clone(),
                    _ => format!("{path}.{}", field.name),
                };
                write_field_row(&field_path, field, rows);
                write_rows(&field_path, &field.holds, rows);
            }
        }
    }
}

fn write_field_row(path: &str, field: &Field, rows: &mut String) {
    assert!(!field.doc.is_empty(), "`{path}` has no doc comment");
    let type_name = format_kind(&field.holds);
    let qualifier = if field.literal { ", literal" } else { "" };
    let default = match &field.default {
        Some(default) => format_literal(default),
        None if field.required => "required".to_owned(),
        None => String::new(),
    };
    let description = field.doc.replace('\n', " ").replace('|', "\\|");
    writeln!(
        rows,
        "| `{path}` | {type_name}{qualifier} | {default} | {description} |"
    )
    .unwrap();
}

fn format_kind(kind: &Kind) -> String {
    match kind {
        Kind::Value { schema } => format_schema(schema),
        Kind::Steps => "steps".into(),
        Kind::List { .. } => "list".into(),
        Kind::Map { .. } | Kind::Record { .. } => "map".into(),
    }
}

fn format_schema(schema: &Json) -> String {
    if let Some(values) = schema["enum"].as_array() {
        return values.iter().map(format_literal).collect::<Vec<_>>().join(" or ");
    }
    if let Some(alternatives) = schema["anyOf"].as_array() {
        return alternatives.iter().map(format_schema).collect::<Vec<_>>().join(" or ");
    }
    let type_name = match (schema["format"].as_str(), schema["type"].as_str()) {
        (Some(format @ ("duration" | "rate")), _) => format,
        (Some("date-time"), _) => "time",
        (_, Some("string")) => "text",
        (_, Some("array")) => "list",
        (_, Some("object")) => "map",
        (_, other) => other.unwrap_or("any"),
    };
    type_name.into()
}

fn format_literal(value: &Json) -> String {
    match value {
        Json::String(text) => format!("`{text}`"),
        _ => format!("`{value}`"),
    }
}
