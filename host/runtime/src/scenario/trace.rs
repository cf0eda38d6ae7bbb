//! The trace of a run: its log lines, and the ends of the steps that have ids.

use crate::model::Result;
use crate::query::{Filter, HistoryEntry, Reader};
use wend_sdk::{Duration, Timestamp};

const PAGE_SIZE: usize = 1_000;

pub struct TraceLine {
    /// The time since the scenario's start.
    pub elapsed: Duration,
    pub text: String,
}

impl TraceLine {
    /// Parses an expected line that starts with its time, as in `+1h30m done completed`.
    fn parse_timed_line(line: &str) -> Option<Self> {
        let (elapsed, text) = line.strip_prefix('+')?.split_once(' ')?;
        Some(Self {
            elapsed: Duration::parse(elapsed).ok()?,
            text: text.into(),
        })
    }

    fn format_timed_line(&self) -> String {
        format!("+{} {}\n", self.elapsed.to_string().replace(' ', ""), self.text)
    }
}

/// The trace of the instance `root_id` and its callees. A callee's lines start with the name of its workflow.
pub fn read_trace(reader: &Reader, root_id: &str, started_at: Timestamp) -> Result<Vec<TraceLine>> {
    let filter = Filter {
        prefix: Some(root_id.into()),
        ..Filter::default()
    };
    let mut instances = reader.list(&filter, None, PAGE_SIZE)?.items;
    instances.sort_by_key(|instance| (&*instance.id != root_id, instance.created_at, instance.workflow.clone()));
    let mut lines = Vec::new();
    for instance in instances {
        let prefix = if &*instance.id == root_id {
            String::new()
        } else {
            format!("[{}] ", instance.workflow)
        };
        for entry in read_whole_history(reader, &instance.id)? {
            if let Some(text) = format_entry(&entry) {
                lines.push(TraceLine {
                    elapsed: Timestamp::from(entry.at) - started_at,
                    text: format!("{prefix}{text}"),
                });
            }
        }
    }
    lines.sort_by_key(|line| line.elapsed);
    Ok(lines)
}

fn read_whole_history(reader: &Reader, id: &str) -> Result<Vec<HistoryEntry>> {
    let mut entries: Vec<HistoryEntry> = Vec::new();
    loop {
        let last_number = entries.last().map_or(0, |entry| entry.number);
        let page = reader.history(id, last_number, PAGE_SIZE)?;
        entries.extend(page.items);
        if page.next.is_none() {
            return Ok(entries);
        }
    }
}

/// Returns `None` if `entry` is not part of the trace.
fn format_entry(entry: &HistoryEntry) -> Option<String> {
    if &*entry.kind == "log" {
        return Some(format!("log {}", entry.detail));
    }
    let step = entry.step.as_deref()?;
    let is_path = step == "do" || step.contains('/');
    match &entry.fault {
        _ if is_path => None,
        Some(fault) => Some(format!("{step} faulted {}", fault.code)),
        None => Some(format!("{step} {}", entry.kind)),
    }
}

/// Formats `expected` and `actual` for comparison. An actual line has its time only where the expected line has one.
pub fn format_traces(expected: &[String], actual: &[TraceLine]) -> (String, String) {
    let timed_lines: Vec<_> = expected.iter().map(|line| TraceLine::parse_timed_line(line)).collect();
    let has_timed_line = timed_lines.iter().any(Option::is_some);
    let mut expected_text = String::new();
    for (line, timed_line) in expected.iter().zip(&timed_lines) {
        expected_text += &timed_line
            .as_ref()
            .map_or_else(|| format!("{line}\n"), TraceLine::format_timed_line);
    }
    let mut actual_text = String::new();
    for (index, line) in actual.iter().enumerate() {
        let shows_time = timed_lines.get(index).map_or(has_timed_line, Option::is_some);
        actual_text += &if shows_time {
            line.format_timed_line()
        } else {
            format!("{}\n", line.text)
        };
    }
    (expected_text, actual_text)
}
