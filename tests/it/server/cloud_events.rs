//! CloudEvents in binary mode.

use super::start_server;
use reqwest::Method;
use serde_json::{Value as Json, json};
use wend_tests::{HttpResponse, Server};

const ECHO: &str = "{name: echo, triggers: {all: {event: '*'}}, do: {log: received}, output: '${input}'}";

/// Posts an event of the type `order.paid`. Each of `headers` replaces a default, or removes it if it is empty.
async fn post_event(server: &Server, id: &str, headers: &[(&str, &str)], body: &[u8]) -> HttpResponse {
    let defaults = [
        ("ce-specversion", "1.0"),
        ("ce-type", "order.paid"),
        ("ce-source", "/shop"),
        ("ce-id", id),
    ];
    let defaults = defaults
        .iter()
        .filter(|(name, _)| headers.iter().all(|(replaced, _)| replaced != name));
    let mut request = server.build_request(Method::POST, "/v1/events").body(body.to_vec());
    for (name, value) in defaults.chain(headers).filter(|(_, value)| !value.is_empty()) {
        request = request.header(*name, *value);
    }
    HttpResponse::fetch_response(request).await.unwrap()
}

async fn get_received_event(server: &Server, response: HttpResponse) -> Json {
    let instance_id = response.expect_success()["instances"][0].take();
    server
        .get(&format!("/v1/instances/{}?wait=1m", instance_id.as_str().unwrap()))
        .await
        .expect_success()["output"]
        .take()
}

#[tokio::test]
async fn binary_mode_maps_headers_to_attributes_and_body_to_data() {
    let (_directory, server) = start_server(&[]).await;
    server.put("/v1/workflows/echo", ECHO).await.expect_success();
    let headers = [
        ("content-type", "application/json"),
        ("ce-subject", r#""caf%C3%a9 \"7\"""#),
        ("ce-region", "eu"),
    ];
    let body = br#"{"type": "refund", "id": "data"}"#;
    let expected = json!({"type": "order.paid", "subject": "café \"7\"", "data": {"type": "refund", "id": "data"}});
    assert_eq!(
        get_received_event(&server, post_event(&server, "1", &headers, body).await).await,
        expected
    );

    let structured_body = br#"{"specversion": "1.0", "type": "order.paid", "source": "/shop", "id": "1"}"#;
    let structured_headers = [("content-type", "Application/CloudEvents+json")];
    for (headers, body) in [(&headers[..], &body[..]), (&structured_headers, structured_body)] {
        let duplicate = post_event(&server, "1", headers, body).await;
        assert_eq!((duplicate.status, duplicate.body), (200, json!({"instances": []})));
    }

    let cases: [(&str, &[u8], Json); 8] = [
        ("", b"[1]", json!([1])),
        ("application/vnd.shop+JSON; charset=utf-8", b"7", json!(7)),
        ("application/json", b"", Json::Null),
        ("text/plain", b"7", json!("7")),
        ("text/plain", b"", Json::Null),
        ("text/csv; charset=ISO-8859-1", b"caf\xe9", json!("café")),
        ("application/atom+xml", b"<a/>", json!("<a/>")),
        ("image/png; charset=utf-8", b"\x89PNG", json!("iVBORw==")),
    ];
    for (index, (content_type, body, expected)) in cases.into_iter().enumerate() {
        let response = post_event(
            &server,
            &format!("case-{index}"),
            &[("content-type", content_type)],
            body,
        )
        .await;
        assert_eq!(
            get_received_event(&server, response).await["data"],
            expected,
            "{content_type}"
        );
    }
}

#[tokio::test]
async fn invalid_event_is_rejected_with_cause() {
    let (_directory, server) = start_server(&[]).await;
    let cases: [(_, &[u8], u16, &str); 9] = [
        (("ce-specversion", ""), br#"{"type": "refund"}"#, 400, "ce-specversion"),
        (("ce-type", ""), br#"{"type": "refund"}"#, 400, "ce-type"),
        (("ce-id", ""), b"1", 400, "ce-id"),
        (("ce-source", ""), b"1", 400, "ce-source"),
        (("ce-subject", "%C0%A0"), b"1", 400, "ce-subject"),
        (("content-type", "application/json"), b"{", 400, "not valid JSON"),
        (("content-type", "text/plain"), b"\xe9", 400, "not valid UTF-8"),
        (("content-type", "text/plain; charset=unknown"), b"1", 415, "charset"),
        (("content-encoding", "gzip"), b"1", 415, "Content-Encoding"),
    ];
    for (header, body, expected_status, expected_cause) in cases {
        let response = post_event(&server, "1", &[header], body).await;
        let detail = response.body["detail"].as_str().unwrap_or_default();
        assert!(
            response.status == expected_status && detail.contains(expected_cause),
            "{response:?}"
        );
    }
}
