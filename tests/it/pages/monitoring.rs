//! The instance, workflow and plugin pages, and their forms.

use super::harness::{
    WAITING_WORKFLOW, WebHarness, find_card, get_body_text, get_card_state, list_attribute_values, send_request,
};
use reqwest::Method;
use wend_host::{Json, Status};
use wend_tests::wait_until;

fn count_history_rows(html: &str) -> usize {
    html.matches("<tr id=\"entry:").count()
}

#[tokio::test]
async fn instance_diagram_shows_state_of_each_step() {
    let harness = WebHarness::start_default_server().await;
    let source = "
name: retrying
do:
  - {log: started, id: first}
  - if: {test: false, then: {log: never}}
  - retry: {delay: 1h, do: [{flaky: {rate: 1}}, {log: never}]}
  - log: never";
    harness.start_instance("one", source).await;
    wait_until("the retry timer is set", async || {
        harness.fetch_page("/instances/one").await.contains("data-countdown")
    })
    .await;
    let page = harness.fetch_page("/instances/one").await;
    for (step_path, expected_state) in [
        ("do/0", Some("completed")),
        ("do/1", Some("completed")),
        ("do/1/if/then/0", None),
        ("do/2", Some("waiting")),
        ("do/2/retry/do/0", Some("faulted")),
        ("do/2/retry/do/1", None),
        ("do/3", None),
    ] {
        assert_eq!(get_card_state(&page, step_path), expected_state, "{step_path}");
    }
    let retry_card = find_card(&page, "do/2");
    assert!(retry_card.contains("attempt 2"), "{retry_card}");
    assert!(retry_card.contains("data-countdown"), "{retry_card}");
    assert!(!find_card(&page, "do/2/retry/do/0").contains("runs"));
}

#[tokio::test]
async fn long_history_is_paginated() {
    let harness = WebHarness::start_default_server().await;
    let source = "
name: long
do:
  - log: the first line
  - for-each: {in: '${range(6000)}', do: {set: {last: '${item}'}}}
  - receive: never";
    harness.start_instance("one", source).await;
    wait_until("the instance is waiting", async || {
        harness.host.status("one").unwrap() == Status::Waiting
    })
    .await;
    let page = harness.fetch_page("/instances/one").await;
    assert_eq!(count_history_rows(&page), 100);
    assert_eq!(get_card_state(&page, "do/0"), Some("completed"));
    assert_eq!(get_card_state(&page, "do/2"), Some("waiting"));
    assert!(find_card(&page, "do/1/for-each/do/0").contains("999+ runs"));

    let newest_logs = harness.fetch_page("/instances/one?logs=true").await;
    assert!(newest_logs.contains("No log lines in this range"));
    assert!(newest_logs.contains("upto=1004"));
    let older_logs = harness.fetch_page("/instances/one?logs=true&upto=1004").await;
    assert_eq!(count_history_rows(&older_logs), 1);
    let oldest_entries = harness.fetch_page("/instances/one?upto=3").await;
    assert!(oldest_entries.contains("<tr id=\"entry:1\""));
}

#[tokio::test]
async fn instance_list_counts_filters_and_paginates() {
    let harness = WebHarness::start_default_server().await;
    for index in 0..60 {
        harness.start_instance(&format!("w{index}"), WAITING_WORKFLOW).await;
    }
    harness.start_instance("completed", "{name: empty, do: []}").await;
    let first_page = harness.fetch_page("/?status=waiting").await;
    assert!(first_page.contains("waiting</span> <strong>60<"));
    assert!(first_page.contains("all</span> <strong>61<"));
    let next_page_path = list_attribute_values(&first_page, "rel=\"next\" href")[0].replace("&amp;", "&");
    for (path, expected_row_count) in [
        ("/?status=waiting", 50),
        (&next_page_path, 10),
        ("/?workflow=empty&status=", 1),
        ("/?prefix=w5", 11),
    ] {
        let row_count = harness.fetch_page(path).await.matches("<tr id=\"row:").count();
        assert_eq!(row_count, expected_row_count, "{path}");
    }
    assert_eq!(harness.client.get("/?status=unknown").await.status, 400);
}

