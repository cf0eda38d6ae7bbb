//! The hosts that a plugin can connect to. Every destination in these tests is a mock server on loopback.

use crate::sandbox_support::{MockServer, create_policy, get_grant_mut, run_to_fault, run_to_output, start_host};

#[tokio::test]
async fn host_is_denied_until_granted_to_the_calling_plugin() {
    let server = MockServer::start_server().await;
    let address = format!("127.0.0.1:{}", server.port);
    let http_step = format!("{{http: '{}'}}", server.url);
    let mut policy = create_policy(&[]);
    let expected_message = format!(
        "grant.missing: plugin `http` may not call {address}; to allow it, add `http = [\"{address}\"]` under \
         [grants.http] in wend.toml, or pass --allow-http {address}"
    );
    assert_eq!(
        run_to_fault(&start_host(policy.clone()), &http_step).await.to_string(),
        expected_message
    );

    get_grant_mut(&mut policy, "http").http = vec![address.parse().unwrap()];
    let host = start_host(policy);
    let denial = run_to_fault(&host, &format!("{{fetch: '{}'}}", server.url)).await;
    assert!(denial.message.contains("[grants.misbehave]"), "{denial}");
    assert_eq!(server.get_connection_count(), 0);
    assert_eq!(run_to_output(&host, &http_step).await["status"], 200);
}

#[tokio::test]
async fn undeclared_host_raw_socket_and_request_from_a_turn_are_denied() {
    let host = start_host(create_policy(&["127.0.0.1", "a.test"]));
    let server = MockServer::start_server().await;
    let undeclared_fault = run_to_fault(&host, &format!("{{fetch: 'http://a.test:{}'}}", server.port)).await;
    assert!(
        undeclared_fault.message.contains("without declaring"),
        "{undeclared_fault}"
    );
    assert_eq!(
        run_to_fault(&host, &format!("{{socket: {}}}", server.port)).await.code,
        "error"
    );
    let turn_fault = run_to_fault(&host, &format!("{{in-turn: '{}'}}", server.url)).await;
    assert!(turn_fault.message.contains("only a task"), "{turn_fault}");
    assert_eq!(server.get_connection_count(), 0);
}

#[tokio::test]
async fn wildcard_grant_denies_every_spelling_of_loopback() {
    let server = MockServer::start_server().await;
    let mut policy = create_policy(&["*", "*.internal.test", "exact.test"]);
    get_grant_mut(&mut policy, "misbehave").http = vec!["127.0.0.1".parse().unwrap()];
    let host = start_host(policy);
    let format_get = |host_name: &str| format!("{{http: 'http://{host_name}:{}'}}", server.port);
    // An exact grant allows any address. These requests also leave idle connections, which a wildcard must not reuse.
    assert_eq!(run_to_output(&host, &format_get("exact.test")).await["status"], 200);
    let exactly_granted_step = format!("{{fetch: '{}'}}", server.url);
    assert_eq!(
        run_to_fault(&host, &exactly_granted_step).await.code,
        "misbehave.leaked"
    );

    let loopback_spellings = [
        "a.internal.test",
        "localhost",
        "127.0.0.1",
        "2130706433",
        "0x7f.1",
        "[::ffff:127.0.0.1]",
    ];
    let mut denied_steps = loopback_spellings.map(format_get).to_vec();
    denied_steps.push(format!(
        "{{http: 'http://exact.test:{}/redirect/302?{}'}}",
        server.port, server.url
    ));
    for step in denied_steps {
        let denial = run_to_fault(&host, &step).await;
        assert_eq!(denial.code, "grant.missing", "{step}: {denial}");
        assert!(denial.message.contains("a wildcard does not"), "{step}: {denial}");
    }
    assert_eq!(server.get_requests().len(), 3);
}
