//! The page of one instance.

use super::actions::render_action_buttons;
use super::history::{ActivityNames, HistoryPage, HistoryQuery, load_batch, load_history_page, render_step_link};
use super::list::format_total_duration;
use super::progress::annotate_progress;
use super::sidebar::render_sidebar;
use crate::diagram::{DiagramMode, DiagramRenderer};
use crate::outline::ParsedDefinition;
use crate::pages::blocking::run_blocking_task;
use crate::pages::components::{
    render_canvas, render_digest, render_empty_state, render_heading, render_json, render_link, render_metadata_item,
    render_relative_time, render_status,
};
use crate::pages::error::{PageResult, RequestError, Result};
use crate::pages::layout::{Page, Section};
use crate::pages::urls::{ResourceKind, append_query};
use axum::Extension;
use axum::extract::{Path, Query};
use axum::http::header::{CONTENT_DISPOSITION, CONTENT_TYPE};
use axum::response::{IntoResponse, Response};
use maud::{Markup, html};
use std::sync::Arc;
use wend_host::{Fault, HistoryEntry, InstanceDetail, InstanceInfo, Status, Workflow};
use wend_service::Service;

const DEFAULT_FAULT_ADVICE: &str = "The instance is faulted: retry the step, skip the step, or cancel the instance.";
const OUTDATED_VERSION_ADVICE: &str =
    " The workflow or a plugin has changed since the instance started. To use the change, migrate the instance first.";

struct InstanceView {
    detail: InstanceDetail,
    /// The instance's version, or the reason why it cannot be loaded. The page is rendered in both cases.
    workflow: Result<Arc<Workflow>, String>,
    /// The end of the history, oldest first.
    newest_entries: Vec<HistoryEntry>,
    history_page: HistoryPage,
}

struct InstanceDiagram {
    markup: Markup,
    activity_names: ActivityNames,
}

pub async fn show_instance(
    Extension(service): Extension<Service>,
    Path(id): Path<String>,
    Query(query): Query<HistoryQuery>,
) -> PageResult {
    let detail = service.inspect_instance(&id).await?;
    let newest_entries = load_batch(&service, &id, detail.history).await?;
    let view = InstanceView {
        workflow: load_workflow(&service, &detail.instance).await,
        history_page: load_history_page(&service, &detail, &newest_entries, query).await?,
        newest_entries,
        detail,
    };
    Ok(run_blocking_task(move || view.render_page()).await?)
}

pub async fn download_output(Extension(service): Extension<Service>, Path(id): Path<String>) -> Result<Response> {
    let Some(output) = service.get_instance(&id).await?.output else {
        return Err(RequestError::new_not_found(format!("instance `{id}` has no output")));
    };
    let headers = [
        (CONTENT_TYPE, "application/json"),
        (CONTENT_DISPOSITION, "attachment; filename=output.json"),
    ];
    Ok((headers, output.get().to_owned()).into_response())
}

async fn load_workflow(service: &Service, instance: &InstanceInfo) -> Result<Arc<Workflow>, String> {
    let Some(version) = &instance.version else {
        return Err(format!(
            "instance `{}` has no version because it failed to start",
            instance.id
        ));
    };
    let digest = version.parse()?;
    let workflow = service.get_version(&instance.workflow, Some(digest)).await;
    workflow.map_err(|error| error.to_string())
}

impl InstanceView {
    fn render_page(&self) -> Page {
        let detail = &self.detail;
        let instance = &detail.instance;
        let diagram = self.render_diagram().unwrap_or_else(|message| InstanceDiagram {
            markup: render_empty_state("No diagram", html! { p.capitalized { (message) } }),
            activity_names: ActivityNames::new(),
        });
        let title = html! { span.mono { (instance.id) } " " (render_status(instance.status)) };
        let content = html! {
            (render_heading(title, render_action_buttons(detail)))
            (render_metadata(instance))
            #fault { @if let Some(fault) = &instance.fault { (render_fault_banner(fault, detail)) } }
            #columns .columns {
                section.panel { (diagram.markup) }
                aside { (render_sidebar(detail, &self.newest_entries)) }
            }
            (self.history_page.render_panel(detail, &diagram.activity_names))
        };
        let page = Page::new(Some(Section::Instances), &instance.id, content);
        if instance.status.is_final() {
            page
        } else {
            page.with_polling()
        }
    }

    fn render_diagram(&self) -> Result<InstanceDiagram, String> {
        let definition = &self.workflow.as_ref()?.definition;
        let parsed_definition = ParsedDefinition::from_definition(definition).map_err(|problem| problem.message)?;
        let outline = parsed_definition.build_outline();
        let renderer = DiagramRenderer {
            annotations: annotate_progress(&outline, &self.detail, &self.newest_entries),
            mode: DiagramMode::ReadOnly,
        };
        let mut activity_names = ActivityNames::new();
        for step in outline.list_steps() {
            activity_names.insert(step.get_label().into(), step.activity_key.clone());
        }
        Ok(InstanceDiagram {
            markup: render_canvas(renderer.render_svg(&outline)),
            activity_names,
        })
    }
}

fn render_metadata(instance: &InstanceInfo) -> Markup {
    let updated_at_term = if instance.status.is_final() { "Ended" } else { "Changed" };
    let reason = instance.reason.as_ref().filter(|reason| !reason.is_empty());
    html! {
        dl.metadata {
            (render_metadata_item("Workflow", render_link(ResourceKind::Workflow, &instance.workflow)))
            @if let Some(version) = &instance.version {
                @let url = append_query(&ResourceKind::Workflow.build_url(&instance.workflow), &[("version", version)]);
                (render_metadata_item("Version", html! { a href=(url) { (render_digest(version)) } }))
            }
            @if let Some(caller) = &instance.caller {
                (render_metadata_item("Called by", render_link(ResourceKind::Instance, caller)))
            }
            (render_metadata_item("Started", render_relative_time(instance.created_at)))
            (render_metadata_item(updated_at_term, render_relative_time(instance.updated_at)))
            @if let Some(duration) = format_total_duration(instance) { (render_metadata_item("Duration", duration)) }
            @if let Some(reason) = reason { (render_metadata_item("Reason", reason)) }
        }
    }
}

fn render_fault_banner(fault: &Fault, detail: &InstanceDetail) -> Markup {
    let status = detail.instance.status;
    html! {
        section.banner data-state=(status) aria-label="Fault" {
            p { strong.mono { (fault.code) } " " (fault.message) }
            p.muted {
                @if !fault.step.is_empty() { "At " (render_step_link(&fault.step)) ". " }
                @if status == Status::Faulted {
                    (detail.advice.as_deref().unwrap_or(DEFAULT_FAULT_ADVICE))
                    @if detail.outdated { (OUTDATED_VERSION_ADVICE) }
                }
            }
            @if !fault.data.is_null() { details { summary { "Data" } (render_json(&fault.data.to_string())) } }
            @for suppressed_fault in &fault.suppressed {
                p.muted { "Suppressed: " (suppressed_fault) ", at " (render_step_link(&suppressed_fault.step)) "." }
            }
        }
    }
}
