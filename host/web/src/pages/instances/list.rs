//! The list of instances, with its filters and its counts by status.

use crate::pages::components::{
    ROWS_PER_PAGE, render_empty_state, render_heading, render_link, render_optional_content, render_pager,
    render_relative_time, render_status, render_table,
};
use crate::pages::error::PageResult;
use crate::pages::format::{format_count, format_duration};
use crate::pages::layout::{Page, Section};
use crate::pages::urls::{ResourceKind, append_query};
use axum::Extension;
use axum::extract::Query;
use maud::{Markup, html};
use std::collections::BTreeSet;
use wend_engine::json;
use wend_host::{Filter, InstanceInfo, Status};
use wend_service::{InstanceCounts, Service};

const COLUMN_NAMES: [&str; 6] = ["Status", "Id", "Workflow", "Started", "Duration", "Outcome"];
const MAX_OUTCOME_BYTES: usize = 160;

/// An empty `workflow`, `status` or `prefix` matches every instance.
#[derive(Default, serde::Deserialize)]
#[serde(default)]
pub struct InstanceQuery {
    workflow: String,
    status: String,
    prefix: String,
    after: Option<String>,
}

impl InstanceQuery {
    fn to_filter(&self) -> wend_host::Result<Filter> {
        let status = trim_optional_text(&self.status).map(str::parse::<Status>);
        Ok(Filter {
            workflow: trim_optional_text(&self.workflow).map(String::from),
            status: status.transpose()?,
            prefix: trim_optional_text(&self.prefix).map(String::from),
        })
    }

    /// Returns the filter's query parameters, with `status` in place of `self.status`.
    fn to_parameters<'a>(&'a self, status: &'a str) -> [(&'a str, &'a str); 3] {
        [
            ("workflow", &self.workflow),
            ("status", status),
            ("prefix", &self.prefix),
        ]
    }
}

fn trim_optional_text(text: &str) -> Option<&str> {
    Some(text.trim()).filter(|trimmed| !trimmed.is_empty())
}

pub async fn list_instances(Extension(service): Extension<Service>, Query(query): Query<InstanceQuery>) -> PageResult {
    let filter = query.to_filter()?;
    let counts = service.count_instances().await?;
    let instances = service
        .list_instances(filter.clone(), query.after.clone(), ROWS_PER_PAGE)
        .await?;
    let content = html! {
        (render_heading("Instances", render_filter_form(&query, &filter, &counts)))
        (render_status_links(&query, filter.status, &counts))
        section.panel {
            @if !instances.items.is_empty() {
                (render_table(&COLUMN_NAMES, instances.items.iter().map(render_row)))
            } @else if counts.is_empty() {
                (render_empty_state("No instances yet", html! {
                    p { "Start one from a workflow's page, or with " code { "wend start NAME" } "." }
                    .actions {
                        a.button href="/workflows" { "List workflows" }
                        a.button.primary href="/design" { "Design a workflow" }
                    }
                }))
            } @else if instances.next.is_some() {
                (render_empty_state("No matches on this page", html! {
                    p { "The search continues on the next page." }
                }))
            } @else {
                (render_empty_state("No instance matches", html! { a.button href="/" { "Clear the filters" } }))
            }
        }
        (render_pager("/", &query.to_parameters(&query.status), query.after.as_deref(), instances.next.as_deref()))
    };
    Ok(Page::new(Some(Section::Instances), "Instances", content).with_polling())
}

fn render_filter_form(query: &InstanceQuery, filter: &Filter, counts: &InstanceCounts) -> Markup {
    let mut workflow_names: BTreeSet<&String> = counts.keys().map(|(name, _)| name).collect();
    workflow_names.extend(&filter.workflow);
    html! {
        form #filters method="get" action="/" role="search" {
            @if !query.status.is_empty() { input type="hidden" name="status" value=(query.status); }
            input #search type="search" name="prefix" value=(query.prefix) placeholder="Id starts with…"
                aria-label="Id starts with" data-preserve;
            select name="workflow" aria-label="Workflow" data-submit-on-change {
                option value="" { "All workflows" }
                @for name in workflow_names { option value=(name) selected[*name == query.workflow] { (name) } }
            }
            button { "Filter" }
        }
    }
}

/// Renders a link for all statuses and one for each status, with the instance counts of the selected workflow.
fn render_status_links(query: &InstanceQuery, selected_status: Option<Status>, counts: &InstanceCounts) -> Markup {
    html! {
        nav.counts aria-label="Status" {
            @for status in std::iter::once(None).chain(Status::ALL.map(Some)) {
                @let count = sum_counts(counts, &query.workflow, status);
                @let url = append_query("/", &query.to_parameters(status.map_or("", Status::as_str)));
                a.zero[count == 0] href=(url) data-state=[status]
                    aria-current=[(status == selected_status).then_some("true")] {
                    span { (status.map_or("all", Status::as_str)) } " " strong { (format_count(count)) }
                }
            }
        }
    }
}

/// An empty `workflow_filter` and a `status_filter` of `None` match every entry of `counts`.
fn sum_counts(counts: &InstanceCounts, workflow_filter: &str, status_filter: Option<Status>) -> u64 {
    let mut total = 0;
    for ((workflow, status), count) in counts {
        let matches_workflow = workflow_filter.is_empty() || workflow == workflow_filter;
        let matches_status = status_filter.is_none_or(|expected_status| expected_status == *status);
        if matches_workflow && matches_status {
            total += count;
        }
    }
    total
}

fn render_row(instance: &InstanceInfo) -> Markup {
    html! {
        tr id={ "row:" (instance.id) } {
            td { (render_status(instance.status)) }
            td.mono { (render_link(ResourceKind::Instance, &instance.id)) }
            td { (render_link(ResourceKind::Workflow, &instance.workflow)) }
            td.nowrap { (render_relative_time(instance.created_at)) }
            td.nowrap { (render_optional_content(format_total_duration(instance))) }
            td.mono.truncated.muted { (format_outcome(instance)) }
        }
    }
}

/// Formats the instance's fault, or else its reason, or else its output.
fn format_outcome(instance: &InstanceInfo) -> String {
    if let Some(fault) = &instance.fault {
        json::truncate_text(&fault.to_string(), MAX_OUTCOME_BYTES)
    } else if let Some(reason) = &instance.reason {
        json::truncate_text(reason, MAX_OUTCOME_BYTES)
    } else if let Some(output) = &instance.output {
        json::truncate_text(output.get(), MAX_OUTCOME_BYTES)
    } else {
        String::new()
    }
}

/// Formats the time from the start to the end of `instance`. Returns `None` if its status is not final.
pub fn format_total_duration(instance: &InstanceInfo) -> Option<String> {
    if !instance.status.is_final() {
        return None;
    }
    let duration = instance.updated_at.duration_since(instance.created_at);
    Some(format_duration(duration.as_secs_f64()))
}
