//! Finds credentials by the name of the field, parameter or header that contains them.
//!
//! The scanner reads any text, because JSON may be truncated, quoted inside a string, or part of a log line.

use super::names::{FieldKind, classify_name};
use super::structures::StructureScanner;
use super::xml::find_element_content;
use percent_encoding::percent_decode_str;
use std::ops::Range;
use wend_sdk::http::PLACEHOLDER;

/// A shorter cookie value is a setting, such as `en-US`.
const MIN_COOKIE_VALUE_LENGTH: usize = 6;

#[derive(Clone, Copy)]
pub(super) enum Encoding {
    /// The content of a JSON string that has been quoted this many times.
    Json {
        quoting_depth: u32,
    },
    Percent,
}

/// The value of a field whose name identifies a credential.
pub(super) struct CredentialField {
    /// The range of the value in the text, without its quotes.
    pub range: Range<usize>,
    pub kind: FieldKind,
    pub encoding: Encoding,
}

impl CredentialField {
    fn contains_credential(&self, text: &str) -> bool {
        let value = &text[self.range.clone()];
        // As in the header `Access-Control-Allow-Credentials`.
        let is_flag = self.kind != FieldKind::Password && matches!(value, "true" | "false");
        !value.is_empty() && !is_flag && !is_reference_or_marker(value)
    }

    /// The decoded value, or the parts of it that a workflow may copy separately.
    pub fn extract_values(&self, text: &str) -> Vec<String> {
        let raw = &text[self.range.clone()];
        let value = match self.encoding {
            Encoding::Percent => percent_decode_str(raw).decode_utf8_lossy().into_owned(),
            Encoding::Json { quoting_depth } => (0..quoting_depth).fold(raw.to_owned(), |value, _| {
                serde_json::from_str(&format!("\"{value}\"")).unwrap_or(value)
            }),
        };
        match self.kind {
            FieldKind::Password | FieldKind::Token => vec![value],
            FieldKind::Authorization => vec![value.split_once(' ').map_or(&*value, |(_, rest)| rest.trim()).into()],
            FieldKind::Cookie => value.split(';').map(extract_cookie_value).collect(),
            FieldKind::SetCookie => value.split(';').take(1).map(extract_cookie_value).collect(),
        }
    }
}

fn extract_cookie_value(pair: &str) -> String {
    let value = pair.split_once('=').map(|(_, value)| value.trim().trim_matches('"'));
    value
        .filter(|value| value.len() >= MIN_COOKIE_VALUE_LENGTH)
        .unwrap_or(pair.trim())
        .into()
}

/// Finds `"name": value`, `name=value`, `://user:password@`, `<name>value</name>` and structured values, in order.
pub(super) fn find_credential_fields(text: &str) -> Vec<CredentialField> {
    let bytes = text.as_bytes();
    let mut fields: Vec<CredentialField> = Vec::new();
    let mut structures = StructureScanner::default();
    for separator in memchr::memchr3_iter(b':', b'=', b'<', bytes) {
        if fields.last().is_some_and(|field| separator < field.range.end) {
            continue;
        }
        match &bytes[separator..] {
            [b'<', ..] => fields.extend(find_element_content(text, separator)),
            [b'=', ..] => fields.extend(find_parameter_value(bytes, separator)),
            [b':', b'/', b'/', ..] => fields.extend(find_url_password(bytes, separator + "://".len())),
            _ => match JsonMember::parse(text, separator) {
                Some(member) => {
                    let name = classify_name(member.key);
                    if let Some(name) = name {
                        member.find_values(name.kind, &mut fields);
                    }
                    structures.visit_member(member, name);
                }
                None => fields.extend(find_authorization_line(bytes, separator)),
            },
        }
    }
    fields.extend(structures.into_fields());
    fields.retain(|field| field.contains_credential(text));
    fields.sort_by_key(|field| field.range.start);
    fields
}

/// Whether `value` is a secret's placeholder, or the result of an earlier redaction.
fn is_reference_or_marker(value: &str) -> bool {
    let last_word = value.rsplit(' ').next().unwrap_or(value);
    let is_secret_marker = value.contains("[secret") && (value.ends_with(']') || value.ends_with("[secret"));
    last_word.starts_with(PLACEHOLDER) || last_word == super::REDACTED || is_secret_marker
}

fn find_parameter_value(text: &[u8], separator: usize) -> Option<CredentialField> {
    let kind = classify_name(&text[..separator])?.kind;
    let start = separator + 1;
    // An error message may quote an expression such as `token==1` or `token=${x}`.
    if matches!(text[start..], [b'=', ..] | [b'$', b'{', ..]) {
        return None;
    }
    if let Some(range) = find_quoted_value(text, start) {
        return Some(CredentialField {
            range,
            kind,
            encoding: Encoding::Json { quoting_depth: 1 },
        });
    }
    let range = start..start + measure_unquoted_value(&text[start..]);
    Some(CredentialField {
        range,
        kind,
        encoding: Encoding::Percent,
    })
}

fn find_url_password(text: &[u8], authority_start: usize) -> Option<CredentialField> {
    let is_authority_byte = |byte: &&u8| !byte.is_ascii_whitespace() && !b"/?#\"\\".contains(byte);
    let authority_length = text[authority_start..].iter().take_while(is_authority_byte).count();
    let authority = &text[authority_start..authority_start + authority_length];
    let user_info = &authority[..memchr::memrchr(b'@', authority)?];
    let start = authority_start + memchr::memchr(b':', user_info)? + 1;
    let range = start..authority_start + user_info.len();
    Some(CredentialField {
        range,
        kind: FieldKind::Password,
        encoding: Encoding::Percent,
    })
}

