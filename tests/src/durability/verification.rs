//! Compares a server's instances and records with the requests that it acknowledged.

use super::workload::{INBOX_COUNT, RequestKind, generate_payload};
use crate::client::Client;
use serde_json::{Value as Json, json};
use std::collections::BTreeMap;
use std::time::{Duration, Instant};

/// Verification fails if the instance counts are incorrect and unchanged for this long.
const STALL_TIMEOUT: Duration = Duration::from_secs(120);
const POLL_INTERVAL: Duration = Duration::from_millis(50);

/// Instance counts, keyed by `WORKFLOW STATUS`.
type InstanceCounts = BTreeMap<String, u64>;

/// Asserts that each request below `request_count` took effect on `server` exactly once.
pub async fn verify_requests(server: &Client, request_count: u64) {
    wait_for_instance_counts(server, &compute_expected_counts(request_count)).await;
    for kind in RequestKind::ALL {
        verify_records(server, kind, request_count).await;
    }
    verify_job_outputs(server).await;
}

fn list_request_numbers(kind: RequestKind, request_count: u64) -> impl Iterator<Item = u64> {
    (0..request_count).filter(move |&number| RequestKind::from_number(number) == kind)
}

fn compute_expected_counts(request_count: u64) -> InstanceCounts {
    let start_count = list_request_numbers(RequestKind::Start, request_count).count() as u64;
    let event_count = list_request_numbers(RequestKind::Event, request_count).count() as u64;
    let mut counts = InstanceCounts::from([
        ("job completed".into(), start_count),
        ("part completed".into(), start_count),
        ("listener completed".into(), event_count),
        ("inbox waiting".into(), INBOX_COUNT),
    ]);
    counts.retain(|_, count| *count > 0);
    counts
}

async fn verify_records(server: &Client, kind: RequestKind, request_count: u64) {
    let path = format!("/v1/records/{}", kind.get_record_list());
    let mut records_by_key = BTreeMap::new();
    for record in fetch_all_items(server, &path, "").await {
        records_by_key.insert(get_string(&record, "key").to_owned(), record);
    }
    for number in list_request_numbers(kind, request_count) {
        let Some(record) = records_by_key.remove(&format!("n{number}")) else {
            panic!("{kind:?} request {number} was acknowledged, but its record is missing");
        };
        assert_eq!(
            record["version"], 1,
            "{kind:?} request {number} took effect more than once"
        );
        assert!(
            record["value"] == generate_payload(number),
            "the record of {kind:?} request {number} differs from its payload"
        );
    }
    assert!(
        records_by_key.is_empty(),
        "records {:?} correspond to no {kind:?} request",
        records_by_key.keys()
    );
}

async fn verify_job_outputs(server: &Client) {
    for job in fetch_all_items(server, "/v1/instances", "workflow=job&").await {
        let number = get_string(&job, "id").trim_start_matches("job-");
        let number: u64 = number.parse().expect("a job's id ends in its request number");
        assert_eq!(job["output"], json!([number + 1, 1]), "{job}");
    }
}

/// Waits until the instance counts equal `expected`. The timeout restarts whenever a count changes.
async fn wait_for_instance_counts(server: &Client, expected: &InstanceCounts) {
    let mut previous_counts = InstanceCounts::new();
    let mut changed_at = Instant::now();
    loop {
        let counts = fetch_instance_counts(server).await;
        if counts == *expected {
            return;
        }
        if counts != previous_counts {
            previous_counts = counts;
            changed_at = Instant::now();
        }
        assert!(
            changed_at.elapsed() < STALL_TIMEOUT,
            "instance counts stalled at {previous_counts:?}, expected {expected:?}"
        );
        retry_poisoned_instances(server).await;
        tokio::time::sleep(POLL_INTERVAL).await;
    }
}

/// Repeated crashes fault a running task with `task.poison`, which an operator must retry.
async fn retry_poisoned_instances(server: &Client) {
    for instance in fetch_all_items(server, "/v1/instances", "status=faulted&").await {
        assert_eq!(instance["fault"]["code"], "task.poison", "{instance}");
        let path = format!("/v1/instances/{}/retry", get_string(&instance, "id"));
        server.post(&path, "").await;
    }
}

async fn fetch_instance_counts(server: &Client) -> InstanceCounts {
    let response = server.get("/v1/counts").await.expect_success();
    let mut counts = InstanceCounts::new();
    for item in response["items"].as_array().expect("`items` is an array") {
        let key = format!("{} {}", get_string(item, "workflow"), get_string(item, "status"));
        counts.insert(key, item["count"].as_u64().expect("`count` is an integer"));
    }
    counts
}

/// Returns the items of every page of `path`. `query_prefix` is empty, or query parameters that end in `&`.
async fn fetch_all_items(server: &Client, path: &str, query_prefix: &str) -> Vec<Json> {
    let mut items = Vec::new();
    let mut cursor_parameter = String::new();
    loop {
        let page_path = format!("{path}?{query_prefix}limit=1000{cursor_parameter}");
        let mut page = server.get(&page_path).await.expect_success();
        items.append(page["items"].as_array_mut().expect("`items` is an array"));
        let Some(cursor) = page["next"].as_str() else {
            return items;
        };
        cursor_parameter = format!("&after={}", cursor.replace(' ', "%20"));
    }
}

fn get_string<'json>(object: &'json Json, field: &str) -> &'json str {
    object[field]
        .as_str()
        .unwrap_or_else(|| panic!("`{field}` is not a string in {object}"))
}
