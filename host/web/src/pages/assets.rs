//! The scripts, stylesheets and icon, which are embedded in the binary.

use super::response::create_etag_response;
use axum::extract::Path;
use axum::http::{StatusCode, header::CACHE_CONTROL};
use axum::response::{IntoResponse, Response};

struct Asset {
    name: &'static str,
    content: &'static str,
}

macro_rules! include_asset {
    ($name:literal) => {
        Asset {
            name: $name,
            content: include_str!(concat!("assets/", $name)),
        }
    };
}

const ASSETS: &[Asset] = &[
    Asset {
        name: "diagram.css",
        content: crate::diagram::STYLESHEET,
    },
    include_asset!("base.css"),
    include_asset!("canvas.css"),
    include_asset!("designer.css"),
    include_asset!("pages.css"),
    include_asset!("icon.svg"),
    include_asset!("canvas.js"),
    include_asset!("designer.js"),
    include_asset!("dom.js"),
    include_asset!("draft.js"),
    include_asset!("drag_drop.js"),
    include_asset!("forms.js"),
    include_asset!("page.js"),
    include_asset!("patch.js"),
    include_asset!("polling.js"),
    include_asset!("source_editor.js"),
    include_asset!("timestamps.js"),
    include_asset!("toast.js"),
];

pub async fn serve_asset(Path(name): Path<String>) -> Response {
    let Some(asset) = ASSETS.iter().find(|asset| asset.name == name) else {
        return StatusCode::NOT_FOUND.into_response();
    };
    let content_type = match name.rsplit('.').next() {
        Some("css") => "text/css; charset=utf-8",
        Some("js") => "text/javascript; charset=utf-8",
        _ => "image/svg+xml",
    };
    let response = create_etag_response(content_type, asset.content);
    ([(CACHE_CONTROL, "no-cache")], response).into_response()
}
