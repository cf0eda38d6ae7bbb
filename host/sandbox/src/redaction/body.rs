//! Redacts a response body in the way that its format allows.

use super::json::{is_json_document, is_json_sequence};
use super::pattern::ShortSecrets;
use super::redactor::SecretRedactor;
use wend_sdk::http::BodyFormat;

const UTF8_BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

impl SecretRedactor {
    /// Returns `body` with its secrets redacted, or `None` if it contains none.
    pub fn redact_body(&self, content_type: &str, body: &[u8]) -> Option<Vec<u8>> {
        if self.is_empty() {
            return None;
        }
        let format = BodyFormat::from_content_type(content_type);
        if let Some(byte_order) = ByteOrder::detect_utf16(content_type, body)
            && let Some(text) = byte_order.decode_text(body)
        {
            let redacted = self.redact_bytes(format, text.as_bytes())?;
            return Some(byte_order.encode_text(&String::from_utf8_lossy(&redacted)));
        }
        self.redact_bytes(format, body)
    }

    fn redact_bytes(&self, format: BodyFormat, body: &[u8]) -> Option<Vec<u8>> {
        if !self.may_match_text(body) {
            return None;
        }
        let content = body.trim_prefix(UTF8_BYTE_ORDER_MARK);
        let is_json = if format == BodyFormat::Json {
            is_json_sequence(content)
        } else {
            is_json_document(content)
        };
        if is_json {
            let byte_order_mark = &body[..body.len() - content.len()];
            return Some([byte_order_mark, &self.redact_json(content)?].concat());
        }
        let is_binary = match format {
            BodyFormat::Json | BodyFormat::Text => false,
            BodyFormat::Binary => true,
            BodyFormat::Unknown => str::from_utf8(body).is_err(),
        };
        if is_binary || body.contains(&0) {
            return self.mask_binary(body);
        }
        self.redact_text(body, ShortSecrets::MatchWholeWords)
    }

    /// Overwrites each long secret with `*`, so that the offsets and lengths inside `body` stay correct.
    fn mask_binary(&self, body: &[u8]) -> Option<Vec<u8>> {
        let matches = self.find_matches(body, ShortSecrets::Ignore);
        if matches.is_empty() {
            return None;
        }
        let mut masked = body.to_vec();
        for secret_match in matches {
            for byte in &mut masked[secret_match.range] {
                // A zero inside a match is the high byte of a UTF-16 code unit.
                if *byte != 0 {
                    *byte = b'*';
                }
            }
        }
        Some(masked)
    }
}

#[derive(Clone, Copy)]
enum ByteOrder {
    LittleEndian,
    BigEndian,
}

impl ByteOrder {
    /// The byte order of `body`, if its byte order mark or its charset indicates UTF-16.
    fn detect_utf16(content_type: &str, body: &[u8]) -> Option<Self> {
        let content_type = content_type.to_ascii_lowercase();
        match body {
            [0xff, 0xfe, ..] => Some(Self::LittleEndian),
            [0xfe, 0xff, ..] => Some(Self::BigEndian),
            _ if content_type.contains("utf-16be") => Some(Self::BigEndian),
            _ if content_type.contains("utf-16") => Some(Self::LittleEndian),
            _ => None,
        }
    }

    fn decode_text(self, body: &[u8]) -> Option<String> {
        match self {
            Self::LittleEndian => String::from_utf16le(body).ok(),
            Self::BigEndian => String::from_utf16be(body).ok(),
        }
    }

    fn encode_text(self, text: &str) -> Vec<u8> {
        match self {
            Self::LittleEndian => text.encode_utf16().flat_map(u16::to_le_bytes).collect(),
            Self::BigEndian => text.encode_utf16().flat_map(u16::to_be_bytes).collect(),
        }
    }
}
