//! Formats faults, history entries and timestamps for the terminal.

use crate::terminal::escape_controls;
use wend_engine::json::truncate_text;
use wend_host::{Duration, Fault, HistoryEntry, InstanceInfo, Timestamp};

/// Fault data and outputs are truncated to this length.
pub const MAX_VALUE_LENGTH: usize = 2_000;

/// Formats `fault` with one additional line for its step, for its data and for each suppressed fault.
pub fn format_fault(fault: &Fault) -> String {
    let mut lines = vec![escape_controls(fault)];
    if !fault.step.is_empty() {
        lines.push(format!("  at step {}", escape_controls(&fault.step)));
    }
    if !fault.data.is_null() {
        lines.push(format!(
            "  with data {}",
            truncate_text(&fault.data.to_string(), MAX_VALUE_LENGTH)
        ));
    }
    for suppressed in &fault.suppressed {
        let step = escape_controls(&suppressed.step);
        lines.push(format!("  and also {} (at step {step})", escape_controls(suppressed)));
    }
    lines.join("\n")
}

/// Formats the fault of `instance`, or else the reason for its suspension or termination.
pub fn format_stop_cause(instance: &InstanceInfo) -> Option<String> {
    if let Some(fault) = &instance.fault {
        return Some(format_fault(fault));
    }
    let reason = instance.reason.as_ref().filter(|reason| !reason.is_empty())?;
    Some(escape_controls(reason))
}

/// Returns the output of `instance` as JSON text.
pub fn get_output_text(instance: &InstanceInfo) -> &str {
    instance.output.as_ref().map_or("null", |output| output.get())
}

/// Formats `entry` as `TIME STEP KIND [TAG] in DURATION: DETAIL`, omitting the absent parts.
pub fn format_history_entry(entry: &HistoryEntry) -> String {
    let mut line = format!("{:.3} ", entry.at);
    if let Some(step) = &entry.step {
        line += &format!("{step} ");
    }
    line += &entry.kind;
    if let Some(tag) = &entry.tag {
        line += &format!(" [{tag}]");
    }
    let duration_ms = entry.took.map_or(0, |seconds| (seconds * 1e3).round() as u64);
    if duration_ms > 0 {
        line += &format!(" in {}", Duration::from_millis(duration_ms));
    }
    if !entry.detail.is_empty() {
        line += &format!(": {}", entry.detail);
    }
    escape_controls(line)
}

/// Formats `time` in RFC 3339, truncated to seconds.
pub fn format_timestamp(time: jiff::Timestamp) -> String {
    format!("{time:.0}")
}

/// Formats `time`, followed by its offset from `now`.
pub fn format_relative_time(time: jiff::Timestamp, now: Timestamp) -> String {
    let offset = Duration::from_secs(Timestamp::from(time).0.abs_diff(now.0) / 1_000_000);
    if Timestamp::from(time) > now {
        format!("{} (in {offset})", format_timestamp(time))
    } else {
        format!("{} ({offset} ago)", format_timestamp(time))
    }
}
