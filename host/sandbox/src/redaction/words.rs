//! Decides whether a match is a whole word, which is the only way that a short secret is recognized.

use percent_encoding::percent_decode;
use std::ops::Range;

/// Whether `text[range]` is neither part of a longer word nor part of a number such as `4711.50` or `2030-01-01`.
pub fn is_whole_word(text: &[u8], range: Range<usize>) -> bool {
    let (before, matched, after) = (&text[..range.start], &text[range.clone()], &text[range.end..]);
    let continues_number_before = matches!((before, matched), ([.., b'0'..=b'9', b'.' | b'-'], [b'0'..=b'9', ..]));
    let continues_number_after = matches!((matched, after), ([.., b'0'..=b'9'], [b'.' | b'-', b'0'..=b'9', ..]));
    if continues_number_before || continues_number_after {
        return false;
    }
    let is_word_character = |character: char| character.is_alphanumeric() || character == '_';
    !decode_last_character(before).is_some_and(is_word_character)
        && !decode_first_character(after).is_some_and(is_word_character)
}

/// The last character of `text`. An escape counts as the character that it stands for, so `pin%3D` ends in `=`.
fn decode_last_character(text: &[u8]) -> Option<char> {
    match text {
        [.., b'\\', b'n' | b'r' | b't'] => Some(' '),
        [.., b'%', high, low] | [.., b'\\', b'u', b'0', b'0', high, low]
            if high.is_ascii_hexdigit() && low.is_ascii_hexdigit() =>
        {
            percent_decode(&[b'%', *high, *low]).next().map(char::from)
        }
        _ => {
            let tail = &text[text.len().saturating_sub(char::MAX_LEN_UTF8)..];
            let chunk = tail.utf8_chunks().last()?;
            match chunk.invalid().last() {
                Some(&latin1_byte) => Some(latin1_byte.into()),
                None => chunk.valid().chars().next_back(),
            }
        }
    }
}

/// The first character of `text`. A byte that is not UTF-8 is read as Latin-1.
fn decode_first_character(text: &[u8]) -> Option<char> {
    let chunk = text[..text.len().min(char::MAX_LEN_UTF8)].utf8_chunks().next()?;
    match chunk.valid().chars().next() {
        Some(character) => Some(character),
        None => chunk.invalid().first().copied().map(char::from),
    }
}
