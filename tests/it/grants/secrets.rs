//! A secret's value is sent only to the hosts that it is bound to, and appears nowhere else.

use crate::sandbox_support::{
    MockServer, add_secret, create_directory_with_files, create_policy, read_test_plugin, run_to_fault, run_to_output,
    start_host,
};
use std::path::Path;
use wend_host::{Policy, json};
use wend_tests::{create_cli_command, run_command};

/// Has characters that each format escapes. Every encoding of it except Base64 contains `CANARY`.
const SECRET_VALUE: &str = "CANARY+a/b\"c&d";
const PERCENT_ENCODED_VALUE: &str = "CANARY%2Ba%2Fb%22c%26d";
/// The Base64 encoding of `me:` followed by `SECRET_VALUE`.
const BASIC_CREDENTIALS: &str = "bWU6Q0FOQVJZK2EvYiJjJmQ=";

/// Returns a policy with the secret `PAY`.
fn create_policy_with_secret(value: &str, bound_host: &str) -> Policy {
    let mut policy = create_policy(&["127.0.0.1", "a.test"]);
    add_secret(&mut policy, "PAY", value, bound_host);
    policy
}

fn format_post_with_secret(url: &str) -> String {
    format!("{{http: {{url: '{url}', body: '${{secret.PAY}}'}}}}")
}

#[tokio::test]
async fn secret_is_escaped_for_each_request_part_and_redacted_from_the_echo() {
    let host = start_host(create_policy_with_secret(SECRET_VALUE, "127.0.0.1"));
    let server = MockServer::start_server().await;
    for (properties, pointer, expected) in [
        (
            "query: {k: '${secret.PAY}'}",
            "/target",
            format!("/?k={PERCENT_ENCODED_VALUE}"),
        ),
        (
            "headers: {x-key: 'a ${secret.PAY}'}",
            "/headers/x-key",
            format!("a {SECRET_VALUE}"),
        ),
        (
            "auth: {bearer: '${secret.PAY}'}",
            "/headers/authorization",
            format!("Bearer {SECRET_VALUE}"),
        ),
        (
            "auth: {username: me, password: '${secret.PAY}'}",
            "/headers/authorization",
            format!("Basic {BASIC_CREDENTIALS}"),
        ),
        (
            "body: {k: '${secret.PAY}'}",
            "/body",
            json!({"k": SECRET_VALUE}).to_string(),
        ),
        (
            "form: {k: '${secret.PAY}'}",
            "/body",
            format!("k={PERCENT_ENCODED_VALUE}"),
        ),
        ("body: '${secret.PAY}'", "/body", SECRET_VALUE.into()),
        (
            "body: '<k>${secret.PAY}</k>', headers: {content-type: text/xml}",
            "/body",
            "<k>CANARY+a/b&quot;c&amp;d</k>".into(),
        ),
    ] {
        let step = format!("{{http: {{url: '{}', {properties}}}}}", server.url);
        let response = run_to_output(&host, &step).await.to_string();
        assert_eq!(server.get_last_request().pointer(pointer).unwrap(), &expected);
        assert!(response.contains("[secret PAY]"), "{response}");
        assert!(
            !response.contains("CANARY") && !response.contains(BASIC_CREDENTIALS),
            "{response}"
        );
    }
    let redirected_step = format!("{{http: '{}/redirect/302?/bot${{secret.PAY}}/x'}}", server.url);
    run_to_output(&host, &redirected_step).await;
    assert_eq!(
        server.get_last_request()["target"],
        format!("/bot{PERCENT_ENCODED_VALUE}/x")
    );
}

#[tokio::test]
async fn secret_can_be_the_base_of_a_url() {
    let server = MockServer::start_server().await;
    let host = start_host(create_policy_with_secret(
        &format!("{}/hooks/CANARY", server.url),
        "127.0.0.1",
    ));
    let response = run_to_output(&host, "{http: {url: '${secret.PAY}', body: hi}}").await;
    assert_eq!(server.get_last_request()["target"], "/hooks/CANARY");
    assert_eq!(response["body"]["target"], "[secret PAY]");
    run_to_output(&host, "{http: {url: '${secret.PAY}/more', query: {a: 1}}}").await;
    assert_eq!(server.get_last_request()["target"], "/hooks/CANARY/more?a=1");
}

#[tokio::test]
async fn secret_is_not_sent_to_an_unbound_host() {
    let bound_server = MockServer::start_server().await;
    let unbound_server = MockServer::start_server().await;
    let host = start_host(create_policy_with_secret(
        SECRET_VALUE,
        &format!("127.0.0.1:{}", bound_server.port),
    ));
    let format_redirect = |status| format!("{}/redirect/{status}?{}", bound_server.url, unbound_server.url);
    let expected_remedy = format!(
        "add \"127.0.0.1:{}\" to `hosts` under [secrets.PAY]",
        unbound_server.port
    );
    for url in [&unbound_server.url, &format_redirect(307)] {
        let denial = run_to_fault(&host, &format_post_with_secret(url)).await;
        assert!(denial.message.contains(&expected_remedy), "{denial}");
    }
    assert_eq!(unbound_server.get_connection_count(), 0);

    let header_step = format!(
        "{{http: {{url: '{}', headers: {{k: '${{secret.PAY}}'}}}}}}",
        format_redirect(302)
    );
    assert_eq!(
        run_to_output(&host, &header_step).await["body"]["headers"]["k"],
        json!(null)
    );
}

