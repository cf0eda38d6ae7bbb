//! Lists, uploads and removes plugins.

use crate::api::extract::authentication::Authenticated;
use crate::api::extract::body::ComponentBody;
use crate::api::extract::parameters::{NamePath, NoQuery, Path, Query};
use crate::api::openapi::describe_operation;
use crate::api::problem::Result;
use crate::api::state::SharedState;
use crate::responses::{FileProblem, LoadedPlugin, LoadedPlugins, UploadedPlugin};
use aide::axum::ApiRouter;
use aide::axum::routing::{delete_with, get_with, post_with};
use axum::Json;
use axum::response::NoContent;
use schemars::JsonSchema;
use serde::Deserialize;
use wend_service::UploadPolicy;

pub fn create_routes() -> ApiRouter<SharedState> {
    ApiRouter::new()
        .api_route(
            "/v1/plugins",
            get_with(
                list_plugins,
                describe_operation("list_plugins", "List the installed plugins"),
            ),
        )
        .api_route(
            "/v1/plugins",
            post_with(upload_plugin, describe_operation("upload_plugin", "Upload a plugin")),
        )
        .api_route(
            "/v1/plugins/{name}",
            delete_with(
                remove_plugin,
                describe_operation("remove_plugin", "Uninstall an uploaded plugin"),
            ),
        )
}

async fn list_plugins(Authenticated(service): Authenticated, _: NoQuery) -> Result<Json<LoadedPlugins>> {
    let inventory = service.list_plugins().await?;
    let workflow_problems = service.list_workflow_problems().await?;
    let items = inventory
        .plugins
        .iter()
        .map(|plugin| LoadedPlugin::new(&**plugin))
        .collect();
    let mut problems: Vec<_> = inventory.problems.into_iter().map(FileProblem::from).collect();
    problems.extend(workflow_problems.into_iter().map(FileProblem::from));
    Ok(Json(LoadedPlugins { items, problems }))
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct UploadQuery {
    /// Installs the plugin even if that breaks deployed workflows.
    #[serde(default)]
    force: bool,
}

async fn upload_plugin(
    Authenticated(service): Authenticated,
    Query(query): Query<UploadQuery>,
    body: ComponentBody,
) -> Result<Json<UploadedPlugin>> {
    let policy = if query.force {
        UploadPolicy::Force
    } else {
        UploadPolicy::RejectBreaking
    };
    let component = service.upload_plugin(body.bytes, policy).await?;
    Ok(Json(UploadedPlugin {
        plugin: LoadedPlugin::new(&*component),
        warning: component.get_grant_warning().map(String::from),
    }))
}

async fn remove_plugin(
    Authenticated(service): Authenticated,
    Path(path): Path<NamePath>,
    _: NoQuery,
) -> Result<NoContent> {
    service.remove_plugin(&path.name).await?;
    Ok(NoContent)
}
