//! Successful responses, error statuses and transport failures.

use super::format_http_step;
use crate::sandbox_support::{
    MockServer, RawServer, create_policy, create_sandbox_builder, format_response, run_to_fault, run_to_output,
    start_host,
};
use wend_host::{Clock, Duration, MemoryStore, Start, VirtualClock, json};

#[tokio::test]
async fn get_returns_status_headers_and_parsed_body_and_reuses_connections() {
    let host = start_host(create_policy(&["127.0.0.1"]));
    let server = MockServer::start_server().await;
    let response = run_to_output(&host, &format!("{{http: '{}/a b?c=d#e'}}", server.url)).await;
    assert_eq!(response["status"], 200);
    assert_eq!(response["body"], server.get_last_request());
    assert_eq!(response["body"]["method"], "GET");
    assert_eq!(response["body"]["target"], "/a%20b?c=d");
    assert_eq!(response["headers"]["set-cookie"], json!(["a=1", "b=2"]));

    let latin1_response = run_to_output(&host, &format!("{{http: '{}/latin1'}}", server.url)).await;
    assert_eq!(latin1_response["body"], "café");
    let head_response = run_to_output(&host, &format_http_step(&server.url, "method: head")).await;
    assert_eq!(head_response["body"], json!(null));

    for _ in 0..10 {
        run_to_output(&host, &format!("{{http: '{}'}}", server.url)).await;
    }
    // A request can start before the previous one's connection has returned to the pool.
    let connection_count = server.get_connection_count();
    assert!(connection_count <= 6, "13 requests used {connection_count} connections");
}

#[tokio::test]
async fn error_status_is_a_fault_with_the_response_as_data() {
    let host = start_host(create_policy(&["127.0.0.1"]));
    let server = MockServer::start_server().await;
    for (status, is_retryable) in [(404, false), (409, true), (429, true), (503, true)] {
        let fault = run_to_fault(&host, &format!("{{http: '{}/status/{status}'}}", server.url)).await;
        assert_eq!(fault.code, format!("http.{status}"));
        assert_eq!(fault.retryable, is_retryable, "{status}");
        assert_eq!(fault.data["status"], status);
        assert_eq!(fault.data["body"], server.get_last_request());
    }
}

#[test]
fn retry_waits_for_retry_after_and_sends_the_same_idempotency_key() {
    let runtime = tokio::runtime::Runtime::new().unwrap();
    let server = runtime.block_on(MockServer::start_server());
    let clock = VirtualClock::at(wend_tests::parse_time("2030-01-01T00:00:00Z"));
    let host = create_sandbox_builder(create_policy(&["127.0.0.1"]), &[])
        .clock(clock.clone())
        .manual(MemoryStore::default())
        .unwrap();
    let source = "name: pay
do:
  - http: {url: 'URL', idempotency-key: false}
  - http: {url: 'URL', idempotency-key: custom}
  - http: 'URL'
  - retry: {attempts: 2, do: {http: 'URL/status/503'}}";
    host.deploy("pay.yaml", &source.replace("URL", &server.url)).unwrap();
    host.start("pay", Start::new().id("a")).unwrap();
    host.run("a").unwrap();
    let retry_after = Duration::from_secs(120);
    assert_eq!(host.next_timer("a").unwrap(), Some(clock.now() + retry_after));
    clock.advance(retry_after);
    assert_eq!(host.run("a").unwrap().fault.unwrap().code, "http.503");

    let requests = server.get_requests();
    let keys: Vec<_> = requests
        .iter()
        .map(|request| request["headers"]["idempotency-key"].as_str())
        .collect();
    let [
        None,
        Some("custom"),
        Some(other_step_key),
        Some(first_attempt_key),
        Some(second_attempt_key),
    ] = keys[..]
    else {
        panic!("unexpected idempotency keys: {keys:?}");
    };
    assert_eq!(first_attempt_key, second_attempt_key);
    assert_ne!(first_attempt_key, other_step_key);
}

#[tokio::test]
async fn transport_failure_or_oversized_body_is_a_retryable_fault() {
    let server = MockServer::start_server().await;
    let mut policy = create_policy(&["127.0.0.1", "unknown.test"]);
    policy.limits.http_body = 64 << 10;
    let host = start_host(policy);
    // Binding reserves the port. The socket does not listen, so it refuses connections.
    let closed_socket = tokio::net::TcpSocket::new_v4().unwrap();
    closed_socket.bind("127.0.0.1:0".parse().unwrap()).unwrap();
    let closed_address = closed_socket.local_addr().unwrap();
    let url = &server.url;
    for (properties, expected_code) in [
        (format!("url: '{url}/hang', timeout: 100ms"), "http.timeout"),
        (format!("url: '{url}/stall', timeout: 100ms"), "http.timeout"),
        (format!("url: '{url}/truncated'"), "http.protocol"),
        (format!("url: '{url}/infinite'"), "http.too-large"),
        (format!("url: '{url}', body: \"${{'x' * 900000}}\""), "http.too-large"),
        (format!("url: 'http://{closed_address}'"), "http.connect"),
        ("url: 'http://unknown.test'".into(), "http.connect"),
    ] {
        let fault = run_to_fault(&host, &format!("{{http: {{{properties}}}}}")).await;
        assert!(fault.code == expected_code && fault.retryable, "{properties}: {fault}");
    }
}

#[tokio::test]
async fn response_size_limit_is_exact() {
    const SIZE_LIMIT: usize = 64 << 10;
    let mut policy = create_policy(&["127.0.0.1"]);
    policy.limits.http_body = SIZE_LIMIT;
    let host = start_host(policy);
    let server = RawServer::start_server(|request| {
        let body_length = request.path.trim_start_matches('/').parse().unwrap();
        Some(format_response(200, &[], &vec![b'x'; body_length]))
    })
    .await;
    let format_get = |body_length: usize| format!("{{http: '{}/{body_length}'}}", server.url);
    assert_eq!(run_to_output(&host, &format_get(SIZE_LIMIT)).await["status"], 200);
    assert_eq!(
        run_to_fault(&host, &format_get(SIZE_LIMIT + 1)).await.code,
        "http.too-large"
    );
}
