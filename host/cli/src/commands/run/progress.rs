//! Prints an instance's history and a status line to stderr.

use crate::formatting::format_history_entry;
use crate::terminal::escape_controls;
use anyhow::Result;
use indicatif::{ProgressBar, ProgressStyle};
use wend_host::{Duration, HistoryEntry, LiveStep, Timestamp, Waiting};
use wend_service::Service;

const HISTORY_PAGE_SIZE: usize = 1_000;

/// Selects the history entries to print.
#[derive(Clone, Copy)]
pub enum HistoryFilter {
    LogsOnly,
    AllEntries,
}

pub struct ProgressReporter {
    service: Service,
    instance_id: String,
    filter: HistoryFilter,
    /// The number of the last history entry that was read.
    last_entry_number: u64,
    /// Hidden unless stderr is a terminal.
    status_line: ProgressBar,
}

impl ProgressReporter {
    /// Creates a reporter for the history entries of `instance_id` that follow `last_entry_number`.
    pub fn new(service: &Service, instance_id: &str, filter: HistoryFilter, last_entry_number: u64) -> Result<Self> {
        let style = ProgressStyle::with_template("{spinner} {wide_msg}")?;
        Ok(Self {
            service: service.clone(),
            instance_id: instance_id.into(),
            filter,
            last_entry_number,
            status_line: ProgressBar::new_spinner().with_style(style),
        })
    }

    /// Prints the entries that were added since the previous call.
    pub async fn print_new_history(&mut self) -> Result<()> {
        loop {
            let page = self
                .service
                .get_history(&self.instance_id, self.last_entry_number, HISTORY_PAGE_SIZE)
                .await?;
            let mut text = String::new();
            for entry in &page.items {
                self.last_entry_number = entry.number;
                if let Some(line) = self.format_entry(entry) {
                    text += &line;
                    text.push('\n');
                }
            }
            if !text.is_empty() {
                self.status_line.suspend(|| eprint!("{text}"));
            }
            if page.next.is_none() {
                return Ok(());
            }
        }
    }

    /// Returns `None` if `filter` excludes `entry`.
    fn format_entry(&self, entry: &HistoryEntry) -> Option<String> {
        if let HistoryFilter::AllEntries = self.filter {
            return Some(format_history_entry(entry));
        }
        match (&*entry.kind, entry.tag.as_deref()) {
            ("log", Some("info")) => Some(escape_controls(&entry.detail)),
            ("log", Some(level @ ("warn" | "error"))) => Some(format!("{level}: {}", escape_controls(&entry.detail))),
            _ => None,
        }
    }

    pub async fn update_status_line(&self) -> Result<()> {
        if self.status_line.is_hidden() {
            return Ok(());
        }
        let detail = self.service.inspect_instance(&self.instance_id).await?;
        let message = format_step_path(&detail.steps, self.service.now());
        self.status_line.set_message(escape_controls(message));
        self.status_line.tick();
        Ok(())
    }

    /// Prints the host's advice for resolving the instance's fault, if there is any.
    pub async fn print_advice(&self) {
        if let Ok(detail) = self.service.inspect_instance(&self.instance_id).await
            && let Some(advice) = detail.advice
        {
            eprintln!("{}", escape_controls(advice));
        }
    }
}

impl Drop for ProgressReporter {
    fn drop(&mut self) {
        self.status_line.finish_and_clear();
    }
}

/// Formats `steps` up to the first one that waits, followed by that wait.
fn format_step_path(steps: &[LiveStep], now: Timestamp) -> String {
    let mut labels = Vec::new();
    for step in steps {
        let label = match &step.note {
            Some(note) => format!("{} ({note})", step.activity),
            None => step.activity.clone(),
        };
        if let Some(wait) = step.waiting.first() {
            labels.push(format!("{label}: {}", format_wait(wait, now)));
            break;
        }
        labels.push(label);
    }
    labels.join(" › ")
}

fn format_wait(wait: &Waiting, now: Timestamp) -> String {
    let Waiting::Timer { until, .. } = wait else {
        return format!("waiting for {wait}");
    };
    let remaining_seconds = (Timestamp::from(*until) - now).as_secs_f64().ceil() as u64;
    format!("{} left", Duration::from_secs(remaining_seconds))
}
