//! The handlers that edit, render and deploy a draft.

use super::inspector::{render_step_inspector, render_workflow_inspector};
use super::problems::DraftProblems;
use crate::diagram::{DiagramMode, DiagramRenderer};
use crate::draft::Edit;
use crate::outline::Outline;
use crate::pages::blocking::run_blocking_task;
use crate::pages::error::{RequestError, Result};
use crate::pages::response::ActionResponse;
use crate::pages::urls::ResourceKind;
use axum::{Extension, Json};
use serde::{Deserialize, Serialize};
use wend_engine::Plugins;
use wend_engine::definition::{Problem, Report, Span, StepResolver, yaml};
use wend_engine::json::strip_byte_order_mark;
use wend_service::{DeployOptions, Service};

/// The file name in a draft's diagnostics.
const DRAFT_FILE_NAME: &str = "draft.yaml";

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct DraftRequest {
    source: String,
    /// The path of the selected step, or an empty string if the workflow is selected.
    #[serde(default)]
    selected_path: String,
    edit: Option<Edit>,
}

#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct DraftView {
    source: String,
    name: String,
    selected_path: String,
    selected_lines: Option<LineRange>,
    /// `diagram` and `inspector` are `None` if `source` is not valid YAML. The browser then keeps the previous ones.
    diagram: Option<String>,
    inspector: Option<String>,
    problems: String,
    is_deployable: bool,
    /// Whether a deployed workflow is already named `name`.
    is_name_deployed: bool,
}

/// One-based and inclusive.
#[derive(Serialize)]
struct LineRange {
    first: usize,
    last: usize,
}

pub async fn edit_draft(
    Extension(service): Extension<Service>,
    Json(request): Json<DraftRequest>,
) -> Result<Json<DraftView>> {
    let plugins = service.list_plugins().await?.plugins;
    let mut source = strip_byte_order_mark(&request.source).to_owned();
    let mut selected_path = request.selected_path;
    if let Some(edit) = request.edit {
        let plugins = plugins.clone();
        let result = run_blocking_task(move || edit.apply_edit_to_source(&source, &plugins)).await?;
        let result = result.map_err(RequestError::new_bad_request)?;
        source = result.source;
        selected_path = result.step_path.unwrap_or(selected_path);
    }
    let report = check_draft(&service, &source).await;
    let mut view = run_blocking_task(move || render_view(source, selected_path, &report, &plugins)).await?;
    view.is_name_deployed = service.list_versions(&view.name).await.is_ok();
    Ok(Json(view))
}

pub async fn deploy_draft(
    Extension(service): Extension<Service>,
    Json(request): Json<DraftRequest>,
) -> Result<ActionResponse> {
    let workflow = service
        .deploy_workflow(DRAFT_FILE_NAME, &request.source, DeployOptions::default())
        .await?;
    let url = ResourceKind::Workflow.build_url(&workflow.definition.name);
    Ok(ActionResponse::NavigateTo(url))
}

/// Returns the diagnostics for `source`. An error without a report becomes a problem at the start of the source.
async fn check_draft(service: &Service, source: &str) -> Report {
    let error = match service.check_source(DRAFT_FILE_NAME, source).await {
        Ok(definition) => return definition.report,
        Err(error) => error,
    };
    error.as_report().cloned().unwrap_or_else(|| Report {
        file: DRAFT_FILE_NAME.into(),
        source: source.into(),
        problems: vec![Problem::error(&(0..0), error.to_string())],
    })
}

/// Fills every field of the view except `is_name_deployed`. If no step has `selected_path`, the workflow is selected.
fn render_view(source: String, selected_path: String, report: &Report, plugins: &Plugins) -> DraftView {
    let Ok(root) = yaml::parse(&source) else {
        return DraftView {
            problems: DraftProblems::new(report, None).render_list().into_string(),
            selected_path,
            source,
            ..DraftView::default()
        };
    };
    let resolver = StepResolver::new(plugins);
    let outline = Outline::from_source_tree(&root, resolver);
    let problems = DraftProblems::new(report, Some(&outline));
    let selected_step = outline.find_step(&selected_path);
    let inspector = match selected_step {
        Some(step) => render_step_inspector(&root, resolver, step, problems.render_banners(&step.path)),
        None => render_workflow_inspector(&root, problems.render_banners("")),
    };
    let renderer = DiagramRenderer {
        annotations: problems.to_annotations(),
        mode: DiagramMode::Editable,
    };
    DraftView {
        name: outline.name.clone(),
        selected_path: selected_step.map(|step| step.path.clone()).unwrap_or_default(),
        selected_lines: selected_step.and_then(|step| find_line_range(&source, &step.span)),
        diagram: Some(renderer.render_svg(&outline).into_string()),
        inspector: Some(inspector.into_string()),
        problems: problems.render_list().into_string(),
        is_deployable: !report.has_errors(),
        is_name_deployed: false,
        source,
    }
}

/// Returns the lines of `source` that `span` covers, without trailing blank lines.
fn find_line_range(source: &str, span: &Span) -> Option<LineRange> {
    let count_lines = |text: &str| text.matches('\n').count() + 1;
    Some(LineRange {
        first: count_lines(source.get(..span.start)?),
        last: count_lines(source.get(..span.end)?.trim_end()),
    })
}
