//! The page of one version of a workflow.

use super::list::render_instance_counts;
use super::start::render_start_form;
use super::version::{VersionQuery, parse_version};
use crate::diagram::DiagramRenderer;
use crate::outline::ParsedDefinition;
use crate::pages::action_forms::{ActionButton, ButtonStyle};
use crate::pages::blocking::run_blocking_task;
use crate::pages::components::{
    render_canvas, render_digest, render_heading, render_link, render_metadata_item, render_panel, render_paragraphs,
    render_relative_time, render_workflow_problem,
};
use crate::pages::error::{PageResult, RequestError, Result};
use crate::pages::layout::{Page, Section};
use crate::pages::urls::{ResourceKind, append_query};
use axum::Extension;
use axum::extract::{Path, Query};
use maud::{Markup, html};
use std::sync::Arc;
use wend_engine::definition::Binding;
use wend_host::{Version, Workflow, WorkflowProblem};
use wend_service::{InstanceCounts, Service};

struct WorkflowView {
    name: String,
    /// The displayed version.
    workflow: Arc<Workflow>,
    /// The deployed versions, oldest first.
    versions: Vec<Version>,
    problem: Option<WorkflowProblem>,
    instance_counts: InstanceCounts,
}

pub async fn show_workflow(
    Extension(service): Extension<Service>,
    Path(name): Path<String>,
    Query(query): Query<VersionQuery>,
) -> PageResult {
    let version = parse_version(query.version.as_deref())?;
    let view = WorkflowView {
        workflow: service.get_version(&name, version).await?,
        // An instance can use a version that was never deployed, or whose workflow has been removed.
        versions: service.list_versions(&name).await.unwrap_or_default(),
        problem: service.find_workflow_problem(&name).await?,
        instance_counts: service.count_instances().await?,
        name,
    };
    Ok(run_blocking_task(move || view.render_page()).await??)
}

impl WorkflowView {
    fn is_current_version(&self) -> bool {
        let current = self.versions.last();
        current.is_some_and(|current| current.digest == self.workflow.digest)
    }

    fn render_page(&self) -> Result<Page> {
        let definition = &self.workflow.definition;
        let parsed_definition = ParsedDefinition::from_definition(definition)
            .map_err(|problem| RequestError::new_bad_request(problem.message))?;
        let diagram = DiagramRenderer::default().render_svg(&parsed_definition.build_outline());
        let title = html! { (self.name) @if !self.is_current_version() { " " span.pill { "not current" } } };
        let content = html! {
            (render_heading(title, self.render_actions()))
            @if let Some(problem) = &self.problem { (render_workflow_problem(problem)) }
            @if !definition.description.is_empty() { .description { (render_paragraphs(&definition.description)) } }
            dl.metadata {
                (render_metadata_item("Version", render_digest(self.workflow.digest)))
                (render_metadata_item("Instances", render_instance_counts(&self.name, &self.instance_counts)))
                @if self.is_current_version() {
                    (render_binding_links("Schedules", ResourceKind::Schedule, &definition.schedules))
                    (render_binding_links("Triggers", ResourceKind::Trigger, &definition.triggers))
                }
            }
            .columns {
                section.panel { (render_canvas(diagram)) }
                aside {
                    @if self.is_current_version() { (render_panel("Start an instance", render_start_form(definition))) }
                    (render_panel("Versions", self.render_version_list()))
                }
            }
            (render_panel("Source", html! { pre.value.tall tabindex="0" { (definition.report.source) } }))
        };
        Ok(Page::new(Some(Section::Workflows), &self.name, content).with_polling())
    }

    fn render_actions(&self) -> Markup {
        let version = self.workflow.digest.to_string();
        let restore_button = ActionButton {
            url: format!(
                "{}/restore?version={version}",
                ResourceKind::Workflow.build_url(&self.name)
            ),
            label: "Deploy this version",
            style: ButtonStyle::Default,
        };
        let designer_url = append_query("/design", &[("workflow", &self.name), ("version", &version)]);
        html! {
            @if !self.is_current_version() { (restore_button.render_form()) }
            a.button href=(designer_url) { "Edit in the designer" }
        }
    }

    /// Lists the versions, newest first.
    fn render_version_list(&self) -> Markup {
        let workflow_url = ResourceKind::Workflow.build_url(&self.name);
        html! {
            ul.item-list.scrollable {
                @for (index, version) in self.versions.iter().rev().enumerate() {
                    @let url = append_query(&workflow_url, &[("version", &version.digest.to_string())]);
                    @let is_displayed = version.digest == self.workflow.digest;
                    li.space-between {
                        span {
                            a href=(url) aria-current=[is_displayed.then_some("true")] {
                                (render_digest(version.digest))
                            }
                            @if index == 0 { " " span.pill data-state="completed" { "current" } }
                        }
                        span.muted { (render_relative_time(version.deployed_at)) }
                    }
                }
            }
        }
    }
}

fn render_binding_links(term: &str, kind: ResourceKind, bindings: &[Binding]) -> Markup {
    if bindings.is_empty() {
        return Markup::default();
    }
    let links = html! { @for binding in bindings { (render_link(kind, &binding.name)) " " } };
    render_metadata_item(term, links)
}
