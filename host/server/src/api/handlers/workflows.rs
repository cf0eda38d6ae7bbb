//! Deploys, lists and removes workflows.

use crate::api::extract::authentication::Authenticated;
use crate::api::extract::body::SourceBody;
use crate::api::extract::parameters::{NamePath, NoQuery, PageQuery, Path, Query};
use crate::api::openapi::describe_operation;
use crate::api::problem::Result;
use crate::api::state::SharedState;
use crate::responses::{DeployResponse, DeployedWorkflow, WorkflowDetail, WorkflowVersion, list_diagnostics};
use aide::axum::ApiRouter;
use aide::axum::routing::{delete_with, get_with, put_with};
use axum::Json;
use axum::response::NoContent;
use schemars::JsonSchema;
use serde::Deserialize;
use wend_host::{Page, check_configuration};
use wend_service::DeployOptions;

pub fn create_routes() -> ApiRouter<SharedState> {
    ApiRouter::new()
        .api_route(
            "/v1/workflows",
            get_with(
                list_workflows,
                describe_operation("list_workflows", "List the deployed workflows"),
            ),
        )
        .api_route(
            "/v1/workflows/{name}",
            get_with(
                get_workflow,
                describe_operation("get_workflow", "Get a workflow's source and versions"),
            ),
        )
        .api_route(
            "/v1/workflows/{name}",
            put_with(
                deploy_workflow,
                describe_operation("deploy_workflow", "Deploy a workflow file"),
            ),
        )
        .api_route(
            "/v1/workflows/{name}",
            delete_with(
                undeploy_workflow,
                describe_operation("undeploy_workflow", "Remove a workflow; its instances continue"),
            ),
        )
}

async fn list_workflows(
    Authenticated(service): Authenticated,
    Query(query): Query<PageQuery>,
) -> Result<Json<Page<DeployedWorkflow>>> {
    let page = service.list_workflows(query.after, query.limit).await?;
    Ok(Json(Page {
        items: page.items.into_iter().map(DeployedWorkflow::from).collect(),
        next: page.next,
    }))
}

async fn get_workflow(
    Authenticated(service): Authenticated,
    Path(path): Path<NamePath>,
    _: NoQuery,
) -> Result<Json<WorkflowDetail>> {
    let detail = service.get_workflow(&path.name).await?;
    let describe_version = |version| WorkflowVersion::new(path.name.clone(), version);
    Ok(Json(WorkflowDetail {
        source: detail.workflow.definition.report.source.to_string(),
        earlier: detail.earlier_versions.iter().map(describe_version).collect(),
        current: detail.current.into(),
    }))
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct DeployQuery {
    /// The file name to use in diagnostics. The default is `{name}.yaml`.
    file: Option<String>,
    /// Checks the file against the server's plugins without deploying it.
    #[serde(default)]
    dry_run: bool,
}

async fn deploy_workflow(
    Authenticated(service): Authenticated,
    Path(path): Path<NamePath>,
    Query(query): Query<DeployQuery>,
    source: SourceBody,
) -> Result<Json<DeployResponse>> {
    let file_name = query.file.unwrap_or_else(|| format!("{}.yaml", path.name));
    let options = DeployOptions {
        expected_name: Some(&path.name),
        dry_run: query.dry_run,
    };
    let workflow = service.deploy_workflow(&file_name, &source.text, options).await?;
    Ok(Json(DeployResponse {
        name: path.name,
        version: workflow.digest.to_string(),
        problems: list_diagnostics(&check_configuration(&workflow.definition)),
    }))
}

async fn undeploy_workflow(
    Authenticated(service): Authenticated,
    Path(path): Path<NamePath>,
    _: NoQuery,
) -> Result<NoContent> {
    service.undeploy_workflow(&path.name).await?;
    Ok(NoContent)
}
