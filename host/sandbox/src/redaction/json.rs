//! Redacts JSON token by token, so that it stays valid and every other token keeps its exact bytes.

use super::pattern::ShortSecrets;
use super::redactor::{SecretRedactor, format_marker, replace_matches};
use serde::de::IgnoredAny;
use wend_engine::json::quote_string;

/// Levels of JSON quoted inside JSON strings that are redacted as JSON. Deeper levels are redacted as text.
const MAX_QUOTING_DEPTH: usize = 4;

/// Whether `text` is a sequence of JSON values, as a JSON or NDJSON body is.
pub fn is_json_sequence(text: &[u8]) -> bool {
    serde_json::Deserializer::from_slice(text)
        .into_iter::<IgnoredAny>()
        .all(|value| value.is_ok())
}

/// Whether `text` is JSON that starts with an object or an array, and so is JSON regardless of its declared type.
pub fn is_json_document(text: &[u8]) -> bool {
    matches!(text.trim_ascii_start(), [b'{' | b'[', ..]) && is_json_sequence(text)
}

impl SecretRedactor {
    /// Returns valid `json` with its secrets redacted, or `None` if it contains none.
    pub fn redact_json(&self, json: &[u8]) -> Option<Vec<u8>> {
        self.redact_tokens(json, 0)
    }

    fn redact_tokens(&self, json: &[u8], quoting_depth: usize) -> Option<Vec<u8>> {
        if !self.may_match_text(json) {
            return None;
        }
        let replaced = self.replace_json_secrets(json);
        let mut output = Vec::with_capacity(json.len());
        let mut remaining = replaced.as_deref().unwrap_or(json);
        while let Some(first_byte) = remaining.first() {
            let (token, after_token) = remaining.split_at(get_token_length(remaining));
            let is_key = || after_token.trim_ascii_start().starts_with(b":");
            let replacement = match first_byte {
                // A short secret such as `id` must not rename a field.
                b'"' if is_key() => self.redact_string_token(token, ShortSecrets::Ignore, quoting_depth),
                b'"' => self.redact_string_token(token, ShortSecrets::MatchWholeWords, quoting_depth),
                b'-' | b'0'..=b'9' => self.redact_number_token(token),
                _ => None,
            };
            output.extend(replacement.as_deref().unwrap_or(token));
            remaining = after_token;
        }
        (output != json).then_some(output)
    }

    fn redact_string_token(&self, token: &[u8], short_secrets: ShortSecrets, quoting_depth: usize) -> Option<Vec<u8>> {
        if !self.may_match_text(token) {
            return None;
        }
        let Ok(text) = serde_json::from_slice::<String>(token) else {
            // `token` is not UTF-8, or has a lone surrogate. The patterns also match escaped characters.
            let content = token.strip_prefix(b"\"")?.strip_suffix(b"\"")?;
            return Some([b"\"", &*self.redact_text(content, short_secrets)?, b"\""].concat());
        };
        let text = text.as_bytes();
        let is_quoted_json = quoting_depth < MAX_QUOTING_DEPTH && is_json_document(text);
        let redacted = if is_quoted_json && self.find_exact_match(text).is_none() {
            self.redact_tokens(text, quoting_depth + 1)?
        } else {
            self.redact_text(text, short_secrets)?
        };
        Some(quote_string(&String::from_utf8_lossy(&redacted)).into_bytes())
    }

    /// A number that is exactly a long secret becomes a string. A number that only contains one is other data.
    fn redact_number_token(&self, token: &[u8]) -> Option<Vec<u8>> {
        Some(quote_string(&format_marker(self.find_exact_match(token)?)).into_bytes())
    }

    /// The name of the long secret that is the whole of `text`.
    fn find_exact_match(&self, text: &[u8]) -> Option<&str> {
        let matches = self.find_matches(text, ShortSecrets::Ignore);
        matches
            .iter()
            .find(|secret_match| secret_match.range.len() == text.len())
            .map(|secret_match| secret_match.name)
    }

    /// Replaces each secret that is itself an object or an array, such as a service account's key, with a string.
    /// Returns `None` if there is none, or if the result would not be JSON.
    fn replace_json_secrets(&self, json: &[u8]) -> Option<Vec<u8>> {
        let mut matches = self.find_matches(json, ShortSecrets::Ignore);
        matches.retain(|secret_match| is_json_document(&json[secret_match.range.clone()]));
        if matches.is_empty() {
            return None;
        }
        let replaced = replace_matches(json, 0, &matches, |name| quote_string(&format_marker(name)));
        is_json_sequence(&replaced).then_some(replaced)
    }
}

/// The length of the string or number at the start of `json`, or 1 for any other byte.
fn get_token_length(json: &[u8]) -> usize {
    match json {
        [b'"', ..] => {
            let mut index = 1;
            while let Some(&byte) = json.get(index).filter(|&&byte| byte != b'"') {
                index += if byte == b'\\' { 2 } else { 1 };
            }
            json.len().min(index + 1)
        }
        [b'-' | b'0'..=b'9', ..] => json
            .iter()
            .take_while(|byte| matches!(byte, b'0'..=b'9' | b'+' | b'-' | b'.' | b'e' | b'E'))
            .count(),
        _ => 1,
    }
}
