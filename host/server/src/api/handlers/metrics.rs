//! The host's metrics, in the OpenMetrics text format.

use crate::api::extract::authentication::Authenticated;
use crate::api::openapi::{ResponseList, describe_operation, describe_response};
use crate::api::problem::Result;
use crate::api::state::SharedState;
use crate::responses::Problem;
use aide::OperationOutput;
use aide::axum::ApiRouter;
use aide::axum::routing::get_with;
use aide::generate::GenContext;
use aide::openapi::Operation;
use aide::openapi::StatusCode::Code;
use axum::http::StatusCode;
use axum::http::header::CONTENT_TYPE;
use axum::response::{IntoResponse, Response};
use prometheus_client::collector::Collector;
use prometheus_client::encoding::{DescriptorEncoder, EncodeMetric};
use prometheus_client::metrics::MetricType;
use prometheus_client::metrics::counter::ConstCounter;
use prometheus_client::registry::Registry;
use schemars::json_schema;
use std::fmt;
use wend_host::Stats;
use wend_service::{InstanceCounts, Service};

const MEDIA_TYPE: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";

pub fn create_routes() -> ApiRouter<SharedState> {
    ApiRouter::new().api_route(
        "/metrics",
        get_with(
            get_metrics,
            describe_operation("get_metrics", "Get the metrics for Prometheus"),
        ),
    )
}

/// The values of one scrape.
#[derive(Debug)]
struct MetricsSnapshot {
    stats: Stats,
    instance_counts: InstanceCounts,
    broken_workflows: Vec<String>,
    plugin_problem_count: usize,
}

async fn read_snapshot(service: &Service) -> Result<MetricsSnapshot> {
    let workflow_problems = service.list_workflow_problems().await?;
    Ok(MetricsSnapshot {
        stats: service.get_stats().await?,
        instance_counts: service.count_instances().await?,
        broken_workflows: workflow_problems.into_iter().map(|problem| problem.workflow).collect(),
        plugin_problem_count: service.list_plugins().await?.problems.len(),
    })
}

impl MetricsSnapshot {
    fn encode_gauges(&self, encoder: &mut DescriptorEncoder) -> fmt::Result {
        let mut instances =
            encoder.encode_descriptor("instances", "Instances in the store.", None, MetricType::Gauge)?;
        for ((workflow, status), count) in &self.instance_counts {
            let status = status.to_string();
            let labels = [("workflow", workflow), ("status", &status)];
            instances.encode_family(&labels)?.encode_gauge(count)?;
        }

        let help = "1 for each workflow that does not link to the installed plugins.";
        let mut broken = encoder.encode_descriptor("workflow_broken", help, None, MetricType::Gauge)?;
        for workflow in &self.broken_workflows {
            broken.encode_family(&[("workflow", workflow)])?.encode_gauge(&1_u64)?;
        }

        if let Some(shard_count) = self.stats.shards {
            encode_gauge(
                encoder,
                "shards",
                "Shards of a shared store that this host owns.",
                shard_count,
            )?;
        }
        encode_gauge(
            encoder,
            "resident_instances",
            "Instances in memory.",
            self.stats.resident,
        )?;
        let help = "Files in the plugin directories that failed to load.";
        encode_gauge(encoder, "plugin_problems", help, self.plugin_problem_count)?;
        let help = "Workflows that do not link to the installed plugins.";
        encode_gauge(encoder, "broken_workflows", help, self.broken_workflows.len())
    }

    /// The encoder appends `_total` to the name of each sample.
    fn encode_counters(&self, encoder: &mut DescriptorEncoder) -> fmt::Result {
        let help = "Faults raised, by the plugin of the step.";
        let mut faults = encoder.encode_descriptor("faults", help, None, MetricType::Counter)?;
        for (plugin, count) in &self.stats.faults {
            ConstCounter::new(*count).encode(faults.encode_family(&[("plugin", plugin)])?)?;
        }

        encode_counter(encoder, "turns", "Instance turns executed.", self.stats.turns)?;
        encode_counter(
            encoder,
            "commits",
            "Group commits synced to the store.",
            self.stats.commits,
        )?;
        encode_counter(encoder, "tasks", "Tasks started.", self.stats.tasks)?;
        encode_counter(encoder, "timers", "Timers fired.", self.stats.timers)?;
        encode_counter(
            encoder,
            "panics",
            "Turns in which the engine panicked.",
            self.stats.panics,
        )?;
        encode_counter(
            encoder,
            "refused",
            "Requests rejected because the host was overloaded.",
            self.stats.refused,
        )
    }
}

fn encode_gauge(encoder: &mut DescriptorEncoder, name: &str, help: &str, value: usize) -> fmt::Result {
    encoder
        .encode_descriptor(name, help, None, MetricType::Gauge)?
        .encode_gauge(&value)
}

fn encode_counter(encoder: &mut DescriptorEncoder, name: &str, help: &str, value: u64) -> fmt::Result {
    ConstCounter::new(value).encode(encoder.encode_descriptor(name, help, None, MetricType::Counter)?)
}

impl Collector for MetricsSnapshot {
    fn encode(&self, mut encoder: DescriptorEncoder) -> fmt::Result {
        self.encode_gauges(&mut encoder)?;
        self.encode_counters(&mut encoder)
    }
}

struct MetricsResponse(String);

impl IntoResponse for MetricsResponse {
    fn into_response(self) -> Response {
        ([(CONTENT_TYPE, MEDIA_TYPE)], self.0).into_response()
    }
}

impl OperationOutput for MetricsResponse {
    type Inner = String;

    fn inferred_responses(_: &mut GenContext, _: &mut Operation) -> ResponseList {
        // `openapi-python-client` decodes a body as text only if its documented media type is `text/*`.
        let description = format!("The metrics, with the content type `{MEDIA_TYPE}`.");
        vec![(
            Some(Code(200)),
            describe_response(&description, "text/plain", json_schema!({"type": "string"})),
        )]
    }
}

async fn get_metrics(Authenticated(service): Authenticated) -> Result<MetricsResponse> {
    let mut registry = Registry::with_prefix("wend");
    registry.register_collector(Box::new(read_snapshot(&service).await?));
    let mut text = String::new();
    prometheus_client::encoding::text::encode(&mut text, &registry).map_err(|error| {
        Problem::new(
            StatusCode::INTERNAL_SERVER_ERROR,
            format!("cannot encode the metrics: {error}"),
        )
    })?;
    Ok(MetricsResponse(text))
}
