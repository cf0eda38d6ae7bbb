//! The login form.

use super::layout::{render_brand_link, render_document};
use axum::http::StatusCode;
use axum::http::header::WWW_AUTHENTICATE;
use axum::response::{Html, IntoResponse, Response};
use maud::html;

/// Creates a response with status 401 whose body is the login form.
pub fn create_login_challenge(return_path: &str, error_message: Option<&str>) -> Response {
    let page = render_login_page(return_path, error_message);
    (StatusCode::UNAUTHORIZED, [(WWW_AUTHENTICATE, "Bearer")], page).into_response()
}

/// After a successful login, the browser is redirected to `return_path`.
pub fn render_login_page(return_path: &str, error_message: Option<&str>) -> Html<String> {
    let body = html! {
        main.sign-in {
            form.panel method="post" action="/login" {
                (render_brand_link())
                h1 { "Sign in" }
                p.muted { "Open the link that " code { "wend serve" } " printed, or paste the server's token." }
                input type="hidden" name="next" value=(return_path);
                .field {
                    label for="token" { "Token" }
                    input #token type="password" name="token" required autofocus autocomplete="current-password";
                    p.hint {
                        "The value of " code { "WEND_TOKEN" } ", or else of the file " code { "token" }
                        " in the data directory."
                    }
                }
                p.error role="alert" { (error_message.unwrap_or_default()) }
                button.primary { "Sign in" }
            }
        }
    };
    Html(render_document("Sign in", body).into_string())
}
