//! The HTML document and the navigation header that all pages share.

use super::response::create_etag_response;
use axum::response::{IntoResponse, Response};
use maud::{DOCTYPE, Markup, html};

/// An entry of the navigation header.
#[derive(Clone, Copy, PartialEq)]
pub enum Section {
    Instances,
    Workflows,
    Schedules,
    Triggers,
    Plugins,
    Design,
}

/// Each section with its label and its URL.
const NAVIGATION_LINKS: [(Section, &str, &str); 6] = [
    (Section::Instances, "Instances", "/"),
    (Section::Workflows, "Workflows", "/workflows"),
    (Section::Schedules, "Schedules", "/schedules"),
    (Section::Triggers, "Triggers", "/triggers"),
    (Section::Plugins, "Plugins", "/plugins"),
    (Section::Design, "Design", "/design"),
];

pub struct Page {
    section: Option<Section>,
    title: String,
    content: Markup,
    is_polled: bool,
}

impl Page {
    pub fn new(section: Option<Section>, title: &str, content: Markup) -> Self {
        Self {
            section,
            title: title.into(),
            content,
            is_polled: false,
        }
    }

    /// Makes `polling.js` reload the page periodically.
    pub fn with_polling(self) -> Self {
        Self {
            is_polled: true,
            ..self
        }
    }
}

impl IntoResponse for Page {
    fn into_response(self) -> Response {
        let is_designer = self.section == Some(Section::Design);
        let body = html! {
            a.skip-link href="#main" { "Skip to the content" }
            header.site-header {
                (render_brand_link())
                nav aria-label="Sections" {
                    @for (section, label, url) in NAVIGATION_LINKS {
                        a href=(url) aria-current=[(self.section == Some(section)).then_some("page")] { (label) }
                    }
                }
                span #connection role="status" {}
                form method="post" action="/logout" { button.subtle { "Sign out" } }
            }
            main #main .designer[is_designer] data-poll[self.is_polled] { (self.content) }
            #toast role="alert" {}
            script type="module" src="/assets/page.js" {}
            @if is_designer { script type="module" src="/assets/designer.js" {} }
        };
        let document = render_document(&self.title, body);
        create_etag_response("text/html; charset=utf-8", document.into_string())
    }
}

pub fn render_brand_link() -> Markup {
    html! { a.brand href="/" { img src="/assets/icon.svg" alt="" width="24" height="24"; "Wend" } }
}

pub fn render_document(title: &str, body: Markup) -> Markup {
    html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                title { (title) " · Wend" }
                link rel="icon" href="/assets/icon.svg";
                @for stylesheet in ["base", "pages", "diagram", "canvas", "designer"] {
                    link rel="stylesheet" href={ "/assets/" (stylesheet) ".css" };
                }
            }
            body { (body) }
        }
    }
}
