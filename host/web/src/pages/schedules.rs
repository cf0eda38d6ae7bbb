//! The schedule list, the schedule page and its actions.

use super::action_forms::{ActionButton, ButtonStyle};
use super::bindings::{MAX_LOG_ENTRIES, render_log_panel, render_settings_panel, render_target_workflow};
use super::blocking::run_blocking_task;
use super::components::{
    ROWS_PER_PAGE, render_empty_state, render_heading, render_link, render_metadata_item, render_optional_content,
    render_pager, render_panel, render_relative_time, render_table,
};
use super::error::{PageResult, RequestError, Result};
use super::layout::{Page, Section};
use super::response::ActionResponse;
use super::urls::{CursorQuery, ResourceKind, append_query};
use axum::Extension;
use axum::extract::{Path, Query};
use axum::response::Html;
use maud::{Markup, html};
use wend_host::{ScheduleInfo, ScheduleSpec, Timestamp, json};
use wend_service::Service;

const UPCOMING_RUN_COUNT: usize = 8;
const EXAMPLE_YAML: &str = "schedules:\n  nightly: {cron: \"30 2 * * *\", zone: Europe/Berlin}";
const COLUMN_NAMES: [&str; 6] = ["Status", "Name", "Workflow", "Rule", "Next", "Last run"];

pub async fn list_schedules(Extension(service): Extension<Service>, Query(query): Query<CursorQuery>) -> PageResult {
    let schedules = service.list_schedules(query.after.clone(), ROWS_PER_PAGE).await?;
    let content = html! {
        (render_heading("Schedules", html! {}))
        section.panel {
            @if schedules.items.is_empty() {
                (render_empty_state("No schedules yet", html! {
                    p { "A schedule starts a workflow at specified times. Declare one in the workflow's file:" }
                    pre.value { (EXAMPLE_YAML) }
                }))
            } @else {
                (render_table(&COLUMN_NAMES, schedules.items.iter().map(render_schedule_row)))
            }
        }
        (render_pager("/schedules", &[], query.after.as_deref(), schedules.next.as_deref()))
    };
    Ok(Page::new(Some(Section::Schedules), "Schedules", content).with_polling())
}

pub async fn show_schedule(Extension(service): Extension<Service>, Path(name): Path<String>) -> PageResult {
    let schedule = service.get_schedule(&name).await?;
    let log = service.get_schedule_log(&name, MAX_LOG_ENTRIES).await?;
    let title = html! { (name) " " (render_schedule_status(&schedule)) };
    let content = html! {
        (render_heading(title, render_action_buttons(&schedule)))
        dl.metadata {
            @if let Some(workflow) = &schedule.spec.workflow {
                (render_metadata_item("Workflow", render_link(ResourceKind::Workflow, workflow)))
            }
            (render_metadata_item("Rule", render_rule(&schedule.spec)))
            (render_metadata_item("Next", render_next_slot(&schedule)))
            (render_metadata_item("Last run", render_optional_content(schedule.last_run.map(render_relative_time))))
        }
        .columns {
            (render_log_panel(&log))
            aside {
                (render_panel("Next runs", render_upcoming_runs_placeholder(&schedule)))
                (render_settings_panel(&json!(schedule.spec)))
            }
        }
    };
    Ok(Page::new(Some(Section::Schedules), &name, content).with_polling())
}

/// Responds with the HTML fragment that replaces [`render_upcoming_runs_placeholder`].
pub async fn list_upcoming_runs(
    Extension(service): Extension<Service>,
    Path(name): Path<String>,
) -> Result<Html<String>> {
    let schedule = service.get_schedule(&name).await?;
    let now = service.now();
    let fragment = run_blocking_task(move || render_upcoming_runs(&schedule, now)).await??;
    Ok(Html(fragment.into_string()))
}

pub async fn perform_action(
    Extension(service): Extension<Service>,
    Path((name, action)): Path<(String, String)>,
) -> Result<ActionResponse> {
    match action.as_str() {
        "pause" => _ = service.pause_schedule(&name).await?,
        "resume" => _ = service.resume_schedule(&name).await?,
        "run" => _ = service.run_schedule(&name).await?,
        _ => {
            return Err(RequestError::new_not_found(format!(
                "unknown schedule action `{action}`"
            )));
        }
    }
    Ok(ActionResponse::RefreshPage)
}

fn render_schedule_row(schedule: &ScheduleInfo) -> Markup {
    html! {
        tr {
            td { (render_schedule_status(schedule)) }
            td.strong { (render_link(ResourceKind::Schedule, &schedule.name)) }
            td { (render_target_workflow(schedule.spec.workflow.as_deref())) }
            td { (render_rule(&schedule.spec)) }
            td.nowrap { (render_next_slot(schedule)) }
            td.nowrap { (render_optional_content(schedule.last_run.map(render_relative_time))) }
        }
    }
}

fn render_schedule_status(schedule: &ScheduleInfo) -> Markup {
    html! {
        @if schedule.paused { span.pill data-state="suspended" { "paused" } }
        @else if schedule.next.is_some() { span.pill data-state="completed" { "active" } }
        @else { span.pill data-state="cancelled" { "finished" } }
    }
}

fn render_next_slot(schedule: &ScheduleInfo) -> Markup {
    let next_slot = if schedule.paused { None } else { schedule.next };
    render_optional_content(next_slot.map(render_relative_time))
}

fn render_rule(spec: &ScheduleSpec) -> Markup {
    html! {
        @for (key, rule) in [("cron", &spec.cron), ("every", &spec.every), ("at", &spec.at)] {
            @if let Some(rule) = rule { (key) " " code { (rule) } }
        }
        @if spec.script.is_some() { "a script" }
        @if let Some(zone) = &spec.zone { " " span.muted { (zone) } }
    }
}

fn render_action_buttons(schedule: &ScheduleInfo) -> Markup {
    let render_button = |action: &str, label, style| {
        let url = format!("{}/{action}", ResourceKind::Schedule.build_url(&schedule.name));
        ActionButton { url, label, style }.render_form()
    };
    html! {
        (render_button("run", "Run now", ButtonStyle::Default))
        @if schedule.paused { (render_button("resume", "Resume", ButtonStyle::Primary)) }
        @else { (render_button("pause", "Pause", ButtonStyle::Default)) }
    }
}

/// Evaluating a rule script can be slow, so the browser loads the upcoming runs separately. The placeholder's id
/// includes the next slot, so it is loaded again only when that slot changes.
fn render_upcoming_runs_placeholder(schedule: &ScheduleInfo) -> Markup {
    if schedule.paused {
        return html! { p.padded.muted { "None while the schedule is paused." } };
    }
    let Some(next_slot) = schedule.next else {
        return html! { p.padded.muted { "None." } };
    };
    let path = format!("{}/upcoming", ResourceKind::Schedule.build_url(&schedule.name));
    let url = append_query(&path, &[("slot", &next_slot.to_string())]);
    html! { div id=(url) data-fragment-url=(url) data-preserve { p.padded.muted { "Loading…" } } }
}

fn render_upcoming_runs(schedule: &ScheduleInfo, now: Timestamp) -> Result<Markup> {
    let runs = schedule.upcoming(now)?.take(UPCOMING_RUN_COUNT);
    Ok(html! {
        ul.item-list {
            @for run in runs {
                @match run {
                    Ok(time) => li.space-between {
                        (time.strftime("%a %-d %b %Y, %H:%M:%S %Z"))
                        span.muted { (render_relative_time(time.timestamp())) }
                    },
                    Err(error) => li.error { (error) },
                }
            }
        }
    })
}
