//! The property form for the selection, generated from the activity's descriptor. Each field is named by its path.

use crate::diagram::get_activity_label;
use crate::draft::{find_node, list_step_fields, list_workflow_fields};
use crate::outline::{Step, list_entries};
use crate::pages::components::{render_activity_badge, render_inline_text, render_paragraphs};
use crate::pages::form_field::FormField;
use maud::{Markup, Render, html};
use wend_engine::definition::yaml::Node;
use wend_engine::definition::{StepResolver, join_path};
use wend_sdk::descriptor::{Field, Kind};

/// The number of entries of one list or map that have a form.
const MAX_LISTED_ENTRIES: usize = 200;

pub fn render_workflow_inspector(root: &Node, problem_banners: Markup) -> Markup {
    html! {
        h2 { "Workflow" }
        #form .padded.scrollable {
            (problem_banners)
            p.hint {
                "Drag an activity into the diagram, or click it and select a drop target with the arrow keys and "
                kbd { "Enter" } ". On a step, " kbd { "M" } " moves it and " kbd { "Delete" } " deletes it."
            }
            (render_record(&list_workflow_fields(), "", |name| root.get(name)))
        }
    }
}

pub fn render_step_inspector(root: &Node, resolver: StepResolver, step: &Step, problem_banners: Markup) -> Markup {
    html! {
        h2 {
            @match step.activity {
                Some(activity) => { (render_activity_badge(activity)) (get_activity_label(activity)) },
                None => "Step",
            }
            .actions {
                button.subtle type="button" data-select-step="" { "Workflow" }
                button.subtle type="button" data-move-step=(step.path) { "Move" }
                button.subtle.danger type="button" data-remove-path=(step.path) { "Delete" }
            }
        }
        .padded.scrollable id={ "form:" (step.path) } {
            div { (problem_banners) }
            @if let Some(fields) = render_step_fields(root, resolver, &step.path) { (fields) }
        }
    }
}

/// Returns `None` if the step at `step_path` has no known activity.
fn render_step_fields(root: &Node, resolver: StepResolver, step_path: &str) -> Option<Markup> {
    let step_node = find_node(root, resolver, step_path)?;
    let resolved = resolver.resolve_step(step_node, step_path)?;
    let activity = resolved.activity?;
    let activity_path = format!("{step_path}/{}", activity.name);
    let properties = match &activity.properties {
        Kind::Record { fields } => render_record(fields, &activity_path, |name| resolved.get_property(name)),
        kind => {
            let field = Field {
                name: "names".into(),
                ..Field::default()
            };
            render_property(&field, kind, &activity_path, Some(&resolved.pair.value))
        }
    };
    let first_paragraph = activity.doc.split("\n\n").next().unwrap_or_default();
    Some(html! {
        .hint { (render_paragraphs(first_paragraph)) }
        (properties)
        p.hint { "A value can be an expression, such as " code { "${input.id}" } "." }
        fieldset {
            legend { "Step settings" }
            (render_record(&list_step_fields(), step_path, |name| step_node.get(name)))
        }
    })
}

fn render_record<'n>(fields: &[Field], path: &str, get_value: impl Fn(&str) -> Option<&'n Node>) -> Markup {
    html! {
        @for field in fields {
            (render_property(field, &field.holds, &join_path(path, &field.name), get_value(&field.name)))
        }
    }
}

/// Renders the controls for the `value` of `kind` at `path`. `field` provides the name, description and default.
fn render_property(field: &Field, kind: &Kind, path: &str, value: Option<&Node>) -> Markup {
    match kind {
        Kind::Value { schema } => {
            let form_field = FormField {
                default: field.default.as_ref(),
                is_required: field.required && field.default.is_none(),
                value,
                allows_expression: true,
                ..FormField::new(path, &field.name, &field.doc, schema)
            };
            form_field.render()
        }
        // A required slot is edited only in the diagram.
        Kind::Steps if field.required => Markup::default(),
        Kind::Steps => render_optional_slot(field, path, value),
        Kind::Record { fields } => render_record(fields, path, |name| value?.get(name)),
        Kind::List { item } | Kind::Map { item, .. } => render_collection(field, kind, item, path, value),
    }
}

fn render_optional_slot(field: &Field, path: &str, value: Option<&Node>) -> Markup {
    html! {
        .field {
            .space-between {
                strong { (field.name) " " span.type { "steps" } }
                @if value.is_some() {
                    (render_remove_button(path, &field.name))
                } @else {
                    button.subtle type="button" data-extend-path=(path) aria-label={ "Add " (field.name) } { "Add" }
                }
            }
            p.hint { (render_inline_text(&field.doc)) }
        }
    }
}

/// Renders the entries of the list or map `value`, and a form that adds an entry.
fn render_collection(field: &Field, kind: &Kind, item_kind: &Kind, path: &str, value: Option<&Node>) -> Markup {
    let is_map = matches!(kind, Kind::Map { .. });
    let entries = list_entries(value).into_iter().take(MAX_LISTED_ENTRIES);
    html! {
        fieldset id={ "entries:" (path) } {
            legend { (field.name) }
            p.hint { (render_inline_text(&field.doc)) }
            @for (index, (key, entry_value)) in entries.enumerate() {
                @let label = if is_map { key.to_string() } else { format!("{} {}", field.name, index + 1) };
                (render_entry(label, item_kind, &join_path(path, &key), entry_value))
            }
            form.space-between id={ "add:" (path) } data-extend-path=(path) {
                @if is_map {
                    input name="name" placeholder="New name" aria-label={ "New name in " (field.name) } required
                        autocomplete="off";
                }
                button aria-label={ "Add to " (field.name) } { "Add" }
            }
        }
    }
}

fn render_entry(label: String, kind: &Kind, path: &str, value: &Node) -> Markup {
    let field = Field {
        name: label,
        required: *kind == Kind::Steps,
        ..Field::default()
    };
    html! {
        .entry id={ "entry:" (path) } {
            (render_remove_button(path, &field.name))
            @if !matches!(kind, Kind::Value { .. }) { h3 { (field.name) } }
            (render_property(&field, kind, path, Some(value)))
        }
    }
}

fn render_remove_button(path: &str, label: &str) -> Markup {
    html! { button.subtle.danger type="button" data-remove-path=(path) aria-label={ "Remove " (label) } { "Remove" } }
}
