//! The handlers that create and end sessions.

use super::login_page::{create_login_challenge, render_login_page};
use super::session::{TlsConnection, authenticate_request, create_removal_cookie, create_session_cookie};
use axum::Form;
use axum::extract::{Path, State};
use axum::http::header::SET_COOKIE;
use axum::http::{Extensions, HeaderMap, Method};
use axum::response::{Html, IntoResponse, Redirect, Response};
use cookie::Cookie;
use wend_service::Authenticator;

#[derive(Default, serde::Deserialize)]
#[serde(default)]
pub struct LoginForm {
    token: String,
    #[serde(rename = "next")]
    return_path: String,
}

/// Generates the path of a single-use login link, and invalidates any previous link.
///
/// # Errors
/// The operating system's random number generator fails.
pub fn generate_login_path(authenticator: &Authenticator) -> std::io::Result<String> {
    Ok(format!("/login/{}", authenticator.generate_login_code()?))
}

pub async fn show_login_page() -> Html<String> {
    render_login_page("/", None)
}

pub async fn redeem_login_link(
    State(authenticator): State<Authenticator>,
    Path(code): Path<String>,
    method: Method,
    headers: HeaderMap,
    extensions: Extensions,
) -> Response {
    // A HEAD request, such as a link checker sends, must not redeem the code.
    if method == Method::GET
        && let Ok(service) = authenticator.redeem_login_code(&code)
    {
        let cookie = create_session_cookie(&authenticator, &service, get_tls_connection(&extensions));
        return redirect_with_cookie("/", &cookie);
    }
    if authenticate_request(&authenticator, &headers).is_some() {
        return Redirect::to("/").into_response();
    }
    create_login_challenge(
        "/",
        Some("The login link has already been used, or expired after one hour."),
    )
}

pub async fn submit_token(
    State(authenticator): State<Authenticator>,
    extensions: Extensions,
    Form(LoginForm { token, return_path }): Form<LoginForm>,
) -> Response {
    let Ok(service) = authenticator.authenticate_token(token.trim()) else {
        return create_login_challenge(&return_path, Some("The token does not match this server's token."));
    };
    let cookie = create_session_cookie(&authenticator, &service, get_tls_connection(&extensions));
    let location = if is_local_path(&return_path) { &return_path } else { "/" };
    redirect_with_cookie(location, &cookie)
}

pub async fn end_session(State(authenticator): State<Authenticator>, extensions: Extensions) -> Response {
    let cookie = create_removal_cookie(&authenticator, get_tls_connection(&extensions));
    redirect_with_cookie("/login", &cookie)
}

fn get_tls_connection(extensions: &Extensions) -> Option<TlsConnection> {
    extensions.get().copied()
}

fn redirect_with_cookie(location: &str, cookie: &Cookie) -> Response {
    ([(SET_COOKIE, cookie.to_string())], Redirect::to(location)).into_response()
}

/// Whether a browser resolves `path` on the current origin. Browsers treat `\` as `/`, and strip tabs and newlines.
fn is_local_path(path: &str) -> bool {
    let has_safe_characters = path.bytes().all(|byte| byte.is_ascii_graphic() && byte != b'\\');
    path.starts_with('/') && !path.starts_with("//") && has_safe_characters
}
