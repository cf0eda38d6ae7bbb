//! The login link, the token form and the session cookie.

use super::harness::{
    WAITING_WORKFLOW, WebHarness, get_body_text, get_cookie_pair, get_header, send_request, with_form_body,
};
use reqwest::Method;
use reqwest::header::HeaderValue;
use wend_host::{Duration, Status, Timestamp, VirtualClock};
use wend_tests::{HttpResponse, Server, TOKEN, create_host_builder};

const START_TIME: Timestamp = Timestamp(1_800_000_000_000_000);

/// Returns the status of `/` for a request whose only credential is `cookie`.
async fn fetch_status_with_cookie(harness: &WebHarness, cookie: impl AsRef<[u8]>) -> u16 {
    let cookie = HeaderValue::from_bytes(cookie.as_ref()).unwrap();
    let request = harness.build_anonymous_request(Method::GET, "/");
    send_request(request.header("cookie", cookie)).await.status
}

async fn submit_login_form(harness: &WebHarness, fields: &str) -> HttpResponse {
    let request = harness.build_anonymous_request(Method::POST, "/login");
    send_request(with_form_body(request, fields)).await
}

/// Returns the sorted attributes of the cookie that `response` sets.
fn list_cookie_attributes(response: &HttpResponse) -> Vec<&str> {
    let mut attributes: Vec<&str> = get_header(response, "set-cookie").split("; ").skip(1).collect();
    attributes.sort_unstable();
    attributes
}

#[tokio::test]
async fn unauthenticated_requests_are_rejected_on_every_private_route() {
    let harness = WebHarness::start_default_server().await;
    harness.start_instance("one", WAITING_WORKFLOW).await;
    let page_paths = "/ /instances /instances/one /instances/one/output /workflows /workflows/waiting /schedules \
                      /schedules/x /schedules/x/upcoming /triggers /triggers/x /plugins /plugins/std /design /missing";
    for path in page_paths.split(' ') {
        let request = harness.build_anonymous_request(Method::GET, path);
        let response = send_request(request.bearer_auth("wrong")).await;
        assert_eq!(response.status, 401, "{path}");
        assert!(get_body_text(&response).contains("Sign in"), "{path}: {response:?}");
    }
    let action_paths = "/instances/one/cancel /workflows/waiting/start /workflows/waiting/restore /schedules/x/run \
                        /design/edit /design/deploy";
    for path in action_paths.split(' ') {
        let request = with_form_body(harness.build_anonymous_request(Method::POST, path), "");
        assert_eq!(send_request(request).await.status, 401, "{path}");
    }
    assert_eq!(harness.host.status("one").unwrap(), Status::Waiting);
    assert_eq!(harness.client.get("/missing").await.status, 404);
}

#[tokio::test]
async fn login_link_creates_one_session() {
    let harness = WebHarness::start_default_server().await;
    for (method, path) in [(Method::GET, "/login/wrong"), (Method::HEAD, &harness.login_path)] {
        let response = send_request(harness.build_anonymous_request(method, path)).await;
        assert_eq!(response.status, 401, "{path}");
    }

    let first_response = harness.open_login_link().await;
    let set_cookie = get_header(&first_response, "set-cookie");
    assert!(set_cookie.contains("; HttpOnly"), "{set_cookie}");
    assert!(set_cookie.contains("; SameSite="), "{set_cookie}");
    assert!(!set_cookie.contains(TOKEN), "{set_cookie}");
    let cookies = format!("other=1; {}", get_cookie_pair(&first_response));
    assert_eq!(fetch_status_with_cookie(&harness, cookies).await, 200);

    let second_response = harness.open_login_link().await;
    assert_eq!(second_response.status, 401);
    assert!(!second_response.headers.contains_key("set-cookie"));
}

#[tokio::test]
async fn session_survives_restart_and_ends_at_token_change_or_expiry() {
    let clock = VirtualClock::at(START_TIME);
    let start_host = async |token| {
        let builder = create_host_builder().clock(clock.clone());
        WebHarness::start_server_with_builder(builder, token).await
    };
    let original = start_host(TOKEN).await;
    let restarted = start_host(TOKEN).await;
    let rekeyed = start_host("another-token").await;
    let cookie = get_cookie_pair(&original.open_login_link().await);
    assert_eq!(fetch_status_with_cookie(&restarted, &cookie).await, 200);
    assert_eq!(fetch_status_with_cookie(&rekeyed, &cookie).await, 401);
    let cookie_with_later_expiry = cookie.replacen("=1", "=2", 1);
    assert_eq!(fetch_status_with_cookie(&original, cookie_with_later_expiry).await, 401);

    clock.advance(Duration::from_secs(3_600));
    assert_eq!(restarted.open_login_link().await.status, 401);
    clock.advance(Duration::from_secs(7 * 86_400));
    assert_eq!(fetch_status_with_cookie(&original, &cookie).await, 401);
}

