//! An instance's history, a page at a time.

use super::page::{Page, clamp_page_size};
use super::reader::Reader;
use crate::model::Result;
use crate::storage::{KeyRange, ReadRows, StoreKey, decode_key_number};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use std::sync::Arc;
use wend_engine::history::{Entry, HistoryEvent};
use wend_engine::{CredentialSet, codec};
use wend_sdk::{Fault, json};

/// The stored history pages that one scan reads.
const STORED_PAGES_PER_SCAN: usize = 8;

/// One event in an instance's history.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct HistoryEntry {
    /// The position in the history, from 1.
    pub number: u64,
    #[schemars(with = "String")]
    pub at: jiff::Timestamp,
    /// The step's id, or else its path. Null for the instance as a whole.
    pub step: Option<Arc<str>>,
    /// For a step: `completed`, `cancelled`, `faulted` or `log`. For the instance: `started`, `message`, `parked` (a
    /// fault is unhandled), an operator's command, or the final status.
    pub kind: Arc<str>,
    /// The step's duration in seconds.
    pub took: Option<f64>,
    /// A result, input or message as JSON, truncated to 256 bytes and then ending in `…`; or a line of text.
    pub detail: String,
    /// A log line's level, or a message's queue.
    pub tag: Option<Arc<str>>,
    pub fault: Option<Fault>,
}

impl HistoryEntry {
    fn from_stored(
        number: u64,
        Entry {
            timestamp: at,
            step,
            mut event,
        }: Entry,
    ) -> Self {
        // Release 0.1.0 stored its history unredacted.
        CredentialSet::default().redact_event(&mut event);
        let create_entry = |kind: &str, detail: String| Self {
            number,
            at: at.into(),
            step,
            kind: kind.into(),
            took: None,
            detail,
            tag: None,
            fault: None,
        };
        match event {
            HistoryEvent::Started { input } => create_entry("started", input.to_string()),
            HistoryEvent::Completed { duration, result } => Self {
                took: Some(duration.as_secs_f64()),
                ..create_entry("completed", result.to_string())
            },
            HistoryEvent::Cancelled { duration } => Self {
                took: Some(duration.as_secs_f64()),
                ..create_entry("cancelled", String::new())
            },
            HistoryEvent::Faulted { duration, fault } => Self {
                took: Some(duration.as_secs_f64()),
                fault: Some(fault.clone()),
                ..create_entry("faulted", fault.to_string())
            },
            HistoryEvent::Log { level, message } => Self {
                tag: json!(level).as_str().map(Arc::from),
                ..create_entry("log", message)
            },
            HistoryEvent::Message { queue, body } => Self {
                tag: Some(queue),
                ..create_entry("message", body.to_string())
            },
            HistoryEvent::Notice { action, detail } => create_entry(&action, detail),
        }
    }
}

/// Collects up to `limit` entries whose numbers exceed `after`.
struct HistoryCollector {
    after: u64,
    limit: usize,
    items: Vec<HistoryEntry>,
}

impl HistoryCollector {
    fn is_full(&self) -> bool {
        self.items.len() >= self.limit
    }

    /// Adds consecutive `entries`, the last of which has `last_number`.
    fn add_entries(&mut self, last_number: u64, entries: Vec<Entry>) {
        let first_number = last_number.saturating_sub(entries.len() as u64) + 1;
        for (number, entry) in (first_number..).zip(entries) {
            if number > self.after && !self.is_full() {
                self.items.push(HistoryEntry::from_stored(number, entry));
            }
        }
    }
}

impl Reader {
    /// Up to `limit` entries of the history of the instance `id`, oldest first, starting after entry number `after`.
    ///
    /// # Errors
    /// The instance does not exist.
    pub fn history(&self, id: &str, after: u64, limit: usize) -> Result<Page<HistoryEntry>> {
        let metadata = self.read_metadata(id)?;
        let total_count = metadata.count_history_entries();
        let mut collector = HistoryCollector {
            after,
            limit: clamp_page_size(limit),
            items: Vec::new(),
        };
        let encode_page_key = |last_number| StoreKey::HistoryPage { id, last_number }.encode();
        let mut scan = KeyRange::History(id).to_scan().limit(STORED_PAGES_PER_SCAN);
        scan.from = encode_page_key(after.saturating_add(1));
        // Pages that were written after `metadata` was read repeat its recent entries.
        scan.to = encode_page_key(metadata.paged_history_count + 1);
        while !collector.is_full() {
            let rows = self.get_rows().scan_rows(&scan)?;
            let Some((last_key, _)) = rows.last() else { break };
            scan = scan.after(last_key);
            for (key, row) in rows {
                collector.add_entries(decode_key_number(&key)?, codec::decode_record(&row)?);
            }
        }
        collector.add_entries(total_count, metadata.recent_history);
        let next = match collector.items.last() {
            Some(last) if last.number < total_count => Some(last.number.to_string()),
            _ => None,
        };
        Ok(Page {
            items: collector.items,
            next,
        })
    }
}
