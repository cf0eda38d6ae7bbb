//! Finds credentials in XML elements, such as `<access_token>…</access_token>`.

use super::fields::{CredentialField, Encoding, count_trailing_backslashes};
use super::names::classify_name;
use std::ops::Range;

const CDATA_START: &[u8] = b"<![CDATA[";
const CDATA_END: &[u8] = b"]]>";

/// Finds the text of the element whose start tag begins at `tag_start`, if the element has a credential's name.
pub(super) fn find_element_content(text: &str, tag_start: usize) -> Option<CredentialField> {
    let bytes = text.as_bytes();
    let tag = &bytes[tag_start + 1..];
    let name_length = tag
        .iter()
        .take_while(|byte| byte.is_ascii_alphanumeric() || b"_-.:".contains(byte))
        .count();
    let name = &tag[..name_length];
    let kind = classify_name(name)?.kind;
    let tag_length = memchr::memchr2(b'<', b'>', tag).filter(|&length| tag[length] == b'>')?;
    let content_start = tag_start + tag_length + "<>".len();
    let range = if bytes[content_start..].starts_with(CDATA_START) {
        find_cdata_content(text, content_start + CDATA_START.len())?
    } else {
        find_text_content(text, content_start, name)?
    };
    // A range must not extend past the JSON string that contains the XML.
    let content = &bytes[range.clone()];
    let mut quotes = memchr::memchr_iter(b'"', content);
    let has_unescaped_quote = quotes.any(|quote| count_trailing_backslashes(&content[..quote]).is_multiple_of(2));
    (!has_unescaped_quote).then_some(CredentialField {
        range,
        kind,
        encoding: Encoding::Json { quoting_depth: 1 },
    })
}

/// Requires the end tag `name`, so that a placeholder such as `Bearer <token>` is not an element.
fn find_text_content(text: &str, start: usize, name: &[u8]) -> Option<Range<usize>> {
    let Some(length) = text[start..].find('<') else {
        return find_truncated_content(text, start);
    };
    let next_tag = text[start + length + 1..].trim_start_matches('\\');
    let is_end_tag = next_tag
        .strip_prefix('/')
        .is_some_and(|end_tag| end_tag.as_bytes().starts_with(name));
    let is_truncated = text.ends_with('…') && next_tag.len() <= name.len() + "/…".len();
    (is_end_tag || is_truncated).then_some(start..start + length)
}

fn find_cdata_content(text: &str, start: usize) -> Option<Range<usize>> {
    let bytes = text.as_bytes();
    // Stopping at the next section keeps the time linear.
    let is_delimiter = |&index: &usize| {
        [CDATA_START, CDATA_END]
            .iter()
            .any(|marker| bytes[index..].starts_with(marker))
    };
    match (start..bytes.len()).find(is_delimiter) {
        Some(end) => Some(start..end),
        None => find_truncated_content(text, start),
    }
}

fn find_truncated_content(text: &str, start: usize) -> Option<Range<usize>> {
    text.strip_suffix('…').map(|kept| start..kept.len().max(start))
}