#[tokio::test]
async fn session_signed_with_another_token_is_rejected_under_any_cookie_name() {
    let harness = WebHarness::start_default_server().await;
    let other_harness = WebHarness::start_server_with_builder(create_host_builder(), "another-token").await;
    let own_cookie = get_cookie_pair(&harness.open_login_link().await);
    let other_cookie = get_cookie_pair(&other_harness.open_login_link().await);
    let (own_name, _) = own_cookie.split_once('=').unwrap();
    let (other_name, other_session) = other_cookie.split_once('=').unwrap();
    assert_ne!(own_name, other_name);
    let renamed_cookie = format!("{own_name}={other_session}");
    assert_eq!(fetch_status_with_cookie(&harness, renamed_cookie).await, 401);
}

#[tokio::test]
async fn session_cookie_is_found_among_malformed_and_duplicate_cookies() {
    let harness = WebHarness::start_default_server().await;
    let cookie = get_cookie_pair(&harness.open_login_link().await);
    let (name, _) = cookie.split_once('=').unwrap();
    let mut header = b"latin1=\xe9; no-value; ".to_vec();
    header.extend(format!("{name}=stale; {cookie}; {name}=stale").bytes());
    assert_eq!(fetch_status_with_cookie(&harness, header).await, 200);
}

#[tokio::test]
async fn session_cookie_has_documented_attributes() {
    let plain_response = WebHarness::start_default_server().await.open_login_link().await;
    let mut expected = vec!["HttpOnly", "Max-Age=604800", "Path=/", "SameSite=Lax"];
    assert_eq!(list_cookie_attributes(&plain_response), expected);

    let tls_harness = WebHarness::start_with_tls_extension().await;
    expected.push("Secure");
    assert_eq!(list_cookie_attributes(&tls_harness.open_login_link().await), expected);
    let form_response = submit_login_form(&tls_harness, &format!("token={TOKEN}")).await;
    assert_eq!(list_cookie_attributes(&form_response), expected);
}

#[tokio::test]
async fn logout_replaces_session_cookie_with_expired_one() {
    let harness = WebHarness::start_default_server().await;
    let cookie = get_cookie_pair(&harness.open_login_link().await);
    let (name, _) = cookie.split_once('=').unwrap();
    let response = harness.submit_form("/logout", "").await;
    assert_eq!(get_header(&response, "location"), "/login");
    assert_eq!(get_cookie_pair(&response), format!("{name}="));
    let expected = ["HttpOnly", "Max-Age=0", "Path=/", "SameSite=Lax"];
    assert_eq!(list_cookie_attributes(&response), expected);
}

#[tokio::test]
async fn token_form_creates_session_and_redirects_only_to_local_paths() {
    let harness = WebHarness::start_default_server().await;
    assert_eq!(submit_login_form(&harness, "token=wrong").await.status, 401);
    let oversized_fields = format!("token={}", "x".repeat(10_000));
    assert_eq!(submit_login_form(&harness, &oversized_fields).await.status, 413);
    for (return_path, expected_location) in [
        ("//external.invalid", "/"),
        ("/%5Cexternal.invalid", "/"),
        ("/%09/external.invalid", "/"),
        ("https://external.invalid", "/"),
        ("/plugins", "/plugins"),
    ] {
        let response = submit_login_form(&harness, &format!("token={TOKEN}&next={return_path}")).await;
        assert_eq!(get_header(&response, "location"), expected_location, "{return_path}");
        let cookie = get_cookie_pair(&response);
        assert_eq!(fetch_status_with_cookie(&harness, cookie).await, 200);
    }
}

#[tokio::test]
async fn session_cookie_does_not_authenticate_api_requests() {
    let directory = tempfile::tempdir().unwrap();
    let server = Server::start_process(directory.path(), &[]);
    let cookie = get_cookie_pair(&WebHarness::start_default_server().await.open_login_link().await);
    for (path, expected_status) in [("/", 200), ("/v1/instances", 401)] {
        let request = server.http.get(format!("{}{path}", server.url));
        let response = send_request(request.header("cookie", &cookie)).await;
        assert_eq!(response.status, expected_status, "{path}");
    }
}
