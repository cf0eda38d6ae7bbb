//! The card of a step: its icon, title, property summary and annotation.

use super::activity_style::{get_activity_color, get_activity_icon, get_activity_label};
use super::annotation::{StepAnnotation, StepState};
use super::fragment::SvgFragment;
use super::text::{MAX_TOOLTIP_COLUMNS, format_summaries, truncate_text};
use crate::draft::DropConstraint;
use crate::outline::Step;
use maud::{Markup, html};
use wend_sdk::descriptor::{ActivityInfo, Kind};

pub const CARD_WIDTH: i32 = 264;
pub const CARD_HALF_WIDTH: i32 = CARD_WIDTH / 2;
pub const CARD_HEIGHT: i32 = 48;

const MAX_TITLE_COLUMNS: i32 = 22;
/// The combined limit for the title and the aliases that follow it.
const MAX_HEADING_COLUMNS: i32 = 26;
/// The aliases are omitted if fewer columns remain after the title.
const MIN_ALIAS_COLUMNS: i32 = 6;
const MAX_SUMMARY_COLUMNS: i32 = 31;
const MAX_ID_COLUMNS: i32 = 256;
const MAX_NOTE_COLUMNS: i32 = 38;
const MAX_NOTE_COLUMNS_WITH_COUNTDOWN: i32 = 28;
const COUNTDOWN_COLUMNS: i32 = 13;

/// A diagram is read-only, or has drop targets and focusable cards for the designer.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum DiagramMode {
    #[default]
    ReadOnly,
    Editable,
}

struct CardText<'a> {
    title: &'a str,
    summary: String,
}

pub fn render_card(step: &Step, annotation: Option<&StepAnnotation>, mode: DiagramMode) -> SvgFragment {
    let CardText { title, summary } = describe_step(step);
    let title = truncate_text(title, MAX_TITLE_COLUMNS);
    let aliases = format_aliases(step);
    let alias_columns = MAX_HEADING_COLUMNS - title.column_count;

    let mut tooltip = format!("{}{aliases} {summary}", title.text);
    if let Some(annotation) = annotation {
        tooltip += &format!(" ({}) {}", annotation.state.as_str(), annotation.tooltip);
    }
    let is_editable = mode == DiagramMode::Editable;
    let violations =
        is_editable.then(|| DropConstraint::format_attribute(&DropConstraint::list_violated_by_step(step)));
    let text_x = 48 - CARD_HALF_WIDTH;
    let svg = html! {
        g.card data-step=(truncate_text(&step.path, i32::MAX).text)
            data-id=[step.id.as_deref().map(|id| truncate_text(id, MAX_ID_COLUMNS).text)]
            data-state=[annotation.map(|annotation| annotation.state.as_str())]
            data-violations=[violations] tabindex=[is_editable.then_some(0)] role=[is_editable.then_some("button")] {
            title { (truncate_text(tooltip.trim_end(), MAX_TOOLTIP_COLUMNS).text) }
            rect.card-body x=(-CARD_HALF_WIDTH) width=(CARD_WIDTH) height=(CARD_HEIGHT) rx="9" {}
            rect x=(10 - CARD_HALF_WIDTH) y="10" width="28" height="28" rx="7"
                fill=(get_activity_color(step.activity)) {}
            text.icon x=(24 - CARD_HALF_WIDTH) y="29" { (step.activity.map_or("·".into(), get_activity_icon)) }
            text.card-title x=(text_x) y=(if summary.is_empty() { 28 } else { 21 }) {
                (title.text)
                @if alias_columns >= MIN_ALIAS_COLUMNS { tspan.alias { (truncate_text(&aliases, alias_columns).text) } }
            }
            text.summary x=(text_x) y="37" { (truncate_text(&summary, MAX_SUMMARY_COLUMNS).text) }
            @if let Some(annotation) = annotation { (render_annotation(annotation)) }
        }
    };
    SvgFragment::new_centered(CARD_WIDTH, CARD_HEIGHT, svg)
}

fn describe_step<'a>(step: &'a Step) -> CardText<'a> {
    let (title, summary) = match step.activity {
        Some(activity) => (get_activity_label(activity), summarize_properties(step, activity)),
        None if !step.body.parts.is_empty() => ("steps", String::new()),
        None if step.activity_key.is_empty() => ("no activity", String::new()),
        None => (step.activity_key.as_str(), "unknown activity".into()),
    };
    CardText { title, summary }
}

/// Omits the name of the activity's first property, unless the summary would then start with a bare number.
fn summarize_properties(step: &Step, activity: &ActivityInfo) -> String {
    let summaries = &step.body.summaries;
    let starts_with_number = summaries
        .first()
        .is_some_and(|first| first.value.parse::<f64>().is_ok());
    let implicit_name = match &activity.properties {
        Kind::Record { fields } if !starts_with_number => fields.first().map(|field| field.name.as_str()),
        _ => None,
    };
    format_summaries(summaries, implicit_name)
}

/// Formats the step's `id` and `as` as ` #id → variable`.
fn format_aliases(step: &Step) -> String {
    let mut aliases = String::new();
    if let Some(id) = &step.id {
        aliases += &format!(" #{id}");
    }
    if let Some(variable) = &step.result_variable {
        aliases += &format!(" → {variable}");
    }
    aliases
}

/// Renders the state's symbol at the card's top right corner, and the note and countdown on its bottom edge.
fn render_annotation(annotation: &StepAnnotation) -> Markup {
    let (max_note_columns, countdown_columns) = match annotation.deadline {
        Some(_) => (MAX_NOTE_COLUMNS_WITH_COUNTDOWN, COUNTDOWN_COLUMNS),
        None => (MAX_NOTE_COLUMNS, 0),
    };
    let note = truncate_text(&annotation.note, max_note_columns);
    let column_count = note.column_count + countdown_columns;
    // A column of the note's font is 13/2 px wide.
    let note_width = 14 + 13 * column_count / 2;
    // The note is right-aligned, or centered if it is wider than the card.
    let note_right = (CARD_HALF_WIDTH - 8).max(note_width / 2);
    let symbol_x = CARD_HALF_WIDTH - 3;
    html! {
        circle.status-badge.pulsing[annotation.state == StepState::Running] cx=(symbol_x) cy="3" r="8" {}
        text.status-symbol x=(symbol_x) y="7" { (annotation.state.to_symbol()) }
        @if column_count > 0 {
            rect.status-badge x=(note_right - note_width) y=(CARD_HEIGHT - 7) width=(note_width) height="16" rx="8" {}
            text.status-note x=(note_right - note_width / 2) y=(CARD_HEIGHT + 5) {
                (note.text)
                @if let Some(deadline) = annotation.deadline {
                    @if note.column_count > 0 { " · " }
                    tspan data-countdown=(format!("{deadline:.3}")) {}
                }
            }
        }
    }
}
