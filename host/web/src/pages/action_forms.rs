//! Buttons that post an action, either directly or after a confirmation dialog.

use super::components::render_inline_text;
use maud::{Markup, html};

#[derive(Clone, Copy, PartialEq)]
pub enum ButtonStyle {
    Default,
    Primary,
    Danger,
}

pub struct ActionButton<'a> {
    /// The URL that the form posts to.
    pub url: String,
    /// Also part of the element's id, so it must be unique on its page.
    pub label: &'a str,
    pub style: ButtonStyle,
}

impl ActionButton<'_> {
    /// Renders a button that posts when it is clicked.
    pub fn render_form(&self) -> Markup {
        html! {
            form id={ "action:" (self.label) } method="post" action=(self.url) data-async-submit {
                button class=[self.get_css_class()] { (self.label) }
            }
        }
    }

    /// Renders a button that opens a dialog with `description` and `fields`. Confirming the dialog posts the fields.
    pub fn render_dialog(&self, description: &str, fields: Markup) -> Markup {
        html! {
            div id={ "dialog:" (self.label) } {
                button type="button" class=[self.get_css_class()] data-open-dialog { (self.label) "…" }
                dialog aria-label=(self.label) {
                    form method="post" action=(self.url) data-async-submit {
                        h2 { (self.label) }
                        p.muted { (render_inline_text(description)) }
                        (fields)
                        p.error role="alert" {}
                        .actions {
                            button type="button" data-close-dialog { "Back" }
                            button.primary.danger[self.style == ButtonStyle::Danger] { (self.label) }
                        }
                    }
                }
            }
        }
    }

    fn get_css_class(&self) -> Option<&'static str> {
        match self.style {
            ButtonStyle::Default => None,
            ButtonStyle::Primary => Some("primary"),
            ButtonStyle::Danger => Some("danger"),
        }
    }
}
