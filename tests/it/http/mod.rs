//! The `http` activity, against servers on loopback.

mod bodies;
mod connections;
mod encodings;
mod redirects;
mod requests;
mod responses;
mod tls;

/// Returns an `http` step that requests `url`, with further `properties` in YAML flow style.
fn format_http_step(url: &str, properties: &str) -> String {
    format!("{{http: {{url: '{url}', {properties}}}}}")
}
