//! Cross-origin request protection and security headers.

use super::harness::{WAITING_WORKFLOW, WebHarness, get_cookie_pair, get_header, send_request, with_form_body};
use reqwest::Method;
use wend_host::Status;
use wend_tests::{Server, TOKEN};

type Headers<'a> = [(&'a str, &'a str)];

const CROSS_SITE_NAVIGATION: &Headers = &[("sec-fetch-site", "cross-site"), ("sec-fetch-dest", "document")];
/// A page, the login form, the designer, an error page and an asset.
const REPRESENTATIVE_PATHS: [&str; 5] = ["/", "/login", "/design", "/missing", "/assets/page.js"];

#[tokio::test]
async fn cross_origin_requests_are_rejected_except_navigations() {
    let harness = WebHarness::start_default_server().await;
    harness.start_instance("one", WAITING_WORKFLOW).await;
    let cookie = get_cookie_pair(&harness.open_login_link().await);
    let fetch_status = async |method, path, headers: &Headers<'_>| {
        let mut request = with_form_body(harness.build_anonymous_request(method, path), "").header("cookie", &cookie);
        for (name, value) in headers {
            request = request.header(*name, *value);
        }
        send_request(request).await.status
    };

    let own_origin = harness.client.url.as_str();
    let origin_with_own_prefix = format!("{own_origin}.external.invalid");
    let cross_origin_headers: [&Headers; 6] = [
        CROSS_SITE_NAVIGATION,
        &[("sec-fetch-site", "same-site"), ("origin", own_origin)],
        &[("origin", "http://127.0.0.1:1")],
        &[("origin", &origin_with_own_prefix)],
        &[("origin", "null")],
        &[],
    ];
    for headers in cross_origin_headers {
        let status = fetch_status(Method::POST, "/instances/one/cancel", headers).await;
        assert_eq!(status, 403, "{headers:?}");
    }
    assert_eq!(harness.host.status("one").unwrap(), Status::Waiting);

    let iframe_headers = [("sec-fetch-site", "cross-site"), ("sec-fetch-dest", "iframe")];
    assert_eq!(fetch_status(Method::GET, "/", &iframe_headers).await, 403);
    assert_eq!(fetch_status(Method::GET, "/", CROSS_SITE_NAVIGATION).await, 200);
    for (path, header) in [
        ("/instances/one/suspend", ("origin", own_origin)),
        ("/instances/one/resume", ("sec-fetch-site", "same-origin")),
    ] {
        assert_eq!(fetch_status(Method::POST, path, &[header]).await, 200, "{header:?}");
    }
}

#[tokio::test]
async fn cross_origin_post_is_rejected_on_login_and_designer_routes() {
    let harness = WebHarness::start_default_server().await;
    for path in ["/login", "/logout", "/design/edit", "/design/deploy"] {
        let request = harness.client.build_request(Method::POST, path);
        let request = with_form_body(request, &format!("token={TOKEN}")).header("sec-fetch-site", "cross-site");
        assert_eq!(send_request(request).await.status, 403, "{path}");
    }
}

#[tokio::test]
async fn server_sends_content_security_policy_on_every_route() {
    let directory = tempfile::tempdir().unwrap();
    let server = Server::start_process(directory.path(), &[]);
    for path in REPRESENTATIVE_PATHS {
        let response = server.get(path).await;
        let policy = get_header(&response, "content-security-policy");
        assert!(policy.starts_with("default-src 'none'"), "{path}: {policy}");
        assert!(!policy.contains("unsafe"), "{path}: {policy}");
    }
}

#[tokio::test]
async fn security_headers_forbid_external_resources_framing_and_sniffing() {
    let harness = WebHarness::start_default_server().await;
    for path in REPRESENTATIVE_PATHS {
        let response = harness.client.get(path).await;
        let directives: Vec<&str> = get_header(&response, "content-security-policy").split("; ").collect();
        for directive in &directives {
            let (_, sources) = directive.split_once(' ').unwrap();
            assert!(matches!(sources, "'none'" | "'self'"), "{path}: {directive}");
        }
        // These directives do not fall back to `default-src`.
        for directive in ["frame-ancestors 'none'", "base-uri 'none'", "form-action 'self'"] {
            assert!(directives.contains(&directive), "{path}: {directives:?}");
        }
        assert_eq!(get_header(&response, "x-content-type-options"), "nosniff", "{path}");
    }
    assert_eq!(get_header(&harness.client.get("/").await, "cache-control"), "no-store");
}
