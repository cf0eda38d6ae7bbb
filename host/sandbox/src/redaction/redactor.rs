//! Finds a set of secrets in text, and replaces each with its marker.

use super::pattern::{SecretPattern, ShortSecrets};
use std::{cmp::Reverse, ops::Range, sync::Arc};
use wend_sdk::Fault;

/// The number of bytes that one byte can occupy when it is escaped, as in `\u0001`.
const MAX_ESCAPE_EXPANSION: usize = 6;

/// One occurrence of a secret.
pub(super) struct SecretMatch<'a> {
    pub range: Range<usize>,
    pub name: &'a str,
}

struct NamedPattern {
    name: String,
    pattern: Arc<SecretPattern>,
}

/// The secrets to redact from one response, or from one task's output.
#[derive(Default)]
pub struct SecretRedactor {
    secrets: Vec<NamedPattern>,
}

/// The text that replaces the secret `name`.
pub fn format_marker(name: &str) -> String {
    format!("[secret {name}]")
}

impl SecretRedactor {
    pub fn add_secret(&mut self, name: &str, pattern: Arc<SecretPattern>) {
        if !self.secrets.iter().any(|secret| Arc::ptr_eq(&secret.pattern, &pattern)) {
            self.secrets.push(NamedPattern {
                name: name.into(),
                pattern,
            });
        }
    }

    pub fn is_empty(&self) -> bool {
        self.secrets.is_empty()
    }

    /// The number of bytes that an escaped occurrence of the longest secret can span.
    pub fn get_max_match_length(&self) -> usize {
        let value_lengths = self.secrets.iter().map(|secret| secret.pattern.value_length);
        value_lengths.max().unwrap_or(0) * MAX_ESCAPE_EXPANSION
    }

    /// Whether any secret's characters occur in `text`, in any context.
    pub(super) fn may_match_text(&self, text: &[u8]) -> bool {
        self.secrets.iter().any(|secret| secret.pattern.may_match_text(text))
    }

    /// The occurrences in `text`, in order. Overlapping ones are merged under the name of the first and longest.
    pub(super) fn find_matches(&self, text: &[u8], short_secrets: ShortSecrets) -> Vec<SecretMatch<'_>> {
        let mut matches = Vec::new();
        for NamedPattern { name, pattern } in &self.secrets {
            for range in pattern.find_ranges(text, short_secrets) {
                matches.push(SecretMatch { range, name });
            }
        }
        matches.sort_by_key(|secret_match| (secret_match.range.start, Reverse(secret_match.range.end)));
        matches.dedup_by(|next, previous| {
            let overlaps = next.range.start < previous.range.end;
            if overlaps {
                previous.range.end = previous.range.end.max(next.range.end);
            }
            overlaps
        });
        matches
    }

    /// Returns `text` with each secret replaced by `[secret NAME]`, or `None` if it contains none.
    pub fn redact_text(&self, text: &[u8], short_secrets: ShortSecrets) -> Option<Vec<u8>> {
        self.replace_secrets(text, short_secrets, format_marker)
    }

    /// Returns `text` with each secret replaced by `get_replacement(name)`, or `None` if it contains none.
    pub fn replace_secrets(
        &self,
        text: &[u8],
        short_secrets: ShortSecrets,
        get_replacement: impl Fn(&str) -> String,
    ) -> Option<Vec<u8>> {
        let matches = self.find_matches(text, short_secrets);
        if matches.is_empty() {
            return None;
        }
        Some(replace_matches(text, 0, &matches, get_replacement))
    }

    pub fn redact_string(&self, text: String) -> String {
        self.redact_text(text.as_bytes(), ShortSecrets::MatchWholeWords)
            .map_or(text, String::from_utf8_lossy_owned)
    }

    /// Returns `text[start..]` redacted, including any secret that begins before `start` and ends after it.
    pub fn redact_suffix(&self, text: &[u8], start: usize) -> Vec<u8> {
        let mut matches = self.find_matches(text, ShortSecrets::MatchWholeWords);
        matches.retain(|secret_match| secret_match.range.end > start);
        replace_matches(text, start, &matches, format_marker)
    }

    /// Redacts every field of `fault` that a plugin can set.
    pub fn redact_fault(&self, fault: &mut Fault) {
        if self.is_empty() {
            return;
        }
        let fields = &mut **fault;
        fields.message = self.redact_string(std::mem::take(&mut fields.message));
        // Handlers match on these, so a short secret such as `503` must not change them.
        for identifier in [&mut fields.code, &mut fields.step] {
            if let Some(redacted) = self.redact_text(identifier.as_bytes(), ShortSecrets::Ignore) {
                *identifier = String::from_utf8_lossy_owned(redacted);
            }
        }
        if let Some(redacted) = self.redact_json(fields.data.to_string().as_bytes()) {
            fields.data = serde_json::from_slice(&redacted).unwrap_or_default();
        }
        for suppressed in &mut fields.suppressed {
            self.redact_fault(suppressed);
        }
    }
}

/// Returns `text[start..]` with each of `matches` replaced by `get_replacement(name)`.
pub(super) fn replace_matches(
    text: &[u8],
    start: usize,
    matches: &[SecretMatch],
    get_replacement: impl Fn(&str) -> String,
) -> Vec<u8> {
    let mut output = Vec::with_capacity(text.len() - start);
    let mut copied_until = start;
    for SecretMatch { range, name } in matches {
        output.extend(&text[copied_until..range.start.max(copied_until)]);
        output.extend(get_replacement(name).as_bytes());
        copied_until = range.end;
    }
    output.extend(&text[copied_until..]);
    output
}
