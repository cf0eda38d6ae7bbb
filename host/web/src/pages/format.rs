//! Formats durations and counts for display.

/// Formats `seconds` with about three significant digits.
pub fn format_duration(seconds: f64) -> String {
    let whole_seconds = seconds as u64;
    match whole_seconds {
        0 if seconds < 0.001 => "<1 ms".into(),
        0 => format!("{:.0} ms", seconds * 1e3),
        1..60 => format!("{seconds:.1} s"),
        60..3_600 => format!("{} min {} s", whole_seconds / 60, whole_seconds % 60),
        3_600..86_400 => format!("{} h {} min", whole_seconds / 3_600, whole_seconds / 60 % 60),
        _ => format!("{} d {} h", whole_seconds / 86_400, whole_seconds / 3_600 % 24),
    }
}

/// Formats `count` with thousands separators.
pub fn format_count(count: u64) -> String {
    if count < 1_000 {
        count.to_string()
    } else {
        format!("{},{:03}", format_count(count / 1_000), count % 1_000)
    }
}
