//! The list of deployed workflows.

use crate::pages::components::{
    ROWS_PER_PAGE, render_digest, render_empty_state, render_heading, render_link, render_pager, render_relative_time,
    render_table, render_workflow_problem,
};
use crate::pages::error::PageResult;
use crate::pages::format::format_count;
use crate::pages::layout::{Page, Section};
use crate::pages::urls::{CursorQuery, ResourceKind, append_query};
use axum::Extension;
use axum::extract::Query;
use maud::{Markup, html};
use wend_host::Status;
use wend_service::{DeployedWorkflow, InstanceCounts, Service};

const COLUMN_NAMES: [&str; 4] = ["Name", "Version", "Deployed", "Instances"];

pub async fn list_workflows(Extension(service): Extension<Service>, Query(query): Query<CursorQuery>) -> PageResult {
    let workflows = service.list_workflows(query.after.clone(), ROWS_PER_PAGE).await?;
    let counts = service.count_instances().await?;
    let problems = service.list_workflow_problems().await?;
    let rows = workflows.items.iter().map(|workflow| render_row(workflow, &counts));
    let content = html! {
        (render_heading("Workflows", html! { a.button.primary href="/design" { "Design a workflow" } }))
        @for problem in &problems { (render_workflow_problem(problem)) }
        section.panel {
            @if workflows.items.is_empty() {
                (render_empty_state("No workflows yet", html! {
                    p { "Create one in the designer, or deploy a file with " code { "wend deploy FILE" } "." }
                }))
            } @else {
                (render_table(&COLUMN_NAMES, rows))
            }
        }
        (render_pager("/workflows", &[], query.after.as_deref(), workflows.next.as_deref()))
    };
    Ok(Page::new(Some(Section::Workflows), "Workflows", content).with_polling())
}

fn render_row(workflow: &DeployedWorkflow, counts: &InstanceCounts) -> Markup {
    html! {
        tr {
            td.strong { (render_link(ResourceKind::Workflow, &workflow.name)) }
            td { (render_digest(workflow.version.digest)) }
            td.nowrap { (render_relative_time(workflow.version.deployed_at)) }
            td { (render_instance_counts(&workflow.name, counts)) }
        }
    }
}

/// Renders the instance count of `workflow_name` in each status, as a link to the filtered instance list.
pub fn render_instance_counts(workflow_name: &str, counts: &InstanceCounts) -> Markup {
    let mut links = Vec::new();
    for status in Status::ALL {
        let Some(&count) = counts.get(&(workflow_name.into(), status)) else {
            continue;
        };
        let url = append_query("/", &[("workflow", workflow_name), ("status", status.as_str())]);
        links.push(html! { a.pill data-state=(status) href=(url) { (format_count(count)) " " (status) } " " });
    }
    html! {
        @for link in &links { (link) }
        @if links.is_empty() { span.muted { "none" } }
    }
}
