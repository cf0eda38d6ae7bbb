//! The format of `/metrics`.

use super::{deploy_workflow, start_server};
use serde_json::json;

#[tokio::test]
async fn metrics_have_documented_names_types_and_labels() {
    let (_directory, server) = start_server(&[]).await;
    deploy_workflow(&server, "faulty", "{name: faulty, do: {flaky: {rate: 1}}}").await;
    server
        .post("/v1/workflows/faulty/instances?wait=1m", json!({}))
        .await
        .expect_success();

    let response = server.get("/metrics").await;
    assert_eq!(
        response.headers["content-type"],
        "application/openmetrics-text; version=1.0.0; charset=utf-8"
    );
    let body = response.expect_success();
    let lines: Vec<_> = body.as_str().unwrap().lines().collect();
    assert_eq!(lines.last(), Some(&"# EOF"));

    let types: Vec<_> = lines.iter().filter_map(|line| line.strip_prefix("# TYPE ")).collect();
    let expected_types = [
        "wend_instances gauge",
        "wend_workflow_broken gauge",
        "wend_resident_instances gauge",
        "wend_plugin_problems gauge",
        "wend_broken_workflows gauge",
        "wend_faults counter",
        "wend_turns counter",
        "wend_commits counter",
        "wend_tasks counter",
        "wend_timers counter",
        "wend_panics counter",
        "wend_refused counter",
    ];
    assert_eq!(types, expected_types);
    for expected_sample in [
        r#"wend_instances{workflow="faulty",status="faulted"} 1"#,
        r#"wend_faults_total{plugin="flaky"} 1"#,
        "wend_broken_workflows 0",
        "wend_panics_total 0",
        "wend_refused_total 0",
    ] {
        assert!(
            lines.contains(&expected_sample),
            "{expected_sample} is missing from {lines:#?}"
        );
    }
}