#[tokio::test]
async fn placeholder_of_another_step_is_not_replaced() {
    let host = start_host(create_policy_with_secret(SECRET_VALUE, "127.0.0.1"));
    let server = MockServer::start_server().await;
    // `fetch` reveals its placeholder in its fault. The handler sends that, followed by `suffix`.
    for (suffix, expected_value_count) in [("$${secret.PAY}", 0), ("${secret.PAY}", 1)] {
        let steps = format!(
            "{{try: {{do: {{fetch: {{url: '{0}', token: '${{secret.PAY}}'}}}}, \
             catch: [{{do: {{http: {{url: '{0}', body: '${{fault.message}} {suffix}'}}}}}}]}}}}",
            server.url
        );
        run_to_output(&host, &steps).await;
        let body = server.get_last_request()["body"].to_string();
        assert!(body.contains("wend-secret-"), "{body}");
        assert_eq!(body.matches("CANARY").count(), expected_value_count, "{body}");
    }
}

#[tokio::test]
async fn secret_url_is_not_requested_unless_it_is_bound_to_its_own_host() {
    let server = MockServer::start_server().await;
    let host = start_host(create_policy_with_secret(
        &format!("{}/hooks/CANARY", server.url),
        "a.test",
    ));
    let denial = run_to_fault(&host, "{http: '${secret.PAY}'}").await;
    assert!(denial.message.contains("the secret PAY may not be sent"), "{denial}");
    assert_eq!(server.get_connection_count(), 0);
}

#[tokio::test]
async fn undeclared_secret_faults_with_its_name() {
    let server = MockServer::start_server().await;
    let missing_fault = run_to_fault(
        &start_host(create_policy(&["127.0.0.1"])),
        &format_post_with_secret(&server.url),
    )
    .await;
    assert_eq!(missing_fault.code, "secret.missing");
    assert!(missing_fault.message.contains("[secrets.PAY]"), "{missing_fault}");
}

#[tokio::test]
async fn secret_is_sent_without_tls_only_with_plain_http() {
    let server = MockServer::start_server().await;
    let mut policy = create_policy_with_secret(SECRET_VALUE, "a.test");
    let step = format_post_with_secret(&format!("http://a.test:{}", server.port));
    let denial = run_to_fault(&start_host(policy.clone()), &step).await;
    assert!(denial.message.contains("`plain-http = true`"), "{denial}");
    assert_eq!(server.get_connection_count(), 0);

    policy.secrets.get_mut("PAY").unwrap().plain_http = true;
    run_to_output(&start_host(policy), &step).await;
    assert_eq!(server.get_last_request()["body"], SECRET_VALUE);
}

/// Returns the concatenated contents of all files under `path`.
fn read_files_recursively(path: &Path) -> Vec<u8> {
    let Ok(entries) = std::fs::read_dir(path) else {
        return std::fs::read(path).unwrap();
    };
    entries
        .flat_map(|entry| read_files_recursively(&entry.unwrap().path()))
        .collect()
}

#[tokio::test(flavor = "multi_thread")]
async fn echoed_and_logged_secret_is_absent_from_store_and_cli_output() {
    let server = MockServer::start_server().await;
    let workflow = r#"
name: leak
do:
  - http: {url: "URL/?k=${secret.FROM_FILE}", auth: {username: me, password: "${secret.PAY}"}}
    as: echo
  - log: "${echo}"
  - try:
      do: {http: {url: "URL/status/500", body: {k: "${secret.PAY}"}}}
      catch: [{do: {log: "${fault}"}}]
  - fetch: {url: "URL", token: "${secret.FROM_FILE}"}
"#;
    let config = b"plugins = ['plugins']\n[secrets.FROM_FILE]\nfile = 'key'\nhosts = ['127.0.0.1']";
    let directory = create_directory_with_files(&[
        ("leak.yaml", workflow.replace("URL", &server.url).as_bytes()),
        ("plugins/misbehave.wasm", &read_test_plugin("misbehave")),
        ("key", b"\xef\xbb\xbfCANARY-from-a-file\r\n"),
        ("wend.toml", config),
    ]);
    let mut command = create_cli_command(directory.path());
    command.args("run leak.yaml --trace --allow-http 127.0.0.1 --secret PAY@127.0.0.1".split(' '));
    command.env("PAY", SECRET_VALUE);
    command.env("WEND_LOG", "wend=trace,reqwest=trace,hyper_util=trace");
    let result = run_command(&mut command);

    assert!(
        result.code == 1 && result.stderr.contains("misbehave.leaked"),
        "{result:?}"
    );
    assert_eq!(
        server.get_requests()[0]["headers"]["authorization"],
        format!("Basic {BASIC_CREDENTIALS}")
    );
    assert_eq!(server.get_last_request()["body"], "CANARY-from-a-file");
    let store_contents = String::from_utf8_lossy_owned(read_files_recursively(&directory.path().join(".wend")));
    assert!(
        store_contents.contains("[secret FROM_FILE]"),
        "the store's files do not contain plain text"
    );
    for (name, text) in [
        ("the store", store_contents),
        ("stdout", result.stdout),
        ("stderr", result.stderr),
    ] {
        assert!(!text.contains("CANARY"), "{name} contains a secret");
        assert!(
            !text.contains(&BASIC_CREDENTIALS[..20]),
            "{name} contains the Basic credentials"
        );
    }
}
