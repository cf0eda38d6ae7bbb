//! The session cookie, and the middleware that authenticates requests.

use super::login_page::create_login_challenge;
use axum::extract::{Request, State};
use axum::http::header::{AUTHORIZATION, COOKIE};
use axum::http::{HeaderMap, StatusCode};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use cookie::{Cookie, SameSite, time::Duration};
use wend_service::{Authenticator, SESSION_LIFETIME, Service};

/// A request extension that the server inserts if the connection uses TLS.
#[derive(Clone, Copy)]
pub struct TlsConnection;

/// Middleware that inserts the authenticated [`Service`] into the request's extensions, or responds with status 401.
pub async fn require_authentication(
    State(authenticator): State<Authenticator>,
    mut request: Request,
    next: Next,
) -> Response {
    if let Some(service) = authenticate_request(&authenticator, request.headers()) {
        request.extensions_mut().insert(service);
        return next.run(request).await;
    }
    if !request.method().is_safe() {
        let message = "You are signed out. Reload the page to sign in.";
        return (StatusCode::UNAUTHORIZED, message).into_response();
    }
    let return_path = request.uri().path_and_query().map_or("/", |path| path.as_str());
    create_login_challenge(return_path, None)
}

/// Authenticates the bearer token in `headers`, or else any of its session cookies.
pub fn authenticate_request(authenticator: &Authenticator, headers: &HeaderMap) -> Option<Service> {
    if let Some(authorization) = headers.get(AUTHORIZATION)
        && let Ok(credentials) = authorization.to_str()
        && let Ok(service) = authenticator.authenticate_bearer(credentials)
    {
        return Some(service);
    }
    let cookie_name = get_cookie_name(authenticator);
    for header in headers.get_all(COOKIE) {
        // Another application on the same host can set a cookie that is not UTF-8, or one with the same name.
        for cookie in Cookie::split_parse(String::from_utf8_lossy(header.as_bytes())).flatten() {
            if cookie.name() == cookie_name
                && let Ok(service) = authenticator.authenticate_session(cookie.value())
            {
                return Some(service);
            }
        }
    }
    None
}

/// Creates the cookie for a new session of `service`.
pub fn create_session_cookie(
    authenticator: &Authenticator,
    service: &Service,
    tls: Option<TlsConnection>,
) -> Cookie<'static> {
    let mut cookie = create_removal_cookie(authenticator, tls);
    cookie.set_value(authenticator.create_session(service));
    cookie.set_max_age(Duration::seconds_f64(SESSION_LIFETIME.as_secs_f64()));
    cookie
}

/// Creates the expired cookie that deletes the session cookie from a browser.
pub fn create_removal_cookie(authenticator: &Authenticator, tls: Option<TlsConnection>) -> Cookie<'static> {
    Cookie::build(get_cookie_name(authenticator))
        .path("/")
        .max_age(Duration::ZERO)
        .http_only(true)
        .same_site(SameSite::Lax)
        .secure(tls.is_some())
        .build()
}

/// The name depends on the server's token, because all ports of a host share their cookies.
fn get_cookie_name(authenticator: &Authenticator) -> String {
    format!("wend-{}", authenticator.derive_session_namespace())
}
