//! Credentials are redacted from everything that is displayed of an instance, and from nothing that it computes with.

use crate::sandbox_support::{RawServer, create_directory_with_files, format_response};
use wend_host::{Json, Start, Status, json};
use wend_tests::{Server, VirtualHost};

const NOW: &str = "2030-01-01T00:00:00Z";

fn start_instance(workflows: &[&str], input: Json) -> VirtualHost {
    let host = VirtualHost::start_host_at(NOW, workflows);
    host.start("a", Start::new().id("a").input(input)).unwrap();
    host.run_all().unwrap();
    host
}

/// Serializes the detail and the history of every instance, without outputs.
fn format_displayed_data(host: &VirtualHost) -> String {
    let mut displayed = String::new();
    for listed in host.list_instances("") {
        let mut detail = host.inspect(&listed.id).unwrap();
        detail.instance.output = None;
        displayed += &json!([detail, listed.fault]).to_string();
        let mut after = Some(0);
        while let Some(page) = after.map(|after| host.history(&listed.id, after, 1_000).unwrap()) {
            displayed += &json!(page.items).to_string();
            after = page.next.map(|next| next.parse().unwrap());
        }
    }
    displayed
}

/// Asserts that nothing displayed contains `CANARY`, and that something displayed contains each of `expected`.
#[track_caller]
fn assert_credentials_redacted(host: &VirtualHost, expected: &[&str]) {
    let displayed = format_displayed_data(host);
    if let Some(index) = displayed.find("CANARY") {
        panic!(
            "leaked: {}",
            &displayed[displayed.floor_char_boundary(index.saturating_sub(200))..index + 6]
        );
    }
    for text in expected {
        assert!(
            displayed.contains(text),
            "{text} is not in {}",
            wend_engine::json::truncate_text(&displayed, 4_000)
        );
    }
}

fn get_output(host: &VirtualHost) -> Json {
    host.instance("a").unwrap().output_as().unwrap()
}

#[test]
fn long_token_in_a_large_message_is_redacted_after_a_restart() {
    let workflow = "name: a
do:
  - {receive: login, as: login}
  - set: {copy: 'x ${login.access_token}', login: null}
  - receive: go
  - for-each: {in: ['${copy}'], do: [{log: 'item ${item}'}, {receive: go}]}
  - record-set: {list: saved, key: copy, value: '${copy}'}
output: ${copy}";
    let token = "CANARY".repeat(100);
    let mut host = start_instance(&[workflow], json!({}));
    host.send(
        "a",
        "login",
        &json!({"access_token": token, "padding": "x".repeat(5_000)}),
        None,
    )
    .unwrap();
    for expected in [r#""copy":"\"x [redacted]\"""#, r#""item":"\"x [redacted]\"""#] {
        host.run_all().unwrap();
        host.crash_and_restart_host("1h");
        assert_credentials_redacted(&host, &[expected]);
        host.send("a", "go", &json!(token), None).unwrap();
    }
    host.run_all().unwrap();
    assert_credentials_redacted(&host, &["item x [redacted]"]);
    assert_eq!(get_output(&host), format!("x {token}"));
    assert_eq!(
        host.record("saved", "copy").unwrap().value.get(),
        format!("\"x {token}\"")
    );
}

#[test]
fn credentials_are_redacted_in_the_instances_that_receive_them() {
    let sender = "name: a
inputs: {code: {format: password}}
do:
  - send: {to: b, queue: q, value: 'message ${input.code}'}
  - emit: {type: copied, data: 'event ${input.code}'}
  - record-set: {list: saved, key: k, value: 'record ${input.code}'}
  - call: {workflow: child, input: {text: 'input ${input.code}'}}";
    let receiver = "name: b\ndo: [{receive: q, as: text}, {log: '${text}'}]";
    let triggered =
        "name: c\ntriggers: {events: {event: copied}, records: {event: record.changed}}\ndo: {log: '${input.data}'}";
    let child = "name: child
do:
  - set: {own: {password: CANARY-child}}
  - throw: {code: failed, message: '${input.text} and ${own.password}', retryable: true}";
    let host = VirtualHost::start_host_at(NOW, &[sender, receiver, triggered, child]);
    host.start("b", Start::new().id("b")).unwrap();
    host.start("a", Start::new().id("a").input(json!({"code": "CANARY-parent"})))
        .unwrap();
    host.run_all().unwrap();
    assert_eq!(
        host.instance("a").unwrap().fault.unwrap().message,
        "input [redacted] and [redacted]"
    );
    assert_credentials_redacted(&host, &["message [redacted]", "event [redacted]", "record [redacted]"]);
}

