//! Measures CPU time at two sizes and compares the results.

use anyhow::{Context, Result};
use wend_host::{Json, json};

/// Each reported time is the minimum of this many samples, because noise only increases a time.
const SAMPLE_COUNT: usize = 3;

fn read_thread_cpu_seconds() -> Result<f64> {
    // The kernel updates the counter when the thread yields.
    std::thread::yield_now();
    let schedstat = std::fs::read_to_string("/proc/thread-self/schedstat")?;
    let (nanoseconds, _) = schedstat.split_once(' ').context("schedstat has no CPU time field")?;
    Ok(nanoseconds.parse::<f64>()? / 1e9)
}

/// Returns the CPU time that the current thread spends in `operation`.
pub fn measure_cpu_seconds<T>(operation: impl FnOnce() -> Result<T>) -> Result<f64> {
    let initial_seconds = read_thread_cpu_seconds()?;
    operation()?;
    Ok(read_thread_cpu_seconds()? - initial_seconds)
}

/// Returns the minimum of `measure(0)` and the minimum of `measure(1)`. The calls alternate, so that noise affects both
/// equally.
pub fn measure_minimums(mut measure: impl FnMut(usize) -> Result<f64>) -> Result<[f64; 2]> {
    let mut minimums = [f64::MAX; 2];
    for _ in 0..SAMPLE_COUNT {
        for (size_index, minimum) in minimums.iter_mut().enumerate() {
            *minimum = minimum.min(measure(size_index)?);
        }
    }
    Ok(minimums)
}

/// Formats the `values`, in `unit`, that were measured at `sizes`, with their ratio.
pub fn format_comparison(sizes: [u64; 2], unit: &str, values: [f64; 2]) -> Json {
    let round_value = |value: f64| (value * 100.0).round() / 100.0;
    json!({"sizes": sizes, unit: values.map(round_value), "ratio": round_value(values[1] / values[0])})
}
