//! The size, memory and time limits of a request's headers and body.

use super::start_server;
use std::time::Duration;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use wend_tests::{Server, TOKEN, wait_until};

const MAX_HEADER_BYTES: usize = 64 << 10;
const MAX_SOURCE_BYTES: usize = 4 << 20;

/// Opens a connection to `server`, and sends the incomplete request `prefix`.
async fn begin_request(server: &Server, prefix: &str) -> TcpStream {
    let mut stream = TcpStream::connect(server.url.trim_start_matches("http://"))
        .await
        .unwrap();
    stream.write_all(prefix.as_bytes()).await.unwrap();
    stream
}

/// Sends the incomplete request `prefix`, and returns the status code of the response.
async fn send_partial_request(server: &Server, prefix: &str) -> u16 {
    let mut stream = begin_request(server, prefix).await;
    let mut status_line = [0; "HTTP/1.1 200".len()];
    stream.read_exact(&mut status_line).await.unwrap();
    let status_line = String::from_utf8_lossy(&status_line);
    status_line.trim_start_matches("HTTP/1.1 ").parse().unwrap()
}

fn format_headers(path: &str, token: &str, framing_header: &str) -> String {
    format!("PUT {path} HTTP/1.1\r\nhost: x\r\nauthorization: Bearer {token}\r\n{framing_header}\r\n\r\n")
}

#[tokio::test]
async fn oversized_or_unauthenticated_request_is_rejected_before_it_is_complete() {
    let (_directory, server) = start_server(&[]).await;
    for (path, token, content_length, expected_status) in [
        ("/v1/records/l/k", TOKEN, 1_u64 << 40, 413),
        ("/v1/workflows/w", TOKEN, 5 << 20, 413),
        ("/v1/records/l/k", "wrong", 1_000, 401),
    ] {
        let headers = format_headers(path, token, &format!("content-length: {content_length}"));
        assert_eq!(
            send_partial_request(&server, &headers).await,
            expected_status,
            "{headers}"
        );
    }

    let headers = format_headers("/v1/workflows/w", TOKEN, "transfer-encoding: chunked");
    let oversized_chunk = format!("{headers}500000\r\n{}", "#".repeat(MAX_SOURCE_BYTES + 1));
    assert_eq!(send_partial_request(&server, &oversized_chunk).await, 413);

    let mut oversized_headers = String::from("GET /healthz HTTP/1.1\r\nx: ");
    oversized_headers += &"y".repeat(MAX_HEADER_BYTES - oversized_headers.len());
    assert_eq!(send_partial_request(&server, &oversized_headers).await, 431);
    assert_eq!(server.get("/healthz").await.status, 200);
}

#[tokio::test]
async fn idle_request_times_out_in_its_headers_or_body() {
    /// The server's timeouts are 10 seconds. This allows for a heavily loaded machine.
    const RESPONSE_TIMEOUT: Duration = Duration::from_secs(60);
    let (_directory, server) = start_server(&[]).await;
    let mut incomplete_headers = begin_request(&server, "GET /healthz HTTP/1.1\r\n").await;
    let headers = format_headers("/v1/records/l/k", TOKEN, "content-length: 10");
    let wait_for_timeouts = async {
        assert_eq!(send_partial_request(&server, &headers).await, 408);
        // This returns once the server has closed the connection.
        incomplete_headers.read_to_end(&mut Vec::new()).await.unwrap();
    };
    let result = tokio::time::timeout(RESPONSE_TIMEOUT, wait_for_timeouts).await;
    result.expect("the server ends both requests");
}

#[tokio::test]
async fn body_is_rejected_while_its_estimated_parsed_size_exceeds_memory_budget() {
    let (_directory, server) = start_server(&[]).await;
    // Each comma counts as a value, so this body needs the whole budget.
    let source = format!("{{name: w, do: []}} #{}", ",".repeat(MAX_SOURCE_BYTES - 100));
    let headers = format_headers("/v1/records/l/k", TOKEN, "content-length: 8192");
    let incomplete_request = format!("{headers}{}", " ".repeat(4_096));
    wait_until("the body is rejected", async || {
        let _budget_holder = begin_request(&server, &incomplete_request).await;
        server.put("/v1/workflows/w", &source).await.status == 429
    })
    .await;
    wait_until("the body is accepted", async || {
        server.put("/v1/workflows/w", &source).await.status < 300
    })
    .await;
}