#[tokio::test]
async fn conditional_request_returns_304_until_page_changes() {
    let harness = WebHarness::start_default_server().await;
    harness.start_instance("one", WAITING_WORKFLOW).await;
    let etag = harness.client.get("/instances/one").await.headers["etag"].clone();
    let fetch_conditional_status = async || {
        let request = harness.client.build_request(Method::GET, "/instances/one");
        send_request(request.header("if-none-match", &etag)).await.status
    };
    assert_eq!(fetch_conditional_status().await, 304);
    let response = harness
        .submit_form("/instances/one/send", "queue=approvals&message=hello")
        .await;
    response.expect_success();
    assert_eq!(fetch_conditional_status().await, 200);
}

#[tokio::test]
async fn start_form_parses_each_input_by_its_schema() {
    let harness = WebHarness::start_default_server().await;
    let source = "
name: typed
inputs: {count: {type: integer}, code: {type: string}, tags: {type: array, default: []}, any: {default: 1}}
do: []
output: ${input}";
    harness.host.deploy("typed.yaml", source).await.unwrap();
    let submit_start_form = async |fields| harness.submit_form("/workflows/typed/start", fields).await;

    let fields = "id=one&input.count=-9223372036854775807&input.code=007&input.tags=[a,+2]&input.any=";
    assert_eq!(
        submit_start_form(fields).await.expect_success()["location"],
        "/instances/one"
    );
    let output = harness.host.wait("one").await.unwrap().output.unwrap();
    let expected_output = r#"{"count":-9223372036854775807,"code":"007","tags":["a",2],"any":1}"#;
    assert_eq!(output.get(), expected_output);

    submit_start_form("id=two&input.count=1&input.code=")
        .await
        .expect_success();
    let output: Json = harness.host.wait("two").await.unwrap().output_as().unwrap();
    assert_eq!(output["code"], "");

    for (fields, expected_message) in [
        ("input.count=1e999&input.code=a", "is too large a number"),
        ("input.count=1&input.code=a&input.tags=[a", "`tags`: invalid YAML"),
        ("input.count=1", "`code` is required"),
        (
            "id=one&input.count=1&input.code=a",
            "`one` already exists with a different `input`",
        ),
    ] {
        let response = submit_start_form(fields).await;
        assert_eq!(response.status, 400, "{fields}");
        assert!(get_body_text(&response).contains(expected_message), "{response:?}");
    }
}

#[tokio::test]
async fn earlier_version_is_displayed_and_restored() {
    let harness = WebHarness::start_default_server().await;
    let deploy_source = async |source| harness.host.deploy("test.yaml", source).await.unwrap().digest;
    let earlier_digest = deploy_source("{name: versioned, do: {log: earlier}}").await;
    deploy_source("{name: versioned, do: {log: later}}").await;
    let query = format!("?version={earlier_digest}");

    let earlier_page = harness.fetch_page(&format!("/workflows/versioned{query}")).await;
    assert!(find_card(&earlier_page, "do/0").contains("earlier"));
    assert_eq!(
        harness.client.get(&format!("/workflows/other{query}")).await.status,
        404
    );

    let response = harness
        .submit_form(&format!("/workflows/versioned/restore{query}"), "")
        .await;
    response.expect_success();
    let current_page = harness.fetch_page("/workflows/versioned").await;
    assert!(find_card(&current_page, "do/0").contains("earlier"));
}

#[tokio::test]
async fn plugin_pages_show_documentation_and_fault_counts() {
    let harness = WebHarness::start_default_server().await;
    harness
        .start_instance("one", "{name: faulting, do: {flaky: {rate: 1}}}")
        .await;
    harness.host.wait("one").await.unwrap();
    let plugins = harness.host.library().plugins();
    let (quorum_plugin, activity_index) = plugins.find("quorum").next().unwrap();
    let quorum_doc = &quorum_plugin.descriptor().activities[activity_index].doc;
    let quorum_doc_prefix = quorum_doc.split(['`', '\n']).next().unwrap();
    assert!(!quorum_doc_prefix.is_empty());
    for (path, expected_html) in [
        ("/plugins/flaky", "Faults since the host started</dt><dd>1</dd>"),
        ("/plugins/quorum", quorum_doc_prefix),
        ("/design", "data-activity=\"quorum\""),
    ] {
        let page = harness.fetch_page(path).await;
        assert!(page.contains(expected_html), "{path} lacks {expected_html:?}");
    }
}
