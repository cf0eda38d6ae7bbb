//! Filters and pagination of `Reader::list`.

use super::support::{START_TIME, WAIT_WORKFLOW};
use wend_host::{Filter, Json, Reader, Start, json};
use wend_tests::VirtualHost;

const PAGE_LENGTH: usize = 7;

/// Reads every page of the instances that match `filter`, and returns the numbers in their ids.
fn list_instance_numbers(reader: &Reader, filter: Json) -> Vec<usize> {
    let filter: Filter = serde_json::from_value(filter).unwrap();
    let mut numbers = Vec::new();
    let mut cursor = None;
    loop {
        let page = reader.list(&filter, cursor.as_deref(), PAGE_LENGTH).unwrap();
        for instance in page.items {
            numbers.push(instance.id.trim_start_matches('n').parse().unwrap());
        }
        cursor = page.next;
        if cursor.is_none() {
            return numbers;
        }
    }
}

#[test]
fn pages_contain_every_matching_instance_once_and_in_order() {
    let host = VirtualHost::start_host_at(START_TIME, &[WAIT_WORKFLOW, "{name: quick, do: {log: hi}}"]);
    for number in 0..50 {
        let workflow = if number % 2 == 0 { "wait" } else { "quick" };
        host.start(workflow, Start::new().id(format!("n{number:02}"))).unwrap();
        // Groups of three instances share a timestamp.
        host.advance_time(if number % 3 == 2 { "1s" } else { "0s" });
    }
    for (filter, expected_numbers) in [
        (json!({}), Vec::from_iter((0..50).rev())),
        (json!({"status": "completed"}), Vec::from_iter((1..50).step_by(2).rev())),
        (json!({"workflow": "wait", "prefix": "n1"}), vec![10, 12, 14, 16, 18]),
        (json!({"workflow": "wait", "status": "completed"}), vec![]),
    ] {
        assert_eq!(
            list_instance_numbers(&host, filter.clone()),
            expected_numbers,
            "{filter}"
        );
    }
}
