//! Serves the web UI of an in-process host.

use axum::{Extension, Router};
use reqwest::{Method, RequestBuilder, redirect::Policy};
use wend_host::{Builder, Host, Json, MemoryStore, Start, json};
use wend_service::{Authenticator, Token};
use wend_tests::{Client, HttpResponse, TOKEN, create_host_builder};
use wend_web::pages::{self, TlsConnection};

/// A workflow named `waiting` whose instances wait for a message on the queue `approvals`.
pub const WAITING_WORKFLOW: &str = "{name: waiting, do: {receive: approvals}}";

pub struct WebHarness {
    pub host: Host,
    /// Sends the bearer token `TOKEN`, and does not follow redirects.
    pub client: Client,
    pub login_path: String,
}

impl WebHarness {
    pub async fn start_default_server() -> Self {
        Self::start_server_with_builder(create_host_builder(), TOKEN).await
    }

    pub async fn start_server_with_builder(builder: Builder, token: &str) -> Self {
        Self::start_server(builder, token, |router| router).await
    }

    /// Marks every request as received over TLS, as the server does for a TLS listener.
    pub async fn start_with_tls_extension() -> Self {
        let add_extension = |router: Router| router.layer(Extension(TlsConnection));
        Self::start_server(create_host_builder(), TOKEN, add_extension).await
    }

    async fn start_server(builder: Builder, token: &str, wrap_router: fn(Router) -> Router) -> Self {
        let host = builder.pooled(MemoryStore::default()).unwrap();
        let authenticator = Authenticator::new(host.clone(), Token::new(token));
        let login_path = pages::generate_login_path(&authenticator).unwrap();
        let router = wrap_router(pages::create_router(authenticator));
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let client = Client {
            url: format!("http://{}", listener.local_addr().unwrap()),
            http: Client::builder().redirect(Policy::none()).build().unwrap(),
        };
        tokio::spawn(async { axum::serve(listener, router).await });
        Self {
            host,
            client,
            login_path,
        }
    }

    pub fn build_anonymous_request(&self, method: Method, path: &str) -> RequestBuilder {
        self.client.http.request(method, format!("{}{path}", self.client.url))
    }

    /// Requests the login link, without credentials.
    pub async fn open_login_link(&self) -> HttpResponse {
        send_request(self.build_anonymous_request(Method::GET, &self.login_path)).await
    }

    /// Returns the HTML at `path`, and asserts that the status is 2xx.
    pub async fn fetch_page(&self, path: &str) -> String {
        self.client.get(path).await.expect_success().as_str().unwrap().into()
    }

    pub async fn submit_form(&self, path: &str, fields: &str) -> HttpResponse {
        send_request(with_form_body(self.client.build_request(Method::POST, path), fields)).await
    }

    /// Deploys `source`, and starts the instance `id` with an empty input.
    pub async fn start_instance(&self, id: &str, source: &str) {
        let workflow = self.host.deploy("test.yaml", source).await.unwrap();
        let start = Start::new().id(id).input(json!({}));
        self.host.start_version(&workflow, start).await.unwrap();
    }

    /// Posts `body` to `/design/edit`. Returns the draft's view, or the error message if the status is 400.
    pub async fn post_draft(&self, body: Json) -> Result<Json, String> {
        let request = self.client.build_request(Method::POST, "/design/edit");
        let request = request.header("content-type", "application/json");
        let response = send_request(request.body(body.to_string())).await;
        if response.status == 400 {
            return Err(get_body_text(&response).into());
        }
        Ok(response.expect_success())
    }

    pub async fn render_draft(&self, source: &str) -> Json {
        self.post_draft(json!({"source": source})).await.unwrap()
    }

    /// Returns `source` after `edit`, or the error message if the designer rejects `edit`.
    pub async fn apply_edit(&self, source: &str, edit: &Json) -> Result<String, String> {
        let view = self.post_draft(json!({"source": source, "edit": edit})).await?;
        Ok(view["source"].as_str().unwrap().into())
    }
}

pub async fn send_request(request: RequestBuilder) -> HttpResponse {
    HttpResponse::fetch_response(request).await.unwrap()
}

pub fn with_form_body(request: RequestBuilder, fields: &str) -> RequestBuilder {
    let request = request.header("content-type", "application/x-www-form-urlencoded");
    request.body(fields.to_owned())
}

pub fn get_body_text(response: &HttpResponse) -> &str {
    response.body.as_str().unwrap_or_default()
}

pub fn get_header<'r>(response: &'r HttpResponse, name: &str) -> &'r str {
    let value = response.headers.get(name);
    value
        .unwrap_or_else(|| panic!("no `{name}` header in {response:?}"))
        .to_str()
        .unwrap()
}

/// Returns the `name=value` pair of the cookie that `response` sets.
pub fn get_cookie_pair(response: &HttpResponse) -> String {
    get_header(response, "set-cookie").split(';').next().unwrap().into()
}

/// Returns the value of every attribute `name` in `html`, without unescaping.
pub fn list_attribute_values<'a>(html: &'a str, name: &str) -> Vec<&'a str> {
    let attribute_start = format!(" {name}=\"");
    let suffixes = html.split(&attribute_start).skip(1);
    suffixes.map(|suffix| suffix.split_once('"').unwrap().0).collect()
}

/// Returns the remaining attributes and the content of the card for `step_path`.
pub fn find_card<'a>(html: &'a str, step_path: &str) -> &'a str {
    let Some((_, suffix)) = html.split_once(&format!("data-step=\"{step_path}\"")) else {
        panic!("the diagram has no card for {step_path}");
    };
    suffix.split_once("</g>").unwrap().0
}

pub fn get_card_state<'a>(html: &'a str, step_path: &str) -> Option<&'a str> {
    let states = list_attribute_values(find_card(html, step_path), "data-state");
    states.first().copied()
}