/// Finds the credential in a line of text such as `Authorization: Bearer abc`.
fn find_authorization_line(text: &[u8], separator: usize) -> Option<CredentialField> {
    let scheme = [": Bearer ", ": Basic "]
        .into_iter()
        .find(|scheme| text[separator..].starts_with(scheme.as_bytes()))?;
    classify_name(&text[..separator])?;
    let start = separator + scheme.len();
    let range = start..start + measure_unquoted_value(&text[start..]);
    Some(CredentialField {
        range,
        kind: FieldKind::Token,
        encoding: Encoding::Percent,
    })
}

/// Finds the value of an attribute such as `password="abc"`, whose opening quote starts at `quote_start`.
fn find_quoted_value(text: &[u8], quote_start: usize) -> Option<Range<usize>> {
    let backslash_count = text[quote_start..].iter().take_while(|&&byte| byte == b'\\').count();
    let start = quote_start + backslash_count + 1;
    let end = match text[quote_start + backslash_count..] {
        // This quote ends the JSON string that contains an empty parameter.
        [b'"', b',' | b':' | b'}' | b']' | b' ' | b'\n' | b'\r', ..] => return None,
        [b'"', ..] => find_closing_quote(text, start, backslash_count)?,
        [b'\'', ..] => {
            let end = start + memchr::memchr2(b'\'', b'"', &text[start..])?;
            (text[end] == b'\'').then_some(end)?
        }
        _ => return None,
    };
    Some(start..end)
}

fn measure_unquoted_value(text: &[u8]) -> usize {
    text.iter()
        .take_while(|byte| !byte.is_ascii_whitespace() && !b"&;,#\"'\\<>".contains(byte))
        .count()
}

/// A `"key": value` pair of JSON, which may itself be quoted inside a string.
#[derive(Clone, Copy)]
pub(super) struct JsonMember<'a> {
    pub text: &'a str,
    /// The text up to the end of the key.
    pub key: &'a [u8],
    /// A quote and the 0, 1, 3, 7… backslashes before it, according to how often the JSON has been quoted.
    pub delimiter: &'a [u8],
    pub value_start: usize,
}

impl<'a> JsonMember<'a> {
    /// Returns the member whose colon is at `separator`.
    fn parse(text: &'a str, separator: usize) -> Option<Self> {
        let bytes = text.as_bytes();
        let quoted_key = bytes[..separator].trim_ascii_end();
        let escaped_key = quoted_key.strip_suffix(b"\"")?;
        let (key, delimiter) = quoted_key.split_at(escaped_key.len() - count_trailing_backslashes(escaped_key));
        Some(Self {
            text,
            key,
            delimiter,
            value_start: skip_whitespace(bytes, separator + 1),
        })
    }

    /// Returns the content of the string that starts at `index`, if one does. A truncated string ends with the text.
    pub fn read_string(&self, index: usize) -> Option<Range<usize>> {
        let bytes = self.text.as_bytes();
        if !bytes.get(index..)?.starts_with(self.delimiter) {
            return None;
        }
        let start = index + self.delimiter.len();
        let end = find_closing_quote(bytes, start, self.delimiter.len() - 1);
        Some(start..end.unwrap_or_else(|| self.text.trim_suffix('…').len().max(start)))
    }

    /// Returns the index of the token that follows the string whose content is `content`.
    pub fn skip_string(&self, content: &Range<usize>) -> usize {
        let end = self.text.len().min(content.end + self.delimiter.len());
        skip_whitespace(self.text.as_bytes(), end)
    }

    pub fn create_field(&self, range: Range<usize>, kind: FieldKind) -> CredentialField {
        CredentialField {
            range,
            kind,
            encoding: Encoding::Json {
                quoting_depth: self.delimiter.len().ilog2() + 1,
            },
        }
    }

    /// Adds this member's value to `fields`, if that is a string, a list of strings, or a number that is a password.
    pub fn find_values(&self, kind: FieldKind, fields: &mut Vec<CredentialField>) {
        let bytes = self.text.as_bytes();
        let mut index = self.value_start;
        if kind == FieldKind::Password && bytes.get(index).is_some_and(u8::is_ascii_digit) {
            let length = bytes[index..]
                .iter()
                .take_while(|byte| matches!(byte, b'0'..=b'9' | b'.'))
                .count();
            return fields.push(self.create_field(index..index + length, kind));
        }
        let is_list = bytes.get(index) == Some(&b'[');
        if is_list {
            index = skip_whitespace(bytes, index + 1);
        }
        while let Some(content) = self.read_string(index) {
            index = self.skip_string(&content);
            fields.push(self.create_field(content, kind));
            if !is_list || bytes.get(index) != Some(&b',') {
                return;
            }
            index = skip_whitespace(bytes, index + 1);
        }
    }
}

/// The index at which the delimiter starts that ends a string whose delimiters have `backslash_count` backslashes.
fn find_closing_quote(text: &[u8], start: usize, backslash_count: usize) -> Option<usize> {
    let escaped_backslash_length = 2 * (backslash_count + 1);
    let mut quotes = memchr::memchr_iter(b'"', &text[start..]).map(|offset| start + offset);
    let is_delimiter =
        |&quote: &usize| count_trailing_backslashes(&text[start..quote]) % escaped_backslash_length == backslash_count;
    quotes.find(is_delimiter).map(|quote| quote - backslash_count)
}

pub(super) fn count_trailing_backslashes(text: &[u8]) -> usize {
    text.iter().rev().take_while(|&&byte| byte == b'\\').count()
}

fn skip_whitespace(text: &[u8], index: usize) -> usize {
    text.len() - text[index..].trim_ascii_start().len()
}
