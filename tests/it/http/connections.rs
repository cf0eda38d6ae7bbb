//! A pooled connection that the server closes just as a request is written to it.

use crate::sandbox_support::{
    RawRequest, RawServer, create_policy, format_response, run_to_fault, run_to_output, start_host,
};

/// Closes a connection at its second request, as a server does whose keep-alive timeout has just expired.
fn close_reused_connection(request: &RawRequest) -> Option<Vec<u8>> {
    (!request.is_on_reused_connection).then(|| format_response(200, &[], b"ok"))
}

fn filter_requests(server: &RawServer, path: &str) -> Vec<RawRequest> {
    server
        .get_requests()
        .into_iter()
        .filter(|request| request.path == path)
        .collect()
}

/// A step that leaves a connection in the pool, followed by one with `properties` that requests `/second`.
fn format_steps(server: &RawServer, properties: &str) -> String {
    format!(
        "[{{http: '{0}/first'}}, {{http: {{url: '{0}/second', {properties}}}}}]",
        server.url
    )
}

#[tokio::test]
async fn request_with_idempotency_key_or_safe_method_is_resent_once() {
    let host = start_host(create_policy(&["127.0.0.1"]));
    for properties in ["body: {cents: 5}", "method: GET, idempotency-key: false"] {
        let server = RawServer::start_server(close_reused_connection).await;
        assert_eq!(
            run_to_output(&host, &format_steps(&server, properties)).await["body"],
            "ok"
        );
        let [first, resent] = &filter_requests(&server, "/second")[..] else {
            panic!("expected two requests")
        };
        assert!(first.is_on_reused_connection && !resent.is_on_reused_connection);
        assert_eq!(first.headers, resent.headers);
    }
}

#[tokio::test]
async fn status_408_on_reused_connection_is_resent() {
    let get_status = |request: &RawRequest| if request.is_on_reused_connection { 408 } else { 200 };
    let server = RawServer::start_server(move |request| Some(format_response(get_status(request), &[], b""))).await;
    assert_eq!(
        run_to_output(
            &start_host(create_policy(&["127.0.0.1"])),
            &format_steps(&server, "body: a")
        )
        .await["status"],
        200
    );
}

#[tokio::test]
async fn unsafe_request_without_idempotency_key_is_sent_once_on_a_new_connection() {
    let host = start_host(create_policy(&["127.0.0.1"]));
    for method in ["POST", "PUT", "PATCH", "DELETE"] {
        let server = RawServer::start_server(close_reused_connection).await;
        let steps = format_steps(&server, &format!("method: {method}, idempotency-key: false"));
        assert_eq!(run_to_output(&host, &steps).await["body"], "ok");
        assert_eq!(filter_requests(&server, "/second").len(), 1, "{method}");
    }
}

#[tokio::test]
async fn failure_on_a_new_connection_is_not_resent() {
    let host = start_host(create_policy(&["127.0.0.1"]));
    for properties in ["body: a", "body: a, idempotency-key: false"] {
        let server = RawServer::start_server(|_| None).await;
        let step = format!("{{http: {{url: '{}', {properties}}}}}", server.url);
        assert_eq!(run_to_fault(&host, &step).await.code, "http.protocol");
        assert_eq!(server.get_requests().len(), 1, "{properties}");
    }
}

#[tokio::test]
async fn resend_that_cannot_connect_reports_an_unknown_outcome() {
    let host = start_host(create_policy(&["127.0.0.1"]));
    let mut server = RawServer::start_server(close_reused_connection).await;
    let step = format!("{{http: {{url: '{}', body: a}}}}", server.url);
    run_to_output(&host, &step).await;
    server.close_listener().await;
    assert_eq!(run_to_fault(&host, &step).await.code, "http.protocol");
    assert_eq!(server.get_requests().len(), 2);
}
