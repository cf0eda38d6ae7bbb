//! Finds a known value in text, where it may be JSON-escaped, percent-encoded or truncated.

use std::ops::Range;

/// A value with fewer characters than this matches only as a whole word.
const MIN_SUBSTRING_LENGTH: usize = 8;
/// The bytes of a value that must precede a `…` to count as a truncated occurrence.
const MIN_TRUNCATED_LENGTH: usize = 4;

/// Returns the ranges of `text` that contain `value`, in order.
pub(super) fn find_occurrences(text: &str, value: &str) -> Vec<Range<usize>> {
    let Some(&first_byte) = value.as_bytes().first() else {
        return Vec::new();
    };
    let is_short = value.chars().nth(MIN_SUBSTRING_LENGTH - 1).is_none();
    let mut occurrences: Vec<Range<usize>> = Vec::new();
    let check_candidate = |start: usize| {
        if occurrences.last().is_some_and(|previous| start < previous.end) {
            return;
        }
        let Some(length) = match_prefix(&text[start..], value).filter(|&length| length > 0) else {
            return;
        };
        if !is_short || is_whole_word(text, start..start + length) {
            occurrences.push(start..start + length);
        }
    };
    // No encoding changes an ASCII letter or digit.
    if first_byte.is_ascii_alphanumeric() {
        memchr::memchr_iter(first_byte, text.as_bytes()).for_each(check_candidate);
    } else {
        memchr::memchr3_iter(first_byte, b'%', b'\\', text.as_bytes()).for_each(check_candidate);
    }
    occurrences
}

/// Returns the length of the occurrence of `value` with which `text` starts.
fn match_prefix(text: &str, value: &str) -> Option<usize> {
    if text.starts_with(value) && !value.ends_with('\\') {
        return Some(value.len());
    }
    let mut remaining = text;
    for (index, character) in value.char_indices() {
        match strip_character(remaining, character) {
            Some(rest) => remaining = rest,
            None if index >= MIN_TRUNCATED_LENGTH && remaining.trim_start_matches('\\').starts_with('…') => break,
            None => return None,
        }
    }
    Some(text.len() - remaining.len())
}

/// Returns what follows `character`, in any of its encodings, at the start of `text`.
fn strip_character(text: &str, character: char) -> Option<&str> {
    if !character.is_ascii_alphanumeric()
        && let Some(rest) = strip_percent_encoded(text, character)
    {
        return Some(rest);
    }
    // Each level of JSON quoting multiplies the backslashes, so they are ignored in both the value and the text.
    if character == '\\' {
        return Some(text);
    }
    let unescaped = text.trim_start_matches('\\');
    if let Some(rest) = unescaped.strip_prefix(character) {
        return Some(rest);
    }
    let is_escaped = unescaped.len() < text.len();
    match character {
        ' ' => text.strip_prefix('+'),
        '\n' if is_escaped => unescaped.strip_prefix('n'),
        '\r' if is_escaped => unescaped.strip_prefix('r'),
        '\t' if is_escaped => unescaped.strip_prefix('t'),
        _ if is_escaped => strip_hexadecimal(unescaped.strip_prefix('u')?, 4, character.into()),
        _ => None,
    }
}

fn strip_percent_encoded(text: &str, character: char) -> Option<&str> {
    let strip_byte = |text, byte: u8| strip_hexadecimal(str::strip_prefix(text, '%')?, 2, byte.into());
    character.encode_utf8(&mut [0; 4]).bytes().try_fold(text, strip_byte)
}

fn strip_hexadecimal(text: &str, digit_count: usize, expected: u32) -> Option<&str> {
    let (digits, rest) = text.split_at_checked(digit_count)?;
    (u32::from_str_radix(digits, 16) == Ok(expected)).then_some(rest)
}

fn is_whole_word(text: &str, range: Range<usize>) -> bool {
    let before = &text[..range.start];
    let after = &text[range.end..];
    let follows_escape = matches!(before.as_bytes(), [.., b'\\', b'n' | b'r' | b't'] | [.., b'%', _, _]);
    (follows_escape || !before.ends_with(char::is_alphanumeric)) && !after.starts_with(char::is_alphanumeric)
}

/// Whether `value` occurs in `text`, in any encoding.
pub(crate) fn has_occurrence(text: &str, value: &str) -> bool {
    !find_occurrences(text, value).is_empty()
}
