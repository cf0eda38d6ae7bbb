//! The plugin list and the plugin page: activities, grants and fault counts.

use super::components::{
    render_activity_badge, render_digest, render_heading, render_inline_text, render_link, render_metadata_item,
    render_optional_content, render_panel, render_paragraphs, render_table, render_workflow_problem,
};
use super::error::{PageResult, RequestError};
use super::form_field::describe_schema_type;
use super::format::format_count;
use super::layout::{Page, Section};
use super::urls::ResourceKind;
use axum::Extension;
use axum::extract::Path;
use maud::{Markup, html};
use wend_host::{Plugin, Stats};
use wend_sdk::descriptor::{ActivityInfo, Field, Kind};
use wend_service::{PluginInventory, Service};

const PLUGIN_COLUMN_NAMES: [&str; 6] = ["Name", "Version", "Activities", "Grants", "Faults", "Origin"];
const PROPERTY_COLUMN_NAMES: [&str; 4] = ["Property", "Type", "Default", "Description"];

pub async fn list_plugins(Extension(service): Extension<Service>) -> PageResult {
    let inventory = service.list_plugins().await?;
    let stats = service.get_stats().await?;
    let workflow_problems = service.list_workflow_problems().await?;
    let plugins = inventory.plugins.iter();
    let rows = plugins.map(|plugin| render_plugin_row(&**plugin, &inventory, &stats));
    let content = html! {
        (render_heading("Plugins", html! {}))
        @for problem in &inventory.problems {
            section.banner data-state="failed" {
                p { strong.mono { (problem.file) } " was not loaded: " (render_inline_text(&problem.cause)) }
            }
        }
        @for problem in &workflow_problems { (render_workflow_problem(problem)) }
        section.panel { (render_table(&PLUGIN_COLUMN_NAMES, rows)) }
        p.hint {
            "The fault counts cover each plugin's steps since this host started. "
            "To add a plugin, copy its file to a directory passed to " code { "--plugins" } "."
        }
    };
    Ok(Page::new(Some(Section::Plugins), "Plugins", content).with_polling())
}

pub async fn show_plugin(Extension(service): Extension<Service>, Path(name): Path<String>) -> PageResult {
    let inventory = service.list_plugins().await?;
    let stats = service.get_stats().await?;
    let Some(plugin) = inventory.plugins.iter().find(|plugin| plugin.descriptor().name == name) else {
        return Err(RequestError::new_not_found(format!("plugin `{name}` is not loaded")).into());
    };
    let descriptor = plugin.descriptor();
    let content = html! {
        (render_heading(html! { (name) " " span.muted { (descriptor.version) } }, html! {}))
        .description { (render_paragraphs(&descriptor.doc)) }
        dl.metadata {
            (render_metadata_item("Origin", plugin.origin()))
            (render_metadata_item("SHA-256", render_optional_content(plugin.sha256().map(render_digest))))
            (render_metadata_item("Faults since the host started", format_fault_count(&stats, &name)))
        }
        .columns {
            div { @for activity in &descriptor.activities { (render_activity_panel(activity)) } }
            aside {
                (render_access_panel(&**plugin, &inventory))
                (render_panel("Activities", html! {
                    p.padded {
                        @for activity in &descriptor.activities {
                            a href={ "#" (activity.name) } { code { (activity.name) } } " "
                        }
                    }
                }))
            }
        }
    };
    Ok(Page::new(Some(Section::Plugins), &name, content))
}

fn render_plugin_row(plugin: &dyn Plugin, inventory: &PluginInventory, stats: &Stats) -> Markup {
    let descriptor = plugin.descriptor();
    html! {
        tr {
            td.strong { (render_link(ResourceKind::Plugin, &descriptor.name)) }
            td.nowrap { (descriptor.version) }
            td.wide { @for activity in &descriptor.activities { code { (activity.name) } " " } }
            td { (render_grants(plugin, inventory)) }
            td { (format_fault_count(stats, &descriptor.name)) }
            td.muted.wrap { (plugin.origin()) }
        }
    }
}

fn format_fault_count(stats: &Stats, plugin_name: &str) -> String {
    format_count(stats.faults.get(plugin_name).copied().unwrap_or(0))
}

fn render_access_panel(plugin: &dyn Plugin, inventory: &PluginInventory) -> Markup {
    let body = html! {
        dl.key-values {
            @if let Some(component) = inventory.find_component(plugin) {
                dt { "Requested" } dd { (render_capabilities(&component.needs())) }
            }
            dt { "Granted" } dd { (render_grants(plugin, inventory)) }
        }
    };
    render_panel("Access", body)
}

fn render_grants(plugin: &dyn Plugin, inventory: &PluginInventory) -> Markup {
    match inventory.find_component(plugin) {
        Some(component) => render_capabilities(&component.grants()),
        None => html! { span.muted { "part of the host" } },
    }
}

fn render_capabilities(capabilities: &[String]) -> Markup {
    html! {
        @for capability in capabilities { div { (capability) } }
        @if capabilities.is_empty() { span.muted { "none" } }
    }
}

fn render_activity_panel(activity: &ActivityInfo) -> Markup {
    html! {
        section.panel id=(activity.name) {
            h2 { (render_activity_badge(activity)) (activity.name) }
            .padded { (render_paragraphs(&activity.doc)) }
            @if let Kind::Record { fields } = &activity.properties {
                (render_table(&PROPERTY_COLUMN_NAMES, render_property_rows("", fields)))
            }
        }
    }
}

/// Renders a row for each of `fields`, followed by the rows of its nested fields. `name_prefix` is the dotted path of
/// the enclosing fields.
fn render_property_rows(name_prefix: &str, fields: &[Field]) -> Vec<Markup> {
    let mut rows = Vec::new();
    for field in fields {
        rows.push(html! {
            tr {
                td.mono.nowrap { span.muted { (name_prefix) } (field.name) }
                td.nowrap { (describe_kind(&field.holds)) }
                td.nowrap {
                    @if field.required && field.default.is_none() { span.muted { "required" } }
                    @else { (render_optional_content(field.default.as_ref().map(|default| html! { code { (default) } }))) }
                }
                td { (render_inline_text(&field.doc)) }
            }
        });
        let nested_prefix = format!("{name_prefix}{}.", field.name);
        rows.extend(render_property_rows(&nested_prefix, get_nested_fields(&field.holds)));
    }
    rows
}

fn describe_kind(kind: &Kind) -> String {
    match kind {
        Kind::Value { schema } => describe_schema_type(schema).into(),
        Kind::Steps => "steps".into(),
        Kind::Record { .. } => "properties".into(),
        Kind::List { item } => format!("list of {}", describe_kind(item)),
        Kind::Map { item, .. } => format!("map of {}", describe_kind(item)),
    }
}

/// Returns the fields of a record, or of the records in a list or map.
fn get_nested_fields(kind: &Kind) -> &[Field] {
    match kind {
        Kind::Record { fields } => fields,
        Kind::List { item } | Kind::Map { item, .. } => get_nested_fields(item),
        Kind::Value { .. } | Kind::Steps => &[],
    }
}
