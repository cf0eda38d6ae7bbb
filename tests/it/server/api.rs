//! The behaviour of the JSON API.

use super::{count_items, deploy_workflow, start_server};
use reqwest::Method;
use serde_json::{Value as Json, json};
use wend_server::responses::{MigratedInstance, StartedInstance};
use wend_tests::{HttpResponse, Server};

/// Posts `body` to `path`, and returns the body of the response, which must be a success.
async fn post_json(server: &Server, path: &str, body: Json) -> Json {
    server.post(path, body).await.expect_success()
}

async fn post_with_key(server: &Server, path: &str, idempotency_key: &str, body: &str) -> HttpResponse {
    let request = server
        .build_request(Method::POST, path)
        .header("idempotency-key", idempotency_key);
    HttpResponse::fetch_response(request.body(body.to_owned()))
        .await
        .unwrap()
}

#[tokio::test]
async fn duplicate_requests_are_detected_after_crash() {
    const START_PATH: &str = "/v1/workflows/two/instances";
    const QUEUE_PATH: &str = "/v1/instances/a%2Fb%20%C3%A9/queues/go";
    const FIRST_MESSAGE: &str = "18446744073709551615";
    let create_start_request = |input| json!({"id": "a/b é", "input": input});
    let start_with_key = async |server: &Server| {
        let response = post_with_key(server, "/v1/workflows/wait/instances", "k", "").await;
        response.expect_success()["id"].take()
    };

    let (directory, server) = start_server(&[]).await;
    let source = "{name: two, do: [{receive: go, as: a}, {receive: go, as: b}], output: '${[a, b]}'}";
    deploy_workflow(&server, "two", source).await;
    assert_eq!(
        server.post(START_PATH, create_start_request(json!({}))).await.status,
        201
    );
    post_with_key(&server, QUEUE_PATH, "one", FIRST_MESSAGE)
        .await
        .expect_success();
    let derived_id = start_with_key(&server).await;
    assert_eq!(
        derived_id, "74a821f760434c88e1693221281626cd",
        "the derivation must be the same in every release"
    );
    drop(server);

    let server = Server::start_process(directory.path(), &[]);
    let duplicate = server.post(START_PATH, create_start_request(json!({}))).await;
    assert_eq!((duplicate.status, duplicate.body.get("input_differs")), (200, None));
    let different = post_json(&server, START_PATH, create_start_request(json!({"other": 1}))).await;
    assert_eq!(different["input_differs"], true);
    assert_eq!(start_with_key(&server).await, derived_id);
    let duplicate = post_with_key(&server, QUEUE_PATH, "one", FIRST_MESSAGE).await;
    assert_eq!(duplicate.expect_success()["status"], "waiting");

    let second_message = "\u{feff}{\"z\": 1, \"a\": 2}\r\n";
    let completed = post_with_key(&server, &format!("{QUEUE_PATH}?wait=1m"), "two", second_message).await;
    assert_eq!(
        completed.expect_success()["output"].to_string(),
        r#"[18446744073709551615,{"z":1,"a":2}]"#
    );
    assert_eq!(post_with_key(&server, QUEUE_PATH, "two", "0").await.status, 200);
    assert_eq!(post_with_key(&server, QUEUE_PATH, "three", "0").await.status, 409);
}

#[tokio::test]
async fn faulted_step_can_be_retried_and_skipped() {
    let (_directory, server) = start_server(&[]).await;
    deploy_workflow(&server, "faulty", "{name: faulty, do: {flaky: {rate: 1}, id: pay}}").await;
    let faulted = post_json(&server, "/v1/workflows/faulty/instances?wait=1m", json!({"id": "p"})).await;
    assert_eq!(faulted["status"], "faulted");
    assert_eq!(faulted["fault"]["step"], "pay");

    let retried = server.post("/v1/instances/p/retry?wait=1m", "").await.expect_success();
    assert_eq!(retried["status"], "faulted");
    let skipped = post_json(&server, "/v1/instances/p/skip?wait=1m", json!({"result": 4})).await;
    assert_eq!(skipped["output"], 4);

    let history = server
        .get("/v1/instances/p/history?after=1&limit=2")
        .await
        .expect_success();
    assert_eq!(history["items"][0]["kind"], "faulted");
    assert_eq!(history["items"][1]["kind"], "parked");
    assert_eq!(history["next"], "3");
    let metrics = server.get("/metrics").await.expect_success();
    assert!(
        metrics
            .as_str()
            .unwrap()
            .contains("wend_faults_total{plugin=\"flaky\"} 2\n"),
        "{metrics}"
    );
}

