//! Text from workflows, messages and requests is escaped wherever a page displays it.

use super::harness::{WAITING_WORKFLOW, WebHarness, get_body_text, send_request, with_form_body};
use reqwest::Method;
use wend_host::{Event, Signal, Status, json};

const MARKUP: &str = "<b x='y'>\"&</b>";

#[track_caller]
fn assert_markup_escaped(html: &str, context: &str) {
    assert!(html.contains("&lt;b x"), "{context} does not display the text: {html}");
    assert!(!html.contains("<b x"), "{context} contains unescaped markup: {html}");
}

#[tokio::test]
async fn workflow_text_is_escaped_on_every_page() {
    let harness = WebHarness::start_default_server().await;
    let workflow = json!({
        "name": "markup",
        "description": MARKUP,
        "inputs": {MARKUP: {"enum": [MARKUP], "description": MARKUP, "default": MARKUP}},
        "vars": {"variable": MARKUP},
        "do": [
            {"log": MARKUP},
            {"state-machine": {"start": MARKUP, "states": {MARKUP: {"enter": {"log": MARKUP}}}}},
            {"throw": {"code": MARKUP, "message": MARKUP, "data": MARKUP, "retryable": true}},
        ],
        "schedules": {"<b x>": {"every": "1d", "input": {MARKUP: MARKUP}}},
        "triggers": {"<b x>": {"event": "e", "when": "${event.subject == '<b x>'}"}},
    });
    harness.start_instance(MARKUP, &workflow.to_string()).await;
    assert_eq!(harness.host.wait(MARKUP).await.unwrap().status, Status::Faulted);
    harness.host.send(MARKUP, "queue", &json!(MARKUP), None).await.unwrap();
    let event: Event = serde_json::from_value(json!({"type": "e", "subject": "<b x>"})).unwrap();
    harness.host.emit(event).await.unwrap();

    let paths = "/ /?prefix=%22%3E%3Cb+x&workflow=%3Cb+x /instances/%3Cb%20x='y'%3E%22&%3C%2Fb%3E /instances/%3Cb%20x \
                 /workflows/markup /design?workflow=markup /schedules /schedules/%3Cb%20x%3E \
                 /triggers /triggers/%3Cb%20x%3E";
    for path in paths.split(' ') {
        assert_markup_escaped(get_body_text(&harness.client.get(path).await), path);
    }
    let invalid_draft = json!({"name": MARKUP, "do": [{MARKUP: 1}]});
    let view = harness.render_draft(&invalid_draft.to_string()).await;
    for field in ["diagram", "inspector", "problems"] {
        assert_markup_escaped(view[field].as_str().unwrap(), field);
    }
}

#[tokio::test]
async fn output_queue_name_and_reason_are_escaped() {
    let harness = WebHarness::start_default_server().await;
    let workflow = json!({"name": "completed", "do": [], "output": MARKUP});
    harness.start_instance("output", &workflow.to_string()).await;
    harness.host.wait("output").await.unwrap();
    harness.start_instance("queue", WAITING_WORKFLOW).await;
    harness.host.send("queue", "<b x>", &json!(1), None).await.unwrap();
    harness.start_instance("reason", WAITING_WORKFLOW).await;
    let signal = Signal::Terminate(MARKUP.into());
    harness.host.signal("reason", signal).await.unwrap();

    for path in ["/", "/instances/output", "/instances/queue", "/instances/reason"] {
        assert_markup_escaped(&harness.fetch_page(path).await, path);
    }
}

#[tokio::test]
async fn step_inspector_escapes_single_line_and_multiline_values() {
    let harness = WebHarness::start_default_server().await;
    for message in [MARKUP.to_owned(), format!("</textarea>\n{MARKUP}")] {
        let source = json!({"name": "markup", "do": [{"log": message}]}).to_string();
        let view = harness
            .post_draft(json!({"source": source, "selectedPath": "do/0"}))
            .await;
        assert_markup_escaped(view.unwrap()["inspector"].as_str().unwrap(), &message);
    }
}

#[tokio::test]
async fn login_form_escapes_return_path() {
    let harness = WebHarness::start_default_server().await;
    let request = harness.build_anonymous_request(Method::POST, "/login");
    let response = send_request(with_form_body(request, "token=wrong&next=%22%3E%3Cb+x%3E")).await;
    assert_markup_escaped(get_body_text(&response), "the login form");
}
