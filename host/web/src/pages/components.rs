//! HTML components that several pages use.

use super::urls::{ResourceKind, append_query};
use crate::diagram::{get_activity_color, get_activity_icon};
use maud::{Markup, Render, html};
use wend_engine::json;
use wend_host::{Json, Status, WorkflowProblem};
use wend_sdk::descriptor::ActivityInfo;

pub const ROWS_PER_PAGE: usize = 50;
pub const MAX_DISPLAYED_VALUE_BYTES: usize = 16 << 10;

pub fn render_link(kind: ResourceKind, name: &str) -> Markup {
    html! { a href=(kind.build_url(name)) { (name) } }
}

/// `timestamps.js` replaces the text with the time relative to now.
pub fn render_relative_time(timestamp: impl Into<jiff::Timestamp>) -> Markup {
    let timestamp = timestamp.into();
    html! { time datetime=(format!("{timestamp:.3}")) { (format!("{timestamp:.0}")) } }
}

/// `timestamps.js` replaces the text with the time in the browser's time zone.
pub fn render_absolute_time(timestamp: jiff::Timestamp) -> Markup {
    let text = format!("{timestamp:.3}");
    html! { time.absolute datetime=(text) { (text) } }
}

/// Renders `content`, or a dash if it is `None`.
pub fn render_optional_content(content: Option<impl Render>) -> Markup {
    html! { @if let Some(content) = content { (content) } @else { span.muted { "–" } } }
}

pub fn render_status(status: Status) -> Markup {
    html! { span.pill data-state=(status) { (status) } }
}

/// Renders the first ten digits of `digest`, with the full digest as a tooltip.
pub fn render_digest(digest: impl ToString) -> Markup {
    let digits = digest.to_string();
    html! { code title=(digits) { (format!("{digits:.10}")) } }
}

/// Pretty-prints `json_text` unless it exceeds [`MAX_DISPLAYED_VALUE_BYTES`], and truncates the result to that size.
pub fn render_json(json_text: &str) -> Markup {
    let displayed_text = if json_text.len() <= MAX_DISPLAYED_VALUE_BYTES
        && let Ok(value) = serde_json::from_str::<Json>(json_text)
    {
        json::truncate_text(&format!("{value:#}"), MAX_DISPLAYED_VALUE_BYTES)
    } else {
        json::truncate_text(json_text, MAX_DISPLAYED_VALUE_BYTES)
    };
    html! { pre.value tabindex="0" { (displayed_text) } }
}

/// Renders `text` with its backtick-delimited spans as `code` elements.
pub fn render_inline_text(text: &str) -> Markup {
    html! {
        @for (index, span) in text.split('`').enumerate() { @if index % 2 == 1 { code { (span) } } @else { (span) } }
    }
}

/// Splits `text` into paragraphs at blank lines, and renders each with [`render_inline_text`].
pub fn render_paragraphs(text: &str) -> Markup {
    let paragraphs = text.split("\n\n").filter(|paragraph| !paragraph.is_empty());
    html! { @for paragraph in paragraphs { p { (render_inline_text(paragraph)) } } }
}

pub fn render_activity_badge(activity: &ActivityInfo) -> Markup {
    html! {
        svg.badge viewBox="0 0 28 28" aria-hidden="true" {
            rect width="28" height="28" rx="7" fill=(get_activity_color(Some(activity))) {}
            text x="14" y="19" { (get_activity_icon(activity)) }
        }
    }
}

pub fn render_workflow_problem(problem: &WorkflowProblem) -> Markup {
    html! { section.banner data-state="failed" { p { (render_inline_text(&problem.to_string())) } } }
}

pub fn render_heading(title: impl Render, actions: Markup) -> Markup {
    html! { header.heading { h1 { (title) } .actions { (actions) } } }
}

/// Renders one term and its value for a `dl.metadata` list.
pub fn render_metadata_item(term: &str, value: impl Render) -> Markup {
    html! { div { dt { (term) } dd { (value) } } }
}

pub fn render_panel(title: &str, body: Markup) -> Markup {
    html! { section.panel aria-label=(title) { h2 { (title) } (body) } }
}

pub fn render_table(column_names: &[&str], rows: impl IntoIterator<Item = Markup>) -> Markup {
    html! {
        .table-container {
            table {
                thead { tr { @for name in column_names { th scope="col" { (name) } } } }
                tbody { @for row in rows { (row) } }
            }
        }
    }
}

/// Renders the placeholder for missing content, such as an empty list.
pub fn render_empty_state(title: &str, details: Markup) -> Markup {
    html! { .empty-state { h2 { (title) } (details) } }
}

/// Renders a link to the first page if there is a `current_cursor`, and to the next page if there is a `next_cursor`.
pub fn render_pager(
    path: &str,
    filters: &[(&str, &str)],
    current_cursor: Option<&str>,
    next_cursor: Option<&str>,
) -> Markup {
    html! {
        @if current_cursor.is_some() || next_cursor.is_some() {
            nav.pager aria-label="Pages" {
                @if current_cursor.is_some() { a.button href=(append_query(path, filters)) { "First page" } }
                @if let Some(cursor) = next_cursor {
                    @let parameters = [filters, &[("after", cursor)]].concat();
                    a.button rel="next" href=(append_query(path, &parameters)) { "Next page" }
                }
            }
        }
    }
}

/// Renders the diagram `svg` in a scrollable viewport with zoom buttons.
pub fn render_canvas(svg: Markup) -> Markup {
    html! {
        .canvas {
            #diagram .viewport tabindex="0" role="region" aria-label="Diagram" { (svg) }
            .zoom {
                button type="button" data-zoom="out" aria-label="Zoom out" { "−" }
                button type="button" data-zoom="fit" { "Fit" }
                button type="button" data-zoom="in" aria-label="Zoom in" { "+" }
            }
        }
    }
}
