//! Summarizes samples and assembles the JSON output.

use serde_json::{Value as Json, json};
use std::time::Instant;

pub fn get_elapsed_ms(started_at: Instant) -> f64 {
    started_at.elapsed().as_secs_f64() * 1e3
}

/// Sorts `samples` and returns their `percent`th percentile, or NaN if there are none.
pub fn compute_percentile(samples: &mut [f64], percent: usize) -> f64 {
    samples.sort_by(f64::total_cmp);
    let sample = samples.get(samples.len() * percent / 100).or(samples.last());
    sample.copied().unwrap_or(f64::NAN)
}

pub fn summarize_latencies(mut latencies_ms: Vec<f64>) -> Json {
    let [p50, p99, max] = [50, 99, 100].map(|percent| compute_percentile(&mut latencies_ms, percent));
    json!({"samples": latencies_ms.len(), "p50_ms": p50, "p99_ms": p99, "max_ms": max})
}

/// Returns one object with the fields of all `objects`.
pub fn merge_objects(objects: impl IntoIterator<Item = Json>) -> Json {
    let mut merged = serde_json::Map::new();
    for object in objects {
        if let Json::Object(fields) = object {
            merged.extend(fields);
        }
    }
    Json::Object(merged)
}

/// Appends `sample` to the array `metrics[name]`, which is created if it is absent.
pub fn append_sample(metrics: &mut Json, name: &str, sample: f64) {
    match &mut metrics[name] {
        Json::Array(samples) => samples.push(sample.into()),
        field => *field = json!([sample]),
    }
}

/// Rounds every floating-point number in `value` to three decimal places.
pub fn round_numbers(value: Json) -> Json {
    match value {
        Json::Object(fields) => fields
            .into_iter()
            .map(|(name, value)| (name, round_numbers(value)))
            .collect(),
        Json::Array(items) => items.into_iter().map(round_numbers).collect(),
        Json::Number(number) if number.is_f64() => json!(number.as_f64().map(|number| (number * 1e3).round() / 1e3)),
        other => other,
    }
}
