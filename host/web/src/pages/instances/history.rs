//! Loads one page of an instance's history, and renders it as a timeline.

use crate::pages::components::{render_absolute_time, render_empty_state, render_table};
use crate::pages::error::Result;
use crate::pages::format::{format_count, format_duration};
use crate::pages::urls::{ResourceKind, append_query};
use maud::{Markup, html};
use std::collections::HashMap;
use wend_host::{HistoryEntry, InstanceDetail};
use wend_service::Service;

const ENTRIES_PER_BATCH: u64 = 1_000;
const ENTRIES_PER_PAGE: usize = 100;
/// The number of entries that one request scans for log lines.
const MAX_SCANNED_ENTRIES: u64 = 5_000;
const COLUMN_NAMES: [&str; 7] = ["#", "Time", "Event", "Step", "Timeline", "Duration", "Detail"];

/// The activity name of each step, by the step's id or path.
pub type ActivityNames = HashMap<String, String>;

#[derive(Clone, Copy, Default, serde::Deserialize)]
#[serde(default)]
pub struct HistoryQuery {
    /// The number of the newest entry to display. The default is the instance's newest entry.
    #[serde(rename = "upto")]
    last_number: Option<u64>,
    #[serde(rename = "logs")]
    is_logs_only: bool,
}

pub struct HistoryPage {
    query: HistoryQuery,
    /// Newest first.
    entries: Vec<HistoryEntry>,
    /// The `last_number` of the next page, or 0 if there are no older entries.
    next_last_number: u64,
}

/// The time range of the timeline column, in seconds since the Unix epoch.
struct TimelineScale {
    start: f64,
    length: f64,
}

/// Loads up to `ENTRIES_PER_BATCH` entries of instance `id` that end at `last_number`, oldest first.
pub async fn load_batch(service: &Service, id: &str, last_number: u64) -> Result<Vec<HistoryEntry>> {
    let after = last_number.saturating_sub(ENTRIES_PER_BATCH);
    let limit = last_number.min(ENTRIES_PER_BATCH) as usize;
    Ok(service.get_history(id, after, limit).await?.items)
}

/// Loads the page that `query` selects. `newest_batch` is the already loaded batch that ends at the newest entry.
pub async fn load_history_page(
    service: &Service,
    detail: &InstanceDetail,
    newest_batch: &[HistoryEntry],
    query: HistoryQuery,
) -> Result<HistoryPage> {
    let scan_start = query.last_number.unwrap_or(u64::MAX).min(detail.history);
    let mut page = HistoryPage {
        query,
        entries: Vec::new(),
        next_last_number: scan_start,
    };
    while page.next_last_number > 0 && !page.is_full() && scan_start - page.next_last_number < MAX_SCANNED_ENTRIES {
        if page.next_last_number == detail.history {
            page.add_batch(newest_batch);
        } else {
            let batch = load_batch(service, &detail.instance.id, page.next_last_number).await?;
            page.add_batch(&batch);
        }
    }
    Ok(page)
}

/// Renders a step's id or path as a button that scrolls the diagram to the step.
pub fn render_step_link(label: &str) -> Markup {
    html! { button.step-link type="button" data-reveal-step=(label) { (label) } }
}

impl HistoryQuery {
    fn build_url(self, instance_id: &str) -> String {
        let last_number = self.last_number.map(|number| number.to_string()).unwrap_or_default();
        let is_logs_only = if self.is_logs_only { "true" } else { "" };
        let path = ResourceKind::Instance.build_url(instance_id);
        append_query(&path, &[("logs", is_logs_only), ("upto", &last_number)]) + "#history"
    }
}

impl HistoryPage {
    fn is_full(&self) -> bool {
        self.entries.len() == ENTRIES_PER_PAGE
    }

    /// Appends the matching entries of `batch`, which ends at `next_last_number`, until the page is full.
    fn add_batch(&mut self, batch: &[HistoryEntry]) {
        for entry in batch.iter().rev() {
            if self.query.is_logs_only && &*entry.kind != "log" {
                continue;
            }
            self.entries.push(entry.clone());
            if self.is_full() {
                self.next_last_number = entry.number - 1;
                return;
            }
        }
        self.next_last_number = self.next_last_number.saturating_sub(ENTRIES_PER_BATCH);
    }

