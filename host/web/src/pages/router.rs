//! The routes of the web UI, with their middleware and request size limits.

use super::{assets, designer, error, instances, login, plugins, response, schedules, security, session};
use super::{triggers, workflows};
use axum::Router;
use axum::extract::DefaultBodyLimit;
use axum::middleware::{from_fn, from_fn_with_state};
use axum::routing::{get, post};
use wend_engine::limits;
use wend_service::Authenticator;

const MAX_UNAUTHENTICATED_BODY_BYTES: usize = 8 << 10;
const MAX_FORM_BODY_BYTES: usize = 4 << 20;
/// The designer sends a whole source file as a JSON string, which escaping makes larger.
const MAX_DRAFT_BODY_BYTES: usize = 3 * limits::FILE_SIZE;

/// Creates the router for the web UI. It authenticates its own requests, and its fallback is an HTML error page.
pub fn create_router(authenticator: Authenticator) -> Router {
    let authentication = from_fn_with_state(authenticator.clone(), session::require_authentication);
    let authenticated_router = create_monitoring_router()
        .merge(create_designer_router())
        .fallback(error::show_not_found_page)
        .layer(authentication);
    create_public_router(authenticator)
        .merge(authenticated_router)
        .layer(from_fn(response::handle_conditional_request))
        .layer(from_fn(security::enforce_security_policy))
}

fn create_public_router(authenticator: Authenticator) -> Router {
    Router::new()
        .route("/assets/{name}", get(assets::serve_asset))
        .route("/login", get(login::show_login_page).post(login::submit_token))
        .route("/login/{code}", get(login::redeem_login_link))
        .route("/logout", post(login::end_session))
        .layer(DefaultBodyLimit::max(MAX_UNAUTHENTICATED_BODY_BYTES))
        .with_state(authenticator)
}

fn create_monitoring_router() -> Router {
    Router::new()
        .route("/", get(instances::list_instances))
        .route("/instances", get(instances::list_instances))
        .route("/instances/{id}", get(instances::show_instance))
        .route("/instances/{id}/output", get(instances::download_output))
        .route("/instances/{id}/{action}", post(instances::perform_action))
        .route("/workflows", get(workflows::list_workflows))
        .route("/workflows/{name}", get(workflows::show_workflow))
        .route("/workflows/{name}/start", post(workflows::start_instance))
        .route("/workflows/{name}/restore", post(workflows::restore_version))
        .route("/schedules", get(schedules::list_schedules))
        .route("/schedules/{name}", get(schedules::show_schedule))
        .route("/schedules/{name}/upcoming", get(schedules::list_upcoming_runs))
        .route("/schedules/{name}/{action}", post(schedules::perform_action))
        .route("/triggers", get(triggers::list_triggers))
        .route("/triggers/{name}", get(triggers::show_trigger))
        .route("/plugins", get(plugins::list_plugins))
        .route("/plugins/{name}", get(plugins::show_plugin))
        .layer(DefaultBodyLimit::max(MAX_FORM_BODY_BYTES))
}

fn create_designer_router() -> Router {
    Router::new()
        .route("/design", get(designer::show_designer))
        .route("/design/edit", post(designer::edit_draft))
        .route("/design/deploy", post(designer::deploy_draft))
        .layer(DefaultBodyLimit::max(MAX_DRAFT_BODY_BYTES))
}