#[tokio::test]
async fn waiting_instance_can_be_suspended_resumed_and_cancelled() {
    let (_directory, server) = start_server(&[]).await;
    let started = post_json(&server, "/v1/workflows/wait/instances?wait=1ms", json!({"id": "w"})).await;
    assert_eq!(
        started["waiting"],
        json!([{"kind": "message", "step": "receiver", "queue": "go"}])
    );
    assert_eq!(server.post("/v1/instances/w/retry", "").await.status, 409);

    let suspended = post_json(&server, "/v1/instances/w/suspend", json!({"reason": "audit"})).await;
    assert_eq!(suspended["reason"], "audit");
    let page = server
        .get("/v1/instances?workflow=&status=suspended")
        .await
        .expect_success();
    assert_eq!(page["items"][0]["id"], "w");

    let resumed = server.post("/v1/instances/w/resume", "").await.expect_success();
    assert_eq!(resumed["status"], "waiting");
    let cancelled = server.post("/v1/instances/w/cancel?wait=1m", "").await.expect_success();
    assert_eq!(cancelled["status"], "cancelled");
}

#[tokio::test]
async fn flattened_instance_responses_deserialize() {
    let (_directory, server) = start_server(&[]).await;
    let start_path = "/v1/workflows/wait/instances";
    post_json(&server, start_path, json!({"id": "w"})).await;
    let body = post_json(&server, "/v1/instances/w/migrate", json!({})).await;
    let migrated: MigratedInstance = serde_json::from_str(&body.to_string()).unwrap();
    assert_eq!((&*migrated.instance.id, migrated.moved), ("w", false));

    post_json(&server, "/v1/instances/w/queues/go?wait=1m", json!([1.5])).await;
    let body = post_json(&server, start_path, json!({"id": "w", "input": {"other": 1}})).await;
    let started: StartedInstance = serde_json::from_str(&body.to_string()).unwrap();
    assert!(started.input_differs);
    assert_eq!(started.instance.output.unwrap().get(), "[1.5]");
}

#[tokio::test]
async fn events_and_record_writes_fire_triggers() {
    let (_directory, server) = start_server(&[]).await;
    deploy_workflow(&server, "echo", "{name: echo, do: {log: hi}, output: '${input}'}").await;
    server
        .put("/v1/triggers/all", "workflow: echo\nevent: '*'\n")
        .await
        .expect_success();

    let cloud_event = json!({
        "specversion": "1.0", "id": "1", "source": "/shop", "type": "paid", "subject": "o1",
        "time": "2027-01-01T00:00:00Z", "data": 5,
    });
    let dispatched = post_json(&server, "/v1/events", cloud_event.clone()).await;
    let instance_id = dispatched["instances"][0].as_str().unwrap();
    let instance = server
        .get(&format!("/v1/instances/{instance_id}?wait=1m"))
        .await
        .expect_success();
    assert_eq!(instance["output"], json!({"type": "paid", "subject": "o1", "data": 5}));
    assert_eq!(
        post_json(&server, "/v1/events", cloud_event).await,
        json!({"instances": []})
    );

    for (header, entity_tag, expected_status) in [
        ("if-none-match", "*", 200),
        ("if-none-match", "*", 412),
        ("if-match", "\"1\"", 200),
        ("if-match", "\"1\"", 412),
        ("if-match", "latest", 400),
        ("if-none-match", "\"2\"", 400),
    ] {
        let request = server
            .build_request(Method::PUT, "/v1/records/l/k")
            .header(header, entity_tag);
        let response = HttpResponse::fetch_response(request.body("[1]")).await.unwrap();
        assert_eq!(response.status, expected_status, "{header}: {entity_tag}");
    }
    assert_eq!(server.get("/v1/records/l/k").await.expect_success(), json!([1]));
    assert_eq!(server.delete("/v1/records/l/k").await.status, 204);
    assert_eq!(server.get("/v1/records/l/k").await.status, 404);
    assert_eq!(count_items(&server, "/v1/triggers/all/log").await, 4);
}

