//! The encoding and validation of requests.

use super::format_http_step;
use crate::sandbox_support::{MockServer, create_policy, run_to_fault, run_to_output, start_host};
use wend_host::json;

#[tokio::test]
async fn each_body_kind_is_sent_with_its_content_type() {
    let host = start_host(create_policy(&["127.0.0.1"]));
    let server = MockServer::start_server().await;
    let form_type = "application/x-www-form-urlencoded";
    let text_type = "text/plain; charset=utf-8";
    for (properties, expected_type, expected_body) in [
        (
            "body: {z: 9223372036854775807, a: [é]}",
            "application/json",
            r#"{"z":9223372036854775807,"a":["é"]}"#,
        ),
        ("body: '{plain'", text_type, "{plain"),
        ("body: '<a/>', headers: {Content-Type: text/xml}", "text/xml", "<a/>"),
        (
            "form: {a: 'x&y=z', b: [1, true], c: null}",
            form_type,
            "a=x%26y%3Dz&b=1&b=true",
        ),
        (
            &format!("body: {{a: 1}}, headers: {{content-type: {form_type}}}"),
            form_type,
            "a=1",
        ),
        ("body: \"${'x' * 300000}\"", text_type, &"x".repeat(300_000)),
    ] {
        run_to_output(&host, &format_http_step(&server.url, properties)).await;
        let request = server.get_last_request();
        assert_eq!(request["method"], "POST");
        assert_eq!(request["headers"]["content-type"], expected_type);
        assert_eq!(request["body"], expected_body);
    }
    run_to_output(
        &host,
        &format_http_step(&server.url, "method: PUT, auth: {username: me, password: 'p:w'}"),
    )
    .await;
    let headers = &server.get_last_request()["headers"];
    assert_eq!(headers["content-length"], "0");
    assert_eq!(headers["authorization"], "Basic bWU6cDp3");
}

#[tokio::test]
async fn interpolated_value_cannot_change_the_request_structure() {
    let host = start_host(create_policy(&["127.0.0.1"]));
    let server = MockServer::start_server().await;
    let format_steps = |value: &str, step: &str| format!("[{{set: {{x: {}}}}}, {step}]", json!(value));
    let step = format_http_step(
        &format!("{}/a/${{x}}?b=${{x}}", server.url),
        "query: {c: '${x}'}, headers: {d: ['${x}', 2]}",
    );
    run_to_output(&host, &format_steps("../?&#é", &step)).await;
    let encoded = "..%2F%3F%26%23%C3%A9";
    assert_eq!(
        server.get_last_request()["target"],
        format!("/a/{encoded}?b={encoded}&c={encoded}")
    );
    assert_eq!(server.get_last_request()["headers"]["d"], "../?&#é|2");

    let authority_step = format!("{{http: {{url: '{}${{x}}'}}}}", server.url);
    let other_authority = format!("@other.test:{}", server.port);
    for (value, step, expected_code) in [
        ("a\r\nadmin: yes", &step, "http.invalid"),
        ("..", &step, "expression"),
        (&other_authority, &authority_step, "http.invalid"),
    ] {
        assert_eq!(
            run_to_fault(&host, &format_steps(value, step)).await.code,
            expected_code,
            "{value}"
        );
    }
    assert_eq!(server.get_requests().len(), 1);
}

#[tokio::test]
async fn invalid_request_is_a_permanent_fault_and_is_not_sent() {
    let host = start_host(create_policy(&["127.0.0.1"]));
    let server = MockServer::start_server().await;
    for (properties, expected_cause) in [
        ("method: 'GET /'", "method"),
        ("method: CONNECT", "tunnel"),
        ("headers: {Host: other.test}", "\"host\""),
        ("headers: {'a b': c}", "\"a b\""),
        ("query: {a: {b: c}}", "query/a"),
        ("body: a, form: {b: c}", "not both"),
        ("auth: {password: a}", "`auth` must be"),
    ] {
        let fault = run_to_fault(&host, &format_http_step(&server.url, properties)).await;
        assert!(fault.code == "http.invalid" && !fault.retryable, "{fault}");
        assert!(fault.message.contains(expected_cause), "{fault}");
    }
    let scheme_fault = run_to_fault(&host, &format!("{{http: '127.0.0.1:{}/a'}}", server.port)).await;
    assert!(
        scheme_fault.message.contains("must start with https://"),
        "{scheme_fault}"
    );
    assert_eq!(server.get_connection_count(), 0);
}
