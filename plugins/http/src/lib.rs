//! The `http` task. It is an ordinary plugin, and uses only the SDK's public interface.

mod json_body;

use serde_json::Map;
use wend_sdk::http::{INVALID, Request, Response, request};
use wend_sdk::prelude::*;

type Fields = Map<String, Json>;

/// Sends an HTTP request. The result is `{status, headers, body}`, with a JSON body parsed.
///
/// A status of 400 or more is a fault such as `http.503`, with the response as its data.
#[task(
    icon = "⇄",
    colour = "#2563eb",
    ignores_key_when = [{"method": ["GET", "HEAD"]}, {"method": [null], "body": [null], "form": [null]}]
)]
fn http(
    /// The request URL. Values interpolated after its start are percent-encoded.
    #[property(url, secret)]
    url: String,
    /// The method. The default is `POST` if there is a `body` or a `form`, and otherwise `GET`.
    method: Option<String>,
    /// The request headers. A list repeats a header, and `null` omits it.
    #[property(secret, uncompared)]
    headers: Option<Fields>,
    /// The query parameters to append. A list repeats a parameter, and `null` omits it.
    #[property(secret)]
    query: Option<Fields>,
    /// A string is sent as text, and anything else as JSON, or as a form if `Content-Type` says so.
    /// If `Content-Type` is JSON, values interpolated into a string are escaped.
    #[property(secret, content_type_from = "headers")]
    body: Option<Json>,
    /// The fields to send as a form, instead of a `body`.
    #[property(secret)]
    form: Option<Fields>,
    /// `{bearer: TOKEN}`, or `{username: NAME, password: PASSWORD}`.
    #[property(secret, uncompared)]
    auth: Option<Auth>,
    /// The timeout of the whole exchange, including redirects.
    #[property(default = "30s", uncompared)]
    timeout: Duration,
    /// The `Idempotency-Key` to send in place of the step's own, or `false` to send none.
    #[property(replaces_key)]
    idempotency_key: Option<Json>,
    /// The maximum number of redirects to follow. With 0, a redirect is the result.
    #[property(default = 10, maximum = 50, uncompared)]
    redirects: u32,
    attempt: &Attempt,
) -> Result<Response> {
    let default_method = if body.is_some() || form.is_some() {
        "POST"
    } else {
        "GET"
    };
    let method = method.as_deref().unwrap_or(default_method);
    let mut request = request(method, url).timeout(timeout).redirects(redirects);
    for (name, value) in flatten_fields("headers", headers)? {
        request = request.header(&name, value);
    }
    for (name, value) in flatten_fields("query", query)? {
        request = request.query(&name, value);
    }
    request = match idempotency_key {
        None | Some(Json::Bool(true)) => request.idempotent(attempt),
        Some(Json::Bool(false)) => request,
        Some(key) => request.default_header("idempotency-key", format_scalar("idempotency-key", key)?),
    };
    let request = with_auth(request, auth)?;
    with_body(request, body, form)?.send()
}

#[data]
#[serde(deny_unknown_fields)]
struct Auth {
    bearer: Option<String>,
    username: Option<String>,
    password: Option<String>,
}

fn with_auth(request: Request, auth: Option<Auth>) -> Result<Request> {
    match auth {
        None => Ok(request),
        Some(_) if request.header_value("authorization").is_some() => {
            Err(create_invalid_fault("set `auth` or an Authorization header, not both"))
        }
        Some(Auth {
            bearer: Some(token),
            username: None,
            password: None,
        }) => Ok(request.bearer(&token)),
        Some(Auth {
            bearer: None,
            username: Some(name),
            password,
        }) => Ok(request.basic(&name, &password.unwrap_or_default())),
        Some(_) => Err(create_invalid_fault(
            "`auth` must be `{bearer: TOKEN}`, or `{username: NAME, password: PASSWORD}`",
        )),
    }
}

fn with_body(request: Request, body: Option<Json>, form: Option<Fields>) -> Result<Request> {
    let content_type = request
        .header_value("content-type")
        .unwrap_or_default()
        .to_ascii_lowercase();
    Ok(match (body, form) {
        (None, None) => request,
        (Some(_), Some(_)) => return Err(create_invalid_fault("set `body` or `form`, not both")),
        (None, form) => request.form(flatten_fields("form", form)?),
        (Some(Json::Object(form)), None) if content_type.starts_with("application/x-www-form-urlencoded") => {
            request.form(flatten_fields("body", Some(form))?)
        }
        (Some(Json::String(body)), None) => {
            json_body::validate_text_body(&content_type, &body)?;
            request.text(body)
        }
        (Some(body), None) => request.json(&body),
    })
}

/// Converts the map `fields` of `property` to ordered name and value pairs.
fn flatten_fields(property: &str, fields: Option<Fields>) -> Result<Vec<(String, String)>> {
    let mut pairs = Vec::new();
    for (name, value) in fields.unwrap_or_default() {
        let values = match value {
            Json::Array(values) => values,
            scalar => vec![scalar],
        };
        for value in values.into_iter().filter(|value| !value.is_null()) {
            pairs.push((name.clone(), format_scalar(&format!("{property}/{name}"), value)?));
        }
    }
    Ok(pairs)
}

fn format_scalar(property: &str, value: Json) -> Result<String> {
    match value {
        Json::String(text) => Ok(text),
        Json::Array(_) | Json::Object(_) => Err(create_invalid_fault(&format!(
            "`{property}` must be text, a number or a boolean"
        ))),
        scalar => Ok(scalar.to_string()),
    }
}

fn create_invalid_fault(cause: &str) -> Fault {
    Fault::permanent(INVALID, cause)
}

plugin!(http; http = ["*"]);
