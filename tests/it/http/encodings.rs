//! Compressed responses. The files in `encoded/` were written by the `zlib` module of Node.js.

use crate::sandbox_support::{
    RawServer, add_secret, create_policy, format_response, run_to_fault, run_to_output, start_host,
};
use wend_host::json;

/// Each coding, with a file that decodes to `{"echo":"CANARY-value"}`.
const ENCODED_BODIES: [(&str, &str); 9] = [
    ("gzip", "body.gz"),
    ("X-Gzip", "body.gz"),
    ("gzip", "two-members.gz"),
    ("deflate", "body.zlib"),
    ("deflate", "body.deflate"),
    ("br", "body.br"),
    ("zstd", "body.zst"),
    ("zstd", "three-frames.zst"),
    ("gzip, br", "body.gz.br"),
];

fn read_encoded_file(name: &str) -> Vec<u8> {
    std::fs::read(
        wend_tests::get_repository_root()
            .join("tests/it/http/encoded")
            .join(name),
    )
    .unwrap()
}

async fn start_server(status: u16, coding: &str, body: &[u8]) -> RawServer {
    let response = format_response(
        status,
        &[("content-type", "application/json"), ("content-encoding", coding)],
        body,
    );
    RawServer::start_server(move |_| Some(response.clone())).await
}

fn format_get(server: &RawServer) -> String {
    format!("{{http: '{}'}}", server.url)
}

#[tokio::test]
async fn every_coding_is_requested_and_decoded() {
    let host = start_host(create_policy(&["127.0.0.1"]));
    for (coding, file) in ENCODED_BODIES {
        let server = start_server(200, coding, &read_encoded_file(file)).await;
        let result = run_to_output(&host, &format_get(&server)).await;
        assert_eq!(result["body"], json!({"echo": "CANARY-value"}), "{file}");
        assert_eq!(
            result["headers"],
            json!({"content-length": "23", "content-type": "application/json"})
        );
        assert_eq!(
            server.get_requests()[0].headers["accept-encoding"],
            "gzip, deflate, br, zstd"
        );
    }
}

#[tokio::test]
async fn secret_is_redacted_from_a_decoded_error_response() {
    let mut policy = create_policy(&["127.0.0.1"]);
    add_secret(&mut policy, "PAY", "CANARY-value", "127.0.0.1");
    let server = start_server(500, "gzip", &read_encoded_file("body.gz")).await;
    assert_eq!(
        run_to_fault(&start_host(policy), &format_get(&server)).await.data["body"],
        json!({"echo": "[secret PAY]"})
    );
}

#[tokio::test]
async fn request_to_a_host_with_a_secret_accepts_only_codings_that_can_be_redacted() {
    let mut policy = create_policy(&["127.0.0.1"]);
    add_secret(&mut policy, "PAY", "CANARY-value", "127.0.0.1");
    let server = start_server(200, "identity", b"").await;
    let step = format!(
        "{{http: {{url: '{}', headers: {{accept-encoding: compress}}}}}}",
        server.url
    );
    run_to_output(&start_host(policy), &step).await;
    assert_eq!(
        server.get_requests()[0].headers["accept-encoding"],
        "gzip, deflate, br, zstd"
    );
}

#[tokio::test]
async fn size_limit_applies_to_the_decoded_body() {
    let mut policy = create_policy(&["127.0.0.1"]);
    policy.limits.http_body = 64 << 10;
    let host = start_host(policy);
    for (coding, file) in [
        ("gzip", "1-mib.gz"),
        ("deflate", "1-mib.zlib"),
        ("br", "1-mib.br"),
        ("zstd", "1-mib.zst"),
    ] {
        let server = start_server(200, coding, &read_encoded_file(file)).await;
        assert_eq!(
            run_to_fault(&host, &format_get(&server)).await.code,
            "http.too-large",
            "{file}"
        );
    }
}

#[tokio::test]
async fn truncated_or_corrupt_body_is_a_protocol_fault() {
    let host = start_host(create_policy(&["127.0.0.1"]));
    for (coding, file) in ENCODED_BODIES {
        let body = read_encoded_file(file);
        let server = start_server(200, coding, &body[..body.len() - 5]).await;
        assert_eq!(
            run_to_fault(&host, &format_get(&server)).await.code,
            "http.protocol",
            "{file}"
        );
    }
    let mut body = read_encoded_file("body.zst");
    body[15] ^= 1;
    let server = start_server(200, "zstd", &body).await;
    assert!(
        run_to_fault(&host, &format_get(&server))
            .await
            .message
            .contains("checksum")
    );
}

#[tokio::test]
async fn empty_partial_and_unknown_encodings_are_not_decoded() {
    let host = start_host(create_policy(&["127.0.0.1"]));
    assert_eq!(
        run_to_output(&host, &format_get(&start_server(200, "gzip", b"").await)).await["body"],
        json!(null)
    );
    for (status, coding) in [(206, "gzip"), (200, "compress")] {
        let result = run_to_output(&host, &format_get(&start_server(status, coding, b"\x1f\x8b").await)).await;
        assert_eq!([&result["body"], &result["encoding"]], ["H4s=", "base64"]);
    }
}

#[tokio::test]
async fn head_and_range_requests_accept_only_identity_encoding() {
    let host = start_host(create_policy(&["127.0.0.1"]));
    for (properties, expected) in [
        ("method: HEAD", "identity"),
        ("headers: {range: bytes=0-9}", "identity"),
        ("headers: {accept-encoding: br}", "br"),
    ] {
        let server = start_server(200, "identity", b"").await;
        run_to_output(&host, &format!("{{http: {{url: '{}', {properties}}}}}", server.url)).await;
        assert_eq!(server.get_requests()[0].headers["accept-encoding"], expected);
    }
}