    pub fn render_panel(&self, detail: &InstanceDetail, activity_names: &ActivityNames) -> Markup {
        let id = &detail.instance.id;
        let is_logs_only = self.query.is_logs_only;
        let logs_query = HistoryQuery {
            last_number: None,
            is_logs_only: true,
        };
        html! {
            section #history .panel aria-label="History" {
                nav.tabs {
                    a href=(HistoryQuery::default().build_url(id)) aria-current=[(!is_logs_only).then_some("true")] {
                        "History " span.muted { (format_count(detail.history)) }
                    }
                    a href=(logs_query.build_url(id)) aria-current=[is_logs_only.then_some("true")] { "Logs" }
                }
                (self.render_entries(activity_names))
                (self.render_pager(id))
            }
        }
    }

    fn render_entries(&self, activity_names: &ActivityNames) -> Markup {
        if self.entries.is_empty() && self.next_last_number > 0 {
            let details = html! { p { "Older entries may contain log lines." } };
            return render_empty_state("No log lines in this range", details);
        }
        if self.entries.is_empty() {
            let details = html! { p { "The log contains the output of " code { "log" } " steps and of plugins." } };
            return render_empty_state("No entries", details);
        }
        let scale = TimelineScale::from_entries(&self.entries);
        let entries = self.entries.iter();
        render_table(
            &COLUMN_NAMES,
            entries.map(|entry| render_row(entry, &scale, activity_names)),
        )
    }

    fn render_pager(&self, instance_id: &str) -> Markup {
        let build_page_url = |last_number| {
            let query = HistoryQuery {
                last_number,
                ..self.query
            };
            query.build_url(instance_id)
        };
        let has_newer_page = self.query.last_number.is_some();
        let has_older_page = self.next_last_number > 0;
        let oldest_page_end = ENTRIES_PER_PAGE as u64;
        html! {
            @if has_newer_page || has_older_page {
                nav.pager aria-label="Pages" {
                    @if has_newer_page { a.button href=(build_page_url(None)) { "Newest" } }
                    @if has_older_page {
                        a.button rel="next" href=(build_page_url(Some(self.next_last_number))) { "Older" }
                    }
                    @if self.next_last_number > oldest_page_end && !self.query.is_logs_only {
                        a.button href=(build_page_url(Some(oldest_page_end))) { "Oldest" }
                    }
                }
            }
        }
    }
}

impl TimelineScale {
    fn from_entries(entries: &[HistoryEntry]) -> Self {
        let start = entries.iter().map(get_start_seconds).fold(f64::INFINITY, f64::min);
        let end = entries.iter().map(get_end_seconds).fold(start, f64::max);
        Self {
            start,
            length: (end - start).max(1e-6),
        }
    }

    /// Formats the x coordinate of `seconds`. The scale ends at 98%, which leaves space for the line's round cap.
    fn format_position(&self, seconds: f64) -> String {
        format!("{:.2}%", 98.0 * (seconds - self.start) / self.length)
    }
}

fn get_end_seconds(entry: &HistoryEntry) -> f64 {
    entry.at.as_microsecond() as f64 / 1e6
}

fn get_start_seconds(entry: &HistoryEntry) -> f64 {
    get_end_seconds(entry) - entry.took.unwrap_or(0.0)
}

fn render_row(entry: &HistoryEntry, scale: &TimelineScale, activity_names: &ActivityNames) -> Markup {
    let kind = &*entry.kind;
    // The tag of a log line is its level, which determines the row's color.
    let state = match entry.tag.as_deref() {
        Some(level) if kind == "log" => level,
        _ => kind,
    };
    let is_null_result = kind == "completed" && entry.detail == "null";
    html! {
        tr id={ "entry:" (entry.number) } data-state=(state) {
            td.muted.nowrap { (entry.number) }
            td.nowrap.muted { (render_absolute_time(entry.at)) }
            td.nowrap { span.pill { (kind) } @if let Some(tag) = &entry.tag { " " code { (tag) } } }
            td {
                @if let Some(label) = &entry.step {
                    @if let Some(activity_name) = activity_names.get(&**label) { strong { (activity_name) } " " }
                    (render_step_link(label))
                }
            }
            td {
                svg.timeline aria-hidden="true" {
                    line x1=(scale.format_position(get_start_seconds(entry)))
                        x2=(scale.format_position(get_end_seconds(entry))) y1="5" y2="5" {}
                }
            }
            td.nowrap { @if let Some(seconds) = entry.took { (format_duration(seconds)) } }
            td.mono.wrap { @if !is_null_result { (entry.detail) } }
        }
    }
}
