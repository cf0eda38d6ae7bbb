//! Following redirects.

use super::format_http_step;
use crate::sandbox_support::{MockServer, create_policy, run_to_fault, run_to_output, start_host};
use wend_host::json;

fn format_authorized_post(url: &str) -> String {
    format_http_step(url, "body: hi, auth: {bearer: t}")
}

#[tokio::test]
async fn redirect_retains_authorization_only_for_the_same_origin() {
    let host = start_host(create_policy(&["127.0.0.1"]));
    let first_server = MockServer::start_server().await;
    let second_server = MockServer::start_server().await;

    run_to_output(
        &host,
        &format_authorized_post(&format!("{}/redirect/307?../x", first_server.url)),
    )
    .await;
    let same_origin_request = first_server.get_last_request();
    assert_eq!(same_origin_request["target"], "/x");
    assert_eq!(same_origin_request["body"], "hi");
    assert_eq!(same_origin_request["headers"]["authorization"], "Bearer t");

    let url = format!("{}/redirect/303?{}/y", first_server.url, second_server.url);
    run_to_output(&host, &format_authorized_post(&url)).await;
    let cross_origin_request = second_server.get_last_request();
    assert_eq!(cross_origin_request["method"], "GET");
    assert_eq!(cross_origin_request["headers"]["authorization"], json!(null));
}

#[tokio::test]
async fn every_redirect_target_is_checked_against_the_grant() {
    let first_server = MockServer::start_server().await;
    let second_server = MockServer::start_server().await;
    let denied_server = MockServer::start_server().await;
    let format_address = |server: &MockServer| format!("127.0.0.1:{}", server.port);
    let host = start_host(create_policy(&[
        &format_address(&first_server),
        &format_address(&second_server),
    ]));
    let url = format!(
        "{}/redirect/302?{}/redirect/302?{}",
        first_server.url, second_server.url, denied_server.url
    );
    let denial = run_to_fault(&host, &format_authorized_post(&url)).await;
    let expected_suffix = format!("--allow-http {}", format_address(&denied_server));
    assert!(denial.message.ends_with(&expected_suffix), "{denial}");
    assert_eq!(denied_server.get_connection_count(), 0);
}

#[tokio::test]
async fn redirect_loop_faults_unless_redirects_are_disabled() {
    let host = start_host(create_policy(&["127.0.0.1"]));
    let url = format!("{}/loop", MockServer::start_server().await.url);
    assert_eq!(
        run_to_fault(&host, &format_authorized_post(&url)).await.code,
        "http.redirects"
    );
    assert_eq!(
        run_to_output(&host, &format_http_step(&url, "redirects: 0")).await["status"],
        302
    );
}
