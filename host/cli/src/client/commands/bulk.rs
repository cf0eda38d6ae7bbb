//! Applies one action to many instances, which are selected by id or by a filter.

use super::list::FilterArgs;
use crate::client::api::ApiClient;
use crate::client::connection::ConnectionArgs;
use crate::client::error::ApiError;
use crate::client::pagination::ItemRange;
use crate::exit::{ExitStatus, report_error};
use anyhow::Result;
use futures_util::{StreamExt, stream};
use indicatif::{ProgressBar, ProgressStyle};
use serde::de::DeserializeOwned;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use wend_host::{InstanceInfo, Json, Status};

const MAX_CONCURRENT_REQUESTS: usize = 64;
/// Further rejections are only counted.
const MAX_PRINTED_REJECTIONS: usize = 20;

#[derive(Clone, Copy)]
pub enum BulkAction {
    Cancel,
    Terminate,
    Suspend,
    Resume,
    Retry,
    Skip,
    Migrate,
}

impl BulkAction {
    /// The name of the command, which is also the last segment of its API path.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Cancel => "cancel",
            Self::Terminate => "terminate",
            Self::Suspend => "suspend",
            Self::Resume => "resume",
            Self::Retry => "retry",
            Self::Skip => "skip",
            Self::Migrate => "migrate",
        }
    }

    fn is_applicable_to(self, status: Status) -> bool {
        match self {
            Self::Retry | Self::Skip => status == Status::Faulted,
            Self::Resume => status == Status::Suspended,
            Self::Suspend => matches!(status, Status::Running | Status::Waiting),
            Self::Cancel | Self::Terminate | Self::Migrate => !status.is_final(),
        }
    }
}

#[derive(clap::Args)]
pub struct TargetArgs {
    /// The instance ids. Without ids, the command applies to the eligible instances that match the filter options.
    #[arg(value_name = "ID", required_unless_present = "filter", conflicts_with = "filter")]
    pub ids: Vec<String>,
    #[command(flatten)]
    filter: FilterArgs,
    #[command(flatten)]
    pub connection: ConnectionArgs,
}

/// Maps the id of each instance that matches a filter to the id of its caller.
type CallersById = BTreeMap<Arc<str>, Option<Arc<str>>>;

impl TargetArgs {
    /// Returns the explicit `ids`, or else the ids of the instances that match `filter` and are eligible for `action`.
    pub async fn resolve_ids(&self, client: &ApiClient, action: BulkAction) -> Result<Vec<String>> {
        if !self.ids.is_empty() {
            return Ok(self.ids.clone());
        }
        let mut callers_by_id = CallersById::new();
        // `Running` and `Waiting` are listed twice, to find an instance that changes between them during the listing.
        for status in [Status::Running, Status::Waiting].into_iter().chain(Status::ALL) {
            let matches_filter = self.filter.status.is_none_or(|requested| requested == status);
            if !matches_filter || !action.is_applicable_to(status) {
                continue;
            }
            let record_page = |page: Vec<InstanceInfo>| {
                callers_by_id.extend(page.into_iter().map(|instance| (instance.id, instance.caller)));
                Ok(())
            };
            let query = self.filter.build_query(Some(status));
            client
                .visit_pages(&["instances"], &query, ItemRange::ALL, record_page)
                .await?;
        }
        Ok(select_targets(&callers_by_id, action))
    }
}

/// Returns the ids in `callers_by_id`, except those that `action` reaches through a related instance.
fn select_targets(callers_by_id: &CallersById, action: BulkAction) -> Vec<String> {
    let caller_ids: BTreeSet<_> = callers_by_id.values().flatten().collect();
    let mut targets = Vec::new();
    for (id, caller) in callers_by_id {
        let is_target = match action {
            // A caller forwards these signals to its callees, and can have faulted steps of its own.
            BulkAction::Retry | BulkAction::Cancel => {
                caller.as_ref().is_none_or(|caller| !callers_by_id.contains_key(caller))
            }
            // A caller would forward a skip to only one callee, and it continues once its callees do.
            BulkAction::Skip => !caller_ids.contains(id),
            _ => true,
        };
        if is_target {
            targets.push(id.to_string());
        }
    }
    targets
}

pub struct BulkResult<T> {
    /// One item for each accepted request, in the order of the ids.
    pub accepted: Vec<T>,
    pub rejected_count: usize,
    pub exit_status: ExitStatus,
}

/// Posts `body` to the `action` endpoint of each of `ids`, and retains `summarize` of each response. Rejections are
/// printed and counted. A transport or authentication error aborts the remaining requests.
pub async fn apply_action<Response: DeserializeOwned, Summary>(
    client: &ApiClient,
    ids: &[String],
    action: BulkAction,
    body: Option<&Json>,
    summarize: impl Fn(Response) -> Summary,
) -> Result<BulkResult<Summary>> {
    let style = ProgressStyle::with_template("{msg} {wide_bar} {pos}/{len}, {eta} left")?;
    let progress = ProgressBar::new(ids.len() as u64)
        .with_message(action.as_str())
        .with_style(style);
    let send_request = async |id| (id, client.post_json(&["instances", id, action.as_str()], body).await);
    let requests = stream::iter(ids.iter().map(String::as_str)).map(send_request);
    let mut responses = requests.buffered(MAX_CONCURRENT_REQUESTS);
    let mut result = BulkResult {
        accepted: Vec::new(),
        rejected_count: 0,
        exit_status: ExitStatus::Success,
    };
    while let Some((id, response)) = responses.next().await {
        progress.inc(1);
        match response {
            Ok(response) => result.accepted.push(summarize(response)),
            Err(error) if is_instance_rejection(&error) => {
                result.rejected_count += 1;
                if result.rejected_count <= MAX_PRINTED_REJECTIONS {
                    let status = progress.suspend(|| report_error(error.context(id.to_owned())));
                    result.exit_status = result.exit_status.max(status);
                }
            }
            Err(error) => {
                progress.finish_and_clear();
                let message = format!("stopped after {} of {} instances", result.accepted.len(), ids.len());
                return Err(error.context(message));
            }
        }
    }
    progress.finish_and_clear();
    Ok(result)
}

/// Whether `error` concerns only one instance, so that the remaining requests can still succeed.
fn is_instance_rejection(error: &anyhow::Error) -> bool {
    error
        .downcast_ref::<ApiError>()
        .is_some_and(|error| !error.is_unauthenticated())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn targets_exclude_instances_that_a_signal_reaches_indirectly() {
        let callers_by_id = CallersById::from([
            ("callee".into(), Some("caller".into())),
            ("caller".into(), None),
            ("orphan".into(), Some("unmatched".into())),
        ]);
        assert_eq!(select_targets(&callers_by_id, BulkAction::Retry), ["caller", "orphan"]);
        assert_eq!(select_targets(&callers_by_id, BulkAction::Cancel), ["caller", "orphan"]);
        assert_eq!(select_targets(&callers_by_id, BulkAction::Skip), ["callee", "orphan"]);
        assert_eq!(
            select_targets(&callers_by_id, BulkAction::Terminate),
            ["callee", "caller", "orphan"]
        );
    }
}
