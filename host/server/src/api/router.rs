//! Assembles the API's router and its OpenAPI document.

use super::extract::authentication::Authenticated;
use super::extract::body_budget::create_body_budget;
use super::state::ApiState;
use super::{handlers, openapi};
use crate::responses::Problem;
use axum::Router;
use axum::http::header::CONTENT_TYPE;
use axum::http::{Method, StatusCode, Uri};
use axum::routing::{any, get};
use bytes::Bytes;
use std::sync::Arc;
use tokio::sync::watch;
use wend_service::Authenticator;

/// Creates the router for `/v1`, `/metrics`, `/healthz` and `/openapi.json`. Every `?wait` ends when `shutdown` becomes
/// `true`.
pub fn create_router(authenticator: Authenticator, shutdown: watch::Receiver<bool>) -> Router {
    let (router, document) = openapi::generate_document(handlers::create_routes);
    let document = Bytes::from(serde_json::to_vec(&document).expect("the OpenAPI document has only string keys"));
    let get_document = move |_: Authenticated| std::future::ready(([(CONTENT_TYPE, "application/json")], document));
    let state = ApiState {
        authenticator,
        shutdown,
        body_budget: create_body_budget(),
    };
    router
        .route("/openapi.json", get(get_document))
        .method_not_allowed_fallback(reject_method)
        .route("/v1/{*rest}", any(reject_unknown_path))
        .with_state(Arc::new(state))
}

async fn reject_unknown_path(_: Authenticated, uri: Uri) -> Problem {
    let detail = format!("no route matches {}; /openapi.json lists the routes", uri.path());
    Problem::new(StatusCode::NOT_FOUND, detail)
}

async fn reject_method(method: Method, uri: Uri) -> Problem {
    let detail = format!("the method {method} is not allowed for {}", uri.path());
    Problem::new(StatusCode::METHOD_NOT_ALLOWED, detail)
}
