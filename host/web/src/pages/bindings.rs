//! Components that the schedule and trigger pages share.

use super::components::{
    MAX_DISPLAYED_VALUE_BYTES, render_absolute_time, render_empty_state, render_link, render_optional_content,
    render_panel, render_relative_time, render_table,
};
use super::format::format_count;
use super::urls::ResourceKind;
use maud::{Markup, html};
use wend_engine::json;
use wend_host::{Firing, Json};

pub const MAX_LOG_ENTRIES: usize = 200;

/// Renders a link to `workflow`, or a dash for a binding that runs a single step.
pub fn render_target_workflow(workflow: Option<&str>) -> Markup {
    render_optional_content(workflow.map(|name| render_link(ResourceKind::Workflow, name)))
}

/// Renders each field of the serialized schedule or trigger `spec`.
pub fn render_settings_panel(spec: &Json) -> Markup {
    let fields = html! {
        dl.key-values.mono {
            @for (name, value) in spec.as_object().into_iter().flatten() {
                @let text = value.as_str().map_or_else(|| value.to_string(), String::from);
                dt { (name) } dd { (json::truncate_text(&text, MAX_DISPLAYED_VALUE_BYTES)) }
            }
        }
    };
    render_panel("Settings", fields)
}

pub fn render_log_panel(log: &[Firing]) -> Markup {
    let body = if log.is_empty() {
        let details = html! { p { "This log lists each run, and each skipped run with its reason." } };
        render_empty_state("No log entries", details)
    } else {
        render_table(
            &["Time", "Outcome", "Instance or reason"],
            log.iter().map(render_log_row),
        )
    };
    render_panel("Past runs and skips", body)
}

fn render_log_row(firing: &Firing) -> Markup {
    let reason = firing.skipped.as_ref().or(firing.deferred.as_ref());
    let subject = firing.subject.as_ref().filter(|subject| !subject.is_empty());
    html! {
        tr {
            td.nowrap { (render_absolute_time(firing.at)) }
            td {
                @if firing.skipped.is_some() { span.pill { "skipped" } }
                @else if firing.deferred.is_some() { span.pill data-state="waiting" { "deferred" } }
                @else { span.pill data-state="completed" { "started" } }
            }
            td.wrap {
                @if let Some(id) = &firing.instance { span.mono { (render_link(ResourceKind::Instance, id)) } }
                @if let Some(reason) = reason { (reason) }
                @if let Some(subject) = subject { span.muted { " for " } code { (subject) } }
                @if firing.count > 1 {
                    span.muted {
                        " (" (format_count(firing.count)) " times, the last " (render_relative_time(firing.through)) ")"
                    }
                }
            }
        }
    }
}