/// Sends `body` with the method and path in `request_line`, and asserts that the response is the expected problem.
async fn assert_problem(server: &Server, request_line: &str, body: &str, expected_status: u16, expected_cause: &str) {
    let (method, path) = request_line.split_once(' ').unwrap();
    let request = server
        .build_request(method.parse().unwrap(), path)
        .body(body.to_owned());
    let response = HttpResponse::fetch_response(request).await.unwrap();
    let detail = response.body["detail"].as_str().unwrap_or_default();
    assert!(
        response.status == expected_status && detail.contains(expected_cause),
        "{request_line}: {response:?}"
    );
    assert_eq!(response.headers["content-type"], "application/problem+json");
    assert_eq!(response.headers.contains_key("retry-after"), expected_status == 429);
}

#[tokio::test]
async fn invalid_start_request_returns_problem_and_starts_nothing() {
    let (_directory, server) = start_server(&[]).await;
    for (query, body, expected_cause) in [
        ("", "{\"inpt\": 1}", "unknown field `inpt`"),
        ("", "{\"id\": 7}", "id: invalid type"),
        ("", "{\n\"id\": }", "line 2"),
        ("", "[]", "must be an object"),
        ("?wait=30", "{}", "unit"),
        ("?wait=2h", "{}", "the limit of 1h"),
        ("?wiat=1s", "{}", "unknown field `wiat`"),
    ] {
        let request_line = format!("POST /v1/workflows/wait/instances{query}");
        assert_problem(&server, &request_line, body, 400, expected_cause).await;
    }
    assert_problem(&server, "POST /v1/workflows/absent/instances", "{}", 404, "\"absent\"").await;
    assert_eq!(count_items(&server, "/v1/instances").await, 0);
}

#[tokio::test]
async fn invalid_request_returns_problem_with_cause() {
    let (_directory, server) = start_server(&["--max-inbox", "1"]).await;
    post_json(&server, "/v1/workflows/wait/instances", json!({"id": "w"})).await;
    post_json(&server, "/v1/instances/w/queues/other", json!(1)).await;
    let nested_arrays = "[".repeat(100_000);
    let invalid_schedule = "{workflow: wait, corn: '* * * * *'}";
    let invalid_event = r#"{"type": "a", "subjet": "b"}"#;
    for (request_line, body, expected_status, expected_cause) in [
        ("POST /v1/instances/w/queues/go", &*nested_arrays, 400, "nesting limit"),
        ("POST /v1/instances/w/queues/other", "2", 429, "inbox"),
        ("PUT /v1/workflows/x", "name: x\ndo: {dely: 1s}", 400, "x.yaml:2:6"),
        ("PUT /v1/workflows/x", "name: y\ndo: {delay: 1s}", 400, "has \"x\""),
        ("PUT /v1/schedules/s", invalid_schedule, 400, "unknown field `corn`"),
        ("POST /v1/events", invalid_event, 400, "unknown field \"subjet\""),
        ("POST /v1/plugins", "not a plugin", 400, "plugin"),
        ("GET /v1/instances?status=stuck", "", 400, "one of"),
        ("GET /v1/instances/%FF", "", 400, "UTF-8"),
        ("GET /v1/instance", "", 404, "/openapi.json"),
        ("DELETE /v1/workflows/wait?dry_run=true", "", 400, "takes no query"),
        ("PATCH /v1/instances/w", "", 405, "PATCH"),
    ] {
        assert_problem(&server, request_line, body, expected_status, expected_cause).await;
    }
    assert_eq!(count_items(&server, "/v1/workflows").await, 1);
}
