//! Certificate verification and proxy variables.

use crate::sandbox_support::{
    MockServer, create_directory_with_files, create_policy, run_to_fault, run_to_output, start_host,
};
use wend_tests::{create_cli_command, run_command};

#[tokio::test]
async fn tls_requires_a_trusted_issuer_and_a_matching_name() {
    let (server, ca_certificate) = MockServer::start_tls().await;
    let mut policy = create_policy(&["secure.test", "other.test"]);
    let step = format!("{{http: '{}'}}", server.url);
    assert_eq!(run_to_fault(&start_host(policy.clone()), &step).await.code, "http.tls");

    policy.trust(ca_certificate.as_bytes()).unwrap();
    let host = start_host(policy);
    assert_eq!(
        run_to_fault(&host, &step.replace("secure", "other")).await.code,
        "http.tls"
    );
    assert!(server.get_requests().is_empty());
    assert_eq!(run_to_output(&host, &step).await["status"], 200);
}

#[tokio::test(flavor = "multi_thread")]
async fn cli_trusts_configured_certificates_and_ignores_proxy_variables() {
    let (server, ca_certificate) = MockServer::start_tls().await;
    let proxy = MockServer::start_server().await;
    let workflow = format!("name: get\ndo: {{http: 'https://127.0.0.1:{}'}}", server.port);
    let directory = create_directory_with_files(&[
        ("etc/ca.pem", ca_certificate.replace('\n', "\r\n").as_bytes()),
        ("etc/wend.toml", b"ca-certificates = ['ca.pem']"),
        ("get.yaml", workflow.as_bytes()),
    ]);
    let mut command = create_cli_command(directory.path());
    command.args("run get.yaml --config etc/wend.toml --allow-http 127.0.0.1".split(' '));
    command.envs([("HTTPS_PROXY", &proxy.url), ("ALL_PROXY", &proxy.url)]);
    command.envs([("NO_PROXY", ""), ("no_proxy", "")]);
    let result = run_command(&mut command);
    assert_eq!(result.code, 0, "{result:?}");
    assert_eq!(server.get_requests().len(), 1);
    assert_eq!(proxy.get_connection_count(), 0);
}