#[test]
fn reasons_for_suspension_and_termination_are_redacted() {
    for activity in ["suspend", "terminate"] {
        let workflow = format!(
            "name: a\ninputs: {{code: {{format: password}}}}\ndo: {{{activity}: {{reason: 'check ${{input.code}}'}}}}"
        );
        let host = start_instance(&[&workflow], json!({"code": "CANARY"}));
        assert_eq!(host.instance("a").unwrap().reason.unwrap(), "check [redacted]");
        assert_credentials_redacted(&host, &[]);
    }
}

#[test]
fn subjects_and_queue_names_are_redacted() {
    let sender = "name: a
inputs: {code: {format: password}}
do:
  - send: {queue: 'own-${input.code}', value: 1}
  - send: {to: b, queue: 'other-${input.code}', value: 1}
  - emit: {type: copied, subject: 'subject-${input.code}'}
  - receive: 'reply-${input.code}'";
    let triggered = "name: c\ntriggers: {events: {event: copied}}\ndo: {log: '${input.subject}'}";
    let host = VirtualHost::start_host_at(NOW, &[sender, "name: b\ndo: {receive: go}", triggered]);
    host.start("b", Start::new().id("b")).unwrap();
    host.start("a", Start::new().id("a").input(json!({"code": "CANARY"})))
        .unwrap();
    host.run_all().unwrap();
    assert_credentials_redacted(&host, &["own-[redacted]", "other-[redacted]", "reply-[redacted]"]);
    assert_eq!(
        host.trigger_log("events", 1).unwrap()[0].subject.as_deref(),
        Some("subject-[redacted]")
    );
}

