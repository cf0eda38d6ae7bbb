//! The trigger list and the trigger page.

use super::bindings::{MAX_LOG_ENTRIES, render_log_panel, render_settings_panel, render_target_workflow};
use super::components::{
    ROWS_PER_PAGE, render_empty_state, render_heading, render_link, render_metadata_item, render_optional_content,
    render_pager, render_relative_time, render_table,
};
use super::error::PageResult;
use super::layout::{Page, Section};
use super::urls::{CursorQuery, ResourceKind};
use axum::Extension;
use axum::extract::{Path, Query};
use maud::{Markup, html};
use wend_host::{TriggerInfo, json};
use wend_service::Service;

const EXAMPLE_YAML: &str = "triggers:\n  on-order: {event: order.*}";
const COLUMN_NAMES: [&str; 5] = ["Name", "Event", "Condition", "Workflow", "Last run"];

pub async fn list_triggers(Extension(service): Extension<Service>, Query(query): Query<CursorQuery>) -> PageResult {
    let triggers = service.list_triggers(query.after.clone(), ROWS_PER_PAGE).await?;
    let content = html! {
        (render_heading("Triggers", html! {}))
        section.panel {
            @if triggers.items.is_empty() {
                (render_empty_state("No triggers yet", html! {
                    p { "A trigger starts a workflow for each matching event. Declare one in the workflow's file:" }
                    pre.value { (EXAMPLE_YAML) }
                }))
            } @else {
                (render_table(&COLUMN_NAMES, triggers.items.iter().map(render_trigger_row)))
            }
        }
        (render_pager("/triggers", &[], query.after.as_deref(), triggers.next.as_deref()))
    };
    Ok(Page::new(Some(Section::Triggers), "Triggers", content).with_polling())
}

fn render_trigger_row(trigger: &TriggerInfo) -> Markup {
    html! {
        tr {
            td.strong { (render_link(ResourceKind::Trigger, &trigger.name)) }
            td { code { (trigger.spec.event) } }
            td.mono.truncated { (render_optional_content(trigger.spec.when.as_ref())) }
            td { (render_target_workflow(trigger.spec.workflow.as_deref())) }
            td.nowrap { (render_optional_content(trigger.last_run.map(render_relative_time))) }
        }
    }
}

pub async fn show_trigger(Extension(service): Extension<Service>, Path(name): Path<String>) -> PageResult {
    let TriggerInfo { spec, last_run, .. } = service.get_trigger(&name).await?;
    let log = service.get_trigger_log(&name, MAX_LOG_ENTRIES).await?;
    let content = html! {
        (render_heading(&name, html! {}))
        dl.metadata {
            (render_metadata_item("Event", html! { code { (spec.event) } }))
            (render_metadata_item("Workflow", render_target_workflow(spec.workflow.as_deref())))
            (render_metadata_item("Last run", render_optional_content(last_run.map(render_relative_time))))
        }
        .columns {
            (render_log_panel(&log))
            aside { (render_settings_panel(&json!(spec))) }
        }
    };
    Ok(Page::new(Some(Section::Triggers), &name, content).with_polling())
}
