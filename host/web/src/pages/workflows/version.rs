//! Selects and restores a version of a workflow.

use crate::pages::error::{RequestError, Result};
use crate::pages::response::ActionResponse;
use crate::pages::urls::ResourceKind;
use axum::Extension;
use axum::extract::{Path, Query};
use wend_host::Digest;
use wend_service::Service;

#[derive(serde::Deserialize)]
pub struct VersionQuery {
    /// The digest of a version. The default is the current version.
    pub version: Option<String>,
}

pub fn parse_version(version: Option<&str>) -> Result<Option<Digest>> {
    let digest = version.map(str::parse).transpose();
    digest.map_err(RequestError::new_bad_request)
}

pub async fn restore_version(
    Extension(service): Extension<Service>,
    Path(name): Path<String>,
    Query(query): Query<VersionQuery>,
) -> Result<ActionResponse> {
    let version = parse_version(query.version.as_deref())?;
    service.restore_version(&name, version).await?;
    Ok(ActionResponse::NavigateTo(ResourceKind::Workflow.build_url(&name)))
}