#[test]
fn fault_of_a_sensitive_step_is_redacted_and_catch_receives_its_data() {
    let throw = "{code: failed, retryable: true, data: {iban: CANARY, pin: 12}}";
    let workflow = format!(
        "name: a
do:
  - try:
      do: {{throw: {throw}, sensitive: true}}
      catch: [{{do: [{{set: {{iban: '${{fault.data.iban}}'}}}}, {{log: 'caught ${{iban}}'}}]}}]
  - record-set: {{list: saved, key: iban, value: '${{iban}}'}}
  - {{throw: {throw}, sensitive: true}}"
    );
    let host = start_instance(&[&workflow], json!({}));
    assert_credentials_redacted(&host, &["caught [redacted]"]);
    assert_eq!(host.instance("a").unwrap().fault.unwrap().data, "[redacted]");
    assert_eq!(host.record("saved", "iban").unwrap().value.get(), r#""CANARY""#);

    let callee = format!("name: b\ndo: {{throw: {throw}}}");
    let host = start_instance(&["name: a\ndo: {call: b, sensitive: true}", &callee], json!({}));
    assert_eq!(host.instance("a").unwrap().fault.unwrap().data, "[redacted]");
}

#[test]
fn message_for_a_sensitive_receiver_is_redacted_before_it_is_received() {
    let workflow = "name: a\ndo: [{receive: go}, {receive: otp, sensitive: true, as: code}, {log: 'got ${code}'}]\noutput: ${code}";
    let host = start_instance(&[workflow], json!({}));
    host.send("a", "otp", &json!("CANARY"), None).unwrap();
    host.send("a", "go", &json!("visible"), None).unwrap();
    host.run_all().unwrap();
    assert_credentials_redacted(&host, &["visible", "got [redacted]"]);
    assert_eq!(get_output(&host), "CANARY");
}

#[test]
fn every_part_of_a_large_sensitive_result_is_redacted() {
    let workflow = "name: a
do:
  - {receive: rows, sensitive: true, as: page}
  - delay: 1h
  - log: '${page.rows[1499].ssn}'
  - for-each: {in: '${page.rows}', do: {log: 'row ${item.ssn}'}}
  - log: visible
output: ${page.rows[1499].ssn}";
    let mut host = start_instance(&[workflow], json!({}));
    let rows: Json = (0..1_500)
        .map(|index| json!({"ssn": format!("CANARY-{index:04}")}))
        .collect();
    host.send("a", "rows", &json!({"rows": rows}), None).unwrap();
    host.run_all().unwrap();
    host.crash_and_restart_host("1h");
    host.run_all().unwrap();
    assert_credentials_redacted(&host, &["row [redacted]", "visible"]);
    assert_eq!(get_output(&host), "CANARY-1499");
}

#[test]
fn referenced_credentials_stay_redacted_after_1200_newer_credentials() {
    let workflow = "name: a
inputs: {code: {format: password}}
vars: {n: 0}
do:
  - {receive: login, as: small}
  - set: {copy: '${small.token}', small: null}
  - {receive: login, as: large}
  - while:
      test: ${n < 1200}
      do: {set: {n: '${n + 1}', response: \"${ {'set-cookie': ['sid=CANARY-cookie-' ~ n]} }\"}}
  - receive: go
  - log: 'still ${input.code} ${copy} ${large.token}'";
    let mut host = start_instance(&[workflow], json!({"code": "CANARY-input"}));
    host.send("a", "login", &json!({"token": "CANARY-small"}), None)
        .unwrap();
    host.send(
        "a",
        "login",
        &json!({"token": "CANARY-large", "padding": "x".repeat(2_000)}),
        None,
    )
    .unwrap();
    host.run_all().unwrap();
    host.crash_and_restart_host("1h");
    host.send("a", "go", &json!(null), None).unwrap();
    assert_eq!(host.run("a").unwrap().status, Status::Completed);
    assert_credentials_redacted(&host, &["still [redacted] [redacted] [redacted]"]);
}

#[test]
fn rejected_input_does_not_quote_a_password() {
    let workflow = "name: a\ninputs: {code: {format: password, minLength: 20}, api_key: {type: integer}}\ndo: {log: a}";
    let input = json!({"code": "CANARY", "api_key": "CANARY"});
    let error = VirtualHost::start_host_at(NOW, &[workflow])
        .start("a", Start::new().input(input))
        .unwrap_err()
        .to_string();
    assert!(
        error.contains("input `code`: [redacted] is shorter") && !error.contains("CANARY"),
        "{error}"
    );
}

#[test]
fn non_boolean_sensitive_key_is_rejected() {
    let library = &crate::check::LIBRARY;
    let Err(error) = library.check("a.yaml", "name: a\ndo: {log: a, sensitive: '${1}'}") else {
        panic!("an expression was accepted as the value of `sensitive`")
    };
    assert!(
        error.to_string().contains("`sensitive` must be `true` or `false`"),
        "{error}"
    );
}

#[tokio::test(flavor = "multi_thread")]
async fn commands_api_pages_and_log_show_no_credential() {
    let headers = [
        ("content-type", "application/json"),
        ("set-cookie", "sid=CANARY-cookie; Path=/"),
    ];
    let service = RawServer::start_server(move |request| {
        Some(match &*request.path {
            "/token" => format_response(200, &headers, br#"{"access_token": "CANARY-token"}"#),
            _ => format_response(
                503,
                &headers,
                br#"{"error": "CANARY-token is not valid for CANARY-password"}"#,
            ),
        })
    })
    .await;
    let workflow = format!(
        "name: a\ninputs: {{code: {{type: string, format: password}}}}\ndo:\n\
         - {{http: '{0}/token', as: login}}\n- set: {{copy: '${{login.body.access_token}}'}}\n\
         - http: {{url: '{0}/use/${{copy}}', auth: {{bearer: '${{copy}}'}}}}",
        service.url
    );
    let directory = create_directory_with_files(&[("workflows/a.yaml", workflow.as_bytes())]);
    let server = Server::start_process(
        directory.path(),
        &["--workflows", "workflows", "--allow-http", "127.0.0.1"],
    );

    let started = server.run_cli(&[
        "start",
        "a",
        "--id",
        "a",
        "--input",
        r#"{"code": "CANARY-password"}"#,
        "--wait",
    ]);
    assert_eq!(
        service.get_requests()[1].headers["authorization"],
        "Bearer CANARY-token"
    );
    let mut displayed = vec![started.stderr];
    displayed.extend(
        [["show", "a"], ["history", "a"], ["list", "--json"]].map(|arguments| server.run_cli(&arguments).stdout),
    );
    for path in [
        "/v1/instances/a",
        "/v1/instances/a/tree",
        "/v1/instances/a/history",
        "/instances/a",
    ] {
        displayed.push(server.get(path).await.expect_success().to_string());
    }
    for text in displayed {
        assert!(text.contains("[redacted]") && !text.contains("CANARY"), "{text}");
    }
    assert!(!server.read_log().contains("CANARY"));
    assert!(
        server
            .get("/workflows/a")
            .await
            .expect_success()
            .as_str()
            .unwrap()
            .contains(r#"type="password""#)
    );
}
