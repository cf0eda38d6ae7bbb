//! The panels next to an instance's diagram: pending waits, output, variables and queues.

use super::history::render_step_link;
use crate::pages::components::{
    MAX_DISPLAYED_VALUE_BYTES, render_json, render_link, render_panel, render_relative_time,
};
use crate::pages::format::format_count;
use crate::pages::urls::ResourceKind;
use maud::{Markup, html};
use std::sync::Arc;
use wend_host::{HistoryEntry, InstanceDetail, Waiting};

const MAX_LISTED_WAITS: usize = 50;
const MAX_LISTED_QUEUES: usize = 50;
const MAX_LISTED_SCOPES: usize = 10;
const MAX_LISTED_VARIABLES: usize = 200;
/// A larger output has a download link.
const DOWNLOAD_LINK_THRESHOLD_BYTES: usize = MAX_DISPLAYED_VALUE_BYTES / 4;

/// `newest_entries` is the end of the instance's history, oldest first.
pub fn render_sidebar(detail: &InstanceDetail, newest_entries: &[HistoryEntry]) -> Markup {
    let oldest_entry = newest_entries.first();
    let start_entry = oldest_entry.filter(|entry| entry.number == 1 && &*entry.kind == "started");
    html! {
        (render_waits_panel(detail))
        @if let Some(output) = &detail.instance.output { (render_output_panel(&detail.instance.id, output.get())) }
        @if !detail.variables.is_empty() {
            (render_variables_panel(detail))
        } @else if let Some(start_entry) = start_entry {
            (render_panel("Input", render_json(&start_entry.detail)))
        }
        @if !detail.queues.is_empty() { (render_queues_panel(detail)) }
    }
}

fn render_waits_panel(detail: &InstanceDetail) -> Markup {
    let permit_waits = detail.instance.waiting.iter().filter(|wait| wait.is_for_permit());
    let step_waits = detail.steps.iter().flat_map(|step| &step.waiting);
    let waits: Vec<&Waiting> = permit_waits.chain(step_waits).collect();
    if waits.is_empty() {
        return Markup::default();
    }
    let omitted_count = waits.len().saturating_sub(MAX_LISTED_WAITS) as u64;
    let body = html! {
        ul.item-list {
            @for wait in waits.iter().take(MAX_LISTED_WAITS) { li { (render_wait(wait)) } }
            @if omitted_count > 0 {
                li.muted { "and " @if detail.truncated { "over " } (format_count(omitted_count)) " more" }
            }
        }
    };
    render_panel("Waiting for", body)
}

fn render_wait(wait: &Waiting) -> Markup {
    let description = match wait {
        Waiting::Timer { until, .. } => html! { "A timer, due " (render_relative_time(*until)) },
        Waiting::Message { queue, .. } => html! { "A message on " code { (queue) } },
        Waiting::Instance { instance, .. } => html! { "The instance " (render_link(ResourceKind::Instance, instance)) },
        Waiting::Blocker { instance, status } => {
            html! { "The earlier run " (render_link(ResourceKind::Instance, instance)) ", which is " (status) }
        }
        _ => html! { (wait) },
    };
    let step_label = match wait {
        Waiting::Timer { step, .. }
        | Waiting::Message { step, .. }
        | Waiting::Instance { step, .. }
        | Waiting::Task { step, .. }
        | Waiting::Request { step, .. } => Some(step),
        _ => None,
    };
    html! {
        p.capitalized { (description) }
        @if let Some(label) = step_label { (render_step_link(label)) }
    }
}

fn render_output_panel(instance_id: &str, output_json: &str) -> Markup {
    let body = html! {
        (render_json(output_json))
        @if output_json.len() > DOWNLOAD_LINK_THRESHOLD_BYTES {
            p.padded {
                a href={ (ResourceKind::Instance.build_url(instance_id)) "/output" } { "Download the full output" }
            }
        }
    };
    render_panel("Output", body)
}

fn render_variables_panel(detail: &InstanceDetail) -> Markup {
    let scopes = detail.steps.iter().filter(|step| !step.names.is_empty());
    let body = html! {
        (render_variables(&detail.variables))
        @for scope in scopes.take(MAX_LISTED_SCOPES) {
            h3 { "At " (render_step_link(&scope.step)) }
            (render_variables(&scope.names))
        }
    };
    render_panel("Variables", body)
}

fn render_variables<'a>(variables: impl IntoIterator<Item = (&'a Arc<str>, &'a Arc<str>)>) -> Markup {
    html! {
        dl.key-values.mono {
            @for (name, value) in variables.into_iter().take(MAX_LISTED_VARIABLES) { dt { (name) } dd { (value) } }
        }
    }
}

fn render_queues_panel(detail: &InstanceDetail) -> Markup {
    let body = html! {
        dl.key-values {
            @for (queue, message_count) in detail.queues.iter().take(MAX_LISTED_QUEUES) {
                dt { (queue) } dd { (format_count(*message_count)) }
            }
        }
    };
    render_panel("Unread messages", body)
}
