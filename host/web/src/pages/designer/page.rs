//! The designer's page. `draft.js` fills its diagram, inspector and problem list.

use crate::diagram::get_activity_label;
use crate::draft::DropConstraint;
use crate::pages::components::{render_activity_badge, render_canvas};
use crate::pages::error::PageResult;
use crate::pages::layout::{Page, Section};
use crate::pages::workflows::parse_version;
use axum::Extension;
use axum::extract::Query;
use maud::{Markup, html};
use wend_engine::{Plugins, json};
use wend_sdk::descriptor::ActivityInfo;
use wend_service::Service;

const NEW_WORKFLOW_SOURCE: &str = "name: untitled\ndo: []\n";

/// Selects the source that the draft starts from. Without `workflow`, the draft is a new workflow.
#[derive(serde::Deserialize)]
pub struct DesignerQuery {
    workflow: Option<String>,
    version: Option<String>,
}

pub async fn show_designer(Extension(service): Extension<Service>, Query(query): Query<DesignerQuery>) -> PageResult {
    // The source is embedded as a JSON string, because the HTML parser normalizes line endings.
    let source_json = match &query.workflow {
        Some(name) => {
            let version = parse_version(query.version.as_deref())?;
            let workflow = service.get_version(name, version).await?;
            json::quote_string(&workflow.definition.report.source)
        }
        None => json::quote_string(NEW_WORKFLOW_SOURCE),
    };
    let inventory = service.list_plugins().await?;
    let content = html! {
        header.heading {
            h1 { "Design " span #title .muted {} }
            .actions {
                button #undo type="button" disabled title="Ctrl+Z" { "Undo" }
                button #redo type="button" disabled title="Ctrl+Shift+Z" { "Redo" }
                button #reset type="button" disabled { "Reset" }
                button #download type="button" { "Download" }
                button #deploy .primary type="button" disabled { "Deploy" }
            }
        }
        (render_palette(&inventory.plugins))
        section.panel.diagram-panel {
            (render_canvas(Markup::default()))
            #problems aria-live="polite" {}
        }
        section #inspector .panel aria-label="Properties" {}
        section.panel.source-panel {
            h2 { label for="source" { "YAML" } }
            .editor {
                #line-highlight {}
                pre #gutter aria-hidden="true" {}
                textarea #source wrap="off" spellcheck="false" autocapitalize="off" data-source=(source_json) {}
            }
        }
    };
    Ok(Page::new(Some(Section::Design), "Design", content))
}

fn render_palette(plugins: &Plugins) -> Markup {
    let (components, native_plugins): (Vec<_>, Vec<_>) = plugins.iter().partition(|plugin| plugin.digest().is_some());
    html! {
        section #palette .panel aria-label="Activities" {
            input #search type="search" placeholder="Find an activity" aria-label="Find an activity" autocomplete="off";
            .scrollable {
                @for (title, group) in [("Plugins", components), ("Built in", native_plugins)] {
                    div role="group" aria-label=(title) {
                        h3 { (title) }
                        @for descriptor in group.iter().map(|plugin| plugin.descriptor()) {
                            @for activity in &descriptor.activities {
                                (render_palette_button(activity, &descriptor.name, plugins))
                            }
                        }
                    }
                }
            }
        }
    }
}

/// If several of `plugins` have an activity of the same name, the button uses the name `plugin_name/activity`.
fn render_palette_button(activity: &ActivityInfo, plugin_name: &str, plugins: &Plugins) -> Markup {
    let is_ambiguous = plugins.find(&activity.name).count() > 1;
    let qualified_name = is_ambiguous.then(|| format!("{plugin_name}/{}", activity.name));
    let activity_key = qualified_name.as_deref().unwrap_or(&activity.name);
    let label = qualified_name.as_deref().unwrap_or(get_activity_label(activity));
    let violations = DropConstraint::format_attribute(&DropConstraint::list_violated_by_activity(activity));
    html! {
        button type="button" data-activity=(activity_key) data-violations=(violations)
            title=(activity.doc.replace('`', "")) {
            (render_activity_badge(activity)) (label)
        }
    }
}
