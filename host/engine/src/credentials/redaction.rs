//! Replaces credentials in the text, the JSON previews and the faults that are displayed.

use super::fields::find_credential_fields;
use super::matching::find_occurrences;
use super::{CredentialSet, REDACTED};
use crate::history::{HistoryEvent, MAX_PREVIEW_SIZE};
use crate::json::truncate_text;
use std::{borrow::Cow, ops::Range, sync::Arc};
use wend_sdk::{Fault, Json};

/// The bytes of a value that are redacted to make its preview. Redaction shortens text, so this exceeds [`MAX_PREVIEW_SIZE`].
const MAX_PREVIEW_SOURCE_BYTES: usize = 4 << 10;

impl CredentialSet {
    /// Redacts `json`, and then truncates it to [`MAX_PREVIEW_SIZE`] bytes.
    pub fn create_preview(&self, json: &Arc<str>) -> Arc<str> {
        let source: Cow<str> = if json.len() > MAX_PREVIEW_SOURCE_BYTES {
            truncate_text(json, MAX_PREVIEW_SOURCE_BYTES).into()
        } else {
            Cow::Borrowed(json)
        };
        match self.redact_json(&source) {
            Some(redacted) => truncate_text(&redacted, MAX_PREVIEW_SIZE).into(),
            None if json.len() > MAX_PREVIEW_SIZE => truncate_text(json, MAX_PREVIEW_SIZE).into(),
            None => json.clone(),
        }
    }

    pub fn redact_text(&self, text: &mut String) {
        for range in self.find_ranges(text).into_iter().rev() {
            text.replace_range(range, REDACTED);
        }
    }

    /// Returns a redacted copy of `text`.
    pub fn to_redacted(&self, text: &str) -> String {
        let mut text = text.to_owned();
        self.redact_text(&mut text);
        text
    }

    /// Redacts the message and the data of `fault`, and of the faults that it suppressed.
    pub fn redact_fault(&self, fault: &mut Fault) {
        self.redact_text(&mut fault.message);
        if !fault.data.is_null() {
            self.redact_fault_data(&mut fault.data);
        }
        for suppressed in &mut fault.suppressed {
            self.redact_fault(suppressed);
        }
    }

    fn redact_fault_data(&self, data: &mut Json) {
        let json = data.to_string();
        if self.contains_value(data.as_str().unwrap_or(&json)) {
            *data = REDACTED.into();
        } else if let Some(redacted) = self.redact_json(&json) {
            *data = serde_json::from_str(&redacted).unwrap_or(Json::String(redacted));
        }
    }

    /// Redacts the text of `event`, and replaces its value with a preview, before the event is stored.
    pub fn redact_event(&self, event: &mut HistoryEvent) {
        match event {
            HistoryEvent::Started { input: json } | HistoryEvent::Completed { result: json, .. } => {
                *json = self.create_preview(json)
            }
            HistoryEvent::Message { queue, body } => {
                *queue = self.to_redacted(queue).into();
                *body = self.create_preview(body);
            }
            HistoryEvent::Log { message: text, .. } | HistoryEvent::Notice { detail: text, .. } => {
                self.redact_text(text)
            }
            HistoryEvent::Faulted { fault, .. } => self.redact_fault(fault),
            HistoryEvent::Cancelled { .. } => {}
        }
    }

    /// Returns `json` redacted, or `None` if it has no credential. Outside a string, the marker is quoted.
    fn redact_json(&self, json: &str) -> Option<String> {
        let ranges = self.find_ranges(json);
        if ranges.is_empty() {
            return None;
        }
        let is_number_character = |character: char| character.is_ascii_digit() || "-.".contains(character);
        let mut output = String::with_capacity(json.len());
        let mut copied_until = 0;
        let mut is_in_string = false;
        for range in ranges {
            // The previous range was extended to the end of a number that contains this one.
            if range.start < copied_until {
                copied_until = copied_until.max(range.end);
                continue;
            }
            let preceding = &json[copied_until..range.start];
            is_in_string ^= has_odd_quote_count(preceding);
            if is_in_string {
                output.extend([preceding, REDACTED]);
                copied_until = range.end;
            } else {
                output.extend([preceding.trim_end_matches(is_number_character), "\"", REDACTED, "\""]);
                copied_until = json.len() - json[range.end..].trim_start_matches(is_number_character).len();
            }
        }
        output.push_str(&json[copied_until..]);
        Some(output)
    }

    /// Returns the ranges of `text` to redact, in order and without overlaps.
    fn find_ranges(&self, text: &str) -> Vec<Range<usize>> {
        let mut ranges: Vec<_> = find_credential_fields(text)
            .into_iter()
            .map(|field| field.range)
            .collect();
        ranges.extend(self.iter_values().flat_map(|value| find_occurrences(text, value)));
        ranges.sort_by_key(|range| range.start);
        ranges.dedup_by(|next, previous| {
            let overlaps = next.start <= previous.end;
            if overlaps {
                previous.end = previous.end.max(next.end);
            }
            overlaps
        });
        ranges
    }
}

/// Whether `json` has an odd number of unescaped quotes.
fn has_odd_quote_count(json: &str) -> bool {
    let mut bytes = json.bytes();
    let mut is_odd = false;
    while let Some(byte) = bytes.next() {
        match byte {
            b'\\' => _ = bytes.next(),
            b'"' => is_odd = !is_odd,
            _ => {}
        }
    }
    is_odd
}
