//! Text bodies that are sent as JSON.

use crate::sandbox_support::{MockServer, add_secret, create_policy, run_to_fault, run_to_output, start_host};
use wend_host::{Json, json};

const JSON_HEADERS: &str = "{Content-Type: application/json}";
const INJECTION: &str = "a\", \"admin\": true, \"b\": \"\\\n";

/// Steps that set `x` to `value` and then send `body` with `headers`.
fn format_steps(server: &MockServer, value: &Json, headers: &str, body: &str) -> String {
    let request = format!("{{url: '{}', body: {}, headers: {headers}}}", server.url, json!(body));
    format!("[{{set: {{x: {value}, type: application/json}}}}, {{http: {request}}}]")
}

fn parse_last_body(server: &MockServer) -> Json {
    server.get_last_request()["body"].as_str().unwrap().parse().unwrap()
}

#[tokio::test]
async fn value_inside_a_json_string_is_escaped() {
    let host = start_host(create_policy(&["127.0.0.1"]));
    let server = MockServer::start_server().await;
    for headers in [
        JSON_HEADERS,
        "{content-type: ['Application/Merge-Patch+JSON; charset=utf-8']}",
        "{content-type: application/x-amz-json-1.1}",
        "{content-type: '${type}'}",
        "\"${ {'Content-Type': type} }\"",
    ] {
        run_to_output(
            &host,
            &format_steps(&server, &json!(INJECTION), headers, r#"{"name": "\"${x}", "${x}": 1}"#),
        )
        .await;
        assert_eq!(
            parse_last_body(&server),
            json!({"name": format!("\"{INJECTION}"), INJECTION: 1}),
            "{headers}"
        );
    }
}

#[tokio::test]
async fn json_value_outside_a_string_is_sent_unchanged() {
    let host = start_host(create_policy(&["127.0.0.1"]));
    let server = MockServer::start_server().await;
    for (value, body, expected) in [
        (json!(INJECTION), r#"{"a": ${x | tojson}}"#, json!({"a": INJECTION})),
        (
            json!({"b": [1]}),
            r#"{"a": ${x}, "text": "${x}"}"#,
            json!({"a": {"b": [1]}, "text": r#"{"b":[1]}"#}),
        ),
        (json!("05"), r#"{"a": 1.${x}}"#, json!({"a": 1.05})),
        (json!(r#"{"a": 1}"#), "${x}", json!({"a": 1})),
    ] {
        run_to_output(&host, &format_steps(&server, &value, JSON_HEADERS, body)).await;
        assert_eq!(parse_last_body(&server), expected, "{body}");
    }
    run_to_output(
        &host,
        &format_steps(
            &server,
            &json!([[1], [2]]),
            JSON_HEADERS,
            "{}\n${x | map('tojson') | join('\\n')}\n",
        ),
    )
    .await;
    assert_eq!(server.get_last_request()["body"], "{}\n[1]\n[2]\n");
}

#[tokio::test]
async fn body_that_would_not_be_the_intended_json_is_not_sent() {
    let host = start_host(create_policy(&["127.0.0.1"]));
    let server = MockServer::start_server().await;
    for (value, body, expected_code) in [
        (r#"1, "admin": true"#, r#"{"a": ${x}}"#, "expression"),
        ("", "[${x}]", "expression"),
        ("\"", r#"["\${x}"]"#, "expression"),
        ("O\"Brien", r#"${'{"name": "' ~ x ~ '"}'}"#, "http.invalid"),
        ("", "{plain", "http.invalid"),
    ] {
        let fault = run_to_fault(&host, &format_steps(&server, &json!(value), JSON_HEADERS, body)).await;
        assert!(
            fault.code == expected_code && fault.message.contains("JSON"),
            "{body}: {fault}"
        );
    }
    assert_eq!(server.get_connection_count(), 0);
}

#[tokio::test]
async fn text_of_another_type_is_not_escaped() {
    let host = start_host(create_policy(&["127.0.0.1"]));
    let server = MockServer::start_server().await;
    for headers in ["{}", "{content-type: text/plain, accept: application/json}"] {
        run_to_output(
            &host,
            &format_steps(&server, &json!("\"\n"), headers, r#"{"a": "${x}"}"#),
        )
        .await;
        assert_eq!(server.get_last_request()["body"], "{\"a\": \"\"\n\"}");
    }
}

#[tokio::test]
async fn secret_is_escaped_once_and_may_be_unquoted() {
    let mut policy = create_policy(&["127.0.0.1"]);
    let server = MockServer::start_server().await;
    add_secret(&mut policy, "KEY", "a\"b", "127.0.0.1");
    add_secret(&mut policy, "PIN", "4711", "127.0.0.1");
    let body = r#"{"key": "${secret.KEY}", "pin": ${secret.PIN}}"#;
    run_to_output(
        &start_host(policy),
        &format_steps(&server, &json!(null), JSON_HEADERS, body),
    )
    .await;
    assert_eq!(parse_last_body(&server), json!({"key": "a\"b", "pin": 4711}));
}
